"""``maskgauge check``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maskgauge.cli import comparing
from maskgauge.cli.console import names, progress

if TYPE_CHECKING:
    from maskgauge.harness.drift.comparison import Comparison


def main(
    baseline: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved run.")],
    adapters: comparing.AdaptersOption = None,
    python: comparing.PythonOption = None,
    tolerance: comparing.ToleranceOption = None,
    style: comparing.StyleOption = comparing.Style.text,
    output: comparing.OutputOption = None,
) -> None:
    """Measure a saved run's masks again, and compare with it."""
    from maskgauge.harness.drift.verdicts import check

    def compare() -> "Comparison":
        with progress("Measuring") as report:
            return check(
                baseline,
                adapters=names(adapters),
                python=python,
                tolerance=tolerance,
                progress=report,
            )

    comparing.conclude(compare, style, output)
