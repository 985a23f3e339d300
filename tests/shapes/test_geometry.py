import math

import numpy as np
import pytest
from scipy.spatial import KDTree

from maskgauge import InputError
from maskgauge.shapes import FAMILIES, Ball, Box, Capsule, Ellipsoid, Shell, Union, random_case
from tests.shapes import oracle

every_family = pytest.mark.parametrize("family", FAMILIES)
both_dimensions = pytest.mark.parametrize("ndim", [2, 3])


@every_family
@both_dimensions
def test_distance_is_to_the_nearest_boundary_point(family, ndim):
    shape = random_case(family, 1, ndim=ndim, size=8).shapes[1]
    surface, _ = oracle.boundary(shape, 20_000)
    low, high = shape.bounds
    points = np.random.default_rng(0).uniform(low - 3, high + 3, (300, ndim))
    nearest, distance = KDTree(surface).query(points)[0], shape.distance(points.T)

    assert np.abs(shape.distance(surface.T)).max() < 1e-9
    assert np.all(np.abs(distance) <= nearest + 1e-9)
    # The nearest sample lies up to one gap to the side, which costs more beyond a corner.
    gap = 0.01 if ndim == 2 else 0.35
    assert np.all(nearest <= (abs(distance) + gap if family == "box" else np.hypot(distance, gap)))
    assert np.array_equal(distance <= 0, shape.contains(points.T))
    assert np.allclose([surface.min(axis=0), surface.max(axis=0)], [low, high], atol=0.2, rtol=0)


@every_family
@both_dimensions
def test_volume_matches_a_count_of_points(family, ndim):
    shape = random_case(family, 2, ndim=ndim).shapes[1]
    assert oracle.filled(shape, 17)[1].sum() == pytest.approx(shape.volume, rel=5e-3)


def test_ellipse_distance_on_its_axes_where_the_nearest_point_leaves_them():
    ellipse = Ellipsoid(centre=(0, 0), radii=(5, 3))
    along = np.array([0, 1, 3.2, 4, 7])
    expected = [-3, -3 * math.sqrt(1 - 1 / 16), -1.8, -1, 2]
    assert ellipse.distance([along, 0 * along]) == pytest.approx(expected, abs=1e-8)


def test_rotation_turns_the_first_axis_towards_the_second():
    bar = Box(centre=(5, 5), sides=(12, 1), rotation=math.pi / 4).rasterize((11, 11), (1, 1))
    assert np.argwhere(bar).tolist() == [[i, i] for i in range(1, 10)]


def test_spacing_is_in_axis_order():
    mask = Ball(centre=(6, 6), radius=4).rasterize((7, 25), (2, 0.5))
    assert (mask.any(axis=1).sum(), mask.any(axis=0).sum()) == (5, 17)


@every_family
def test_outline_runs_once_round_the_boundary(family):
    shape = random_case(family, 3).shapes[1]
    curves = shape.outline(1000)
    length = sum(np.linalg.norm(np.diff(curve, axis=0), axis=1).sum() for curve in curves)
    assert length == pytest.approx(oracle.boundary(shape, 1000)[1].sum(), rel=1e-5)
    assert np.abs(shape.distance(np.concatenate(curves).T)).max() < 1e-9


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Ball(centre=(1,), radius=1), "centre must be 2 or 3 finite numbers"),
        (lambda: Ball(centre=(1, math.nan), radius=1), "centre must be"),
        (lambda: Ball(centre="ab", radius=1), "centre must be"),
        (lambda: Ball(centre=(1, 1), radius=0), "radius must be a positive finite number"),
        (lambda: Shell(centre=(1, 1), radius=2, hole_radius=2), "less than the radius"),
        (lambda: Box(centre=(1, 1), sides=(1, 2, 3)), "sides must be 2 positive"),
        (lambda: Box(centre=(1, 1, 1), sides=(1, 2, 3), rotation=1), "rotation must be 3"),
        (lambda: Capsule(start=(1, 1), end=[1.0, 1.0], radius=1), "same point"),
        (lambda: Union(members=[]), "list of shapes"),
        (lambda: Ball(centre=(1, 1, 1), radius=1).outline(), "only a 2D shape"),
    ],
)
def test_bad_shapes_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()
