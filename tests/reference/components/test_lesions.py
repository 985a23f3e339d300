"""Lesion and instance metrics equal their definitions, written out on whole arrays."""

import itertools
import math

import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

import maskgauge as mg
from maskgauge.core.lesions import Lesions
from maskgauge.reference.labels import LabelMap, label_measurement

OF_LESIONS = [
    *("reference-count", "prediction-count", "count-difference", "lesion-f1", "lesion-precision"),
    *("lesion-recall", "pq", "sq", "rq"),
]
PER_LESION = ["dice", "ve", "specificity", "hd95", "mse", "nsd@1.5", "cldice", "boundary-f"]
CONVENTIONS = ["monai", "deepmind", "segmetrics"]


def grow(mask, times):
    structure = ndimage.generate_binary_structure(mask.ndim, 2)
    return ndimage.binary_dilation(mask, structure, times) if times else mask


def objects(array, choices, predicted):
    if choices.values == "instances":
        found = [array == value for value in np.unique(array) if value]
    else:
        grown = grow(array, choices.dilation if choices.group == "both" or not predicted else 0)
        rank = {6: 1, 18: 2, 26: 3}[choices.connectivity]
        numbers, count = ndimage.label(grown, ndimage.generate_binary_structure(array.ndim, rank))
        found = [(numbers == number) & array for number in range(1, count + 1)]
    return [one for one in found if not predicted or one.sum() > choices.dust]


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def partners(ours, theirs, choices):
    """Return, for each reference lesion, the places of its predicted ones."""
    if choices.match == "overlap":
        zones = [grow(one, choices.dilation) for one in ours]
        return [[j for j, other in enumerate(theirs) if (zone & other).any()] for zone in zones]
    table = np.array([[iou(a, b) for b in theirs] for a in ours]).reshape(len(ours), len(theirs))
    table[table < choices.iou if choices.ties == "matched" else table <= choices.iou] = 0
    found = [[] for _ in ours]
    if choices.match == "optimal":
        for i, j in zip(*linear_sum_assignment(-table), strict=True):
            found[i] = [j] * bool(table[i, j])
    while choices.match == "iou" and table.any():
        i, j = np.unravel_index(table.argmax(), table.shape)
        found[i], table[i], table[:, j] = [j], 0, 0
    return found


def share(above, below):
    return above / below if below else math.nan


def oracle(ours, theirs, choices, spacing, convention):
    voxel, matched = math.prod(spacing), partners(ours, theirs, choices)
    counted = [i for i, one in enumerate(ours) if one.sum() * voxel > choices.small]
    found = [(ours[i], np.any([theirs[j] for j in matched[i]], 0)) for i in counted if matched[i]]
    missed = [ours[i] for i in counted if not matched[i]]
    false = [one for j, one in enumerate(theirs) if not any(j in own for own in matched)]
    tp, fn, fp = len(found), len(missed), len(false)
    ious = sum(iou(*pair) for pair in found)
    scores = {
        "lesion-f1": share(2 * tp, 2 * tp + fp + fn),
        "lesion-precision": share(tp, tp + fp),
        "lesion-recall": share(tp, tp + fn),
        "pq": share(2 * ious, 2 * tp + fp + fn),
        "sq": share(ious, tp or bool(fp + fn)),
        "rq": share(2 * tp, 2 * tp + fp + fn),
    }
    unmatched = [(one, one & False) for one in missed] + [(one & False, one) for one in false]
    excluded = choices.penalty == "exclude"
    options = {"convention": convention, "spacing": spacing}
    each = [mg.measure(*pair, PER_LESION, **options) for pair in found]
    for pair in [] if excluded else unmatched:
        values = dict(mg.measure(*pair, PER_LESION, **options))
        far = choices.penalty
        if far == "diagonal":
            far = np.linalg.norm(np.multiply(pair[0].shape, spacing))
        each.append(values | {"hd95": far, "mse": far**2, "nsd@1.5": 0})
    for name in PER_LESION:
        defined = [one[name] for one in each if not math.isnan(one[name])]
        scores[f"lesion-{name}"] = share(sum(defined), len(defined))
    if not tp + fn + fp and choices.nothing == "perfect":
        scores = {
            name: float(name not in ("lesion-ve", "lesion-hd95", "lesion-mse")) for name in scores
        }
    scores |= {"reference-count": tp + fn, "prediction-count": len(theirs)}
    scores["count-difference"] = abs(len(theirs) - tp - fn)
    if len(spacing) == 3:
        scores["false-volume"] = sum(one.sum() for one in false) * voxel / 1000
        scores["missed-volume"] = sum(one.sum() for one in missed) * voxel / 1000
    return scores


