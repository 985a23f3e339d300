"""Each rule finds a planted fault, and blames nothing that is fair."""

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.adapters.faults import KnownFault
from maskgauge.harness.audit import auditing
from maskgauge.reporting.audits import audit_text
from tests.harness.audit import planted

# These leave the convention to be seen, and so must be the only fault.
ALONE = [
    *("miss", "crash-empty", "crash", "abort", "spacing-ignored", "spacing-reversed", "spacing"),
    *("padding", "non-square", "dtype", "identity", "range", "mutation"),
]
UNNAMED = [
    *("miss", "spacing-ignored", "spacing-reversed", "spacing", "padding", "dtype", "identity"),
    *("flip", "transposition", "asymmetry", "blind", "unrepeatable"),
]


def kinds(findings):
    return [each.kind for each in findings]


@pytest.mark.parametrize("kind", ALONE)
def test_a_fault_is_found_beside_the_convention(kind):
    function = planted.spoiled(kind, planted.hd95)
    found = mg.audit(function, "hd95", ndim=2)
    assert "medpy" in found.libraries
    assert kinds(found.faults) == [kind]
    (fault,) = found.faults
    pair = fault.pair
    assert np.count_nonzero([pair.reference, pair.prediction]) <= 12
    if fault.got.status == "value":
        got = function(pair.reference.copy(), pair.prediction.copy(), pair.spacing)
        assert fault.got.value == got
    if isinstance(fault.expected, float):
        assert fault.expected == pytest.approx(
            planted.hd95(pair.reference, pair.prediction, pair.spacing)
        )


@pytest.mark.parametrize("kind", UNNAMED)
def test_a_fault_is_found_in_a_definition_that_nobody_knows(kind):
    found = mg.audit(planted.spoiled(kind, planted.trimmed), "hd95", ndim=2)
    assert found.convention is None
    assert kind in kinds(found.faults)


def test_a_hang_is_a_fault():
    found = mg.audit(planted.spoiled("hang", planted.hd95), "hd95", ndim=2, timeout=1.5)
    assert kinds(found.faults) == ["hang"]
    assert not found.faults[0].pair.prediction.any()


@pytest.mark.parametrize(
    ("function", "metric", "kind"),
    [
        (planted.fraction, "hd95", "percentile"),
        (planted.wrapping, "assd", "value"),
        (planted.byte_dice, "dice", "dtype"),
    ],
)
def test_a_common_slip_is_found(function, metric, kind):
    assert kinds(mg.audit(function, metric, ndim=2).faults) == [kind]


@pytest.mark.parametrize(
    ("function", "metric", "notes"),
    [
        (planted.hd95, "hd95", []),
        (planted.with_options, "hd95", []),
        (planted.with_an_array, "hd95", []),
        (planted.in_pixels, "hd95", []),
        (planted.refusing, "hd95", [("refusal", "empty")]),
        (planted.brats, "hd95", [("definition", "penalty")]),
        (planted.smoothed_dice, "dice", [("definition", "penalty"), ("definition", "unknown")]),
    ],
)
def test_a_fair_function_has_no_fault(function, metric, notes):
    found = mg.audit(function, metric, ndim=2)
    assert found.faults == []
    assert [(each.verdict, each.kind) for each in found.notes] == notes


def test_a_dtype_that_is_ruled_out_is_only_a_trap():
    found = mg.audit(planted.spoiled("dtype", planted.hd95), "hd95", ndim=2, dtypes=["bool"])
    assert (found.faults, found.notes[0].verdict, kinds(found.notes)) == ([], "trap", ["dtype"])


def test_a_listed_fault_that_is_gone_is_noticed(monkeypatch):
    stale = KnownFault(
        adapter="skimage", kind="flip", metrics=("hd",), versions={"scikit-image": "<9"}, cause=""
    )
    monkeypatch.setattr(auditing, "KNOWN_FAULTS", [stale])
    found = mg.audit("skimage", "hd")
    assert found.gone == [stale]
    assert "Gone: flip, listed for scikit-image<9" in audit_text(found)


@pytest.mark.installs
def test_an_old_release_is_named_for_what_it_does():
    (naming,) = mg.audit("medpy==0.4.0", "assd").namings
    assert naming.nearest.formula == "masd"
