"""The guarantees of `subvoxel`, and its accuracy on shapes whose boundary is known."""

import itertools

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import marching_cubes, mesh_surface_area

import maskgauge as mg
from maskgauge.core.pair import MaskPair
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.subvoxel.constants import TUNED
from maskgauge.reference.subvoxel.estimate import estimate
from maskgauge.shapes import FAMILIES, Box, Ellipsoid, random_case

METRICS = ["hd", "hd95", "assd", "masd", "nsd@1.3", "asd:from-ref"]
SPACINGS = [(1.0, 1.0, 1.0), (2.5, 0.7, 0.9), (0.5, 0.5, 30.0)]
KINDS = ["noise", "blobs", "blocks", "turned box"]


def random_mask(kind, ndim, seed):
    rng = np.random.default_rng([seed, ndim, KINDS.index(kind)])
    shape = (26, 31) if ndim == 2 else (9, 10, 11)
    if kind == "noise":
        return rng.random(shape) < rng.uniform(0.1, 0.9)
    if kind == "blobs":
        field = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(0.8, 2.5))
        return field > np.median(field)
    if kind == "blocks":  # full of exact ties
        mask = np.zeros(shape, bool)
        for _ in range(3):
            start = rng.integers(0, np.subtract(shape, 2))
            mask[tuple(map(slice, start, start + rng.integers(1, shape)))] ^= True
        return mask
    turn = rng.uniform(0, 3, 3).tolist()
    box = Box(
        centre=(np.divide(shape, 2) - rng.random(ndim)).tolist(),
        sides=(rng.uniform(0.3, 0.6, ndim) * shape).tolist(),
        rotation=turn[0] if ndim == 2 else turn,
    )
    return box.rasterize(shape, (1,) * ndim)


def boundary(mask, spacing):
    """Return the estimate's elements as (element, vertex, axis), in the mask's indices."""
    bits = Measurement(MaskPair.of(mask, mask, spacing))._masks[0]
    (vertices, elements), _ = estimate(bits, spacing)
    return (vertices + bits.origin)[elements, -mask.ndim :]


def windings(elements, shape):
    """Return how often the elements wrap round each voxel centre, by counting along rays.

    The rays run along the last axis. They are moved aside by a hair, to miss the vertices.
    """
    ndim = len(shape)
    hair = np.array([3.1e-7, 1.7e-7])[: ndim - 1]
    starts = np.argwhere(np.ones(shape[:-1])) + hair
    flat = elements[None, :, :, :-1] - starts[:, None, None]
    if ndim == 2:
        shares = flat[..., ::-1, 0] * [-1, 1]
    else:
        a, b = np.roll(flat, -1, axis=2), np.roll(flat, -2, axis=2)
        shares = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    ray, element = np.nonzero((shares > 0).all(axis=2) | (shares < 0).all(axis=2))
    shares = shares[ray, element]
    depths = (shares * elements[element, :, -1]).sum(axis=1) / shares.sum(axis=1)
    turns = np.zeros((len(starts), shape[-1]))
    np.add.at(turns, ray, np.sign(shares[:, :1]) * (depths[:, None] > np.arange(shape[-1])))
    return turns.reshape(shape)


def assert_agrees(mask, spacing):
    padded = np.pad(mask, 2)
    np.testing.assert_array_equal(windings(boundary(mask, spacing) + 2, padded.shape), padded)


def values(reference, prediction, spacing, metrics=METRICS, convention="subvoxel"):
    found = mg.measure(reference, prediction, metrics, convention=convention, spacing=spacing)
    return np.array([found[metric] for metric in metrics])


@pytest.fixture(params=itertools.product(KINDS, (2, 3), range(3)), ids=str)
def pair(request):
    kind, ndim, seed = request.param
    masks = (random_mask(kind, ndim, 2 * seed + which) for which in (0, 1))
    return *masks, SPACINGS[seed][-ndim:]


def test_every_foreground_centre_is_inside_and_every_other_outside(pair):
    assert_agrees(pair[0], pair[2])


def test_a_corner_that_leaves_its_cell_swallows_no_centre():
    for seed, spacing in itertools.product(range(40), [(1.0, 1.0), (1.0, 3.0)]):
        assert_agrees(random_mask("turned box", 2, seed), spacing)
        assert_agrees(random_mask("blobs", 2, seed), spacing)


def test_every_arrangement_of_one_cell_closes_up():
    for code in range(1, 256):
        mask = (code >> np.arange(8) & 1).astype(bool).reshape(2, 2, 2)
        assert_agrees(mask, (1.0, 1.0, 1.0))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("detail", ["island", "hole", "sheet", "slit"])
