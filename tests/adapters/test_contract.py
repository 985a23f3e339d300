"""One contract for every adapter, on the real library."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

import maskgauge as mg
from maskgauge.adapters.faults import KNOWN_FAULTS
from maskgauge.adapters.table import BUILT_IN, REFERENCE
from maskgauge.harness.audit.auditing import ONE_THREAD, audit_in, offered
from maskgauge.harness.workers.client import Worker
from maskgauge.harness.workers.installs import install
from maskgauge.shapes.small import small_cases
from study.conformance import SEEDS, agreements, asked, random_pair

SMALL = {case.name: case.pair for case in small_cases()}

# What the libraries gave when they were run by themselves: skimage's hd; MONAI's hd, hd95 and assd;
# MedPy's hd95; surface-distance's hd, hd95 and masd.
COLUMNS = [
    ("skimage", "hd"),
    *(("monai", metric) for metric in ("hd", "hd95", "assd")),
    ("medpy", "hd95"),
    *(("deepmind", metric) for metric in ("hd", "hd95", "masd")),
]
OBSERVED = {
    "outlier": (20, 20, 10, 0.952381, 0, 20, 20, 1.165716),
    "line": (4, 4, 3.8, 1.666667, 3.75, 4, 4, 0.815301),
    "nest": (2.828427, 2.828427, 2.828427, 2.10838, 2.828427, 2.828427, 2.828427, 2.060751),
    "step": (None, 3, 3, 3, 3, 3, 3, 1.5),
    "spur": (5.656854, 5.656854, 1.13137, 0.1714198, 0, 5.656854, 5, 0.3248641),
    "hole": (1, 4, 4, 0.1904762, 0, 5, 5, 0.1548742),
    "edge": (2.236068, 2.236068, 2.059017, 0.7942415, 2, 2.236068, 2, 0.7549351),
    "full": (3, 3, 3, 0.8823529, 3, 3, 3, 0.820282),
    "A": (3.605551, 3.605551, 3.162278, 1.873805, 3.162278, 3.605551, 3.162278, 1.781776),
    "A-aniso": (None, 6.082763, 6.020797, 2.439276, 6.020797, 6.082763, 6.020797, 1.573593),
    "V-aniso": (None, 9.233092, 9.069179, 3.94122, 9.069179, 9.233093, 9.013878, 2.015104),
}

# What must be reported as no fault.
NOTES = {
    "monai": {("trap", "labels"), ("trap", "thin")},
    "medpy": {("trap", "thin"), ("refusal", "empty")},
    "simpleitk": {("refusal", "empty")},
    "deepmind": {("refusal", "dtype"), ("tie", "tie")},
    "torchmetrics": {("trap", "dtype"), ("refusal", "3D")},
    "panoptica-evaluator": {("refusal", "disjoint")},
    "pymia": {("definition", "slab")},
}


# Metrics that follow no known definition, for a listed cause.
UNNAMED = {"platipy": {"hd95"}, "plastimatch": {"hd95", "masd", "mhd"}}


def is_apart(row):
    """Whether the library is kept out of this environment: on the side, or as a program."""
    return bool(row.side_install or not row.import_name)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(row, id=row.name, marks=[pytest.mark.installs] * is_apart(row))
        for row in BUILT_IN
    ],
)
def worker(request):
    with Worker(request.param, variables=ONE_THREAD) as started:
        yield started


@pytest.fixture(scope="module", params=["brief", pytest.param("whole", marks=pytest.mark.installs)])
def audit(request, worker):
    """The whole audit is slow, so it runs with the side installs."""
    row = worker.adapter
    listed = [each.metrics[0] for each in KNOWN_FAULTS if each.adapter == row.name]
    brief = dict.fromkeys([*offered(row)[:2], *map(mg.Metric.parse, listed)])
    return audit_in(worker, list(brief) if request.param == "brief" else [])


def conforming(worker, pair):
    """Check each metric on `pair`, and return those that equal maskgauge's."""
    found = dict(agreements(worker, pair))
    assert "different" not in found.values(), (found, pair.reference.shape, pair.spacing)
    return {metric for metric, agreement in found.items() if agreement == "equal"}


