import itertools

import numpy as np
import pytest
from scipy import ndimage
from surface_distance import lookup_tables

import maskgauge as mg
from maskgauge.core.convention import CHOICES
from maskgauge.datasets.areas import area_weighted
from maskgauge.datasets.gaps import walk
from maskgauge.reference.measurement import Measurement
from tests.datasets.files import npy


def every_convention():
    for choices in itertools.product(*CHOICES.values()):
        try:
            yield mg.Convention(**dict(zip(CHOICES, choices, strict=True)))
        except mg.InputError:
            continue


def test_there_is_a_way_between_any_two_conventions():
    conventions = list(every_convention())
    for start, end in np.random.default_rng(0).choice(conventions, (1000, 2)):
        assert [start, *(reached for _, reached in walk(start, end))][-1] == end


def test_voxels_share_out_surface_distances_areas():
    spacing = (2.5, 0.7, 1.1)
    mask = ndimage.gaussian_filter(np.random.default_rng(0).random((7, 9, 8)), 1) > 0.5
    border = np.pad(mask & ~ndimage.binary_erosion(mask), 1)
    areas = lookup_tables.create_table_neighbour_code_to_surface_area(spacing)
    shares = np.zeros(border.shape)
    for corner in np.ndindex(*np.add(mask.shape, 1)):
        cell = tuple(slice(index, index + 2) for index in corner)
        area = areas[(np.pad(mask, 1)[cell] * lookup_tables.ENCODE_NEIGHBOURHOOD_3D_KERNEL).sum()]
        shares[cell] += area * border[cell] / max(1, border[cell].sum())

    measurement = Measurement(mg.MaskPair.of(mask, ~mask, spacing))
    voxels = np.rint(measurement.points(mg.PRESETS["monai"])[0] / spacing).astype(int) + 1
    weights = area_weighted(measurement, mg.PRESETS["monai"], spacing)[0].weights
    assert weights == pytest.approx(shares[tuple(voxels.T)], rel=1e-6)


def findings(tmp_path, reference, prediction, **options):
    paths = npy(tmp_path / "r.npy", reference), npy(tmp_path / "p.npy", prediction)
    return mg.score(*paths, **options).findings[0]


def test_stray_voxels_are_put_down_to_the_weights_and_a_cliff(tmp_path):
    reference = np.zeros((60, 90), bool)
    reference[5:55, 5:55] = True
    prediction = reference.copy()
    # 9 of 205 border pixels are strays (4.4%), and 25.5 of the contour's 224.3 in length (11%).
    prediction[5:50:5, 84] = True
    for conventions in (["monai", "deepmind"], ["deepmind", "monai"]):
        text = findings(tmp_path, reference, prediction, conventions=conventions)
        assert "0 px under monai and 30 px under deepmind. It comes from the weights" in text
        assert (
            "cliff: under monai, hd93 is 0 px and hd97 is 30 px" in text
            or "under deepmind, hd93" in text
        )


def test_a_mask_with_no_open_border_has_no_gap_to_explain(tmp_path):
    paths = npy(tmp_path / "r.npy", np.ones((9, 9))), npy(tmp_path / "p.npy", np.eye(9))
    (pair,) = mg.score(*paths, conventions=["mikan", "deepmind"], metrics="hd95").scores.pairs
    assert not pair.labels["1"].gaps


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("medpy", "pooling"),
        ("points=face-border percentile=lower", "percentile rule"),
        ("points=corner-grid", "points"),
    ],
)
def test_a_single_choice_is_named_and_a_slope_is_no_cliff(other, cause, tmp_path):
    reference, prediction = np.zeros((2, 3, 12), bool)
    reference[1, 1] = prediction[1, 1:6] = True
    text = findings(tmp_path, reference, prediction, conventions=["monai", other])
    assert text.endswith(f"It comes from the {cause}.")


def test_a_negative_value_that_every_convention_shares_is_no_gap(tmp_path):
    paths = npy(tmp_path / "r.npy", np.eye(4)), npy(tmp_path / "p.npy", np.diag([1, 0, 0, 0]))
    result = mg.score(*paths, metrics="ve")
    assert {row[5] for row in result.table().rows} == {-0.75}
    assert not result.scores.pairs[0].labels["1"].gaps