def test_a_detail_of_one_voxel_survives(detail, ndim):
    plain = np.zeros((20,) + (9,) * (ndim - 1), bool)
    plain[:9] = True
    place = {
        "island": (14,) + (4,) * (ndim - 1),
        "hole": (4,) * ndim,
        "sheet": (14,),
        "slit": (4,),
    }[detail]
    changed = plain.copy()
    changed[place] ^= True
    assert_agrees(changed, (1.0,) * ndim)
    # The block's faces are 4.5 from its middle, and 5.5 from the island and the sheet.
    depth = 6 if place[0] == 14 else 4
    assert values(plain, changed, None, ["hd:from-pred"]) == pytest.approx([depth], abs=0.5)


def test_identical_masks_are_at_distance_zero(pair):
    mask, _, spacing = pair
    assert values(mask, mask.copy(), spacing, ["hd", "assd", "nsd@0"]).tolist() == [0, 0, 1]


def test_it_is_deterministic_and_symmetric(pair):
    reference, prediction, spacing = pair
    found = values(*pair)
    assert values(*pair).tolist() == found.tolist()
    swapped = values(prediction, reference, spacing, [*METRICS[:-1], "asd:from-pred"])
    np.testing.assert_allclose(swapped, found, rtol=1e-12)


def test_flips_and_axis_order_change_nothing(pair):
    *masks, spacing = pair
    axes, expected = range(len(spacing)), values(*pair)
    for axis in axes:
        flipped = values(*(np.flip(mask, axis) for mask in masks), spacing)
        np.testing.assert_allclose(flipped, expected, rtol=1e-9)
    # Another axis order rounds the fits' sums otherwise, and voxels 60 times as long as they are
    # wide magnify that.
    rounding = 1e-8 if spacing[-1] == 30 else 1e-9
    for order in itertools.permutations(axes):
        turned = values(*(mask.transpose(order) for mask in masks), np.take(spacing, order))
        np.testing.assert_allclose(turned, expected, rtol=rounding)


def test_padding_and_the_unit_change_nothing(pair):
    *masks, spacing = pair
    widths = [(3, 0), (0, 2), (59, 70)][-len(spacing) :]
    padded = values(*(np.pad(mask, widths) for mask in masks), spacing)
    np.testing.assert_allclose(padded, values(*pair), rtol=1e-9)
    scaled = values(*masks, np.multiply(spacing, 0.001), METRICS[:4])
    np.testing.assert_allclose(scaled * 1000, padded[:4], rtol=1e-9)


def test_a_far_change_leaves_the_boundary_alone():
    mask = np.pad(random_mask("blobs", 2, 0), [(0, 0), (0, 20)])
    other = mask.copy()
    other[3:9, -6:] = True
    assert values(mask, other, None, ["hd:from-ref"]) == pytest.approx([0], abs=1e-9)


@pytest.mark.parametrize("ndim", [2, 3])
def test_blocks_along_the_axes_keep_their_corners(ndim):
    outer = np.ones((30,) * ndim, bool)
    inner = np.pad(np.ones((24,) * ndim, bool), 3)
    assert values(outer, inner, None, ["hd", "asd:from-pred"]) == pytest.approx(
        [3 * ndim**0.5, 3], abs=0.05
    )


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_boundary_is_at_least_twice_as_close_as_the_marching_mesh(family, ndim):
    errors = {"meshmetrics": 0.0, "subvoxel": 0.0}
    for seed in range(5000, 5012 if ndim == 2 else 5004):
        case = random_case(family, seed, ndim=ndim, anisotropic=seed % 2 == 1)
        measurement = Measurement(case.pair)
        for name in errors:
            points = measurement.points(mg.PRESETS[name])[1]
            sizes = measurement.distances(mg.PRESETS[name])[1].weights
            errors[name] += np.average(abs(case.shapes[1].distance(tuple(points.T))), weights=sizes)
    assert errors["subvoxel"] < errors["meshmetrics"] / 2


def test_an_empty_mask_is_infinitely_far():
    mask = random_mask("blobs", 3, 0)
    assert values(mask, mask & False, None, ["hd", "nsd@1"]).tolist() == [np.inf, 0]


@pytest.mark.parametrize(("ndim", "radius"), [(2, 12), (3, 6), (3, 16)])
def test_the_weights_add_up_to_the_boundary_however_it_is_sampled(ndim, radius):
    case = random_case("ball", 5000, ndim=ndim, size=radius)
    weights = Measurement(case.pair).distances(mg.PRESETS["subvoxel"])[0].weights
    assert weights.sum() == pytest.approx(np.pi * (2 * radius) ** (ndim - 1), rel=0.01)


def test_terraces_of_thick_slices_are_not_taken_for_planes():
    organ = Ellipsoid(centre=(22.3, 31.1, 30.6), radii=(14, 26, 22), rotation=(0.3, 0.2, 0.1))
    spacing = (5.0, 0.8, 0.8)
    mask = organ.rasterize((10, 80, 80), spacing)
    measurement = Measurement(MaskPair.of(mask, mask, spacing))
    errors = {
        name: np.abs(organ.distance(list(measurement.points(mg.PRESETS[name])[0].T))).mean()
        for name in ("subvoxel", "meshmetrics")
    }
    assert errors["subvoxel"] < errors["meshmetrics"] / 3


