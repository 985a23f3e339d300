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
        (planted.in_pixels, "hd95", [("definition", "voxels")]),
        (planted.refusing, "hd95", [("refusal", "empty")]),
        (planted.nan_when_full, "hd95", [("trap", "full")]),
        (planted.binarising, "hd95", [("trap", "mutation")]),
        (planted.by_index, "hd95", []),
        (planted.brats, "hd95", [("definition", "penalty")]),
        (planted.smoothed_dice, "dice", [("definition", "formula")]),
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


@pytest.mark.parametrize(
    ("function", "metric", "ndim", "kind"),
    [
        (planted.largest, "hd95", 2, "outside"),
        (planted.hd95, "hd", 2, "outside"),
        (planted.percentile_of_maxima, "hd95", 3, "outside"),
        (planted.rows_as_points, "hd", 2, "outside"),
        (planted.over_the_volumes, "assd", 3, "outside"),
        (planted.one_way_hd, "hd", 2, "miss"),
        (planted.cropping, "hd95", 2, "crash"),
        (planted.nsd_to_a_phantom, "nsd@1", 2, "miss"),
        (planted.nsd_to_a_phantom, "nsd@1", 3, "miss"),
    ],
)
def test_a_fault_of_public_code_is_found(function, metric, ndim, kind):
    assert kind in kinds(mg.audit(function, metric, ndim=ndim).faults)


def test_a_large_harm_is_shown_beside_the_smallest_input():
    found = mg.audit(planted.percentile_of_maxima, "hd95", ndim=2)
    (fault,) = found.faults
    masks = fault.large.pair.reference, fault.large.pair.prediction
    assert fault.large.got.value == planted.percentile_of_maxima(*masks, 1) > 10 * fault.got.value
    assert planted.hd95(*masks, 1) == 0
    assert f"got {fault.large.got}, expected 0" in " ".join(audit_text(found).split())
    assert found.to_json()["faults"][0]["large"]["shape"] == list(masks[0].shape)


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_percentile_of_the_whole_image_is_blamed_for_that_and_not_for_the_spacing(ndim):
    found = kinds(mg.audit(planted.over_the_image, "hd95", ndim=ndim).faults)
    assert "outside" in found
    assert [kind for kind in found if kind.startswith("spacing")] == []


@pytest.mark.parametrize("metric", ["dice", "iou", "sensitivity", "specificity", "ppv"])
def test_a_ratio_with_one_added_is_named_and_is_no_fault(metric):
    def ratio(gt, pred):
        gt, pred = gt > 0, pred > 0
        above, below = {
            "dice": (2 * (gt & pred).sum(), gt.sum() + pred.sum()),
            "iou": ((gt & pred).sum(), (gt | pred).sum()),
            "sensitivity": (pred[gt].sum(), gt.sum()),
            "specificity": ((~pred[~gt]).sum(), (~gt).sum()),
            "ppv": (gt[pred].sum(), pred.sum()),
        }[metric]
        return (above + 1) / (below + 1)

    found = mg.audit(ratio, metric)
    assert [it.formula for each in found.namings for it in each.fits] == [f"{metric} smoothed by 1"]
    assert found.faults == []


@pytest.mark.parametrize("changed", [lambda dice: 1 - dice, lambda dice: dice**0.01])
def test_an_overlap_that_is_far_from_its_name_is_a_fault(changed):
    def dice(a, b):
        a, b = a > 0, b > 0
        return changed((2 * (a & b).sum() + 1e-5) / (a.sum() + b.sum() + 1e-5))

    assert "outside" in [each.kind for each in mg.audit(dice, "dice", ndim=2).faults]
