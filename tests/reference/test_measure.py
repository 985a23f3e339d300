"""`measure` as users call it: storage, empty masks, bad input and what comes back."""

import math
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from scipy.spatial import distance

import maskgauge as mg
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.voxels import marching

METRICS = ["hd", "hd95", "assd", "masd", "nsd@2", "dice", "specificity"]
CONVENTIONS = ["skimage", "monai", "deepmind"]


def blobs(shape, seed=0):
    rng = np.random.default_rng(seed)
    fields = (ndimage.gaussian_filter(rng.normal(size=shape), 2) for _ in range(2))
    return [field > np.quantile(field, 0.9) for field in fields]


def everything(reference, prediction, spacing=None):
    results = mg.compare(reference, prediction, METRICS, CONVENTIONS, spacing=spacing)
    return {name: dict(values) for name, values in results.items()}


def permuted_in_memory(order):
    return lambda m: m.transpose(order).copy().transpose(np.argsort(order)) if m.ndim == 3 else m


def noisy(mask):
    return mask + np.random.default_rng(0).uniform(-1e-4, 1e-4, mask.shape)


STORAGES = {
    "uint8 0/1": lambda m: m.astype(np.uint8),
    "uint8 0/255": lambda m: m.astype(np.uint8) * 255,
    "int16 0/256": lambda m: m.astype(np.int16) * 256,
    "int64": lambda m: m.astype(np.int64),
    "big-endian": lambda m: m.astype(">f4"),
    "float16": lambda m: m.astype(np.float16),
    "float32 0.9999": lambda m: m.astype(np.float32) * 0.9999,
    "long double": lambda m: m.astype(np.longdouble),
    "negative zero": lambda m: np.where(m, 1.0, -0.0),
    "resampling noise": noisy,
    "bool from other bytes": lambda m: (
        (m * (1 + np.arange(m.shape[-1]) % 9)).astype("u1").view(bool)
    ),
    "fortran": np.asfortranarray,
    "reversed": lambda m: np.flip(np.flip(m).copy()),
    "strided": lambda m: np.repeat(m, 2, -1)[..., ::2],
    "a view among other labels": lambda m: np.pad(m * 1, 1, constant_values=7)[
        (slice(1, -1),) * m.ndim
    ],
    "lists": lambda m: m.tolist(),
    "tensor": lambda m: torch.from_numpy(m).float(),
    **{f"memory {o}": permuted_in_memory(o) for o in [(0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1)]},
}


@pytest.mark.parametrize(
    "shape", [(5, 7), (150, 70), (3, 4, 5), (66, 9, 70), (5, 130, 20)], ids=str
)
@pytest.mark.parametrize("storage", STORAGES)
def test_storage_changes_no_bit_of_any_value(shape, storage):
    reference, prediction = blobs(shape)
    spacing, store = (0.7, 1.3, 2.9)[: len(shape)], STORAGES[storage]
    expected = everything(reference, prediction, spacing)
    assert everything(store(reference), store(prediction), spacing) == expected
    assert everything(reference, store(prediction), spacing) == expected


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_small_object_anywhere_in_a_large_volume(order):
    small = [np.pad(mask, 1) for mask in blobs((6, 7, 8))]
    expected = mg.measure(*small, ["hd", "assd"], convention="deepmind")
    for before in [(0, 0, 0), (60, 125, 63), (130, 64, 127)]:
        padding = [(start, 130 - start) for start in before]
        large = [np.asarray(np.pad(mask, padding), order=order) for mask in small]
        assert mg.measure(*large, ["hd", "assd"], convention="deepmind") == expected


def test_one_bit_images_and_broadcast_arrays():
    reference, prediction = blobs((40, 50))
    images = Image.fromarray(reference), Image.fromarray(prediction)
    assert everything(*images) == everything(reference, prediction)
    stripes = np.broadcast_to(np.arange(50) < 9, (40, 50))
    assert everything(stripes, prediction) == everything(stripes.copy(), prediction)


def test_inputs_are_left_as_they_were():
    masks = [mask * np.float32(255) for mask in blobs((9, 9, 9))]
    copies = [mask.copy() for mask in masks]
    everything(*masks)
    np.testing.assert_array_equal(masks, copies)
    assert all(mask.flags.writeable for mask in masks)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_volume_one_voxel_thick_is_an_image(axis):
    masks = blobs((12, 15))
    slabs = [np.expand_dims(mask, axis) for mask in masks]
    expected = everything(*masks, (2, 0.5))
    assert everything(*slabs, np.insert([2, 0.5], axis, 9)) == expected
    assert everything(*slabs, (2, 0.5)) == expected


