"""The three published pairs of discs, as each library measures them."""

from pathlib import Path

from maskgauge.core.table import Table
from maskgauge.reporting.runs import run_tables
from study.errors import load

TITLE = "The published discs, and the libraries themselves"


def tables(folder: Path) -> list[Table]:
    labels = ("discs", "contours", "deviation", "libraries")
    found = {table.label: table for table in run_tables(load(folder).run)}
    return [found[label] for label in labels]


def findings(folder: Path) -> list[str]:
    run = load(folder).run
    truths = run.case("P1").truths
    given = ", ".join(
        f"{series.name} {series.outcome('P1', 'hd').value:.2f}"
        for series in run.series
        if not series.is_reference
    )
    return [
        f"A disc and the same disc with a hole lie {truths['filled']['hd'].value:g} pixels apart "
        f"as filled sets, and {truths['boundary']['hd'].value:g} as boundaries. "
        f"The libraries' HD: {given}."
    ]
