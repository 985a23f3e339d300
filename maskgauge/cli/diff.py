"""``maskgauge diff``."""

from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli import comparing
from maskgauge.cli.console import names


def main(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The folder of the earlier run.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The folder of the later run.")],
    adapters: comparing.AdaptersOption = None,
    tolerance: comparing.ToleranceOption = None,
    style: comparing.StyleOption = comparing.Style.text,
    output: comparing.OutputOption = None,
) -> None:
    """Compare two saved runs."""
    from maskgauge.harness.drift.verdicts import diff

    comparing.conclude(
        lambda: diff(old, new, adapters=names(adapters), tolerance=tolerance), style, output
    )
