import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import maskgauge as mg
from maskgauge.reference.labels import LabelMap, label_measurement
from maskgauge.reference.voxels import label_maps as boxes

DTYPES = ["?", "u1", "i1", "<u2", ">i2", "f2", "i4", ">f4", "f8", "i8", "g"]
METRICS = ["hd", "hd95", "assd", "nsd@1", "dice", "specificity"]


def label_map(rng, shape, labels=4):
    smooth = ndimage.gaussian_filter(rng.random(shape), 1.2)
    return np.searchsorted(np.quantile(smooth, np.linspace(0.6, 0.98, labels)), smooth)


def check_boxes(array):
    found = boxes.find_boxes(array)
    assert sorted(found.values.tolist()) == [v for v in np.unique(array).tolist() if v]
    for value, low, high, voxels in zip(
        found.values, found.low, found.high, found.voxels, strict=True
    ):
        places = np.argwhere(array == value)
        assert (low.tolist(), high.tolist()) == (
            places.min(0).tolist(),
            (places.max(0) + 1).tolist(),
        )
        assert voxels == len(places)


@given(
    shape=st.lists(st.integers(1, 23), min_size=2, max_size=3),
    dtype=st.sampled_from(DTYPES),
    fill=st.sampled_from([0, 0.01, 0.5, 1]),
    labels=st.sampled_from([1, 5]),
    seed=st.integers(0, 999),
)
def test_boxes_equal_numpys_in_any_dtype_and_memory_order(shape, dtype, fill, labels, seed):
    rng = np.random.default_rng(seed)
    array = (rng.integers(1, labels + 1, shape) * (rng.random(shape) < fill)).astype(dtype)
    check_boxes(array)
    check_boxes(array.transpose(rng.permutation(array.ndim)))
    check_boxes(
        array[tuple(slice(None, None, step) for step in rng.choice([1, -1, 2], array.ndim))]
    )
    check_boxes(array[-1:])


def test_boxes_join_up_across_threads(monkeypatch):
    monkeypatch.setattr(boxes, "_HEAVY_WORDS", 7)
    monkeypatch.setattr("maskgauge.reference.jit.threads.cores", lambda: 5)
    check_boxes(label_map(np.random.default_rng(0), (9, 13, 11)).astype("u1"))


def test_thousands_of_labels_are_told_apart():
    array = np.arange(300 * 300).reshape(300, 300) << 20
    assert list(LabelMap.of(array).rows) == array.ravel().tolist()[1:]


@pytest.mark.parametrize("shape", [(30, 34), (12, 17, 15), (1, 20, 22)])
@pytest.mark.parametrize(
    "convention", [*mg.PRESETS, "points=full-border edge=open", "points=face-border edge=open"]
)
def test_a_cropped_label_measures_as_the_whole_mask(shape, convention):
    rng = np.random.default_rng(1)
    reference, prediction = label_map(rng, shape), label_map(rng, shape, 3)
    reference[..., 4:8, 5:9] = prediction[..., 5:8, 5:11] = 9
    options = {
        "convention": convention,
        "spacing": (2.5, 0.7, 1.1)[-len(shape) :],
        "empty": "diagonal",
    }
    found = mg.measure_labels(reference, np.asfortranarray(prediction, "f4"), METRICS, **options)
    assert list(found) == sorted({*reference.ravel(), *prediction.ravel()} - {0})
    for label, values in found.items():
        whole = mg.measure(reference == label, prediction == label, METRICS, **options)
        assert dict(values) == pytest.approx(dict(whole), rel=1e-9, abs=0, nan_ok=True)


def test_the_farthest_pair_is_in_the_whole_arrays_coordinates():
    reference, prediction = np.zeros((2, 20, 20), int)
    reference[10, 12] = prediction[10, 15] = 3
    found = mg.measure_labels(reference, prediction, "hd", convention="monai", spacing=(2, 1))
    whole = mg.measure(reference, prediction, "hd", convention="monai", spacing=(2, 1))
    assert found[3].farthest == whole.farthest