@pytest.mark.parametrize("shape", [(8, 8), (5, 13), (3, 9, 11), (70, 70)])
@pytest.mark.parametrize("label", [True, np.uint8(1), np.uint8(255)])
def test_overlap_alone_counts_every_voxel_once(shape, label):
    first, second = np.random.default_rng(0).random((2, *shape)) < 0.6
    both = (first & second).sum()
    stored = np.asfortranarray(first * label), second * label
    assert mg.measure(*stored, ["sensitivity", "ppv", "specificity"]) == {
        "sensitivity": both / first.sum(),
        "ppv": both / second.sum(),
        "specificity": (~first & ~second).sum() / (~first).sum(),
    }
    assert mg.measure(0 * stored[0], 0 * stored[1], "dice", empty="brats")["dice"] == 1
    with pytest.raises(mg.InputError, match="spacing"):
        mg.measure(*stored, "dice", spacing=(1.0, -1.0, 1.0)[: len(shape)])
    two_labels = first.astype(np.uint8)
    two_labels.flat[-1] = 2
    with pytest.raises(mg.InputError, match="several labels"):
        mg.measure(two_labels, second.astype(np.uint8), "dice")


def test_overlap_on_a_figure_small_enough_to_count():
    reference, prediction = np.zeros((2, 4, 5), bool)
    reference[0, :], prediction[:3, 3:] = True, True  # TP 2, FP 4, FN 3, TN 11
    expected = {
        **{"dice": 4 / 11, "iou": 2 / 9, "jaccard": 2 / 9, "voe": 7 / 9, "ve": 1 / 5},
        **{"sensitivity": 2 / 5, "recall": 2 / 5, "ppv": 2 / 6, "precision": 2 / 6},
        **{"specificity": 11 / 15, "fpvf": 4 / 5, "fnvf": 3 / 5},
    }
    assert mg.measure(reference, prediction, list(expected)) == expected


@pytest.mark.parametrize("convention", mg.PRESETS)
def test_a_miss_never_scores_well(convention):
    mask, nothing = blobs((8, 9, 10))[0], np.zeros((8, 9, 10))
    far = ["hd", "hd0", "hd95", "mhd", "masd", "assd", "ahd", "mse", "rmse", "phd@0.5"]
    asked = [*far, "nsd@2", "dice"]
    for pair in [(mask, nothing), (nothing, mask)]:
        values = mg.measure(*pair, asked, convention=convention)
        assert values == {**dict.fromkeys(far, math.inf), "nsd@2": 0, "dice": 0}
        assert values.farthest is None
    assert all(map(math.isnan, mg.measure(nothing, nothing, asked, convention=convention).values()))


@pytest.mark.parametrize(
    ("policy", "miss", "both"),
    [
        ("diagonal", [10, 100, 0], [math.nan] * 3),
        (50, [50, 2500, 0], [math.nan] * 3),
        ("brats", [374, 374**2, 0], [0, 0, 1]),
        ("exclude", [math.nan] * 3, [math.nan] * 3),
    ],
)
def test_named_policies_for_empty_masks(policy, miss, both):
    def values(reference):
        options = {"convention": "monai", "spacing": 2, "empty": policy}
        return list(
            mg.measure(reference, np.zeros((3, 4)), ["hd95", "mse", "dice"], **options).values()
        )

    np.testing.assert_equal(values(np.eye(3, 4)), miss)
    np.testing.assert_equal(values(np.zeros((3, 4))), both)


def test_a_distance_within_float32_rounding_of_the_tolerance_is_within_it():
    reference, prediction = np.eye(1, 9, 1), np.eye(1, 9, 4)
    options = {"convention": "monai", "spacing": np.float32([1.1, 1.1])}
    values = mg.measure(reference, prediction, ["hd", "nsd@3.3", "nsd@3.2999"], **options)
    assert values["hd"] > 3.3
    assert (values["nsd@3.3"], values["nsd@3.2999"]) == (1, 0)


def test_the_partial_distance_ranks_without_rounding_up():
    line, dot = np.arange(101)[None] > 0, np.arange(101)[None] == 0
    assert (
        mg.measure(line, dot, "phd@0.07:from-ref", convention="skimage")["phd@0.07:from-ref"] == 7
    )


@pytest.mark.parametrize("points", ["filled", "face-border", "corner-grid"])
@pytest.mark.parametrize(
    ("norm", "length"),
    [
        ("euclidean", distance.euclidean),
        ("taxicab", distance.cityblock),
        ("chessboard", distance.chebyshev),
    ],
)
def test_the_farthest_pair_attains_hd(points, norm, length):
    masks, spacing = blobs((9, 12, 70)), (2.5, 0.7, 1)
    convention = mg.Convention(points=points, distance=norm)
    for pair in (masks, masks[::-1]):
        values = mg.measure(*pair, "hd", convention=convention, spacing=spacing)
        ends = values.farthest.reference, values.farthest.prediction
        assert length(*ends) == pytest.approx(values["hd"], rel=1e-12)
        for mask, end in zip(pair, ends, strict=True):
            assert np.abs(np.argwhere(mask) - np.divide(end, spacing)).max(1).min() < 0.51


def test_contour_lengths_and_cell_areas():
    from surface_distance.lookup_tables import create_table_neighbour_code_to_surface_area as areas

    square = np.ones((10, 10))
    contour, _ = Measurement(mg.MaskPair.of(square, square)).distances(mg.PRESETS["deepmind"])
    assert contour.weight == pytest.approx(36 + 2 * math.sqrt(2), rel=1e-12)
    theirs = [int(f"{code:08b}"[::-1], 2) for code in range(256)]
    spacing = (2.5, 0.7, 1.1)
    np.testing.assert_allclose(marching.sizes(spacing), areas(spacing)[theirs], rtol=1e-12)


