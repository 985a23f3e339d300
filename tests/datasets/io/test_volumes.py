"""Volumes as users save them give a clean pair's values, or a message with the file and cause."""

import gzip
import itertools
import tracemalloc

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from scipy import ndimage
from scipy.spatial.transform import Rotation

import maskgauge as mg
from maskgauge.datasets.io.reading import read
from tests.datasets.files import AFFINE, ORIGIN, SPACING, expected, itk, nifti, npy, scored, volumes

REFERENCE, PREDICTION = volumes()


@pytest.fixture(scope="module")
def clean():
    # Headers hold float32.
    return pytest.approx(expected(REFERENCE, PREDICTION, SPACING), rel=1e-6)


@pytest.fixture
def reference(tmp_path):
    return nifti(tmp_path / "reference.nii.gz", REFERENCE)


def moved(shift=(0, 0, 0), scale=1.0, degrees=0.0):
    turn = Rotation.from_rotvec(np.radians(degrees) * np.array([0.6, 0, 0.8])).as_matrix()
    return nibabel.affines.from_matvec(turn @ np.diag(SPACING) * scale, np.add(ORIGIN, shift))


def in_unit(scale):
    return np.diag([scale, scale, scale, 1]) @ AFFINE


def qform_only(image):
    image.set_sform(
        np.eye(4),
        0,
    )
    image.set_qform(AFFINE, 1)


def pynrrd(path, array, **fields):
    header = {
        "space": "right-anterior-superior",
        "space directions": np.diag(SPACING),
        "space origin": ORIGIN,
    }
    nrrd.write(str(path), array, header | fields)
    return path


def written(path, image):
    image.to_filename(path)
    return path


def slicer(path, array, start=(0, 0, 0), names=("liver", "spleen", "cyst")):
    fields = {"Segmentation_ReferenceImageExtentOffset": " ".join(map(str, start))}
    for index, (name, value) in enumerate(zip(names, (1, 2, 4), strict=True)):
        fields |= {f"Segment{index}_Name": name, f"Segment{index}_LabelValue": str(value)}
    return itk(path, array, fields=fields, start=start)


def tiff(path, array, **options):
    tifffile.imwrite(path, array, photometric="minisblack", **options)
    return path


