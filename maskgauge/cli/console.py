"""What the verbs share: data on standard output, notes and progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from maskgauge.core.table import Table

Report = Callable[[int, int], None]

_SECONDS_BETWEEN_LOG_LINES, _SECONDS_BETWEEN_FRAMES = 10, 0.1


def names(listed: str | None) -> list[str] | None:
    """Split an option such as ``a,b``."""
    return None if listed is None else [name.strip() for name in listed.split(",") if name.strip()]


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    print(text, file=sys.stderr)


def show(*tables: Table) -> None:
    """Print tables for a person to read."""
    from maskgauge.reporting.formats import to_terminal

    print("\n".join(map(to_terminal, tables)), end="")


@contextmanager
def progress(what: str) -> Iterator[Report]:
    """Yield ``report(done, total)``: a bar on a terminal, an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _every(
            _SECONDS_BETWEEN_LOG_LINES, lambda done, total: note(f"{what}: {done} of {total}")
        )
        return
    import rich.console
    import rich.markup
    import rich.progress

    # A thread that redraws the bar would keep the workers from being forked.
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task(rich.markup.escape(what), total=None)
        yield _every(
            _SECONDS_BETWEEN_FRAMES,
            lambda done, total: bar.update(task, completed=done, total=total, refresh=True),
        )


def _every(seconds: float, show: Report) -> Report:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > seconds:
            last = time.monotonic()
            show(done, total)

    return report
