import hashlib
from collections import Counter

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.shapes import FAMILIES, SUITES, Suite, suite
from maskgauge.shapes.suites import SWEEPS

# Pixels; filled hd and mhd; boundary hd, hd95 and mhd.
PUBLISHED = {
    "P1": ([5025, 4316], [15.0, 0.703], [25.0, 25.0, 6.818]),
    "P2": ([5025, 3853], [11.0, 1.046], [11.0, 10.936, 5.454]),
    "P3": ([113, 49], [4.0, 0.924], [4.0, 3.982, 2.168]),
}
# What MONAI gives for hd and assd.
PROBES = {
    "outlier": (20, 0.952381),
    "line": (4, 1.666667),
    "nest": (2.828427, 2.10838),
    "step": (3, 3),
    "spur": (5.656854, 0.1714198),
    "hole": (4, 0.1904762),
    "edge": (2.236068, 0.7942415),
    "full": (3, 0.8823529),
    "A": (3.605551, 1.873805),
    "A-aniso": (6.082763, 2.439276),
    "V-aniso": (9.233092, 3.94122),
}


@pytest.fixture(scope="module")
def quick():
    return {case.name: case for case in suite("quick").cases}


def rows():
    return {
        case.name: (
            [case.pair.reference.sum(), case.pair.prediction.sum()],
            [round(case.truth(name, "filled").value, 3) for name in ("hd", "mhd")],
            [round(case.truth(name, "boundary").value, 3) for name in ("hd", "hd95", "mhd")],
        )
        for case in suite("published").cases
    }


def test_published_pixel_counts_and_truths():
    assert rows() == PUBLISHED


@pytest.mark.shared
def test_against_the_published_file(published_values):
    discs = published_values["discs"]
    assert rows() == {
        name: (
            disc["pixels"],
            [disc["values"]["truth-filled"][key] for key in ("hd", "mhd")],
            [disc["values"]["truth-boundary"][key] for key in ("hd", "hd95_weighted", "mhd")],
        )
        for name, disc in discs.items()
    }


@pytest.mark.parametrize("name", PROBES)
def test_probes_are_the_inputs_with_known_values(quick, name):
    pair = quick[name].pair
    values = mg.measure(
        pair.reference, pair.prediction, ["hd", "assd"], convention="monai", spacing=pair.spacing
    )
    assert (values["hd"], values["assd"]) == pytest.approx(PROBES[name], rel=1e-6)


@pytest.mark.parametrize("name", ["A", "pixel-same"])
@pytest.mark.parametrize(
    ("storage", "dtype", "top"),
    [("uint8-255", np.uint8, 255), ("uint8", np.uint8, 1), ("float32", np.float32, 1)],
)
def test_pairs_are_stored_in_other_ways_too(quick, name, storage, dtype, top):
    stored, plain = quick[f"{name}-{storage}"].pair, quick[name].pair
    assert plain.reference.dtype == bool
    assert stored.reference.dtype == stored.prediction.dtype == dtype
    assert np.array_equal(stored.prediction, top * plain.prediction)


def test_quick_holds_what_drifts(quick):
    sizes = {
        (case.pair.reference.ndim, case.pair.reference.sum(), case.pair.prediction.sum())
        for case in quick.values()
    }
    assert {(2, 0, 12), (2, 12, 0), (2, 0, 0), (3, 0, 0), (2, 1, 1), (2, 64, 64)} <= sizes
    assert {"hd0", "hd100", "dice", "ve"} <= set(map(str, suite("quick").metrics))
    kinds = {(c.family, c.traits["ndim"], c.traits["anisotropy"] > 1) for c in quick.values()}
    assert {(f, n, a) for f in FAMILIES for n in (2, 3) for a in (False, True)} <= kinds


def test_every_truth_in_quick_meets_the_tolerance(quick):
    metrics = suite("quick").metrics
    for case in quick.values():
        assert (case.shapes is None) == (case.family in ("degenerate", "probe"))
        for metric in metrics if case.shapes else ():
            limit = 1e-3 * min(case.pair.spacing) ** metric.length_power
            assert all(case.truth(metric, of).error < limit for of in ("filled", "boundary"))


def test_each_sweep_is_balanced():
    cases = suite("full").cases
    for sweep in SWEEPS:
        for ndim in (2, 3):
            key = f"{sweep}-level"
            swept = [case for case in cases if key in case.traits and case.traits["ndim"] == ndim]
            counts = Counter((case.family, case.traits[key]) for case in swept)
            assert len(set(counts.values())) == 1
            assert len(counts) >= 3 * len(FAMILIES)
            if sweep in ("resolution", "anisotropy"):
                series = {(case.family, case.traits["seed"]) for case in swept}
                assert len({case.shapes for case in swept}) == len(series)


def test_masks_and_names_never_change():
    """A changed mask makes every saved run of the suite not comparable on that case."""
    digests = {}
    for name in SUITES:
        listing = " ".join(f"{case.name} {case.pair.digest()}" for case in suite(name).cases)
        digests[name] = hashlib.sha256(listing.encode()).hexdigest()[:12]
    assert digests == {
        "published": "ae3ca3cef481",
        "quick": "6c05fd628dba",
        "full": "ed263be7463b",
        "lesions": "077925c9531b",
    }


def test_bad_suites_are_refused(quick):
    with pytest.raises(mg.InputError, match="mean 'quick'"):
        suite("quik")
    with pytest.raises(mg.InputError, match="2 cases are named 'A'"):
        Suite(name="own", cases=[quick["A"]] * 2)
    with pytest.raises(mg.InputError, match="one or more cases"):
        Suite(name="own", cases=[])
