"""What each library gives for empty, full and one-pixel masks."""

from pathlib import Path

from maskgauge.core.table import Table
from maskgauge.reporting.runs import run_tables
from study.errors import load

TITLE = "Degenerate cases"


def tables(folder: Path) -> list[Table]:
    return [table for table in run_tables(load(folder).run) if table.label == "degenerate"]


def findings(folder: Path) -> list[str]:
    libraries = [series for series in load(folder).run.series if not series.is_reference]

    def given(case: str) -> str:
        outcomes = ((series.name, series.outcome(case, "hd")) for series in libraries)
        return ", ".join(
            f"{name} {outcome if outcome.status == 'value' else 'raises'}"
            for name, outcome in outcomes
        )

    return [
        f"HD of an empty prediction: {given('empty-prediction')}.",
        f"HD of two empty masks: {given('empty-both')}.",
    ]
