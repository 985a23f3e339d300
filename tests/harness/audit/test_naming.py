"""Naming a convention from behaviour alone."""

from dataclasses import replace
from pathlib import Path

import pytest

import maskgauge as mg
from maskgauge.adapters.table import REFERENCE
from maskgauge.core.convention import CHOICES
from maskgauge.harness.audit.auditing import audit_in
from maskgauge.harness.audit.naming import name
from maskgauge.harness.audit.subject import Subject
from maskgauge.harness.workers.client import Worker
from tests.harness.audit import planted
from tests.reference.brute_force import valid_conventions

VOXELS = {**CHOICES, "points": [it for it in CHOICES["points"] if it not in ("mesh", "subvoxel")]}
IN_3D_ONLY = ("face-edge-border", "zyx-slice-border", "xyz-slice-border")


@pytest.fixture(scope="module")
def oracle():
    file = str(Path(__file__).with_name("oracle.py"))
    # In float32, as for a user's function: a looser tolerance makes conventions harder to part.
    row = replace(REFERENCE, name="oracle", module=file, import_name="numpy", precision="float32")
    with Worker(row) as worker:
        yield worker


@pytest.mark.parametrize(
    ("metric", "fixed", "count"),
    [
        ("hd95", {"nsd": ["pooled"], "distance": ["euclidean"]}, 336),
        ("nsd@2", {"percentile": ["linear"], "directions": ["max"], "distance": ["euclidean"]}, 40),
        ("hd95", {"points": ["face-border"], "percentile": ["linear"], "nsd": ["pooled"]}, 54),
    ],
)
def test_every_convention_is_named_alone(oracle, metric, fixed, count):
    conventions = list(valid_conventions(**VOXELS | fixed))
    assert len(conventions) == count
    for convention in conventions:
        oracle.adapter = replace(oracle.adapter, convention=convention)
        subject = Subject(worker=oracle, metric=mg.Metric.parse(metric), timeout=60)
        # Either dimension is enough, except under the norms whose distances mostly tie.
        alone = [[3]] if convention.points in IN_3D_ONLY else [[2], [3]]
        for ndims in alone if convention.distance == "euclidean" else [[2, 3]]:
            _, (naming,) = name(subject, ndims, ["bool"])
            named = [(each.formula, each.covers(convention)) for each in naming.fits]
            assert named == [(metric, True)], (convention, ndims)


def test_the_reference_audits_clean_under_every_preset():
    """In 2D, for speed. The contract tests audit it in 3D too."""
    metrics = [mg.Metric.parse("hd95")]
    with Worker(REFERENCE) as worker:
        for convention in dict.fromkeys(mg.PRESETS.values()):
            worker.adapter = replace(REFERENCE, convention=convention)
            found = audit_in(worker, metrics, [2])
            assert convention in found.candidates
            assert (found.faults, found.notes) == ([], [])


def test_a_so_called_assd_is_masd_and_no_fault():
    found = mg.audit(planted.masd, "assd", ndim=2)
    assert [each.formula for each in found.namings[0].fits] == ["masd"]
    assert "panoptica" in found.libraries
    assert "monai" not in found.libraries
    assert (found.faults, [each.kind for each in found.notes]) == ([], ["formula"])


def test_one_direction_is_a_fault_only_under_a_symmetric_name():
    found = mg.audit(planted.one_way, "assd", ndim=2)
    assert found.namings[0].nearest.formula == "asd:from-pred"
    assert [each.kind for each in found.faults] == ["asymmetry"]
    assert not mg.audit(planted.one_way, "asd:from-pred", ndim=2).faults


def test_an_unknown_definition_gets_the_nearest_and_a_true_counterexample():
    found = mg.audit(planted.trimmed, "hd95", ndim=2)
    assert (found.convention, found.libraries, found.faults) == (None, [], [])
    (note,), nearest = found.notes, found.namings[0].nearest
    masks = note.pair.reference, note.pair.prediction
    (theirs,) = mg.measure(*masks, nearest.metric, convention=nearest.convention).values()
    assert note.expected == theirs != note.got.value == planted.trimmed(*masks, 1)


def test_all_candidates_are_listed_when_the_metric_cannot_tell():
    found = mg.audit("reference", "hd100", ndim=2)
    assert len(found.namings[0].fits) == 12
    assert found.convention["points"] == "face-border"
    assert found.convention["percentile"] is found.convention["directions"] is None


def test_a_strict_threshold_in_percent_is_named_with_a_tie():
    found = mg.audit(planted.strict_nsd, "nsd@2", ndim=2)
    assert [each.formula for each in found.namings[0].fits] == ["nsd@2 in percent"]
    assert (found.faults, {each.kind for each in found.notes}) == ([], {"formula", "tie"})


@pytest.mark.parametrize("function", [planted.nsd_at_1, planted.nsd_at_1_in_pixels])
def test_another_tolerance_is_not_taken_for_another_norm(function):
    found = mg.audit(function, "nsd@2", ndim=2)
    assert (found.namings[0].nearest.formula, found.faults) == ("nsd@1", [])
    assert "euclidean" in {each.distance for each in found.candidates}
