"""``maskgauge report``."""

from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli.console import note
from maskgauge.cli.table import SavedArgument


def main(
    saved: SavedArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html")],
) -> None:
    """Write a saved result as one HTML page, with figures."""
    from maskgauge.reporting.page import save_report
    from maskgauge.reporting.saved import load_result

    save_report(load_result(saved), output)
    note(f"Saved {output}")
