"""The libraries that we are timed beside, each through its adapter and in a process of its own."""

import importlib
import multiprocessing
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.cases import Case, Mask
from benchmarks.stopwatch import Lap, lap
from maskgauge.adapters.table import Adapter, adapter
from maskgauge.core.metric import Metric
from maskgauge.harness.workers.installs import install

PEERS = {
    "face-border": ("exacta", "mikan", "deepmind", "monai", "medpy"),
    "filled": ("simpleitk", "skimage"),
    "full-border": ("segmetrics",),
    "corner-grid": ("exacta-surfels", "deepmind"),
    "mesh": ("exacta-mesh", "meshmetrics"),
    "overlap": ("exacta", "mikan", "deepmind", "monai", "medpy", "simpleitk", "scipy"),
}
PATIENCE = 20  # seconds

_job: Callable[[], list[float]]  # in a peer's process


class Peer:
    """A library that holds one case's masks, so that only its own work is timed."""

    def __init__(self, name: str) -> None:
        self.adapter = row = adapter(name)
        folders = (
            [str(install(row.side_install, needs=row.needs).folder)] if row.side_install else []
        )
        self._start = partial(multiprocessing.get_context("spawn").Pool, 1, _import, (row, folders))
        self._process = self._start()

    def load(self, case: Case, masks: tuple[Mask, Mask]) -> Lap | str:
        """Hand over the masks and run once. Return that lap, or why there is none."""
        self._process.apply(_load, (self.adapter, masks, case.spacing, case.metric, case.labels))
        try:
            return self._process.apply_async(_first_lap).get(PATIENCE)
        except multiprocessing.TimeoutError:
            self.close()
            self._process = self._start()
            return f"> {PATIENCE} s"

    def lap(self) -> Lap:
        return self._process.apply(_lap)

    def close(self) -> None:
        self._process.terminate()


def _import(row: Adapter, folders: list[str]) -> None:
    import warnings

    warnings.simplefilter("ignore")
    sys.path[:0] = folders
    importlib.import_module(row.module)


def _load(row: Adapter, masks: tuple[Mask, Mask], spacing: Any, metric: str, labels: int) -> None:
    global _job
    module = importlib.import_module(row.module)
    call = row.call(Metric.parse(metric))
    assert call

    def one(reference: Mask, prediction: Mask) -> float:
        if row.name in ("deepmind", "mikan"):  # they refuse other dtypes, or other memory orders
            reference, prediction = (np.ascontiguousarray(m, bool) for m in (reference, prediction))
        return float(module.calls(reference, prediction, spacing, **row.options)[call[0]](*call[1]))

    def every_label() -> list[float]:
        """Use the library's own call for a label map, if it has one."""
        numbers = list(range(1, labels + 1))
        if row.name == "exacta":
            options = {"spacing": spacing, "num_classes": labels + 1, "include_background": False}
            return list(module.functional.hd95(masks[1][None], masks[0][None], **options)[0])
        if row.name == "mikan":
            evaluator = module.mikan.ArrayEvaluator(*masks, spacing[::-1])
            return list(evaluator.labels(numbers).metrics(metric))
        return [one(masks[0] == label, masks[1] == label) for label in numbers]

    if row.name == "medpy" and metric == "dice":  # on a small image the adapter would be half of it
        _job = lambda: [module.binary.dc(*masks)]  # noqa: E731
        return
    _job = every_label if labels > 1 else lambda: [one(*masks)]


def _first_lap() -> Lap | str:
    try:
        return lap(_job, memory=True)
    except NotImplementedError:
        return "unsupported"


def _lap() -> Lap:
    return lap(_job)
