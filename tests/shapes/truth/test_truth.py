import math

import numpy as np
import pytest
from scipy.special import ellipe

from maskgauge import Metric
from maskgauge.core.kinds import kinds_of
from maskgauge.shapes import FAMILIES, Ball, Box, Capsule, Case, Ellipsoid, Shell, Union
from maskgauge.shapes import random_case as draw
from maskgauge.shapes.truth.values import Truth
from tests.shapes import oracle

NAMES = list(oracle.metrics(*[(np.ones(1), np.ones(1))] * 2))

both_dimensions = pytest.mark.parametrize("ndim", [2, 3])
both_truths = pytest.mark.parametrize("of", ["boundary", "filled"])


def ask(case, name, of):
    return case.truth(name.split()[0], of, pooled="pooled" in name)


def assert_true(found, expected):
    assert found.error < 1e-3
    assert abs(found.value - expected) <= found.error + 1e-9


def test_the_oracle_covers_every_distance_metric():
    assert {Metric.parse(name.split()[0]).kind for name in NAMES} == set(kinds_of("distance"))


@pytest.mark.parametrize("family", FAMILIES)
@both_dimensions
@both_truths
def test_distances_match_dense_samples(family, ndim, of):
    case = draw(family, 5, ndim=ndim, size=8)
    sides = []
    for source, target in (case.shapes, case.shapes[::-1]):
        rim = oracle.boundary(source, 40_000)
        points, weights = rim if of == "boundary" else oracle.filled(source, 19)
        if of == "filled":  # Weightless points, for extremes that lie on the boundary.
            points, weights = np.vstack([points, rim[0]]), np.append(weights, 0 * rim[1])
        signed = target.distance(points.T)
        sides.append((np.abs(signed) if of == "boundary" else np.maximum(signed, 0), weights))

    for name, sampled in oracle.metrics(*sides).items():
        kind = Metric.parse(name.split()[0]).kind
        # Samples miss corners, and resolve a percentile less well than a mean.
        loose = {"hd": 30, "hd-squared": 30, "phd": 30}.get(kind, 1 if of == "boundary" else 4)
        limit = loose * (2e-4 if ndim == 2 else 1e-3)
        assert ask(case, name, of).value == pytest.approx(sampled, abs=limit, rel=limit), name


@pytest.mark.parametrize("family", FAMILIES)
@both_dimensions
def test_overlaps_match_a_count_of_points(family, ndim):
    case = draw(family, 6, ndim=ndim, anisotropic=True, size=8)
    reference, prediction = case.shapes
    points, weights = oracle.filled(reference, 19)
    tp = weights[prediction.contains(points.T)].sum()
    fn, fp = weights.sum() - tp, prediction.volume - tp
    tn = case.pair.reference.size * math.prod(case.pair.spacing) - tp - fp - fn
    expected = {
        "dice": 2 * tp / (2 * tp + fp + fn),
        "iou": tp / (tp + fp + fn),
        "sensitivity": tp / (tp + fn),
        "ppv": tp / (tp + fp),
        "specificity": tn / (tn + fp),
        "fpvf": fp / (tp + fn),
        "fnvf": fn / (tp + fn),
        "voe": 1 - tp / (tp + fp + fn),
        "ve": (fp - fn) / (tp + fn),
    }
    assert expected.keys() == set(kinds_of("overlap"))
    for name, value in expected.items():
        found = case.truth(name, "filled")
        assert found.value == pytest.approx(value, abs=2e-3), name
        assert found == case.truth(name, "boundary")
        assert (found.error == 0) == (family not in ("ellipsoid", "capsule") or name == "ve")


@pytest.mark.parametrize(
    ("offset", "radius", "hole"),
    [(2.3, 5.1, None), (0.7, 3.0, None), (13.0, 2.0, None), (1.1, 7.0, 2.5), (4.0, 9.0, 8.0)],
)
@both_dimensions
@both_truths
def test_closed_forms_and_quadrature_agree_within_the_stated_error(offset, radius, hole, ndim, of):
    centre = (20.0,) * ndim
    there = {"centre": np.add(centre, offset / math.sqrt(ndim)), "radius": radius}
    other = Shell(**there, hole_radius=hole) if hole else Ball(**there)
    closed = Case.from_shapes("closed", Ball(centre=centre, radius=6), other)
    # A union of one ball is the same set, but has no closed form.
    numeric = Case.from_shapes("numeric", Union(members=[closed.shapes[0]]), other)
    for name in NAMES:
        exact, found = ask(closed, name, of), ask(numeric, name, of)
        assert exact.error < 1e-7, name
        assert abs(found.value - exact.value) <= found.error + 1e-7, name
        assert found.error < 1e-3 or name == "hd-squared"


@pytest.mark.parametrize("family", ["ellipsoid", "box", "capsule", "island"])
@pytest.mark.parametrize(("ndim", "of"), [(2, "boundary"), (2, "filled"), (3, "boundary")])
def test_errors_cover_a_much_finer_computation(family, ndim, of):
    for seed in range(30, 34 if ndim == 2 else 31):
        case = draw(family, seed, ndim=ndim, anisotropic=seed % 2 == 1)
        voxel = min(case.pair.spacing)
        finer = Truth(case.shapes, voxel=voxel, image=math.inf, tolerance=5e-5)
        for metric in map(Metric.parse, ["hd", "hd95", "hd50", "assd", "ahd", "rmse", "nsd@1"]):
            found, better = case.truth(metric, of), finer.value(metric, of)
            assert found.error < 1e-3 * voxel**metric.length_power
            assert abs(found.value - better.value) <= found.error + better.error, (seed, metric)


