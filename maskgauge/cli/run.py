"""``maskgauge run``."""

import itertools
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli.comparing import CallOption, PythonOption
from maskgauge.cli.console import names, note, progress
from maskgauge.core.errors import InputError


def main(
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="published, quick (the default) or full.")
    ] = None,
    shapes: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Your meshes (STL, PLY, OBJ, GLB) or masks, in place of a suite."
        ),
    ] = None,
    spacing: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="With --shapes: the voxel size in mm.")
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option(help="The meshes' unit: m, cm, mm or um. By default m for GLB, else mm."),
    ] = None,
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
    from maskgauge.harness.runs.choosing import by_name
    from maskgauge.harness.runs.making import run_suite
    from maskgauge.harness.runs.store import RUN, save_run
    from maskgauge.reporting.run_summary import run_text

    RUN.writable(output or "runs")
    anatomy = None
    if shapes or spacing or unit:
        from maskgauge.api.shapes import own_anatomy
        from maskgauge.reporting.anatomy import anatomy_text

        if suite or not (shapes and spacing):
            raise InputError(
                "--shapes and --spacing go together, in place of --suite: "
                "write --shapes organs --spacing 2.5,1,1"
            )
        by_name(names(adapters))  # a misspelt name should not wait for the shapes
        with progress("Making shapes") as report:
            anatomy = own_anatomy(shapes, spacing, unit=unit, progress=report)
    with progress("Measuring") as report:
        run = run_suite(
            anatomy.suite if anatomy else suite or "quick",
            adapters=names(adapters),
            metrics=names(metrics),
            conventions=names(conventions),
            call=call,
            python=python,
            progress=report,
        )
    saved = save_run(run, output or _unused(f"runs/{run.suite}"))
    print(anatomy_text(run, anatomy.notes) if anatomy else run_text(run), end="")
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