def test_it_equals_the_reference_on_random_masks(worker):
    equal = [conforming(worker, random_pair(seed)) for seed in SEEDS]
    for metric in map(str, asked(worker.adapter)):
        never = (worker.adapter.name, metric) == ("platipy", "hd95")  # its fault is the formula
        assert never or sum(metric in each for each in equal) >= 8, metric


def test_it_equals_the_reference_on_the_small_inputs(worker):
    pairs = [SMALL[name] for name in OBSERVED]
    # The evaluator takes masks that are apart for a miss. Plastimatch is blind to one voxel.
    if worker.adapter.name in ("panoptica-evaluator", "brats-evaluation", "plastimatch"):
        pairs[pairs.index(SMALL["step"])] = random_pair(0)
    # panoptica's clDice is 0/0 where no skeleton meets a mask, or one is empty. maskgauge gives 0.
    for name in ("step", "V-aniso") if worker.adapter.name == "panoptica" else ():
        found = dict(agreements(worker, pairs.pop(pairs.index(SMALL[name]))))
        assert [metric for metric in found if found[metric] != "equal"] == ["cldice"]
        assert worker.measure(SMALL[name], ["cldice"])["cldice"].kind == "NaN"
    if worker.adapter.name in ("platipy", "platipy-hausdorff"):  # a full mask has no contour
        assert worker.measure(pairs.pop(pairs.index(SMALL["full"])), ["hd"])["hd"].status == "error"
    compared = [conforming(worker, pair) for pair in pairs]
    assert sum(map(bool, compared)) >= 2
    for index, (name, metric) in enumerate(COLUMNS):
        for case, values in OBSERVED.items():
            if name == worker.adapter.name and values[index] is not None:
                got = worker.measure(SMALL[case], [metric])[metric].value
                assert got == pytest.approx(values[index], rel=2e-6), (case, metric)


def test_its_behaviour_names_its_declared_convention(audit):
    unnamed = UNNAMED.get(audit.adapter.name, set())
    assert unnamed or audit.adapter.convention in audit.candidates
    for naming in audit.namings:
        if str(naming.metric) in unnamed:
            assert not naming.fits
        else:
            assert {each.formula for each in naming.fits} == {str(naming.metric)}
            assert any(each.covers(audit.adapter.convention) for each in naming.fits)


def test_its_faults_are_those_listed(audit):
    """A new fault fails, and so does a listed one that is gone."""
    listed = [each for each in KNOWN_FAULTS if each.adapter == audit.adapter.name]
    found = {each.kind: set(each.metrics) for each in audit.faults}
    audited = {str(each.metric) for each in audit.namings}
    assert found == {each.kind: set(each.metrics) & audited for each in listed}
    assert all(each.known for each in audit.faults), "list the fault for this version"


def test_what_is_no_fault_is_kept_apart(audit):
    notes = {(each.verdict, each.kind) for each in audit.notes}
    assert notes >= NOTES.get(audit.adapter.name, set())
    assert not notes or audit.adapter != REFERENCE


def test_each_snippet_shows_its_fault_without_maskgauge(audit, tmp_path):
    row = audit.adapter
    side = install(row.side_install, needs=row.needs).folder if row.side_install else ""
    for fault in audit.faults:
        assert "maskgauge" not in fault.snippet
        # A percentile needs many points to show that it ignores a few.
        assert max(fault.pair.reference.shape) <= 4 or fault.pair.reference.size <= (
            600 if fault.kind == "outside" else 36
        )
        done = subprocess.run(
            [sys.executable, "-c", fault.snippet],
            env={**os.environ, "PYTHONPATH": str(side)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        if fault.got.status == "error":
            assert f"{fault.got}: " in done.stderr
        else:
            assert float(done.stdout.split()[-1]) == pytest.approx(fault.got.value)


def test_a_wrong_declaration_is_caught():
    with Worker(replace(BUILT_IN[0], convention=mg.PRESETS["monai"])) as skimage:
        assert dict(agreements(skimage, SMALL["hole"]))["hd"] == "different"
