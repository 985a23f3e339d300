"""The reference equals brute force under every lattice convention."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.distance import cdist

import maskgauge as mg
from maskgauge.core.convention import CHOICES
from maskgauge.reference.measurement import Measurement
from tests.reference import brute_force

LATTICES = [points for points in CHOICES["points"] if points not in ("mesh", "subvoxel")]
SEARCH = {"points": LATTICES, "edge": CHOICES["edge"], "target": CHOICES["target"]}
SEARCHES = list(brute_force.valid_conventions(**SEARCH))
# Every kind of list, and every way to reduce each kind of weights.
EVERY = [
    *brute_force.valid_conventions(**SEARCH, distance=CHOICES["distance"]),
    *brute_force.valid_conventions(
        points=["filled", "face-border", "corner-grid"],
        **{field: CHOICES[field] for field in ("weights", "percentile", "directions", "nsd")},
    ),
]


def blob(rng, shape, share):
    field = ndimage.gaussian_filter(rng.random(shape), rng.uniform(0, 3))
    return field >= np.quantile(field, 1 - share)


@pytest.mark.parametrize("shape", [(9, 13), (20, 70), (5, 7, 9), (4, 3, 66)])
def test_every_convention_and_metric(shape):
    rng = np.random.default_rng(shape)
    masks = blob(rng, shape, 0.4), blob(rng, shape, 0.2)
    spacing = rng.uniform(0.3, 3, len(shape))
    together = mg.compare(*masks, "assd", EVERY, spacing=spacing)
    for convention in EVERY:
        expected = brute_force.values(brute_force.directed(*masks, spacing, convention), convention)
        got = mg.measure(*masks, list(expected), convention=convention, spacing=spacing)
        assert dict(got) == pytest.approx(expected, rel=1e-11, abs=1e-11), convention
        assert together[str(convention)]["assd"] == got["assd"], convention
        assert got.farthest.distance == pytest.approx(
            cdist(
                [got.farthest.reference],
                [got.farthest.prediction],
                brute_force.NORMS[convention.distance],
            ).item()
        )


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


def test_the_platipy_preset_is_itks_contour_on_its_distance_map():
    rng = np.random.default_rng(4)
    masks, spacing = [blob(rng, (9, 12, 15), 0.4) for _ in range(2)], (2.5, 0.8, 1.1)
    images = [sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in masks]
    for image in images:
        image.SetSpacing(spacing[::-1])
    found = [
        sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(other, False, False, True))[
            sitk.GetArrayFromImage(sitk.LabelContour(own)) == 1
        ]
        for own, other in (images, images[::-1])
    ]
    got = mg.measure(*masks, "assd", convention="platipy", spacing=spacing)
    assert got["assd"] == pytest.approx(np.abs(np.concatenate(found)).mean(), rel=1e-6)


def test_a_signature_states_a_target_only_if_it_is_another():
    old = "points=face-border weights=unit percentile=linear directions=max distance=euclidean"
    assert mg.PRESETS["monai"].signature == f"{old} edge=border nsd=pooled"
    assert all(mg.Convention.parse(each.signature) == each for each in EVERY)


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [
        ((40, 50, 300), (1, 1, 1)),
        ((40, 50, 300), (1e-9, 1e-30, 1e12)),
        ((40, 50, 300), (3e-40, 1e-40, 1.0001e-40)),
        ((2, 40_000_000), (0.1, 0.3)),  # columns that float32 cannot tell apart
    ],
)
def test_far_distances_are_the_least_float64_exactly(shape, spacing):
    rng = np.random.default_rng(0)
    masks = np.zeros((2, *shape), bool)
    for mask, start in zip(masks, (0, shape[-1] - 90), strict=True):
        part = mask[..., start : start + 90]
        part[...] = blob(rng, part.shape, min(0.6, 1500 / part.size))
    masks[0].flat[-3] = True
    measured = Measurement(mg.MaskPair.of(*masks, spacing)).distances(mg.PRESETS["skimage"])
    for got, (own, other) in zip(measured, (masks, masks[::-1]), strict=True):
        gaps = (np.argwhere(own & ~other)[:, None] - np.argwhere(other)) * spacing
        np.testing.assert_array_equal(got.distances, np.sqrt((gaps * gaps).sum(axis=2).min(axis=1)))
