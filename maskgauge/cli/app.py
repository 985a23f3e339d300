"""The ``maskgauge`` command: the verbs, and the one place where errors become exit codes."""

import functools
import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NoReturn

import typer

from maskgauge._version import __version__
from maskgauge.cli import audit, comparing, match, pin, report, run, score, table
from maskgauge.cli import list as catalogue
from maskgauge.core.errors import MaskgaugeError

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Stopped(KeyboardInterrupt):
    """A signal, whose number it holds, asked the command to end. It unwinds as Ctrl-C does."""


def _guarded(verb: Callable[..., None]) -> Callable[..., None]:
    """Catch what Typer would pass off as exit 1, which is kept for findings."""

    @functools.wraps(verb)
    def guarded(**arguments: Any) -> None:
        try:
            verb(**arguments)
        except (EOFError, SystemExit, typer.Abort) as error:
            _fail(error)
        except _Stopped as stop:
            sys.exit(128 + stop.args[0])

    return guarded


def _fail(error: BaseException) -> NoReturn:
    message = str(error)
    if not isinstance(error, MaskgaugeError | OSError):
        cause = ": ".join(filter(None, (type(error).__name__, message[:300])))
        message = f"unexpected failure ({cause}). Set MASKGAUGE_TRACEBACK=1 to see where."
    with suppress(OSError):
        if os.environ.get("MASKGAUGE_TRACEBACK"):
            traceback.print_exception(error)
        print("maskgauge:", *message.splitlines(), file=sys.stderr)
    sys.exit(2)


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_VERBS: dict[str, Callable[..., None]] = {
    "list": catalogue.main,
    "run": run.main,
    "table": table.main,
    "report": report.main,
    "pin": pin.main,
    "check": comparing.check,
    "diff": comparing.diff,
    "drift": comparing.drift,
    "score": score.main,
    "audit": audit.main,
    "match": match.main,
}
for name, verb in _VERBS.items():
    app.command(name)(_guarded(verb))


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


def _stop_on_signals() -> None:
    """Let ``kill`` and a closed terminal stop the workers and remove the drafts."""
    parent = os.getpid()

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second signal does not wait
        if os.getpid() != parent:  # a forked worker, which must simply end
            signal.raise_signal(number)
        raise _Stopped(number)

    for number in _STOPS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has its way
            signal.signal(number, stop)


def main() -> None:
    """Run the command line."""
    # Imports make many objects and no garbage. Sweeping them, on the way in and again at exit,
    # would be a fifth of a short command's time.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Tables and names are not all ASCII.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    _stop_on_signals()
    try:
        app(prog_name="maskgauge")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Typer's 1 would read as drift
            sys.exit(141)
        raise
    except KeyboardInterrupt:
        sys.exit(130)
    except BaseException as error:  # a panic in Rust is no Exception
        _fail(error)
    finally:
        gc.freeze()