def blobs(rng, shape):
    """Return two related masks. One in five is empty."""
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0.6, 1.2]))
    noisy = field + ndimage.gaussian_filter(rng.normal(size=shape), 1) * 0.5
    level = rng.choice([0.85, 0.95, 0.99])
    return [(one > np.quantile(one, level)) & (rng.random() > 0.2) for one in (field, noisy)]


def cells(rng, shape, count):
    """Return two maps of touching instances, under unrelated numbers."""
    centres, grid = rng.random((count, len(shape))) * shape, np.moveaxis(np.indices(shape), 0, -1)
    maps = []
    for moved in centres, centres[rng.random(count) > 0.2]:
        moved = moved + rng.normal(size=moved.shape) * 1.5
        distances = np.linalg.norm(grid[..., None, :] - moved, axis=-1)
        numbers = rng.choice(10**6, len(moved), replace=False) + 1
        maps.append(numbers[distances.argmin(-1)] * (distances.min(-1) < rng.uniform(3, 9)))
    return maps


def drawn(rng, **fixed):
    pick = lambda *options: options[rng.integers(len(options))]  # noqa: E731
    choices = {
        "connectivity": pick(6, 18, 26),
        "dilation": pick(0, 0, 1, 2),
        "group": pick("reference", "both"),
        "small": pick(0, 5.5),
        "dust": pick(0, 2),
        "match": pick("overlap", "overlap", "iou", "optimal"),
        "iou": pick(0, 0.1, 0.5),
        "ties": pick("matched", "unmatched"),
        "penalty": pick(374, math.inf, "diagonal", "exclude"),
        "nothing": pick("perfect", "undefined"),
    }
    return Lesions(**choices | fixed)


def check(reference, prediction, choices, rng):
    spacing, convention = (2.5, 0.7, 1.1)[-reference.ndim :], rng.choice(CONVENTIONS)
    ours, theirs = objects(reference, choices, False), objects(prediction, choices, True)
    if choices.match != "overlap":
        ious = np.array([[iou(a, b) for b in theirs] for a in ours if theirs], ndmin=2)
        rivals = [line[line >= max(choices.iou, 1e-9)] for line in (*ious, *ious.T)]
        if any(len(np.unique(line)) < len(line) for line in rivals):
            choices = Lesions.parse(f"{choices} match=iou iou=0.5 ties=unmatched")  # no ties here
    expected = oracle(ours, theirs, choices, spacing, str(convention))
    options = {"convention": str(convention), "spacing": spacing, "lesions": str(choices)}
    found = mg.measure(reference, np.asfortranarray(prediction), list(expected), **options)
    assert dict(found) == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True)
    return found, options


@pytest.mark.parametrize("seed", range(120))
def test_lesions_of_random_masks(seed):
    rng = np.random.default_rng(seed)
    masks = blobs(rng, [(23, 70), (9, 12, 14), (5, 8, 66)][seed % 3])
    found, options = check(*masks, drawn(rng), rng)
    # Within a label's box, beside other labels, nothing changes.
    maps = [np.where(mask, 7, 3) for mask in masks]
    boxed = mg.measure_labels(*maps, list(found), labels=[7], **options)[7]
    assert dict(boxed) == pytest.approx(dict(found), nan_ok=True)


