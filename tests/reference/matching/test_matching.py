"""Matching against oracles that share no code with it: brute force, and SciPy's transform."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial.distance import cdist

import maskgauge as mg
from maskgauge.reference.matching import transform


def every_score(template, edges, fraction, spacing):
    """Return the offsets in row-major order, and their scores."""
    points = np.argwhere(template)
    low = points.min(axis=0)
    distances = ndimage.distance_transform_edt(~edges, sampling=spacing)
    windows = sliding_window_view(distances, np.ptp(points, axis=0) + 1)
    under = np.sort(windows[(..., *(points - low).T)])
    scores = under[..., math.ceil(Fraction(str(fraction)) * len(points)) - 1]
    return np.argwhere(np.ones(scores.shape)) - low, scores.ravel()


def speckled(random, shape, count):
    mask = np.zeros(shape, bool)
    mask.flat[random.choice(mask.size, min(count, mask.size), replace=False)] = True
    return mask


def assert_exact(template, edges, fraction, spacing):
    offsets, scores = every_score(template, edges, fraction, spacing)
    found = mg.match(template, edges, fraction, spacing=spacing)
    assert found.value == pytest.approx(scores.min(), rel=1e-12, abs=0)
    assert found.ties.tolist() == offsets[scores <= scores.min() * (1 + 1e-12)].tolist()
    assert found.offset == tuple(found.ties[0])
    np.testing.assert_allclose(found.scores[tuple(offsets.T)], scores, rtol=1e-12)
    assert np.isfinite(found.scores).sum() == len(scores)
    return found


@pytest.mark.parametrize("steps", [[1.0], [0.3], [0.1, 0.7, 1.0, 2.5], [0.01, 1.0, 100.0]])
@pytest.mark.parametrize("shape", [(9, 12), (120, 70), (20, 600), (1, 90), (90, 1), (58, 20, 24)])
def test_the_pruned_search_and_the_map_equal_a_scan(shape, steps):
    random = np.random.default_rng([*shape, len(steps)])
    for fraction in (1, 1, 0.8, 0.8, 0.5, 0.07):
        room = [random.integers(1, min(side, 18) + 1) for side in shape]
        template = speckled(random, room, random.integers(1, 40))
        edges = speckled(random, shape, random.choice([1, 3, 30, 300]))
        assert_exact(template, edges, fraction, random.choice(steps, len(shape)))


@pytest.mark.parametrize("fraction", [1, 0.9, 0.3])
@pytest.mark.parametrize("count", [2, 500])
def test_a_template_of_more_points_than_a_byte_counts(fraction, count):
    random = np.random.default_rng(count)
    assert_exact(speckled(random, (50, 50), 900), speckled(random, (90, 80), count), fraction, 1)


@pytest.mark.parametrize("gap", range(28, 36))
def test_scores_on_either_side_of_the_byte_transforms_cap(gap):
    template, edges = np.zeros((1, gap + 1), bool), np.zeros((40, 70), bool)
    template[0, [0, gap]] = edges[20, 35] = True
    assert assert_exact(template, edges, 1, 1).value == math.ceil(gap / 2)


@pytest.mark.parametrize("shape", [(1, 1, 50), (1, 5, 70), (1, 130, 90), (3, 40, 2), (40, 35, 37)])
def test_both_transforms_equal_scipys(shape):
    edges = speckled(np.random.default_rng(0), shape, 3)
    squares = np.rint(ndimage.distance_transform_edt(~edges) ** 2).ravel()
    voxels = np.argwhere(np.ones(shape))
    for found, most in [(transform.capped(edges), 255), (transform.exact(edges, np.ones(3)), 1e9)]:
        flat, strides = found
        assert np.array_equal(flat[voxels @ strides], np.minimum(squares, most))


@pytest.mark.parametrize("shape", [(30, 40), (12, 14, 16)])
@pytest.mark.parametrize("seed", range(10))
def test_brute_force_the_tree_the_early_break_and_the_transform_agree(shape, seed):
    random = np.random.default_rng(seed)
    a, b = speckled(random, shape, 60), speckled(random, shape, 25)
    spacing = random.uniform(0.5, 2, len(shape))
    points = [np.argwhere(mask) * spacing for mask in (a, b)]
    found = [
        mg.measure_points(*points, "hd:from-ref")["hd:from-ref"],  # the early break
        mg.measure_points(*points, ["hd:from-ref", "mhd"])["hd:from-ref"],  # the tree
        mg.match(a, b, spacing=spacing).scores[(0,) * len(shape)],
    ]
    assert found == pytest.approx([cdist(*points).min(axis=1).max()] * 3, rel=1e-12)


def test_a_blank_margin_may_hang_over_any_side():
    template = np.pad(np.eye(3, dtype=bool), 6)
    for corner in (0, 2):
        edges = np.pad(np.eye(3, dtype=bool), (corner, 2 - corner))
        found = assert_exact(template, edges, 1, 1)
        assert (found.offset, found.value) == ((corner - 6, corner - 6), 0)
        assert found.first_offset == (-6, -6)


@pytest.mark.parametrize("fraction", [0.07, np.float32(0.07), Fraction(7, 100)])
def test_seven_hundredths_of_a_hundred_points_are_seven(fraction):
    edges = np.zeros((1, 100))
    edges[0, 0] = 1
    assert mg.match(np.ones((1, 100)), edges, fraction).value == 6


def test_storage_changes_nothing_and_the_result_outlives_its_inputs():
    random = np.random.default_rng(0)
    masks = speckled(random, (5, 6, 7), 9), speckled(random, (9, 11, 70), 40)
    expected = mg.match(*masks, 0.8)
    for store in [
        lambda mask: mask.copy(order="F"),
        lambda mask: (mask * np.uint8(255)).view(bool),
        lambda mask: np.asfortranarray(mask * 255),
        lambda mask: mask * np.float32(0.9999),
        lambda mask: mask[::-1].copy()[::-1],
    ]:
        stored = [store(mask) for mask in masks]
        found = mg.match(*stored, 0.8)
        assert all(np.array_equal(s != 0, m) for s, m in zip(stored, masks, strict=True))
        stored[1][:] = 0
        assert np.array_equal(found.ties, expected.ties)
        assert np.array_equal(pickle.loads(pickle.dumps(found)).scores, expected.scores)


def test_the_table_lists_every_tie():
    table = mg.match([[1]], [[0, 1], [1, 0]], 0.5).table()
    assert table.rows == [(0, 1, 0.0), (1, 0, 0.0)]
    assert table.signature[0].startswith("metric=phd@0.5:from-ref ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"template": np.eye(9)}, "larger than the image"),
        ({"template": np.zeros((2, 2))}, "template is empty"),
        ({"edges": np.zeros((8, 8), bool)}, "image is empty"),
        ({"edges": np.ones((8, 8, 8))}, "2 axes"),
        ({"edges": np.full((8, 8), np.nan)}, "NaN"),
        ({"edges": np.eye(8) / 2}, "threshold"),
        ({"edges": np.broadcast_to(True, (2**15, 2**14))}, "limit"),
        ({"spacing": (1, 0)}, "positive"),
        *(({"fraction": bad}, r"\(0, 1\]") for bad in (0, -0.1, 80, math.nan, "0.8", None)),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(mg.InputError, match=message):
        mg.match(**{"template": np.eye(2), "edges": np.eye(8)} | arguments)