@pytest.mark.parametrize("spacing", SPACINGS[:2])
@pytest.mark.parametrize("sides", [(3, 4, 5), (20, 30, 9), (6, 40)])
def test_a_block_along_the_axes_is_recovered_whole(sides, spacing):
    vertices = boundary(np.ones(sides, bool), spacing[-len(sides) :]).reshape(-1, len(sides))
    outside = np.abs(vertices - np.subtract(sides, 1) / 2) - np.divide(sides, 2)
    np.testing.assert_allclose(outside.max(axis=1), 0, atol=0.05)
    assert outside.min(axis=1).max() > -0.05  # a corner


def test_masks_that_nearly_agree_are_not_pushed_apart():
    """A shell between two level sets has a known mean thickness: its volume over its area."""
    errors = []
    for seed in range(4):
        axes = np.ogrid[-24:25, -24:25, -24:25]
        lumps = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(49,) * 3), 3)
        field = np.sqrt(sum(axis**2 for axis in axes)) + 1.5 * lumps / lumps.std()
        inner, outer = (field < level for level in (16, 16.1))
        area = mesh_surface_area(*marching_cubes(field, 16.05)[:2])
        errors.append(values(inner, outer, None, ["assd"])[0] * area / (outer ^ inner).sum() - 1)
    assert abs(np.mean(errors)) < 0.1


def test_a_thread_of_voxels_keeps_the_plain_meshs_vertices():
    mask = np.zeros((12, 12, 3), bool)
    mask[range(1, 11), range(1, 11), 1] = True
    on_crossings = boundary(mask, (1.0, 1.0, 1.0))[:, 0]
    np.testing.assert_allclose(on_crossings, np.round(2 * on_crossings) / 2, atol=0.05)


def test_trimming_in_runs_changes_nothing(monkeypatch):
    mask = random_mask("blobs", 3, 0)
    whole = boundary(mask, SPACINGS[1])
    monkeypatch.setattr("maskgauge.reference.subvoxel.estimate._ROWS_AT_ONCE", 1)
    np.testing.assert_array_equal(boundary(mask, SPACINGS[1]), whole)


def tube(shift, spacing, shape=(40, 14, 14)):
    """Return a long, slanting tube of radius 1.8 whose axis is moved across itself by `shift`."""
    z, y, x = (np.indices(shape).T * spacing).T
    return np.hypot(y - 0.11 * z - 8.3 - shift, x - 0.07 * z - 9.1) < 1.8


def test_the_lost_parts_of_thin_tubes_do_not_push_them_apart(monkeypatch):
    spacing, shift = (2.0, 2.0, 2.0), 0.5
    masks = tube(0, spacing), tube(shift, spacing)
    turns = np.linspace(0, 2 * np.pi, 1000)
    truth = np.abs(np.abs(1.8 * np.exp(1j * turns) - shift) - 1.8).mean()
    (found,) = values(*masks, spacing, ["assd"])
    monkeypatch.setitem(TUNED, 3, TUNED[3]._replace(slide=0.0))
    (plain,) = values(*masks, spacing, ["assd"])
    assert abs(found - truth) < 0.75 * abs(plain - truth)


@pytest.mark.parametrize("spacing", SPACINGS)
def test_a_point_slides_half_a_step_at_most_and_never_reaches_the_other_surface(
    spacing, monkeypatch
):
    pair = MaskPair.of(random_mask("noise", 3, 0), random_mask("blobs", 3, 1), spacing)
    slid = Measurement(pair).distances(mg.PRESETS["subvoxel"])[0].distances
    monkeypatch.setitem(TUNED, 3, TUNED[3]._replace(slide=0.0))
    plain = Measurement(pair).distances(mg.PRESETS["subvoxel"])[0].distances
    assert 0 < (plain - slid).max() <= min(spacing) / 2 + 1e-12
    assert (slid >= plain / 2).all()


def test_thick_slices_do_not_close_a_gap_within_a_slice():
    line = np.zeros((3, 24, 12), bool)
    line[1, 2:21, 3] = True
    hd, nsd = values(line, np.roll(line, 5, axis=2), (5.0, 0.5, 0.5), ["hd", "nsd@1.6"])
    assert hd == pytest.approx(2.5, abs=0.25)
    assert nsd == 0


def test_a_far_stray_keeps_its_distance():
    block = np.zeros((60, 9, 9), bool)
    block[:9] = True
    strayed = block.copy()
    strayed[58, 4, 4] = True
    assert values(block, strayed, None, ["hd"]) == pytest.approx([50], abs=0.1)