def test_rounded_floats_are_one_label_and_absent_labels_are_undefined():
    found = mg.measure_labels([[1, 0.9999, -0.0, 1e-7]], [[1, 1, 0, 0]], "dice", labels=[1, 7])
    assert found[1]["dice"] == 1
    assert np.isnan(found[7]["dice"])


@pytest.mark.parametrize(
    ("prediction", "cause"),
    [
        (np.full((400, 400), 0.4), "prediction is not a label map: it holds fractions"),
        (np.full((400, 400), np.nan), "NaN"),
        (np.arange(160_000).reshape(400, 400), "more than 131,072 different values"),
    ],
)
def test_other_arrays_are_refused(prediction, cause):
    with pytest.raises(mg.InputError, match=cause):
        mg.measure_labels(np.zeros((400, 400)), prediction, "dice")


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4"])
@pytest.mark.parametrize("background", [0, 2, None, "none"])
@pytest.mark.parametrize("ignore", [None, 3, [0, 4]])
def test_ignored_voxels_are_cut_out_and_any_value_may_be_background(dtype, background, ignore):
    rng = np.random.default_rng(2)
    reference, prediction = (label_map(rng, (25, 31)).astype(dtype) for _ in range(2))
    if dtype == "f4":
        reference[::2][reference[::2] == 0] = -0.0
    found = mg.measure_labels(
        reference, prediction, METRICS, convention="monai", ignore=ignore, background=background
    )
    assert {*found} == {0, 1, 2, 3, 4} - {background, *np.ravel(ignore)}
    counted = ~np.isin(reference, ignore)
    for label, values in found.items():
        first, second = (reference == label) & counted, (prediction == label) & counted
        expected = dict(mg.measure(first, second, METRICS, convention="monai"))
        expected["specificity"] = (~second)[counted & ~first].mean()
        assert dict(values) == pytest.approx(expected, rel=1e-9)


def test_the_signature_states_what_is_ignored():
    maps = [[0, 1, 255, 254]], [[0, 1, 1, 0]]
    found = mg.measure_labels(*maps, ["dice", "hd"], convention="monai", ignore=[255, 254])
    assert found[1]["dice"] == 1
    assert " ignore=254+255 ignore_edge=border " in found[1].signature("dice")
    assert "background=none" in mg.measure_labels(*maps, "dice", background=None)[0].signature(
        "dice"
    )
    assert "background" not in mg.measure_labels(*maps, "dice")[1].signature("dice")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": [0]}, "pass background=None"),
        ({"labels": [1], "ignore": 1}, "is ignored"),
        ({"labels": [1.5]}, "labels takes whole numbers"),
        ({"ignore": "255"}, "ignore takes whole numbers"),
        ({"background": "white"}, "background takes whole numbers"),
    ],
)
def test_labels_that_cannot_be_measured_are_refused(options, cause):
    with pytest.raises(mg.InputError, match=cause):
        mg.measure_labels([[0, 1]], [[1, 1]], "dice", **options)


def test_renaming_sends_labels_to_the_maps_own_background():
    found = LabelMap.of(np.array([[0, 1, 2, 9]]), background=9)
    assert list(found.rows) == [0, 1, 2]
    assert found.renamed({1: None, 2: 9}).mask([0, 1, 2]).tolist() == [[True, False, False, False]]
    assert list(found.renamed({1: 0}).rows) == [0, 2]


def test_a_labels_points_lie_where_they_do_in_the_whole_image():
    array, monai = np.zeros((9, 200), int), mg.PRESETS["monai"]
    array[5, 150] = 2
    found = label_measurement(LabelMap.of(array), LabelMap.of(array), [2], (2.0, 0.5))
    assert [side.tolist() for side in found.points(monai)] == [[[10, 75]]] * 2