@pytest.mark.parametrize("seed", range(30))
def test_lesions_with_empty_space_between_them(seed):
    rng = np.random.default_rng(seed)
    masks = np.array(blobs(rng, [(14, 16), (6, 7, 8)][seed % 2]))
    for axis in range(1, masks.ndim):
        gaps = np.repeat(rng.integers(0, masks.shape[axis] + 1, 2), rng.integers(1, 12, 2))
        masks = np.insert(masks, gaps, False, axis)
    check(*masks, drawn(rng), rng)


@pytest.mark.parametrize("seed", range(40))
def test_instances_of_random_maps(seed):
    rng = np.random.default_rng(seed)
    shape = [(30, 34), (8, 12, 14)][seed % 2]
    maps = cells(rng, shape, 12)
    maps[0] *= seed % 10 > 1
    maps[1] *= seed % 10 != 1 and seed % 10 != 2
    choices = drawn(rng, values="instances", dilation=0)
    found, options = check(*maps, choices, rng)
    first, second = (LabelMap.of(one.astype("f4")) for one in maps)
    labels = sorted({*first.rows, *second.rows})
    measurement = label_measurement(
        first, second, labels, options["spacing"], lesions=Lesions.parse(options["lesions"])
    )
    convention = mg.Convention.parse(options["convention"])
    again = {name: measurement.value(mg.Metric.parse(name), convention) for name in found}
    assert again == pytest.approx(dict(found), nan_ok=True)


@pytest.mark.parametrize("match", ["iou", "optimal"])
def test_no_value_depends_on_the_instances_numbers_even_in_a_tie(match):
    reference, prediction = np.zeros((2, 2, 12), int)
    reference[:, :4], reference[:, 4:8] = 1, 2
    prediction[:, 2:6], prediction[0, 7:] = 1, 2
    found = {
        tuple(mg.measure(np.take([0, *a], reference), np.take([0, *b], prediction), ["pq", "rq"],
                         lesions=f"instances match={match} iou=0").values())
        for a, b in itertools.product(itertools.permutations([5, -9]), repeat=2)
    }  # fmt: skip
    assert len(found) == 1


def test_the_optimal_assignment_beats_the_greedy_one():
    reference = [[1] * 10 + [2] * 4]
    prediction = [[4] * 4 + [3] * 10]
    pq = {
        rule: mg.measure(reference, prediction, "pq", lesions=f"instances match={rule} iou=0")["pq"]
        for rule in ("iou", "optimal")
    }
    assert pq == pytest.approx({"iou": 6 / 14 / 2, "optimal": 0.4})


def test_thousands_of_contested_instances_are_assigned_optimally():
    rng = np.random.default_rng(0)
    # Each row is a chain of touching intervals.
    maps = np.cumsum(rng.random((2, 60, 150)) < 0.2, axis=2) + 1000 * np.arange(1, 61)[:, None]
    best = 0
    for ours, theirs in zip(*maps, strict=True):
        table = [[iou(ours == a, theirs == b) for b in {*theirs}] for a in {*ours}]
        best += np.array(table)[linear_sum_assignment(table, maximize=True)].sum()
    found = mg.measure(*maps, OF_LESIONS, lesions="instances match=optimal iou=0")
    mean_count = (found["reference-count"] + found["prediction-count"]) / 2
    assert mean_count > 1500
    assert found["pq"] * mean_count == pytest.approx(best)


