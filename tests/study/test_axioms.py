"""Where an axiom fails by nature: counterexamples small enough to check on paper."""

from itertools import combinations, product

import numpy as np
import pytest

import maskgauge as mg
from study import axioms, laws


def distance(metric, first, second, convention="skimage"):
    masks = [[[int(pixel) for pixel in row] for row in text.split("/")] for text in (first, second)]
    return mg.measure(*masks, metric, convention=convention)[metric]


@pytest.mark.parametrize(
    ("metric", "a", "b", "c", "ab", "bc", "ac"),
    [
        ("hd95", "100", "110", "011", 0.95, 0.95, 1.95),
        ("mhd", "100", "110", "011", 1 / 2, 1 / 2, 3 / 2),
        ("assd", "10", "11", "01", 1 / 3, 1 / 3, 1),
        ("masd", "10", "11", "01", 1 / 4, 1 / 4, 1),
        ("ahd", "10", "11", "01", 1 / 2, 1 / 2, 2),
    ],
)
def test_the_triangle_inequality_fails_and_not_with_fewer_points(metric, a, b, c, ab, bc, ac):
    found = [distance(metric, *pair) for pair in [(a, b), (b, c), (a, c)]]
    assert found == pytest.approx([ab, bc, ac], rel=1e-12)
    assert ac > ab + bc

    pixels = np.eye(6, dtype=bool).reshape(6, 2, 3)
    masks = [np.any(some, axis=0) for count in (1, 2) for some in combinations(pixels, count)]
    table = np.array(
        [mg.measure(x, y, metric, convention="skimage")[metric] for x, y in product(masks, masks)]
    ).reshape(len(masks), -1)
    broken = np.argwhere(table[:, None] > table[:, :, None] + table[None] + 1e-12)
    assert np.sum(masks, axis=(1, 2))[broken].sum(axis=1).min() == (a + b + c).count("1")


@pytest.mark.parametrize(("convention", "length"), [("skimage", 21), ("medpy", 11)])
def test_hd95_is_zero_for_a_line_and_one_a_pixel_shorter(convention, length):
    for n, zero in [(length, True), (length - 1, False)]:
        assert (distance("hd95", "1" * n, "1" * (n - 1) + "0", convention) == 0) == zero


@pytest.mark.parametrize(
    ("convention", "whole", "holed"),
    [("monai", "111/111/111", "111/101/111"), ("deepmind", "111", "101")],
)
def test_two_masks_can_share_their_points(convention, whole, holed):
    assert distance("hd", whole, holed, convention) == 0
    assert distance("hd", whole, holed, "skimage") == 1


def test_an_open_edge_makes_padding_matter():
    assert distance("hd", "110", "011", "segmetrics") == 0
    assert distance("hd", "01100", "00110", "segmetrics") == 1


def test_a_mesh_changes_under_a_flip():
    trials = [trial for trial in axioms.blocks() if len(trial.spacing) == 3][:12]
    for convention, broken in [("meshmetrics", {"assd"}), ("deepmind", set())]:
        gauge = axioms.reference_gauge(["assd"], convention)
        assert axioms.counterexamples(gauge, laws.flips, trials).keys() == broken


def test_the_study_reports_what_it_finds(monkeypatch, tmp_path):
    monkeypatch.setattr(axioms, "strips", lambda _, full=axioms.strips: full(3))
    monkeypatch.setattr(axioms, "_RANDOM_TRIALS", 2)
    monkeypatch.setattr(axioms, "METRICS", ["hd", "hd95", "dice"])
    monkeypatch.setattr(axioms, "CONVENTIONS", ["monai"])
    axioms.measure(tmp_path)
    metrics, examples, conventions = axioms.tables(tmp_path)
    assert [row[:5] for row in metrics.rows] == [
        ["hd", "yes", "yes", "yes", "yes"],
        ["hd95", "yes", "no", "yes", "no"],
        ["1 - dice", "yes", "yes", "yes", "no"],
    ]
    assert examples.rows[1] == [
        "hd95",
        "triangle",
        "100",
        "110",
        "011",
        "AC 1.95 > AB 0.95 + BC 0.95",
    ]
    assert conventions.rows[0][:4] == ["monai", "hd", "yes", "no"]
    assert axioms.findings(tmp_path)[0].endswith("distance: hd.")
