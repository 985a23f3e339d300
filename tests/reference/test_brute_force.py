"""The reference equals brute force under every lattice convention."""

import numpy as np
import pytest
from scipy import ndimage

import maskgauge as mg
from maskgauge.core.convention import CHOICES
from maskgauge.reference.measurement import Measurement
from tests.reference import brute_force

LATTICES = ["filled", "face-border", "full-border", "corner-grid"]
EVERY = list(brute_force.valid_conventions(**{**CHOICES, "points": LATTICES}))
SEARCHES = list(brute_force.valid_conventions(points=LATTICES, edge=CHOICES["edge"]))


def blob(rng, shape, share):
    field = ndimage.gaussian_filter(rng.random(shape), rng.uniform(0, 3))
    return field >= np.quantile(field, 1 - share)


@pytest.mark.parametrize("shape", [(9, 13), (20, 70), (5, 7, 9), (4, 3, 66)])
def test_every_convention_and_metric(shape):
    rng = np.random.default_rng(shape)
    masks = blob(rng, shape, 0.4), blob(rng, shape, 0.2)
    spacing = rng.uniform(0.3, 3, len(shape))
    for convention in EVERY:
        expected = brute_force.values(brute_force.directed(*masks, spacing, convention), convention)
        got = mg.measure(*masks, list(expected), convention=convention, spacing=spacing)
        assert dict(got) == pytest.approx(expected, rel=1e-11, abs=1e-11), convention


@pytest.mark.parametrize("seed", range(60))
def test_every_distance_near_and_far(seed):
    """Widths about a word's edge, sparse and dense masks, and steps up to 100 to 1."""
    rng = np.random.default_rng(seed)
    width = rng.choice([2, 5, 63, 64, 65, 127, 128, 129, 200])
    shape = (*rng.integers(2, 14, 2), width) if seed % 2 else (rng.integers(2, 150), width)
    most = min(0.9, 1500 / np.prod(shape))
    masks = [blob(rng, shape, most * rng.choice([0.002, 0.1, 1])) for _ in range(2)]
    spacing = 10 ** rng.uniform(-1, 1, len(shape)) if seed % 3 else np.ones(len(shape))
    measurement = Measurement(mg.MaskPair.of(*masks, spacing))
    for convention in SEARCHES:
        expected = brute_force.directed(*masks, spacing, convention)
        for got, (distances, _) in zip(measurement.distances(convention), expected, strict=True):
            if convention.points == "filled":
                assert got.zeros == (distances == 0).sum()
                distances = distances[distances > 0]
            np.testing.assert_allclose(got.distances, distances, rtol=1e-12, atol=0)


@pytest.mark.parametrize("shape", [(2, 2), (3, 63), (3, 64), (2, 2, 2), (3, 4, 64), (3, 2, 128)])
@pytest.mark.parametrize("convention", SEARCHES, ids=str)
def test_the_points_of_a_mask_that_lacks_one_corner(shape, convention):
    for corner in (0, -1):
        mask = np.ones(shape, bool)
        mask.flat[corner] = False
        spacing = (2.0, 0.5, 3.0)[: len(shape)]
        got, _ = Measurement(mg.MaskPair.of(mask, ~mask, spacing)).points(convention)
        np.testing.assert_array_equal(got, brute_force.points(mask, spacing, convention)[0])
