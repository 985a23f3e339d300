"""``maskgauge run``."""

import itertools
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli.comparing import CallOption, PythonOption
from maskgauge.cli.console import names, note, progress


def main(
    suite: Annotated[str, typer.Option(help="published, quick or full.")] = "quick",
    adapters: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Libraries, or your functions as FILE.py:NAME. "
            "By default, each library that needs no side install.",
        ),
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="A,B", help="By default, the suite's.")
    ] = None,
    conventions: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="For maskgauge, beside each library's own. By default, each kind of points.",
        ),
    ] = None,
    call: CallOption = None,
    python: PythonOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="Where to save. By default, a folder in runs/."
        ),
    ] = None,
) -> None:
    """Measure a suite, save the run, and print how far each library is from the truth."""
    from maskgauge.harness.runs.making import run_suite
    from maskgauge.harness.runs.store import RUN, save_run
    from maskgauge.reporting.run_summary import run_text

    RUN.writable(output or "runs")
    with progress("Measuring") as report:
        run = run_suite(
            suite,
            adapters=names(adapters),
            metrics=names(metrics),
            conventions=names(conventions),
            call=call,
            python=python,
            progress=report,
        )
    saved = save_run(run, output or _unused(f"runs/{run.suite}"))
    print(run_text(run), end="")
    for name, reason in run.missing.items():
        note(f"Left out {name}: {reason}")
    folder = shlex.quote(str(output or saved.parent))
    note(f"\nSaved {saved}. `maskgauge table {folder}` has more tables.")


def _unused(stem: str) -> Path:
    """Make the first of STEM-1, STEM-2, ... that does not exist."""
    for number in itertools.count(1):
        with suppress(FileExistsError):
            Path(f"{stem}-{number}").mkdir(parents=True)
            break
    return Path(f"{stem}-{number}")