@pytest.mark.parametrize("seed", range(20))
def test_bridges_join_lesions_that_touch_one_lesion_of_another_label(seed):
    rng = np.random.default_rng(seed)
    maps = rng.choice(4, (2, 10, 11, 12), p=[0.93, 0.03, 0.02, 0.02])
    maps = np.pad(maps, [(0, 0), *[(seed % 3, 2)] * 3])
    choices = Lesions.parse("group=both match=overlap penalty=9 bridges=2/1/1+3/0/0")

    def joined(array, predicted):
        found = objects(array == 1, choices, predicted)
        for label, dilation, dust in choices.bridges:
            others = objects(
                array == label, Lesions(dilation=dilation, dust=dust, group="both"), predicted
            )
            groups = {}
            for place, one in enumerate(found):
                touched = (j for j, other in enumerate(others) if (grow(one, 1) & other).any())
                groups.setdefault(next(touched, -1 - place), []).append(one)
            found = [np.any(group, axis=0) for group in groups.values()]
        return found

    ours, theirs = joined(maps[0], False), joined(maps[1], True)
    assert len(ours) < len(objects(maps[0] == 1, choices, False))
    expected = oracle(ours, theirs, choices, (1, 1, 1), "monai")
    options = {"convention": "monai", "spacing": (1, 1, 1), "labels": [1], "lesions": choices}
    assert dict(mg.measure_labels(*maps, list(expected), **options)[1]) == pytest.approx(
        expected, nan_ok=True
    )
    turned = mg.measure_labels(maps[0].T, maps[1].T, OF_LESIONS, axes="zyx", **options)[1]
    assert dict(turned) == pytest.approx({name: expected[name] for name in turned}, nan_ok=True)


def test_one_stray_voxel_halves_brats_lesion_wise_dice():
    reference = np.zeros((20, 20, 20), bool)
    reference[2:8, 2:8, 2:8] = True
    prediction = reference.copy()
    prediction[18, 18, 18] = True
    asked = ["lesion-dice", "lesion-hd95"]
    found = mg.measure(reference, prediction, asked, convention="deepmind", lesions="brats-2023")
    assert dict(found) == {"lesion-dice": 0.5, "lesion-hd95": 187}
    stated = found.signature("lesion-hd95")
    assert mg.Convention.parse(stated) == mg.PRESETS["deepmind"]
    assert Lesions.parse(stated) == Lesions.parse("brats-2023 match=overlap")


def test_an_ignored_voxel_belongs_to_no_instance():
    maps = map(LabelMap.of, np.array([[[1, 1, 9, 9, 9, 2]], [[5, 5, 5, 5, 6, 7]]]))
    measurement = label_measurement(
        *maps, [1, 2, 5, 6, 7], (1.0, 1.0), ignore=[9], lesions=Lesions(values="instances")
    )
    assert measurement.value(mg.Metric.parse("pq"), mg.PRESETS["monai"]) == 1


@pytest.mark.parametrize("shape", [(1, 4, 5), (4, 5, 1), (2, 2, 5)])
def test_volumes_are_in_millilitres(shape):
    reference, prediction = (np.arange(20).reshape(shape) < count for count in (12, 7))
    ml = 2 * 0.5 * 3 / 1000
    expected = {"reference-volume": 12 * ml, "prediction-volume": 7 * ml}
    expected |= {"volume-difference": 5 * ml, "signed-volume-difference": -5 * ml}
    options = {"metrics": list(expected), "spacing": (2, 0.5, 3)}
    assert dict(mg.measure(reference, prediction, **options)) == pytest.approx(expected)
    assert dict(mg.measure_labels(reference, prediction, **options)[1]) == pytest.approx(expected)
    nothing = np.zeros(shape)
    assert {*mg.measure(nothing, nothing, **options, empty="brats").values()} == {0}


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((4, 4, 4), {"metrics": "false-volume"}, "give the spacing in mm"),
        ((1, 4, 4), {"metrics": "volume-difference", "spacing": (1, 1)}, "as three steps"),
        ((4, 4), {"metrics": "volume-difference", "spacing": 1}, "2D image has no volume"),
        ((4, 4), {"metrics": "pq", "lesions": "bridges=2/0/0"}, "use measure_labels"),
        ((4, 4), {"metrics": "lesion-hd95"}, "needs a convention"),
    ],
)
def test_what_cannot_be_measured_is_refused(shape, options, cause):
    with pytest.raises(mg.InputError, match=cause):
        mg.measure(np.ones(shape), np.ones(shape), **options)


def test_instances_are_whole_numbers_and_no_labels():
    with pytest.raises(mg.InputError, match="like a probability map"):
        mg.measure([[0, 0.4]], [[0, 1]], "pq", lesions="instances")
    with pytest.raises(mg.InputError, match="use measure"):
        mg.measure_labels([[0, 1]], [[0, 1]], "pq", lesions="instances")
