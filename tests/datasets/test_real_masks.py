"""The public masks: values equal to the real libraries', on arrays that SimpleITK reads."""

import math
import warnings

import numpy as np
import pytest
import SimpleITK

import maskgauge as mg
from maskgauge.datasets.io.reading import read, read_frames

pytestmark = [pytest.mark.shared, pytest.mark.filterwarnings("ignore:Please import")]


@pytest.fixture
def data(shared):
    return shared


def by_itk(path):
    """Return z, y, x, the order that maskgauge does not use."""
    image = SimpleITK.ReadImage(path)
    array = SimpleITK.GetArrayFromImage(image)
    return array[..., 0] if array.ndim > image.GetDimension() else array, image.GetSpacing()[::-1]


def by_libraries(reference, prediction, spacing):
    import surface_distance
    import torch
    from medpy.metric import binary
    from monai import metrics

    # MedPy transforms the whole array, which takes half a minute for a CT scan.
    places = np.argwhere(reference | prediction)
    box = tuple(
        slice(max(0, low - 2), high + 3)
        for low, high in zip(places.min(0), places.max(0), strict=True)
    )
    reference, prediction = reference[box], prediction[box]
    tensors = [torch.from_numpy(mask.copy())[None, None] for mask in (prediction, reference)]
    surfaces = surface_distance.compute_surface_distances(reference, prediction, spacing)
    with warnings.catch_warnings(action="ignore"):
        return {
            ("monai", "hd95"): float(
                metrics.compute_hausdorff_distance(*tensors, percentile=95, spacing=spacing)
            ),
            ("medpy", "hd95"): binary.hd95(prediction, reference, spacing),
            ("medpy", "dice"): binary.dc(prediction, reference),
            ("deepmind", "hd95"): surface_distance.compute_robust_hausdorff(surfaces, 95),
            ("deepmind", "hd"): surface_distance.compute_robust_hausdorff(surfaces, 100),
            ("deepmind", "masd"): np.mean(
                surface_distance.compute_average_surface_distance(surfaces)
            ),
            ("deepmind", "nsd@2"): surface_distance.compute_surface_dice_at_tolerance(surfaces, 2),
        }


def check(found, reference, prediction, spacing):
    """Hold one label's values to the libraries'. Return whether both masks were there."""
    if not (reference.any() and prediction.any()):
        hd95 = found["monai", "hd95"]
        assert math.isinf(hd95) if reference.any() or prediction.any() else math.isnan(hd95)
        return False
    for key, value in by_libraries(reference, prediction, spacing).items():
        assert found[key] == pytest.approx(value, rel=1e-5 if key[0] == "monai" else 1e-9), key
    return True


def scored(*paths, **options):
    found = {}
    for row in (
        mg.score(*paths, metrics=["dice", "hd", "hd95", "masd", "nsd@2"], **options).table().rows
    ):
        found.setdefault(row[1:3], {})[row[3:5]] = row[5]
    return found


def test_the_63_head_and_neck_pairs_equal_the_libraries(data):
    roots = data / "headneck/oncologist", data / "headneck/radiographer"
    compared = []
    for (case, organ), found in scored(*roots).items():
        (reference, spacing), (prediction, _) = (
            by_itk(root / case / f"{organ}.nrrd") for root in roots
        )
        compared.append(check(found, reference > 0, prediction > 0, spacing))
    assert (len(compared), sum(compared)) == (63, 61)


