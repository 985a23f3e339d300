"""Several workers side by side, each measuring the same cases."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from maskgauge.adapters.table import Adapter
from maskgauge.core.convention import Convention
from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.outcome import Outcome
from maskgauge.harness.runs.run import OwnFunction, SavedCase, Series, of_lesions
from maskgauge.harness.workers.client import Worker
from maskgauge.harness.workers.installs import SideInstall, own_install

Progress = Callable[[int, int], None]

# Each worker holds a pair and its library's distance maps, so large masks go one at a time.
_VOXELS_AT_ONCE = 100_000_000
# Threads add up their parts in the order that they finish, which moves a mean's last digit.
ONE_THREAD = {
    f"{pool}_THREADS": "1"
    for pool in ("OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "RAYON_NUM", "ITK_GLOBAL_DEFAULT_NUMBER_OF")
}


@dataclass(frozen=True, kw_only=True)
class Job:
    """One worker's share of a run.

    Attributes
    ----------
    conventions
        For maskgauge itself. Overlap depends on none, so it is kept under the row's own only.
    lesions
        For maskgauge itself: further lesion choices, each with its convention.
    optional
        Whether the run goes on without a library that is missing or will not import.
    """

    adapter: Adapter
    conventions: Sequence[Convention] = ()
    lesions: Sequence[tuple[Convention, Lesions]] = ()
    python: str | Path | None = None
    side: SideInstall | None = None
    optional: bool = False
    function: OwnFunction | None = None


def measure_all(
    jobs: Sequence[Job],
    cases: Sequence[SavedCase],
    metrics: Sequence[str],
    progress: Progress | None = None,
    meanwhile: Sequence[Callable[[], None]] = (),
) -> tuple[tuple[Series, ...], dict[str, str]]:
    """Return the series of `jobs` in order, and why each optional one that is absent failed.

    The steps in `meanwhile` are taken in this thread while the workers measure.
    """
    largest = max(case.packed.voxels for case in cases)
    at_once = max(1, min(os.cpu_count() or 1, _VOXELS_AT_ONCE // largest))
    # Installing is for this thread, where a signal can end it.
    sides = [job.side or (None if job.python else own_install(job.adapter)) for job in jobs]
    workers = [
        Worker(job.adapter, python=job.python, side=side, variables=ONE_THREAD)
        for job, side in zip(jobs, sides, strict=True)
    ]
    missing: dict[str, str] = {}
    done, lock = 0, threading.Lock()

    def tick() -> None:
        nonlocal done
        with lock:
            done += 1
            if progress:
                progress(done, len(cases) * (len(jobs) - len(missing)) + len(meanwhile))

    # The stack closes first, so that an error or Ctrl-C ends the calls that the pool waits for.
    with ThreadPoolExecutor(at_once) as pool, ExitStack() as stack:
        for worker in workers:
            stack.push(worker)
        for job, started in [
            (job, pool.submit(worker.__enter__)) for job, worker in zip(jobs, workers, strict=True)
        ]:
            try:
                started.result()
            except MaskgaugeError as error:
                if not job.optional:
                    raise
                missing[job.adapter.name] = str(error)
        results = [
            pool.submit(_measure, job, worker, cases, metrics, tick)
            for job, worker in zip(jobs, workers, strict=True)
            if job.adapter.name not in missing
        ]
        for step in meanwhile:
            step()
            tick()
        return tuple(series for result in results for series in result.result()), missing


def _measure(
    job: Job,
    worker: Worker,
    cases: Sequence[SavedCase],
    metrics: Sequence[str],
    tick: Callable[[], None],
) -> list[Series]:
    row = job.adapter
    conventions = job.conventions or [row.convention]
    offered = [name for name in metrics if row.call(Metric.parse(name))]
    distances = [name for name in offered if Metric.parse(name).needs_convention]
    kept = [offered if each == row.convention else distances for each in conventions]
    counted = list(filter(of_lesions, offered))
    definitions = [(each, row.lesions if counted else Lesions()) for each in conventions]
    definitions += job.lesions
    kept += [counted] * len(job.lesions)
    found: list[dict[str, dict[str, Outcome]]] = [{} for _ in definitions]
    for case in cases:
        pair = case.pair
        each = worker.measure_under(pair, metrics, conventions)
        for convention, lesions in job.lesions:
            each += worker.measure_under(pair, counted, [convention], lesions)
        for outcomes, names, given in zip(found, kept, each, strict=True):
            outcomes[case.name] = {name: _repeatable(given[name]) for name in names}
        tick()
    return [
        Series(
            adapter=row.name,
            library=worker.library,
            convention=convention,
            precision=row.precision,
            metrics=tuple(names),
            derived=tuple(name for name in names if name in row.derived),
            lesions=lesions,
            outcomes=outcomes,
            function=job.function,
        )
        for (convention, lesions), names, outcomes in zip(definitions, kept, found, strict=True)
    ]


def _repeatable(outcome: Outcome) -> Outcome:
    """Drop the memory addresses that an error's message may quote."""
    if outcome.status != "error":
        return outcome
    return replace(outcome, reason=re.sub(r"\b0x[0-9a-fA-F]{6,}", "0x", outcome.reason))