SAME = {
    "uncompressed": lambda d, a: nifti(d / "p.nii", a),
    "nifti-2": lambda d, a: written(d / "p.nii.gz", nibabel.Nifti2Image(a, AFFINE)),
    "big-endian": lambda d, a: written(
        d / "p.nii",
        nibabel.Nifti1Image(a, AFFINE, nibabel.Nifti1Header(endianness=">"), dtype="i2"),
    ),
    "extension": lambda d, a: nifti(
        d / "p.nii.gz",
        a,
        edit=lambda i: i.header.extensions.append(nibabel.nifti1.Nifti1Extension(6, b"x" * 999)),
    ),
    "qform only": lambda d, a: nifti(d / "p.nii.gz", a, edit=qform_only),
    "no form": lambda d, a: nifti(
        d / "p.nii.gz", a, None, edit=lambda i: i.header.set_zooms(SPACING)
    ),
    "floats": lambda d, a: nifti(d / "p.nii.gz", a.astype("f8")),
    "resampled floats": lambda d, a: nifti(d / "p.nii.gz", a.astype("f4") * 0.9999),
    "scl_slope": lambda d, a: nifti(
        d / "p.nii", a.astype("f4"), edit=lambda i: i.set_data_dtype("u1")
    ),
    "scl_inter": lambda d, a: nifti(
        d / "p.nii", a.astype("f4"), edit=lambda i: i.set_data_dtype("i2")
    ),
    "metres": lambda d, a: nifti(d / "p.nii.gz", a, in_unit(1e-3), "meter"),
    "microns": lambda d, a: nifti(d / "p.nii.gz", a, in_unit(1e3), "micron"),
    "no unit": lambda d, a: nifti(d / "p.nii.gz", a, unit="unknown"),
    "rounded header": lambda d, a: nifti(d / "p.nii.gz", a, moved((0.004, -0.003, 0.005), 1.0001)),
    "last axis of one": lambda d, a: nifti(d / "p.nii.gz", a[..., None]),
    "two axes of one": lambda d, a: nifti(d / "p.nii.gz", a[..., None, None]),
    "first axis of one": lambda d, a: nifti(d / "p.nii.gz", a[None]),
    "upper case": lambda d, a: nifti(d / "p.nii.gz", a).rename(d / "Prédiction 1.NII.GZ"),
    "itk nifti": lambda d, a: itk(d / "p.nii.gz", a.astype("u2")),
    "itk nrrd": lambda d, a: itk(d / "p.nrrd", a.astype("i2")),
    "itk raw nrrd": lambda d, a: itk(d / "p.nrrd", a, compress=False).rename(d / "P.NRRD"),
    "itk nhdr": lambda d, a: itk(d / "pré d.nhdr", a),
    "mha": lambda d, a: itk(d / "p.mha", a.astype("f4")).rename(d / "é P.MHA"),
    "mhd": lambda d, a: itk(d / "pré d.mhd", a.astype("i2"), compress=False),
    "mhd zraw": lambda d, a: itk(d / "p.mhd", a),
    "nrrd in ras": lambda d, a: pynrrd(d / "p.nrrd", a.astype(">i2")),
    "nrrd bzip2": lambda d, a: pynrrd(d / "p.nrrd", a, encoding="bzip2"),
    "nrrd text": lambda d, a: pynrrd(d / "p.nrrd", a, encoding="ascii"),
    "nrrd in microns": lambda d, a: pynrrd(
        d / "p.nrrd",
        a,
        **{
            "space directions": np.diag(SPACING) * 1e3,
            "space origin": np.multiply(ORIGIN, 1e3),
            "space units": ["microns"] * 3,
        },
    ),
    "nrrd with one layer": lambda d, a: pynrrd(
        d / "p.seg.nrrd",
        a[None],
        kinds=["list", "domain", "domain", "domain"],
        **{"space directions": np.vstack([[np.nan] * 3, np.diag(SPACING)])},
    ),
    "bare nrrd": lambda d, a: nrrd.write(str(d / "p.nrrd"), a) or d / "p.nrrd",
    "slicer": lambda d, a: slicer(d / "p.seg.nrrd", a),
    "slicer, cropped": lambda d, a: slicer(d / "p.seg.nrrd", a[2:18, 3:16, 1:8], (2, 3, 1)),
    "npy as xyz": lambda d, a: npy(d / "p.npy", np.asfortranarray(a)),
    "npy as zyx": lambda d, a: npy(d / "p.npy", a.T[None, None].astype("i8")),
    "tiff as zyx": lambda d, a: tiff(d / "p.tif", a.T, compression="lzw"),
}


@pytest.mark.parametrize("way", SAME)
def test_a_prediction_saved_another_way_scores_the_same(way, tmp_path, reference, clean):
    assert scored(reference, SAME[way](tmp_path, PREDICTION)) == clean


@pytest.mark.parametrize(
    "way", sorted(SAME.keys() - {"microns", "nrrd in microns", "rounded header"})
)
def test_a_reference_saved_another_way_scores_the_same(way, tmp_path, clean):
    prediction = nifti(tmp_path / "prediction.nii.gz", PREDICTION)
    assert scored(SAME[way](tmp_path, REFERENCE), prediction) == clean


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_flipped_and_permuted_axes_of_an_oblique_grid(order, tmp_path, clean):
    affine = moved(degrees=20)
    for flips in itertools.product((1, -1), repeat=3):
        straight, turned = [], []
        for name, array in (("r", REFERENCE), ("p", PREDICTION)):
            image = nibabel.Nifti1Image(array, affine)
            straight.append(written(tmp_path / f"{name}.nii", image))
            image = image.as_reoriented(np.transpose([order, flips]))
            turned.append(written(tmp_path / f"{name}-turned.nii", image))
        assert scored(straight[0], turned[1]) == clean
        assert scored(turned[0], straight[1]) == clean


