"""``maskgauge report``."""

from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli.console import note
from maskgauge.cli.table import (
    Average,
    Ranking,
    SavedArgument,
    Shown,
    Summary,
    TieBreak,
    Weights,
    opened,
)


def main(
    saved: SavedArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html")],
    average: Average = None,
    ranking: Ranking = None,
    weights: Weights = None,
    tie_break: TieBreak = None,
    summary: Summary = None,
    convention: Shown = None,
) -> None:
    """Write a saved result as one HTML page, with figures."""
    from maskgauge.reporting.page import save_report

    result = opened(
        saved,
        average=average,
        ranking=ranking,
        weights=weights,
        tie_break=tie_break,
        summary=summary,
        convention=convention,
    )
    save_report(result, output)
    note(f"Saved {output}")
