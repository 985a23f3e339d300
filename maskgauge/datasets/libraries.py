"""Sending a dataset's pairs through the real libraries."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from maskgauge.core.outcome import Library
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.records import Libraries
from maskgauge.datasets.settings import Settings
from maskgauge.harness.workers.client import Worker


@contextmanager
def started(settings: Settings) -> Iterator[tuple[dict[str, Library], Libraries]]:
    """Start one process for each adapter. Yield what they run, and the call that asks them."""
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Worker(name)) for name in settings.adapters}
        locks = {name: threading.Lock() for name in workers}

        def ask(name: str, pair: MaskPair) -> dict[str, float | str]:
            with locks[name]:
                outcomes = workers[name].measure(pair, settings.metrics)
            return {
                metric: each.value if each.status == "value" else f"{each.status}: {each.reason}"
                for metric, each in outcomes.items()
            }

        found = {name: worker.library for name, worker in workers.items()}
        yield found, lambda pair: {name: ask(name, pair) for name in workers}