@pytest.mark.parametrize("name", ["p.mha", "p.nrrd"])
def test_itk_formats_place_an_oblique_permuted_grid_as_nifti_does(name, tmp_path, clean):
    import SimpleITK

    affine = moved(degrees=20)
    image = SimpleITK.ReadImage(nifti(tmp_path / "p.nii", PREDICTION, affine))
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(image, "PIR"), tmp_path / name)
    assert scored(nifti(tmp_path / "r.nii", REFERENCE, affine), tmp_path / name) == clean


def test_lengths_keep_the_references_unit_unless_one_is_asked_for(tmp_path, clean):
    reference = nifti(tmp_path / "r.nii", REFERENCE, unit="micron")
    result = mg.score(
        reference, nifti(tmp_path / "p.nii", PREDICTION, unit="unknown"), metrics="hd"
    )
    assert {row[7] for row in result.table().rows} == {"um"}
    large = nifti(tmp_path / "r.nii", REFERENCE, in_unit(1e3), "micron")
    assert scored(large, nifti(tmp_path / "p.nii", PREDICTION), unit="mm") == clean


def cut(path, size=-20):
    path.write_bytes(path.read_bytes()[:size])
    return path


def garbled(path):
    data = bytearray(path.read_bytes())
    data[-2] ^= 0x10
    path.write_bytes(data)
    return path


def text(path, content):
    path.write_text(content)
    return path


def sheared():
    affine = AFFINE.copy()
    affine[1, 2] = 0.6
    return affine


def blurred(array):
    return ndimage.gaussian_filter((array > 0).astype("f4"), 1.5)


def two_spacings(image):
    image.header.set_zooms((1, 1, 1))


