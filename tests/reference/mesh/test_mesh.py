"""`mesh` distances, against a search of every element and against the real libraries."""

import itertools

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import find_contours, marching_cubes

import maskgauge as mg
from maskgauge.reference.mesh.meshes import Mesh
from maskgauge.reference.mesh.nearest import nearest_elements
from maskgauge.reference.mesh.tree import tree_of
from maskgauge.shapes import FAMILIES, Case, random_case

METRICS = ["hd", "hd95", "assd", "masd", "nsd@1.317"]


def to_each(points, corners):
    """Return the least distance to a segment or triangle: to any of its faces that lies below."""
    least = np.full(len(points), np.inf)
    for count in range(1, len(corners) + 1):
        for first, *others in itertools.combinations(corners, count):
            sides = np.reshape(others, (-1, len(first))) - first
            shares = (points - first) @ np.linalg.pinv(sides, rcond=1e-12)
            below = (shares >= 0).all(axis=1) & (shares.sum(axis=1) <= 1)
            heights = np.linalg.norm(points - first - shares @ sides, axis=1)
            least[below] = np.minimum(least, heights)[below]
    return least


def to_all(points, elements):
    return np.min([to_each(points, corners) for corners in elements], axis=0)


def whole_mesh(mask, spacing):
    """March over the whole image at once, and return the elements and their sizes."""
    padded = np.pad(mask, 1).astype(float)
    if mask.ndim == 2:
        curves = find_contours(padded, 0.5, fully_connected="low")
        elements = np.concatenate([np.stack([c[:-1], c[1:]], axis=1) for c in curves]) * spacing
    else:
        vertices, faces, _, _ = marching_cubes(padded.T, 0.5, method="lorensen")
        elements = vertices[faces, ::-1].astype(float) * spacing
    sides = elements[:, 1:] - elements[:, :1]
    return elements, np.linalg.det(sides @ sides.transpose(0, 2, 1)) ** 0.5


def as_mesh(corners):
    count, each, ndim = corners.shape
    vertices = np.pad(corners.reshape(-1, ndim), [(0, 0), (3 - ndim, 0)])
    return Mesh(vertices, np.arange(count * each, dtype=np.int32).reshape(-1, each))


def random_pair(seed, ndim):
    rng = np.random.default_rng([seed, ndim])
    fields = rng.normal(size=(2, 13, 12) if ndim == 2 else (2, 4, 5, 4))
    masks = [ndimage.gaussian_filter(field, seed % 3 / 2) for field in fields]
    return *(mask > np.median(mask) for mask in masks), tuple(rng.uniform(0.4, 3, ndim).round(2))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_the_search_finds_the_nearest_element(ndim, scale):
    rng = np.random.default_rng(ndim)
    corners = rng.uniform(-5, 5, (80, 1, ndim)) + rng.normal(size=(80, ndim, ndim))
    corners[:5, 1] = corners[:5, 0]  # a side of no length
    corners[5:10] = corners[5:10, :1]  # a point
    corners[10:15, -1] = (corners[10:15, 0] + corners[10:15, 1]) / 2  # a flat triangle
    corners[15:25] = corners[15]  # copies
    points = rng.normal(size=(5000, ndim)) * rng.choice([1, 5, 500], (5000, 1))
    source, target = (
        as_mesh(points[:, None] * scale),
        tree_of(as_mesh(corners * scale), (float(scale),) * 3),
    )
    distances, nearest = nearest_elements(source, target)
    points = points[source.elements[:, 0]]
    np.testing.assert_allclose(distances / scale, to_all(points, corners), rtol=1e-9, atol=1e-12)
    for point, element, distance in zip(points[:50], nearest, distances / scale, strict=False):
        end = target.mesh.closest_point(np.append(0, point)[-3:] * scale, element)[-ndim:] / scale
        assert np.linalg.norm(end - point) == pytest.approx(distance, rel=1e-9)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_values_equal_a_search_of_every_element(seed, ndim):
    *masks, spacing = random_pair(seed, ndim)
    (a, a_sizes), (b, b_sizes) = (whole_mesh(mask, spacing) for mask in masks)
    sides = [(to_all(a.mean(axis=1), b), a_sizes), (to_all(b.mean(axis=1), a), b_sizes)]
    distances, sizes = map(np.concatenate, zip(*sides, strict=True))
    expected = [
        distances.max(),
        max(np.percentile(d, 95, weights=w, method="inverted_cdf") for d, w in sides),
        np.average(distances, weights=sizes),
        np.mean([np.average(d, weights=w) for d, w in sides]),
        np.average(distances <= 1.317, weights=sizes),
    ]
    found = mg.measure(*masks, METRICS, convention="meshmetrics", spacing=spacing)
    np.testing.assert_allclose([found[metric] for metric in METRICS], expected, rtol=1e-9)


def test_two_voxels_on_paper():
    """Each is a diamond, and its far sides lie 2.75 across and 0.25 up from the other one."""
    reference, prediction = np.zeros((2, 3, 6), bool)
    reference[1, 1] = prediction[1, 4] = True
    found = mg.measure(reference, prediction, ["hd", "assd"], convention="meshmetrics")
    far, near = np.hypot(2.75, 0.25), np.hypot(2.25, 0.25)
    assert [found["hd"], found["assd"]] == pytest.approx([far, (far + near) / 2], rel=1e-12)


@pytest.mark.parametrize("convention", ["meshmetrics", "subvoxel"])
def test_a_boundary_past_the_limit_is_refused(convention):
    stripes = np.zeros((400, 400, 400), bool)
    stripes[::2] = True
    with pytest.raises(mg.InputError, match="at most 50,000,000"):
        mg.measure(stripes, stripes, "hd", convention=convention)


@pytest.mark.installs
@pytest.mark.parametrize("library", ["meshmetrics", "exacta-mesh"])
def test_values_equal_the_real_library(library):
    cases = [
        *(random_case(f, 0, ndim=n, anisotropic=True, size=6) for f in FAMILIES for n in (2, 3)),
        *(Case.from_masks(f"{n}d-{s}", *random_pair(s, n)) for n in (2, 3) for s in range(12)),
    ]
    run = mg.run_suite(cases, adapters=library, metrics=METRICS, conventions=[])
    series = next(series for series in run.series if not series.is_reference)
    for case in cases:
        pair = case.pair
        ours = mg.measure(
            pair.reference, pair.prediction, METRICS, convention=library, spacing=pair.spacing
        )
        theirs = {metric: series.outcome(case.name, metric).value for metric in METRICS}
        assert theirs == pytest.approx(dict(ours), rel=1e-5), case.name
