"""The held-out shapes' distances, charts and volumes describe one and the same shape."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from skimage.measure import find_contours, marching_cubes, mesh_surface_area

from study.unseen import UNSEEN, unseen_case


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("family", UNSEEN)
def test_the_charts_cover_the_zero_level_of_the_distance_once(family, ndim):
    case = unseen_case(family, 0, ndim=ndim, anisotropic=False)
    shape, count = case.shapes[1], 20_000 if ndim == 2 else 300
    middles = np.meshgrid(*[(np.arange(count) + 0.5) / count] * (ndim - 1))
    placed = [chart.place([part.ravel() for part in middles]) for chart in shape.charts("boundary")]
    points = np.concatenate([np.column_stack(np.broadcast_arrays(*at)) for at, _ in placed])
    np.testing.assert_allclose(shape.distance(points.T), 0, atol=1e-12)

    probes = np.random.default_rng(0).uniform(*shape.bounds, (300, ndim))
    nearest = KDTree(points).query(probes)[0]
    np.testing.assert_allclose(abs(shape.distance(probes.T)), nearest, atol=0.1)

    step = 0.25
    field = shape.distance(np.ix_(*(np.arange(-1, n, step) for n in case.pair.reference.shape)))
    if ndim == 2:
        (contour,) = find_contours(field, 0)
        size = np.linalg.norm(np.diff(contour, axis=0), axis=1).sum()
    else:
        size = mesh_surface_area(*marching_cubes(field, 0)[:2])
    charted = sum(np.mean(density) for _, density in placed)
    assert charted == pytest.approx(size * step ** (ndim - 1), rel=0.01)
    assert shape.volume == pytest.approx((field < 0).sum() * step**ndim, rel=0.01)
