"""The ``maskgauge`` command: the verbs, and the one place where errors become exit codes."""

import gc
import io
import sys
from typing import Annotated

import typer

from maskgauge._version import __version__
from maskgauge.cli import audit, check, diff, drift, match, report, run, score, table
from maskgauge.cli import list as catalogue
from maskgauge.core.errors import MaskgaugeError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in (catalogue, run, table, report, check, diff, drift, score, audit, match):
    app.command(verb.__name__.rpartition(".")[2])(verb.main)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"maskgauge {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Segmentation metrics under every library's convention, measured against true values.

    Exit 0: done, nothing found. 1: drift or a fault found. 2: the job could not be done.
    """


def main() -> None:
    """Run the command line."""
    # Imports make many objects and no garbage. Sweeping them, on the way in and again at exit,
    # would be a fifth of a short command's time.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Tables and names are not all ASCII.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="maskgauge")
    except (MaskgaugeError, OSError) as error:
        print("maskgauge:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Typer's 1 would read as drift
            sys.exit(141)
        raise
    finally:
        gc.freeze()