PAIRS = [
    ("totalseg/example_seg.nii.gz", "totalseg/example_seg_fast.nii.gz"),
    *(
        (f"spine/{kind}/ref.nii.gz", f"spine/{kind}/pred.nii.gz")
        for kind in ("semantic", "matched_instance", "unmatched_instance")
    ),
    *(
        (f"brats_algos/{case}/mav.nii.gz", f"brats_algos/{case}/{method}-20.nii.gz")
        for case in ("TCGA-DU-7294", "TCGA-FG-6692")
        for method in ("hnfnetv1", "isen", "sanet0", "scan", "yixinmpl")
    ),
    *(
        ("formats/evalseg/50_perc.nii.gz", f"formats/evalseg/{share}_perc.nii.gz")
        for share in (20, 90)
    ),
]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_label_maps_equal_the_libraries(first, second, data):
    (reference, spacing), (prediction, _) = by_itk(data / first), by_itk(data / second)
    labels = None
    if "unmatched" in first:
        with pytest.raises(mg.InputError, match="--instances"):
            scored(data / first, data / second)
        labels = np.union1d(reference, prediction)[1:].tolist()
    found = scored(data / first, data / second, labels=labels)
    assert [int(label) for _, label in found] == np.union1d(reference, prediction)[1:].tolist()
    for (_, label), values in found.items():
        check(values, reference == int(label), prediction == int(label), spacing)


def test_the_axons_need_a_map_and_then_equal_the_libraries(data):
    paths = data / "axon_png/mask.png", data / "axon_png/image_seg-axonmyelin.png"
    with pytest.raises(mg.InputError, match=r"image_seg-axonmyelin.png: .* --map 127=128"):
        mg.score(*paths)
    found = scored(*paths, map="127=128", spacing=0.07, unit="um")
    reference, prediction = (by_itk(path)[0] for path in paths)
    assert check(found["mask", "128"], reference == 128, prediction == 127, (0.07, 0.07))
    axons = data / "axon_png/image_seg-axon.png"
    found = scored(paths[0], axons, labels=255)
    assert check(found["mask", "255"], reference == 255, by_itk(axons)[0] == 255, (1.0, 1.0))


def test_totalsegs_gap_is_put_down_to_the_weights_and_a_cliff(data, maskgauge):
    done = maskgauge("score", *(data / path for path in PAIRS[0]), "--details")
    text = " ".join(done.stdout.split())
    assert done.returncode == 0
    assert "label 18: 3 mm under monai and 87 mm under deepmind. It comes from the weights" in text
    assert "sits on a cliff" in text
    assert "1 miss: label 13" in text


NOT_MASKS = {
    "prob_map.nii.gz": "--threshold",
    "anatomical.nii": "intensity image",
    "reoriented_anat_moved.nii": "intensity image",
    "-10_10_Int8.mha": "marks void",
    "image_min10_max10.mha": "marks void",
    "image10x10x10.mha": "probability map",
    "image10x10x10.mhd": "probability map",
}
UNREADABLE = {
    "example_nifti2.nii.gz": "intensity image",
    "functional.nii": "intensity image",
    "test1d_ascii.nrrd": "1D",
    "test_customFields.nrrd": "1D",
    "test_simple4d_raw.nrrd": "probability map",
    "BallBinary30x30x30_nifti.nhdr": "more data than its header describes",
    "LICENSE": "not named as",
    **dict.fromkeys(
        ["BallBinary30x30x30.raw", "image10x10x10.zraw", "image128x256RGB.zraw"], "no header"
    ),
}


def test_every_format_file_is_read_correctly_or_refused_with_its_cause(data):
    paths = sorted(data.glob("formats/*/*"))
    assert {*NOT_MASKS, *UNREADABLE} < {path.name for path in paths}
    for path in paths:
        if cause := (NOT_MASKS | UNREADABLE).get(path.name):
            with pytest.raises(mg.InputError, match=f"{path.name}: .*{cause}"):
                mg.score(path, path)
        else:
            assert {row[6] for row in mg.score(path, path).table().rows} <= {"ok", "both-empty"}
        if path.name == "image10x11x12x13.mha":
            frames = np.stack([frame.array.T for frame in read_frames(path)])
            assert np.array_equal(frames, by_itk(path)[0])
        elif path.name not in UNREADABLE:
            # SimpleITK has no bzip2, and that file holds the same ball as the plain one.
            array, spacing = by_itk(path.with_name(path.name.replace("_bz2", "")))
            image = read(path)
            assert np.array_equal(image.array.T, array), path
            assert image.spacing[::-1] == pytest.approx(spacing, rel=1e-6), path
