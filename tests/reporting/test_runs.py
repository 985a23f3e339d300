"""The tables of a run, on outcomes that can be averaged on paper."""

import math
from dataclasses import replace

import pytest

import maskgauge as mg
from maskgauge.core.outcome import Library, Outcome
from maskgauge.harness.runs.packed import PackedPair
from maskgauge.harness.runs.run import Run, SavedCase, Series
from maskgauge.reporting.run_summary import run_text
from maskgauge.reporting.runs import run_tables
from maskgauge.shapes.truth.estimate import TrueValue

# The boundary truth is 10 and the filled one 6. The second case's voxel is 2 wide.
SPACINGS = {"fine": 1, "coarse": 2}


def series(adapter, preset, *given):
    outcomes = [each if isinstance(each, Outcome) else Outcome(value=each) for each in given]
    return Series(
        adapter=adapter,
        library=Library(
            distribution=adapter, version="1.2", source="abc", python="3.11", dependencies={}
        ),
        convention=mg.PRESETS[preset],
        precision="float64",
        metrics=("hd",),
        outcomes={case: {"hd": each} for case, each in zip(SPACINGS, outcomes, strict=True)},
    )


@pytest.fixture(scope="module")
def run():
    truths = {
        of: {"hd": TrueValue(value=value, error=0.0)}
        for of, value in {"boundary": 10.0, "filled": 6.0}.items()
    }
    cases = tuple(
        SavedCase(
            name=name,
            family="user",
            traits={},
            packed=PackedPair.of(mg.MaskPair.of([[1, 0]], [[0, 1]], step)),
            truths=truths,
        )
        for name, step in SPACINGS.items()
    )
    every = (
        series("right", "monai", 11.0, 4.0),
        series("wrong", "monai", 11.0, 10.0),
        series("crashing", "monai", 11.0, Outcome(status="error", reason="Crash: exit code 1")),
        series("picky", "skimage", 6.5, Outcome(status="unsupported", reason="no spacing")),
        series("reference", "monai", 11.0, 4.0),
    )
    return Run(suite="own", metrics=("hd",), cases=cases, series=every)


@pytest.fixture(scope="module")
def tables(run):
    return {table.label: table for table in run_tables(run)}


def rows(table, key):
    named = [dict(zip([c.name for c in table.columns], row, strict=True)) for row in table.rows]
    return {tuple(row[name] for name in key.split(",")): row for row in named}


def test_errors_are_in_voxels_and_held_to_the_conventions_truth(tables):
    found = rows(tables["errors"], "implementation")
    columns = ("truth", "n", "bias", "mean absolute error", "worst error", "worst case")
    assert [found["right",][name] for name in columns] == ["boundary", 2, -1, 2, -3, "coarse"]
    assert [found["picky",][name] for name in columns] == ["filled", 1, 0.5, 0.5, 0.5, "fine"]
    assert [found[name,]["departures"] for name in ("right", "wrong", "crashing")] == [0, 1, 1]


def test_an_error_does_not_drop_out_of_a_mean(tables):
    found = rows(tables["deviation"], "implementation")
    assert math.isnan(found["crashing",]["hd"])
    assert found["wrong",]["hd"] == 0.5


def test_the_summary_opens_with_conclusions_that_follow_from_the_values(run):
    text = " ".join(run_text(run).partition("Mean absolute")[0].split())
    assert "hd differs by 3.8 voxels on average, and by up to 4.5." in text
    assert "misses the true value by 0.5 (wrong) to 2 (right) voxels." in text
    assert "wrong departs from its own definition of hd" in text
    assert "crashing stops with Crash on 1 of 2 calls" in text
    assert "right departs" not in text


def test_a_library_that_cannot_run_is_said_to_be_so_and_is_not_blamed(run):
    error = Outcome(status="error", reason="AttributeError: no in1d")
    text = run_text(replace(run, series=(series("old", "monai", error, error), run.series[-1])))
    assert "old cannot run here, so it is not judged: AttributeError: no in1d" in text
    assert text.count("old") == 2  # and in the list of versions
    assert "definition" not in text


def test_each_value_stands_beside_its_truth_and_reference(tables):
    row = rows(tables["values"], "case,implementation")["coarse", "wrong"]
    columns = ("truth", "reference", "value", "deviation", "status")
    assert [row[name] for name in columns] == [10, 4, 10, 0, "differs from maskgauge"]


def test_every_table_has_a_signature(tables):
    assert all(table.signature[0].startswith("suite=own run=") for table in tables.values())
    assert "adapter=right library=right version=1.2 source=abc" in tables["errors"].signature[1]


def test_metrics_with_no_truth_and_no_convention_are_measured_all_the_same():
    metrics = ["hd", "cldice", "lesion-f1", "lesion-hd95"]
    run = mg.run_suite("published", adapters="scipy", metrics=metrics, conventions=[])
    assert all(run.series[-1].outcome("P2", name).finite for name in metrics)
    text = " ".join(run_text(run).split())
    assert "No true value is known for cldice:" in text