NOISE = np.random.default_rng(0).normal(400, 90, PREDICTION.shape)
NRRD = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 20 17 9\nencoding: raw\n"
REFUSED = {
    "shape": (lambda d, a: nifti(d / "p.nii", a[1:]), "grids differ: it has 19 x 17 x 9"),
    "spacing": (lambda d, a: nifti(d / "p.nii", a, moved(scale=1.01)), "grids differ: its spacing"),
    "identity affine": (lambda d, a: nifti(d / "p.nii", a, np.eye(4)), "--ignore-placement"),
    "shift": (lambda d, a: nifti(d / "p.nii", a, moved((0.7, 0, 0))), "shifted by 0.7 mm"),
    "small shift": (lambda d, a: nifti(d / "p.nii", a, moved((0.1, 0, 0))), "shifted by 0.1 mm"),
    "mirrored": (lambda d, a: nifti(d / "p.nii", a, AFFINE * [-1, 1, 1, 1]), "shifted"),
    "rotation": (lambda d, a: nifti(d / "p.nii", a, moved(degrees=2)), "rotated by 2 degrees"),
    "shear": (lambda d, a: nifti(d / "p.nii", a, sheared()), "sheared"),
    "nrrd shear": (
        lambda d, a: pynrrd(d / "p.nrrd", a, **{"space directions": sheared()[:3, :3].T}),
        "sheared",
    ),
    "two spacings": (lambda d, a: nifti(d / "p.nii", a, edit=two_spacings), "two spacings"),
    "zero spacing": (
        lambda d, a: nifti(d / "p.nii", a, None, edit=lambda i: i.header["pixdim"].put(3, 0)),
        "not positive",
    ),
    "probabilities": (lambda d, a: nifti(d / "p.nii", blurred(a)), "probability map.*--threshold"),
    "scaled probabilities": (
        lambda d, a: nifti(d / "p.nii", blurred(a), edit=lambda i: i.set_data_dtype("u1")),
        "probability map",
    ),
    "8-bit probabilities": (
        lambda d, a: nifti(d / "p.nii", (blurred(a) * 255).astype("u1")),
        "--threshold",
    ),
    "intensities": (lambda d, a: nifti(d / "p.nii", NOISE.astype("i2")), "intensity image"),
    "float intensities": (lambda d, a: nifti(d / "p.nii", NOISE), "intensity image"),
    "negative": (lambda d, a: nifti(d / "p.nii", a.astype("i2") - 1), "--map=-1=0"),
    "nan": (lambda d, a: nifti(d / "p.nii", np.where(a, a, np.nan)), "NaN"),
    "complex": (lambda d, a: nifti(d / "p.nii", a.astype("c8")), "complex64"),
    "one-hot": (
        lambda d, a: nifti(d / "p.nii", np.stack([a == 0, a > 0], -1).astype("u1")),
        "one channel for each class",
    ),
    "cut nii.gz": (lambda d, a: cut(nifti(d / "p.nii.gz", a)), "truncated"),
    "cut checksum": (lambda d, a: cut(nifti(d / "p.nii.gz", a), -3), "truncated"),
    "cut nii": (lambda d, a: cut(nifti(d / "p.nii", a)), "truncated"),
    "cut header": (lambda d, a: cut(nifti(d / "p.nii", a), 100), "truncated"),
    "cut nrrd": (lambda d, a: cut(itk(d / "p.nrrd", a)), "truncated"),
    "cut raw nrrd": (lambda d, a: cut(itk(d / "p.nrrd", a, compress=False)), "truncated"),
    "cut mha": (lambda d, a: cut(itk(d / "p.mha", a)), "truncated"),
    "cut raw mha": (lambda d, a: cut(itk(d / "p.mha", a, compress=False)), "truncated"),
    "cut npy": (lambda d, a: cut(npy(d / "p.npy", a)), "truncated"),
    "cut tiff": (
        lambda d, a: cut(tiff(d / "p.tif", a.T, compression="zlib", metadata=None), -700),
        "truncated",
    ),
    "garbled nii.gz": (lambda d, a: garbled(nifti(d / "p.nii.gz", a)), "truncated|damaged"),
    "garbled mha": (lambda d, a: garbled(itk(d / "p.mha", a)), "damaged"),
    "pickle": (lambda d, a: npy(d / "p.npy", a.astype(object)), "object values"),
    "no data file": (
        lambda d, a: text(d / "p.nhdr", f"{NRRD}data file: p.raw\n"),
        "p.raw, is missing",
    ),
    "data elsewhere": (
        lambda d, a: text(d / "p.nhdr", f"{NRRD}data file: ../r.raw\n"),
        "header's folder",
    ),
    "other format": (lambda d, a: text(d / "p.txt", ""), "not named as a format"),
    **{
        f"empty {name}": (lambda d, a, name=name: text(d / name, ""), "truncated")
        for name in ("p.nii.gz", "p.nrrd", "p.mha", "p.png", "p.tif", "p.npy")
    },
}


@pytest.mark.parametrize("way", REFUSED)
def test_a_bad_file_is_refused_with_its_name_and_cause(way, tmp_path, reference, capfd):
    write, cause = REFUSED[way]
    path = write(tmp_path, PREDICTION)
    with pytest.raises(mg.InputError) as caught:
        mg.score(reference, path)
    name, _, message = str(caught.value).partition(": ")
    assert name == str(path)
    assert "\n" not in message
    caught.match(f": .*({cause})")
    assert capfd.readouterr() == ("", "")


def test_the_options_that_the_messages_name_do_the_job(tmp_path, reference, clean):
    assert (
        scored(reference, nifti(tmp_path / "p.nii", PREDICTION, np.eye(4)), ignore_placement=True)
        == clean
    )
    assert (
        scored(reference, nifti(tmp_path / "p.nii", PREDICTION, edit=two_spacings), spacing=SPACING)
        == clean
    )
    negative = np.where(PREDICTION, PREDICTION.astype("i1"), -1)
    assert scored(reference, nifti(tmp_path / "p.nii", negative), map="-1=0") == clean


