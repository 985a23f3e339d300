"""``maskgauge check``, ``diff`` and ``drift``: three ways to a comparison, with one ending."""

import json
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maskgauge.cli.console import names, note, progress

if TYPE_CHECKING:
    from maskgauge.harness.drift.comparison import Comparison


class Style(StrEnum):
    text = "text"
    md = "md"
    json = "json"


StyleOption = Annotated[
    Style, typer.Option("--format", help="md suits a pull request, and json a script.")
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="Save the comparison in this folder."),
]
AdaptersOption = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Compare only these libraries, or functions as FILE.py:NAME."),
]
CallOption = Annotated[
    str | None,
    typer.Option(metavar="EXPRESSION", help="How to call your function, as for `audit`."),
]
ToleranceOption = Annotated[
    float | None,
    typer.Option(
        help="The relative difference that counts as rounding. "
        "By default 1e-9, or 1e-5 for a library that computes in float32."
    ),
]
PythonOption = Annotated[
    str | None,
    typer.Option(
        metavar="PATH", help="Measure the libraries of this interpreter. It needs no maskgauge."
    ),
]


def check(
    baseline: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved run.")],
    adapters: AdaptersOption = None,
    call: CallOption = None,
    python: PythonOption = None,
    tolerance: ToleranceOption = None,
    style: StyleOption = Style.text,
    output: OutputOption = None,
) -> None:
    """Measure a saved run's masks again, and compare with it."""
    from maskgauge.harness.drift import verdicts

    def compare() -> "Comparison":
        with progress("Measuring") as report:
            return verdicts.check(
                baseline,
                adapters=names(adapters),
                call=call,
                python=python,
                tolerance=tolerance,
                progress=report,
            )

    _conclude(compare, style, output)


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The folder of the earlier run.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The folder of the later run.")],
    adapters: AdaptersOption = None,
    tolerance: ToleranceOption = None,
    style: StyleOption = Style.text,
    output: OutputOption = None,
) -> None:
    """Compare two saved runs."""
    from maskgauge.harness.drift import verdicts

    _conclude(
        lambda: verdicts.diff(old, new, adapters=names(adapters), tolerance=tolerance),
        style,
        output,
    )


def drift(
    releases: Annotated[list[str], typer.Argument(metavar="RELEASE...", help="Oldest first.")],
    adapters: AdaptersOption = None,
    beside: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="REQUIREMENT", help="Install this with every release."),
    ] = None,
    suite: Annotated[str, typer.Option(help="published, quick, full or lesions.")] = "quick",
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use this run's masks and metrics in place of a suite."),
    ] = None,
    first: Annotated[
        bool, typer.Option("--first", help="Stop at the first release that drifts.")
    ] = False,
    tolerance: ToleranceOption = None,
    style: StyleOption = Style.text,
    output: OutputOption = None,
) -> None:
    """Install releases on the side, and compare each with the one before.

    \b
    maskgauge drift monai==1.6.1 monai==1.6.2
    maskgauge drift installed monai              yours against the newest
    maskgauge drift monai==1.3.0..1.6.2 --first  every release in a range
    maskgauge drift medpy==0.5.2 ./my-checkout   a local path, or a git+ URL
    maskgauge drift numpy==1.26.4 numpy==2.2.6 --adapters deepmind
    """
    from maskgauge.harness.drift.releases import drift as compare
    from maskgauge.harness.runs.store import load_run

    _conclude(
        lambda: compare(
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


def _conclude(compare: Callable[[], "Comparison"], style: Style, output: Path | None) -> None:
    """Compare, print and save. Exit with 1 for drift, else with 2 if a library was left out."""
    from maskgauge.harness.drift.comparison import COMPARISON, save_comparison
    from maskgauge.reporting import changes

    if output:
        COMPARISON.writable(output)
    comparison = compare()
    if output:
        note(f"Saved {save_comparison(comparison, output)}")
    if style is Style.json:
        print(json.dumps(comparison.to_json(), indent=1))
    else:
        render = changes.comparison_markdown if style is Style.md else changes.comparison_text
        print(render(comparison), end="")
    if comparison.drifted:
        raise typer.Exit(1)
    changes.require_complete(comparison)
