"""What the verbs share: data on standard output, notes and progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from maskgauge.core.table import Table

_SECONDS_BETWEEN_LOG_LINES = 10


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
def progress(what: str) -> Iterator[Callable[[int, int], None]]:
    """Yield ``report(done, total)``: a bar on a terminal, an occasional line in a log."""
    if sys.stderr.isatty():
        import rich.console
        import rich.markup
        import rich.progress

        with rich.progress.Progress(
            console=rich.console.Console(stderr=True), transient=True
        ) as bar:
            task = bar.add_task(rich.markup.escape(what), total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LOG_LINES:
            last = time.monotonic()
            note(f"{what}: {done} of {total}")

    yield report