@pytest.mark.parametrize(
    ("scale", "dtype", "threshold", "wrong"), [(1, "f4", 0.5, 128), (255, "u1", 128, 0.5)]
)
def test_a_threshold_applies_on_the_maps_own_scale(scale, dtype, threshold, wrong, tmp_path):
    shades = (blurred(PREDICTION) * scale).astype(dtype)
    paths = (
        nifti(tmp_path / "r.nii", (REFERENCE > 0).astype("u1")),
        nifti(tmp_path / "p.nii", shades),
    )
    truth = expected(REFERENCE > 0, shades > threshold, SPACING)
    assert scored(*paths, threshold=threshold) == pytest.approx(truth, rel=1e-6)
    with pytest.raises(mg.InputError, match="a threshold on that scale"):
        mg.score(*paths, threshold=wrong)


@pytest.mark.parametrize(("scale", "dtype", "threshold"), [(1, "f4", 0.3), (255, "u1", 80)])
def test_a_threshold_leaves_the_references_classes_alone(
    scale, dtype, threshold, tmp_path, reference
):
    shades = (blurred(PREDICTION) * scale).astype(dtype)
    found = scored(reference, nifti(tmp_path / "p.nii", shades), threshold=threshold, labels=1)
    assert found == pytest.approx(expected(REFERENCE == 1, shades > threshold, SPACING), rel=1e-6)


def test_slicer_segments_made_in_another_order_are_not_mixed_up(tmp_path, clean):
    reference = slicer(tmp_path / "r.seg.nrrd", REFERENCE)
    swapped = np.array([0, 2, 1, 0, 4], "u1")[PREDICTION]
    prediction = slicer(tmp_path / "p.seg.nrrd", swapped, names=("spleen", "liver", "cyst"))
    with pytest.raises(mg.InputError, match=r"spleen is label 1 .* --map-prediction 1=2,2=1"):
        mg.score(reference, prediction)
    assert scored(reference, prediction, map_prediction="1=2,2=1") == clean
    with pytest.raises(mg.InputError, match="spleen is label 1"):
        mg.score(reference, prediction, map="4=0")
    assert not mg.score(reference, prediction, map="2=1").errors


def test_a_bare_cube_beside_a_nifti_is_ambiguous(tmp_path):
    cube = REFERENCE[:9, :9]
    with pytest.raises(mg.InputError, match="axis order"):
        mg.score(nifti(tmp_path / "r.nii", cube), npy(tmp_path / "p.npy", cube))


def test_long_stretches_of_background_keep_their_place(tmp_path):
    sparse = np.zeros((128, 128, 70), "i2")
    sparse[0, 0, 0] = sparse[-1, -1, 23] = sparse[0, 0, 40] = 7
    assert np.array_equal(read(nifti(tmp_path / "a.nii.gz", sparse)).array, sparse)


def huge_nifti(path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((2048, 2048, 1024))
    path.write_bytes(gzip.compress(header.binaryblock + bytes(1000)))


def huge_npy(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "|u1", "fortran_order": False, "shape": (2048,) * 3}
        )


def huge_tiff(path):
    with tifffile.TiffFile(tiff(path, PREDICTION[0], metadata=None), mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages.first.tags[tag].overwrite(60_000)


HUGE = {
    "p.nii.gz": huge_nifti,
    "p.npy": huge_npy,
    "p.tif": huge_tiff,
    "p.nrrd": lambda path: text(path, NRRD.replace("20 17 9", "9000 9000 9000") + "\n"),
    "p.mha": lambda path: text(
        path,
        "NDims = 3\nDimSize = 9000 9000 9000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n",
    ),
}


@pytest.mark.parametrize("name", HUGE)
def test_a_huge_header_is_refused_before_memory_is_taken(name, tmp_path):
    HUGE[name](tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(mg.InputError, match="the limit is 2,147,483,648"):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_read_gives_x_y_z_and_the_unit(tmp_path):
    for name in ("a.nii.gz", "a.nrrd", "a.mha"):
        image = read(itk(tmp_path / name, REFERENCE))
        assert np.array_equal(image.array, REFERENCE)
        assert (image.spacing, image.unit) == (pytest.approx(SPACING, rel=1e-6), "mm")
