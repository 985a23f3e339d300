"""``maskgauge drift``."""

from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli import comparing
from maskgauge.cli.console import names, note


def main(
    releases: Annotated[list[str], typer.Argument(metavar="RELEASE...", help="Oldest first.")],
    adapters: comparing.AdaptersOption = None,
    beside: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="REQUIREMENT", help="Install this with every release."),
    ] = None,
    suite: Annotated[str, typer.Option(help="published, quick or full.")] = "quick",
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use this run's masks and metrics in place of a suite."),
    ] = None,
    first: Annotated[
        bool, typer.Option("--first", help="Stop at the first release that drifts.")
    ] = False,
    tolerance: comparing.ToleranceOption = None,
    style: comparing.StyleOption = comparing.Style.text,
    output: comparing.OutputOption = None,
) -> None:
    """Install releases on the side, and compare each with the one before.

    \b
    maskgauge drift monai==1.6.1 monai==1.6.2
    maskgauge drift installed monai              yours against the newest
    maskgauge drift monai==1.3.0..1.6.2 --first  every release in a range
    maskgauge drift medpy==0.5.2 ./my-checkout   a local path, or a git+ URL
    maskgauge drift numpy==1.26.4 numpy==2.2.6 --adapters deepmind
    """
    from maskgauge.harness.drift.releases import drift
    from maskgauge.harness.runs.store import load_run

    comparing.conclude(
        lambda: drift(
            releases,
            cases=load_run(baseline) if baseline else suite,
            adapters=names(adapters),
            beside=beside or (),
            first=first,
            tolerance=tolerance,
            announce=note,
        ),
        style,
        output,
    )
