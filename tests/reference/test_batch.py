"""A batch gives what `measure` gives for each item and label, from any kind of tensor."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from monai import metrics as monai
from monai.data import MetaTensor
from scipy import ndimage

import maskgauge as mg
from maskgauge.core import tensors

METRICS = ["dice", "specificity", "hd", "hd95", "assd", "nsd@1.5"]
OPEN = "points=full-border edge=open"


def maps(shape, seed=0):
    """Return two batches of three labels, which leave the low end of the last axis empty."""
    field = np.random.default_rng(seed).random((2, 4, *shape))
    found = ndimage.gaussian_filter(field, (0, 0, 0, *[1.5] * (len(shape) - 1))).argmax(1)
    found[..., :5] = found[..., -4:, :] = 0
    return found


def hot(batch, count=4):
    return np.moveaxis(np.eye(count, dtype=np.float32)[batch], -1, 1)


def expected(reference, prediction, unions, spacings, **options):
    rows = [
        [mg.measure(np.isin(a, u), np.isin(b, u), METRICS, spacing=s, **options) for u in unions]
        for a, b, s in zip(reference, prediction, spacings, strict=True)
    ]
    return {name: [[one[name] for one in row] for row in rows] for name in METRICS}


def assert_same(got, want):
    np.testing.assert_equal(dict(got), dict(want))
    ends = [np.hstack([*vars(v.farthest).values()]) if v.farthest else [] for v in (got, want)]
    np.testing.assert_allclose(*ends, rtol=1e-14)


@pytest.fixture(params=["cpu", "as if on a GPU", "cuda"])
def tensor(request, monkeypatch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setattr(tensors, "_LEAST_BYTES", 0)
    if request.param == "as if on a GPU":
        monkeypatch.setattr(tensors, "_HOST", "none")
    device = "cuda" if request.param == "cuda" else "cpu"
    return lambda array, dtype=None: torch.as_tensor(array, dtype=dtype, device=device)


@pytest.mark.parametrize("shape", [(3, 20, 30), (2, 9, 14, 17)])
@pytest.mark.parametrize("convention", ["deepmind", OPEN])
def test_unions_with_a_spacing_for_each_item(tensor, shape, convention):
    pair = maps(shape)
    pair[1, 0][pair[1, 0] == 2] = 0
    spacings = np.random.default_rng(1).uniform(0.5, 2, (shape[0], len(shape) - 1))
    for unions in ([[1], [2], [1, 3]], [[0], [3]]):
        options = {"convention": convention, "empty": "diagonal"}
        want = expected(*pair, unions, spacings, **options)
        options |= {"labels": dict(zip("abc", unions, strict=False)), "spacing": tensor(spacings)}
        for given, one_hot in [
            (map(tensor, pair), False),
            ((tensor(pair[0][:, None]), tensor(pair[1])), False),
            ((list(tensor(one)) for one in pair), False),
            ((tensor(hot(one)) for one in pair), True),
        ]:
            got = mg.measure_batch(*given, METRICS, one_hot=one_hot, **options)
            np.testing.assert_equal(dict(got), want)
            assert got.labels == list("abc")[: len(unions)]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int8", "int64", "uint16"])
def test_any_dtype_with_a_gradient_or_metadata(tensor, dtype):
    pair = maps((2, 20, 30))
    given = [tensor(one, getattr(torch, dtype)) for one in pair]
    given[1].requires_grad_(given[1].is_floating_point())
    got = mg.measure_batch(MetaTensor(given[0]), given[1], METRICS, convention="monai")
    np.testing.assert_equal(dict(got), expected(*pair, [1, 2, 3], [1, 1], convention="monai"))
    assert got.labels == [1, 2, 3]
    assert mg.Convention.parse(got.signatures["hd95"]) == mg.PRESETS["monai"]


@pytest.mark.parametrize("shape", [(20, 30), (9, 14, 17), (1, 1, 9, 14, 17), (1, 14, 17)])
def test_a_pair_of_tensors_gives_what_its_arrays_give(tensor, shape):
    pair = maps((1, *np.empty(shape).squeeze().shape)).reshape(2, *shape)
    asked = [*METRICS, "boundary-iou", "lesion-hd95"]
    steps = (0.7, 1.1, 2.0)[: np.ndim(pair[0].squeeze())]
    for spacing in (steps, None):
        options = {"convention": OPEN, "spacing": spacing, "empty": "diagonal"}
        for masks in (
            pair == 2,
            300 * (pair == 1),
            0.9999 * (pair == 3),
            [0 * pair[0], pair[1] > 0],
        ):
            got, want = (mg.measure(*m, asked, **options) for m in (map(tensor, masks), masks))
            assert_same(got, want)
        for more in ({}, {"ignore": 3}, {"ignore": 0}, {"background": None}):
            got, want = (
                mg.measure_labels(*m, asked, **options, **more) for m in (map(tensor, pair), pair)
            )
            assert list(got) == list(want)
            for label in want:
                assert_same(got[label], want[label])


def test_only_the_box_leaves_the_device_in_one_byte_a_voxel(monkeypatch):
    monkeypatch.setattr(tensors, "_HOST", "none")
    first, second = torch.zeros((2, 60, 100, 100))
    first[:3, 10:20, 30:40], second[5, 12, 99] = 1, 7
    *boxes, image, corner = tensors.in_their_box(first, second, 1)
    assert [(box.shape, box.dtype) for box in boxes] == [((7, 12, 71), np.uint8)] * 2
    assert (image, corner) == ((60, 100, 100), (0, 9, 29))


def test_channel_0_is_left_out_only_if_it_is_the_background():
    channels = hot(maps((2, 20, 30))[0])
    for given, labels in [
        (channels, [1, 2, 3]),
        (channels[:, 1:], [0, 1, 2]),
        (channels[:, :1], [0]),
    ]:
        assert mg.measure_batch(given, given, "dice", one_hot=True).labels == labels


def test_items_may_differ_in_size():
    items = [np.eye(3), np.eye(5, 9)]
    got = mg.measure_batch(items, [item[::-1] for item in items], "dice")
    assert got["dice"].tolist() == [[1 / 3], [1 / 5]]


LABELS = maps((2, 20, 30))[0]
LOGITS = np.random.default_rng(0).normal(size=(2, 4, 20, 30)).astype(np.float32)


@pytest.mark.parametrize(
    ("reference", "prediction", "options", "words"),
    [
        (LABELS, LOGITS, {}, "argmax"),
        (LABELS[:, None], LOGITS, {}, "argmax"),
        (LABELS, LOGITS[:, 0], {}, "item 0: the prediction .* argmax"),
        (hot(LABELS), LOGITS, {"one_hot": True}, "item 0: the prediction .*threshold"),
        (hot(LABELS), abs(np.tanh(LOGITS)), {"one_hot": True, "labels": [[1, 2]]}, "threshold"),
        (hot(LABELS), hot(LABELS), {}, "one_hot=True"),
        (hot(LABELS[None]), hot(LABELS[None]), {}, "one_hot=True"),
        (hot(LABELS), hot(LABELS), {"one_hot": True, "labels": [4]}, "channels are 0 to 3"),
        (LABELS, LABELS, {"spacing": np.ones((3, 2))}, "each of 2 items"),
        (LABELS, LABELS * [[[1]], [[np.nan]]], {}, "item 1: the prediction .* NaN"),
        (LABELS, LABELS, {"labels": 3}, "range"),
        (LABELS, LABELS, {"labels": [1, 2], "ignore": 2}, "ignored"),
        (LABELS[0], LABELS[0], {}, "a batch is"),
        (LABELS[:0], LABELS[:0], {}, "empty"),
    ],
)
def test_bad_input_names_its_cause(tensor, reference, prediction, options, words):
    with pytest.raises(mg.InputError, match=words):
        mg.measure_batch(tensor(reference), tensor(prediction), "dice", **options)


def test_the_manuals_loop_gives_monais_values():
    manual = (Path(__file__).parents[2] / "docs" / "batches.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], ran := {})
    classes = {
        "dice": monai.DiceMetric(include_background=False),
        "hd95": monai.HausdorffDistanceMetric(percentile=95),
        "assd": monai.SurfaceDistanceMetric(symmetric=True),
        "nsd@2": monai.SurfaceDiceMetric([2, 2, 2]),
    }
    for name, metric in classes.items():
        for image, label in ran["loader"]:
            pair = (torch.from_numpy(hot(one)) for one in (ran["model"](image).argmax(1), label))
            metric(*pair, **({} if name == "dice" else {"spacing": (0.8, 1.5)}))
        np.testing.assert_allclose(ran["values"][name], metric.get_buffer(), rtol=1e-5)
        means = np.nanmean(ran["values"][name], axis=0)
        np.testing.assert_allclose(means, metric.aggregate("mean_batch"), rtol=1e-5)


@pytest.mark.parametrize("shape", [(9, 20, 131), (9, 1, 33, 64), (8, 5, 14, 17)])
@pytest.mark.parametrize(
    "convention",
    ["medpy", "deepmind", "points=corner-grid weights=faces", "points=xyz-slice-border"],
)
def test_small_items_are_measured_in_bulk_with_the_same_values(monkeypatch, shape, convention):
    monkeypatch.setattr("maskgauge.reference.batch._over_items", None)
    pair = maps(shape)
    pair[:, 0] = pair[1, 1] = pair[0, 2, ..., 10:] = 0
    pair[:, -1, ..., -1, -1] = 3
    spacings = np.random.default_rng(1).uniform(0.5, 2, (shape[0], len(shape) - 1))
    options = {"convention": convention, "empty": "diagonal"}
    want = expected(*pair, [1, 2, 3, [1, 3], 7], spacings, **options)
    rough = np.where(pair[1] == 1, np.linspace(0.9999, 1, shape[-1]).round(4), pair[1])
    for given, more in [
        ((pair[0].astype(np.uint8), rough), {"labels": [1, 2, 3, [1, 3], 7]}),
        (pair, {}),
        ([np.ascontiguousarray(hot(one)) for one in pair], {"one_hot": True}),
    ]:
        got = mg.measure_batch(*given, METRICS, spacing=spacings, **options, **more)
        for name in METRICS:
            np.testing.assert_equal(got[name], np.array(want[name])[:, : len(got.labels)])
        assert got.labels[:3] == [1, 2, 3]


def test_a_batch_with_no_label_has_no_column():
    nothing = np.zeros((3, 9, 9))
    assert mg.measure_batch(nothing, nothing, "dice")["dice"].shape == (3, 0)
    for shape in [(3, 9, 9), (1, 2, 2)]:
        got = mg.measure_batch(*np.zeros((2, *shape)), "hd", convention="monai", labels=[1])
        assert np.isnan(got["hd"]).all()
