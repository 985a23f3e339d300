"""A changed library is caught and explained, and an unchanged one is let through."""

import math
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.core.outcome import Outcome
from maskgauge.harness.drift.verdicts import verdict
from maskgauge.harness.runs.making import saved_cases
from maskgauge.reporting.changes import comparison_markdown, comparison_text
from maskgauge.shapes.suites import suite
from tests.harness.libraries import environment, medpy, metadata, write

ERROR = Outcome(status="error", reason="ValueError: no")
REFUSED = Outcome(status="unsupported", reason="no")


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    cases = [case for case in suite("quick").cases if case.pair.reference.size < 2000]
    mg.pin(folder, cases, adapters="medpy", metrics=["hd", "hd95", "assd", "dice"])
    return folder


def edited(folder, edit):
    return environment(folder / edit, medpy(edit) | metadata("medpy", "0.5.2"))


@pytest.mark.parametrize(
    ("edit", "metrics", "told"),
    [
        ("percentile", {"hd95"}, "percentile=linear became percentile=inverse-cdf"),
        ("pooling", {"hd95"}, "directions=pooled became directions=max"),
        ("border", {"hd95", "assd"}, "points=face-border became points=full-border"),
        ("spacing", {"hd", "hd95", "assd"}, "spacing in array order became spacing reversed"),
        ("empty", {"hd", "hd95", "assd"}, "where one mask or both are empty"),
    ],
)
def test_a_changed_library_is_caught_and_its_change_named(baseline, tmp_path, edit, metrics, told):
    python = edited(tmp_path, edit)
    comparison = mg.check(baseline, python=python)
    assert comparison.drifted
    ((cause,),) = (step.causes for step in comparison.steps)
    assert cause.description.startswith(told)
    assert set(cause.metrics) == metrics

    run, first = mg.load_run(baseline), cause.changes[0]
    sizes = [run.case(change.case).packed.voxels for change in cause.changes]
    assert sizes[0] == min(sizes)
    alone = subprocess.run([python, "-c", cause.snippet], capture_output=True, cwd=tmp_path)
    assert float(alone.stdout) == first.new.value


def test_rounding_is_no_drift_unless_the_tolerance_says_so(baseline, tmp_path):
    python = edited(tmp_path, "rounding")
    comparison = mg.check(baseline, python=python)
    assert not comparison.drifted
    assert comparison.steps[0].counts["rounding only"] > 50
    assert mg.check(baseline, python=python, tolerance=0).drifted


def test_assert_no_drift_passes_then_fails_with_the_cause(baseline, tmp_path, monkeypatch):
    mg.assert_no_drift(baseline)
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "empty", medpy("empty"))))
    with pytest.raises(AssertionError, match=r"RuntimeError → number where one mask"):
        mg.assert_no_drift(baseline)
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "broken", medpy("broken"))))
    with pytest.raises(mg.MaskgaugeError, match="medpy will not import: ImportError: a broken"):
        mg.assert_no_drift(baseline)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (2.0, 2.0, "unchanged"),
        (math.nan, math.nan, "unchanged"),
        (math.inf, math.inf, "unchanged"),
        (ERROR, replace(ERROR, reason="TypeError: other words"), "unchanged"),
        (2.0, 2.000019, "rounding only"),
        (0.0, 9e-8, "rounding only"),
        (2.0, 2.000021, "value changed"),
        (0.0, 2e-7, "value changed"),
        (math.nan, math.inf, "kind changed"),
        (math.inf, -math.inf, "kind changed"),
        (1e300, math.inf, "kind changed"),
        (0.0, math.nan, "kind changed"),
        (math.nan, ERROR, "kind changed"),
        (REFUSED, 1.0, "now supported"),
        (1.0, REFUSED, "no longer supported"),
    ],
)
def test_verdicts(old, new, expected):
    (case,) = saved_cases([mg.Case.from_masks("dots", [[1, 0]], [[0, 1]])])
    old, new = (each if isinstance(each, Outcome) else Outcome(value=each) for each in (old, new))
    assert verdict(case, "hd", old, new, 1e-5) == expected


def scaled(run, factor, **changes):
    (series,) = run.series
    outcomes = {
        case: {name: replace(each, value=each.value * factor) for name, each in given.items()}
        for case, given in series.outcomes.items()
    }
    return replace(run, series=(replace(series, outcomes=outcomes, **changes),))


def test_the_tolerance_follows_the_coarser_precision(baseline):
    run = mg.load_run(baseline)
    assert mg.diff(run, scaled(run, 1 + 1e-7)).drifted
    single = mg.diff(run, scaled(run, 1 + 1e-7, precision="float32"))
    assert (single.drifted, single.steps[0].tolerance) == (False, 1e-5)


def test_a_case_that_changed_is_not_comparable(baseline):
    run = mg.load_run(baseline)
    first, second, *rest = run.cases
    other = replace(run, cases=(replace(first, packed=second.packed), second, *rest))
    comparison = mg.diff(run, other)
    assert not comparison.drifted
    assert comparison.steps[0].counts["not comparable"] == len(run.metrics)
    assert f"on one side only: {first.name}." in comparison_text(comparison)
    with pytest.raises(mg.InputError, match="nothing to compare"):
        mg.diff(run, replace(run, cases=other.cases[:1]))


def test_a_users_masks_stay_out_of_the_report_and_their_names_stay_text(tmp_path):
    name = "<b>_a|b`\n# x"
    reference, prediction = np.random.default_rng(0).random((2, 20, 20)) < 0.5
    run = mg.pin(tmp_path, [mg.Case.from_masks(name, reference, prediction)], adapters="medpy")
    comparison = mg.diff(run, scaled(run, 1.5))
    snippet = comparison.steps[0].causes[0].snippet
    assert "load_run" in snippet
    assert run.cases[0].packed.masks[0] not in snippet
    assert "\n# x" not in comparison_text(comparison)
    assert r"\<b\>\_a\|b" in comparison_markdown(comparison)


@pytest.mark.parametrize(
    ("cases", "told"),
    [
        ([], "no case"),
        ([np.eye(3)], "Case.from_masks"),
        ([mg.Case.from_masks("a", np.eye(3), np.eye(3))] * 2, "2 cases are named 'a'"),
        ([mg.Case.from_masks("a", np.eye(3), np.diag([1, 2, 3]))], "prediction of 'a'"),
        ([mg.Case.from_masks("a", np.eye(3), np.zeros((3, 3)))], "no value to pin"),
    ],
)
def test_a_baseline_that_would_guard_nothing_is_refused(tmp_path, cases, told):
    with pytest.raises(mg.InputError, match=told):
        mg.pin(tmp_path, cases, adapters="medpy", metrics="hd")
    assert not list(tmp_path.iterdir())


def test_a_metric_that_would_go_unguarded_is_not_pinned(tmp_path):
    cases = [mg.Case.from_masks("a", np.eye(2), np.eye(2))]
    with pytest.raises(mg.InputError, match="assd cannot be pinned: it is no metric of deepmind"):
        mg.pin(tmp_path, cases, adapters="deepmind", metrics=["hd95", "assd"])
