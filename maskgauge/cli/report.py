"""``maskgauge report``."""

from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli import table
from maskgauge.cli.console import note


def main(
    context: typer.Context,
    saved: table.SavedArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html")],
    average: table.Average = None,
    ranking: table.Ranking = None,
    weights: table.Weights = None,
    tie_break: table.TieBreak = None,
    summary: table.Summary = None,
    convention: table.Shown = None,
) -> None:
    """Write a saved result as one HTML page, with figures."""
    from maskgauge.reporting.page import save_report

    save_report(table.opened(saved, context), output)
    note(f"Saved {output}")
