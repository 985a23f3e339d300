"""Sending a dataset's pairs through the real libraries."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

from maskgauge.adapters import reference
from maskgauge.adapters.table import ANY_METRIC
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
        self,
        pair: MaskPair,
        metrics: Mapping[str, Metric],
        ours: Mapping[str, Mapping[str, float]],
        axes: str | None,
    ) -> dict[str, Any]:
        """Return `libraries`, `expected` and `ties` of a `LabelScore` whose values are `ours`."""
        answers: dict[str, dict[str, float | str]] = {name: {} for name in self._workers}
        expected: dict[str, dict[str, float]] = {}
        ties: dict[str, list[str]] = {}
        for handed, asked in _handed(pair, metrics, axes):
            exact = reference.calls(handed.reference, handed.prediction, handed.spacing)[ANY_METRIC]
            for name, worker in self._workers.items():
                with self._locks[name]:
                    outcomes = worker.measure(handed, list(map(str, asked.values())))
                row, tolerance = worker.adapter, self.tolerances[name]
                for key, metric in asked.items():
                    got = outcomes[str(metric)]
                    valued = got.status == "value"
                    answers[name][key] = got.value if valued else f"{got.status}: {got.reason}"
                    if not valued or agree(got.value, ours[name][key], tolerance):
                        continue
                    if metric.row.family not in ("distance", "overlap"):
                        own = exact(str(metric), str(row.convention), str(row.lesions))
                        if not agree(own, ours[name][key], tolerance):
                            expected.setdefault(name, {})[key] = own
                    elif got.finite:
                        definition = Definition(metric=metric, convention=row.convention)
                        if definition.gives(got.value, pair, tolerance):
                            ties.setdefault(name, []).append(key)
        return {"libraries": answers, "expected": expected, "ties": ties}


def _handed(
    pair: MaskPair, metrics: Mapping[str, Metric], axes: str | None
) -> Iterator[tuple[MaskPair, dict[str, Metric]]]:
    """Yield the pair with its metrics. For ``apl``, adapters take the slices' axis first."""
    sliced = {key: it for key, it in metrics.items() if it.per_lesion.kind == "apl"}
    if others := {key: it for key, it in metrics.items() if key not in sliced}:
        yield pair, others
    if sliced and axes and len(pair.spacing) == 3:
        order = [axes.index(name) for name in "zyx"]
        masks = pair.reference.transpose(order), pair.prediction.transpose(order)
        pair = MaskPair.of(*masks, [pair.spacing[axis] for axis in order])
    if sliced:
        yield pair, sliced
