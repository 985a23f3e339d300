"""True lesion metrics: by hand, and against the masks' values on a fine grid."""

import math

import pytest

import maskgauge as mg
from maskgauge.shapes import Ball, Union
from maskgauge.shapes.scattered import scattered_cases

CASES = {case.name: case for case in scattered_cases()}


def balls(*listed):
    return Union(members=[Ball(centre=(6, 6, x), radius=radius) for x, radius in listed])


# One lesion holds its match, with an IoU of 0.729. One holds a speck, and one is missed.
BY_HAND = mg.Case.from_shapes(
    "by hand", balls((6, 5), (18, 4), (30, 2)), balls((6, 4.5), (18, 2), (40, 3), (48, 1))
)
DICES = [2 * share / (1 + share) for share in (0.729, 0.125)]


@pytest.mark.parametrize(
    ("metric", "lesions", "expected"),
    [
        ("count-difference", "", 1),
        ("lesion-f1", "", 4 / 7),
        ("lesion-f1", "match=iou", 2 / 7),
        ("lesion-f1", "match=optimal iou=0.1", 4 / 7),
        ("lesion-recall", "small=40", 1),
        ("lesion-precision", "", 0.5),
        ("pq", "", 0.729 * 2 / 7),
        ("false-volume", "", 4 / 3 * math.pi * 28 / 1000),
        ("missed-volume", "", 4 / 3 * math.pi * 8 / 1000),
        ("reference-volume", "", 4 / 3 * math.pi * (125 + 64 + 8) / 1000),
        ("lesion-dice", "", sum(DICES) / 5),
        ("lesion-dice", "penalty=exclude", sum(DICES) / 2),
        ("lesion-hd", "penalty=10", (0.5 + 2 + 30) / 5),
    ],
)
def test_values_by_hand(metric, lesions, expected):
    assert BY_HAND.truth(metric, "boundary", lesions=lesions).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "lesions"), [("lesion-hd", ""), ("lesion-dice", "brats-2023"), ("cldice", "")]
)
def test_what_is_infinite_or_depends_on_the_grid_has_no_truth(metric, lesions):
    assert BY_HAND.truth(metric, "boundary", lesions=lesions) is None


def test_an_image_has_no_volume():
    assert CASES["lesions-2d-0"].truth("reference-volume", "filled") is None


@pytest.mark.parametrize(
    "lesions", ["penalty=9", "match=iou penalty=exclude", "match=optimal iou=0"]
)
@pytest.mark.parametrize("seed", range(6))
def test_a_fine_grid_comes_near_the_truth(seed, lesions):
    case = CASES[f"lesions-2d-{seed}"].refined(16)
    names = ["lesion-f1", "count-difference", "pq", "lesion-dice", "lesion-hd"]
    masks = case.pair.reference, case.pair.prediction
    values = mg.measure(
        *masks, names, spacing=case.pair.spacing, convention="monai", lesions=lesions
    )
    for name in names:
        truth = case.truth(name, "boundary", lesions=lesions)
        within = 0.1 if name == "lesion-hd" else 0.005
        assert values[name] == pytest.approx(truth.value if truth else math.inf, abs=within), name
