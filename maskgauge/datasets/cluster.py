"""The same job on Dask distributed. The workers must see the files at the same paths."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from maskgauge.core.errors import MaskgaugeError
from maskgauge.datasets.prepare.pairing import Task
from maskgauge.datasets.records import PairScore
from maskgauge.datasets.scoring import Known, Scorer, open_scorer, unscored
from maskgauge.datasets.settings import Settings

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 600


def run_on_cluster(
    work: Sequence[tuple[Task, Known]],
    scorer: Scorer,
    keep: Callable[[PairScore], None],
    address: str,
) -> None:
    """Run each task on the cluster. Dask sends a lost worker's tasks to the others."""
    try:
        import distributed
    except ImportError as error:
        raise MaskgaugeError("--scheduler needs Dask: pip install distributed") from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MaskgaugeError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError as error:
            raise MaskgaugeError(f"the Dask scheduler at {address} has no workers") from error
        tasks = {
            client.submit(
                _score, _absolute(task), known, scorer.settings, scorer.stamp, pure=False
            ): task
            for task, known in work
        }
        for future in dask.as_completed(list(tasks), loop=client.loop):
            task = tasks.pop(future)
            try:
                pairs = future.result()
            except dask.KilledWorker:
                cause = f"{task.reference[0]}: every Dask worker that tried it died"
                pairs = [unscored(task, method, cause) for method in task.predictions]
            except MaskgaugeError:
                raise
            except Exception as error:
                raise MaskgaugeError(f"the Dask job failed: {error!r}") from error
            future.release()
            for pair in pairs:
                keep(pair)


def _absolute(task: Task) -> Task:
    """A worker has a working folder of its own."""
    return replace(
        task,
        reference=[path.absolute() for path in task.reference],
        predictions={
            method: [path.absolute() for path in paths]
            for method, paths in task.predictions.items()
        },
    )


def _score(task: Task, known: Known, settings: Settings, stamp: str) -> list[PairScore]:
    with open_scorer(settings) as (_, scorer):
        if scorer.stamp != stamp:
            raise MaskgaugeError(
                "a Dask worker has another maskgauge or library than this machine: install the same"
            )
        return list(scorer.score(task, known))
