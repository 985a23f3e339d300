"""Sending a dataset's pairs through the real libraries."""

import threading
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from maskgauge.core.agreement import TOLERANCES, agree
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.settings import Settings
from maskgauge.harness.definitions import Definition
from maskgauge.harness.workers.client import Worker


class Libraries(ExitStack):
    """One process for each adapter, until the ``with`` block ends."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        with ExitStack() as stack:
            self._workers = {name: stack.enter_context(Worker(name)) for name in settings.adapters}
            self.push(stack.pop_all())
        self._locks = {name: threading.Lock() for name in self._workers}
        self.found = {name: one.library for name, one in self._workers.items()}
        self.tolerances = {
            name: TOLERANCES[one.adapter.precision] for name, one in self._workers.items()
        }

    def ask(
        self, pair: MaskPair, metrics: Mapping[str, Metric], ours: Mapping[str, Mapping[str, float]]
    ) -> dict[str, Any]:
        """Return the `libraries` and the `ties` of a `LabelScore` whose values are `ours`."""
        answers: dict[str, dict[str, float | str]] = {name: {} for name in self._workers}
        ties: dict[str, list[str]] = {}
        for name, worker in self._workers.items():
            with self._locks[name]:
                outcomes = worker.measure(pair, list(map(str, metrics.values())))
            tolerance = self.tolerances[name]
            for key, metric in metrics.items():
                got = outcomes[str(metric)]
                valued = got.status == "value"
                answers[name][key] = got.value if valued else f"{got.status}: {got.reason}"
                if got.finite and not agree(got.value, ours[name][key], tolerance):
                    definition = Definition(metric=metric, convention=worker.adapter.convention)
                    if definition.gives(got.value, pair, tolerance):
                        ties.setdefault(name, []).append(key)
        return {"libraries": answers, "ties": ties}