def test_values_answer_to_any_name_and_carry_signatures():
    values = mg.measure(*blobs((9, 9)), ["HD95.0", "jaccard", "hd"], convention="medpy")
    assert list(values) == ["HD95.0", "jaccard", "hd"]
    assert values["hd95"] == values[mg.Metric(kind="hd", parameter=95)] == values["HD95.0"]
    assert "iou" in values
    assert "dice" not in values
    assert all(type(value) is float for value in values.values())
    assert mg.Convention.parse(values.signature("hd95")) == mg.PRESETS["medpy"]
    assert list(values.to_frame()["value"]) == list(values.values())
    copy = pickle.loads(pickle.dumps(values))
    assert (copy, copy.farthest, copy.signatures) == (values, values.farthest, values.signatures)


EYE = np.eye(4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"prediction": np.eye(5)}, "different shapes"),
        ({"prediction": EYE * np.nan}, "prediction holds NaN"),
        ({"prediction": np.where(EYE, np.inf, 0)}, "prediction holds inf"),
        ({"reference": np.linspace(0, 1, 16).reshape(4, 4)}, "reference .* probability map"),
        ({"reference": EYE * 0.5}, "probability map"),
        ({"reference": np.diag([1, 1, 2, 1])}, "several labels, 1 and 2"),
        ({"reference": np.diag([1.0, 1, 2, 1])}, "several labels"),
        ({"reference": 2 * EYE - 1}, "several labels"),
        ({"reference": "mask.nii.gz"}, "real numbers"),
        ({"reference": EYE * 1j}, "real numbers"),
        ({"reference": [[1, 0], [1]]}, "not an array"),
        ({"reference": torch.eye(4, device="meta")}, "not an array"),
        ({"reference": np.ma.masked_equal(EYE, 1)}, "masked-out"),
        ({"reference": np.ones(4)}, "2D or 3D"),
        ({"reference": np.ones((2, 2, 2, 2))}, "2D or 3D"),
        ({"reference": np.ones((0, 4))}, "no voxels"),
        ({"reference": np.broadcast_to(True, (2000,) * 3)}, "the limit is"),
        ({"spacing": (1, 0)}, "positive and finite"),
        ({"spacing": (1, -1)}, "positive and finite"),
        ({"spacing": (1, np.nan)}, "positive and finite"),
        ({"spacing": (1, np.inf)}, "positive and finite"),
        ({"spacing": (1, 1, 1)}, "wrong length"),
        ({"spacing": (1,)}, "wrong length"),
        ({"spacing": "1,1"}, "must be numbers"),
        ({"metrics": ["hd_95"]}, "did you mean 'hd95'"),
        ({"metrics": ["dise"]}, "did you mean 'dice'"),
        ({"metrics": ["hd101"]}, "0 to 100"),
        ({"metrics": ["nsd"]}, "tolerance"),
        ({"metrics": ["phd@1.5"]}, r"\(0, 1\]"),
        ({"metrics": ["asd"]}, "several things"),
        ({"metrics": ["masd:from-ref"]}, "no directed form"),
        ({"metrics": []}, "no metric"),
        ({"metrics": None}, "unknown metric"),
        ({"convention": "monia"}, "did you mean 'monai'"),
        ({"convention": "points=filled wieghts=unit"}, "did you mean 'weights'"),
        ({"convention": "points=filled weights=size"}, "no size"),
        ({"convention": None}, "needs a convention"),
        ({"empty": "bratz"}, "did you mean 'brats'"),
        ({"empty": 0}, "must be positive"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    call = {"reference": EYE, "prediction": EYE, "metrics": ["hd"], "convention": "monai", **change}
    with pytest.raises(mg.InputError, match=cause):
        mg.measure(**call)


def test_a_second_label_is_found_wherever_it_lies():
    for place in range(0, 3 * 70, 3):
        mask = np.ones((3, 70), np.uint8)
        mask.flat[place + 2] = 2
        with pytest.raises(mg.InputError, match="several labels"):
            mg.measure(mask, mask, "dice")


@pytest.fixture(scope="module")
def large():
    """Large enough that a call starts threads of its own."""
    return [np.kron(mask, np.ones((4, 6, 6), bool)) for mask in blobs((30, 32, 32))]


def test_calls_from_many_threads_agree(large):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: everything(*large), range(4)))
    assert results == [everything(*large)] * 4


def test_a_forked_data_loader_worker_can_measure(large):
    class Scores(torch.utils.data.Dataset):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return everything(*large)

    expected = everything(*large)
    fork = multiprocessing.get_context("fork")
    loader = torch.utils.data.DataLoader(
        Scores(), batch_size=None, num_workers=2, multiprocessing_context=fork, timeout=120
    )
    assert list(loader) == [expected] * 2