def test_equal_circles_and_spheres_on_paper():
    def case(ndim):
        first, second = (Ball(centre=(x, 9, 9)[:ndim], radius=5) for x in (9, 12))
        return Case.from_shapes("pair", first, second)

    # Along a sphere, the distance r from the other centre has density r / 30 from 2 to 8.
    assert case(3).truth("assd", "boundary").value == pytest.approx(1.5, rel=1e-12)
    assert case(3).truth("nsd@1", "boundary").value == pytest.approx(1 / 3, rel=1e-12)
    assert case(3).truth("dice", "filled").value == pytest.approx(23 * 49 / 2000, rel=1e-12)
    lens = 50 * math.acos(0.3) - 1.5 * math.sqrt(91)
    assert case(2).truth("dice", "filled").value == pytest.approx(lens / 25 / math.pi, rel=1e-12)


def test_mean_distance_to_a_circle_inside_is_an_elliptic_integral():
    case = Case.from_shapes("in", Ball(centre=(9, 9), radius=6), Ball(centre=(9, 11), radius=4))
    expected = 2 * 8 / math.pi * ellipe(4 * 6 * 2 / 8**2) - 4
    assert case.truth("asd:from-ref", "boundary").value == pytest.approx(expected, rel=1e-12)


@both_dimensions
def test_filled_hd_can_lie_inside(ndim):
    box = Box(centre=(15,) * ndim, sides=(12,) * ndim)
    shell = Shell(centre=(15.37, 15.21, 14.9)[:ndim], radius=12, hole_radius=4)
    assert_true(Case.from_shapes("hole", box, shell).truth("hd:from-ref", "filled"), 4)


def test_boundary_hd_can_lie_on_a_ridge_between_two_parts():
    bar = Box(centre=(15.3, 15), sides=(16, 2))
    ends = Union(members=[Ball(centre=(x, 15), radius=2) for x in (7, 23)])
    found = Case.from_shapes("ridge", bar, ends).truth("hd:from-ref", "boundary")
    assert_true(found, math.hypot(8, 1) - 2)


@both_dimensions
def test_nsd_includes_a_plateau_at_the_tolerance(ndim):
    centre, outer, inner = (15,) * ndim, (16, 14, 12)[:ndim], (12, 10, 8)[:ndim]
    boxes = Case.from_shapes("boxes", *(Box(centre=centre, sides=s) for s in (outer, inner)))
    inner_size, outer_size = (44, 60) if ndim == 2 else (592, 1168)
    assert_true(boxes.truth("nsd@2", "boundary"), 2 * inner_size / (inner_size + outer_size))
    assert_true(boxes.truth("nsd@1.999", "boundary"), 0)
    assert_true(boxes.truth("hd95:from-pred", "boundary"), 2)
    assert_true(boxes.truth("iou", "filled"), math.prod(inner) / math.prod(outer))

    for large in (Ball(centre=centre, radius=6.2), Ellipsoid(centre=centre, radii=(6.2,) * ndim)):
        rounds = Case.from_shapes("rounds", large, Ball(centre=centre, radius=4.1))
        assert_true(rounds.truth("nsd@2.1", "boundary"), 1)
        assert_true(rounds.truth("nsd@2.099", "boundary"), 0)


def test_nsd_at_zero_is_the_share_of_faces_that_coincide():
    boxes = (Box(centre=(x, 15, 15), sides=(16, 14, 12)) for x in (15, 17))
    assert_true(Case.from_shapes("slid", *boxes).truth("nsd@0", "boundary"), 14 * 52 / 1168)


def test_boxes_that_touch_or_lie_apart_share_nothing():
    for x in (9, 12):
        boxes = (Box(centre=(at, 5, 5), sides=(4, 4, 4)) for at in (5, x))
        assert Case.from_shapes("apart", *boxes).truth("dice", "filled").value == 0


def test_percentiles_on_either_side_of_a_cliff():
    body = Ball(centre=(25, 25), radius=19)
    stray = Union(members=[body, Ball(centre=(25, 60), radius=1)])  # 5% of the length
    case = Case.from_shapes("cliff", body, stray)
    assert_true(case.truth("hd94.99", "boundary"), 0)
    turned = math.pi * 0.01 / 5
    expected = math.sqrt(35**2 + 1 - 70 * math.cos(turned)) - 19
    assert_true(case.truth("hd95.01", "boundary"), expected)
    assert_true(case.truth("hd95.01", "boundary", pooled=True), 0)
    assert_true(case.truth("hd95", "boundary"), 0)


@both_truths
def test_identical_shapes_are_perfect(of):
    capsule = Capsule(start=(3, 3), end=(9, 12), radius=2)
    case = Case.from_shapes("same", capsule, capsule)
    values = [case.truth(name, of).value for name in ("hd", "assd", "nsd@0", "dice", "ve")]
    assert values == [0, 0, 1, 1, 0]


def test_a_value_does_not_depend_on_what_was_asked_before():
    first, second = draw("ellipsoid", 9), draw("ellipsoid", 9)
    forwards = {name: ask(first, name, "boundary") for name in NAMES}
    assert forwards == {name: ask(second, name, "boundary") for name in reversed(NAMES)}


def test_truth_scales_with_the_unit():
    def case(unit):
        first = Ellipsoid(centre=(9 * unit, 9 * unit), radii=(7 * unit, 4 * unit), rotation=0.4)
        second = Box(centre=(10 * unit, 9 * unit), sides=(9 * unit, 8 * unit))
        return Case.from_shapes("scaled", first, second, spacing=unit)

    for name in ("hd", "hd95", "assd"):
        micrometres = case(1e-6).truth(name, "boundary").value
        assert micrometres * 1e6 == pytest.approx(case(1).truth(name, "boundary").value, abs=1e-4)
