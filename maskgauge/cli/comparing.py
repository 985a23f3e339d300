"""What check, diff and drift share: their options, and how a comparison ends a command."""

import json
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maskgauge.cli.console import note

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
AdaptersOption = Annotated[str | None, typer.Option(metavar="A,B", help="Compare only these.")]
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


def conclude(compare: Callable[[], "Comparison"], style: Style, output: Path | None) -> None:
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
