import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, directed_hausdorff

import maskgauge as mg
from maskgauge.reference.points import clouds
from tests.reference import brute_force


def sets(kind, dimensions, seed):
    random = np.random.default_rng(seed)
    a, b = (random.normal(size=(n, dimensions)) for n in random.choice([1, 31, 33, 700], 2))
    return {
        "mixed": (a, b),
        "apart": (a, b + 9),
        "repeated": (np.rint(a / 3), np.rint(b)),
        "equal": (a, a[::-1]),
        "far from the origin": (a + 1e9, b + 1e9),
    }[kind]


@pytest.mark.parametrize("distance", brute_force.NORMS)
@pytest.mark.parametrize("kind", ["mixed", "apart", "repeated", "equal", "far from the origin"])
@pytest.mark.parametrize("budget", [1, 40, 10**9], ids=["tree", "handed over", "early break"])
def test_each_search_equals_brute_force(monkeypatch, budget, kind, distance):
    monkeypatch.setattr(clouds, "_budget", lambda *_: budget)
    for seed, dimensions in enumerate([1, 2, 2, 3, 3, 12]):
        a, b = sets(kind, dimensions, seed)
        table = cdist(a, b, brute_force.NORMS[distance])
        there, back = table.min(1).max(), table.min(0).max()
        hd = max(there, back)
        expected = {"hd": hd, "hd:from-ref": there, "hd:from-pred": back, "hd-squared": hd**2}
        for extra in ({}, {"asd:from-ref": table.min(1).mean()}):
            values = mg.measure_points(a, b, expected | extra, distance=distance)
            assert dict(values) == pytest.approx(expected | extra, rel=1e-12, abs=0)
            pair = values.farthest
            ends = a.tolist().index([*pair.reference]), b.tolist().index([*pair.prediction])
            assert [table[ends], pair.distance] == pytest.approx([hd, hd], rel=1e-12, abs=0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("percentile", ["linear", "inverse-cdf"])
@pytest.mark.parametrize(("directions", "nsd"), [("max", "pooled"), ("pooled", "mean")])
def test_every_metric_equals_brute_force(weighted, percentile, directions, nsd):
    random = np.random.default_rng(1)
    a, b = random.normal(size=(90, 4)), random.normal(size=(41, 4))
    sizes = [random.uniform(0.1, 3, len(x)) if weighted else np.ones(len(x)) for x in (a, b)]
    choices = {"percentile": percentile, "directions": directions, "nsd": nsd}
    sides = list(zip([cdist(a, b).min(1), cdist(a, b).min(0)], sizes, strict=True))
    expected = brute_force.values(sides, mg.Convention(points="filled", **choices))
    values = mg.measure_points(a, b, expected, weights=sizes if weighted else None, **choices)
    assert dict(values) == pytest.approx(expected, rel=1e-9)
    assert f"points=given weights={'given' if weighted else 'unit'}" in values.signature("hd")


def test_concentric_circles_and_large_clouds_equal_scipy():
    angles = np.linspace(0, 2 * np.pi, 3000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for a, b in [(circle, 0.9 * circle), np.random.default_rng(0).random((2, 10_000, 3))]:
        expected = max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0])
        assert mg.measure_points(a, b, "hd")["hd"] == pytest.approx(expected, rel=1e-12)


def test_a_point_of_no_weight_is_left_out():
    values = mg.measure_points([[0], [50]], [[1], [50]], "hd", weights=([2, 0], None))
    assert values["hd"] == 50


def test_empty_sets_score_as_empty_masks_do():
    none, metrics = np.empty((0, 2)), ["hd", "hd95", "assd", "nsd@1"]
    for pair in [(none, [[0, 0]]), ([[0, 0]], none)]:
        assert list(mg.measure_points(*pair, metrics).values()) == [math.inf] * 3 + [0]
        assert mg.measure_points(*pair, "hd").farthest is None
    assert all(map(math.isnan, mg.measure_points(none, none, metrics).values()))


def test_unsigned_coordinates_do_not_wrap():
    assert mg.measure_points(np.uint8([[0, 250]]), np.uint8([[0, 1]]), "hd")["hd"] == 249


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reference": [[0, math.nan]]}, r"finite.*nan at \[0, 1\]"),
        ({"prediction": [[0, 0], [-math.inf, 0]]}, r"predicted points must be finite"),
        ({"reference": [[0, 0, 0]]}, "differ in dimension"),
        ({"reference": [0, 0]}, r"\(n, d\)"),
        ({"reference": [[0, 0], [0]]}, "not an array"),
        ({"reference": np.eye(2, dtype=bool)}, "argwhere"),
        ({"metrics": "dice"}, "needs masks"),
        ({"weights": [1]}, "a pair"),
        ({"weights": ([1, 1], None)}, "shape"),
        ({"weights": (None, [-1])}, "negative"),
        ({"distance": "taxi"}, "taxicab"),
    ],
)
def test_bad_input_is_named(arguments, message):
    good = {"reference": [[0, 0]], "prediction": [[1, 1]], "metrics": "hd"}
    with pytest.raises(mg.InputError, match=message):
        mg.measure_points(**good | arguments)
