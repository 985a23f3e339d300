"""Running every task of a dataset, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock

from maskgauge.adapters.table import adapter
from maskgauge.core.agreement import TOLERANCES
from maskgauge.datasets.prepare.pairing import Pairing, Task
from maskgauge.datasets.records import PairScore
from maskgauge.datasets.results import Scores
from maskgauge.datasets.scoring import Known, Scorer, open_scorer
from maskgauge.datasets.settings import Settings
from maskgauge.reference.jit.threads import cores


def run_job(
    pairing: Pairing,
    settings: Settings,
    *,
    empty: str,
    earlier: Iterable[PairScore] = (),
    scored: Callable[[PairScore], None] = lambda pair: None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Scores:
    """Score every pair, and call `scored` with each as it is done.

    One of the `earlier` scores is used again only if its files, settings and code are the same.
    """
    known: dict[tuple[str, str], dict[str, PairScore]] = {}
    for pair in earlier:
        if not pair.error:
            known.setdefault((pair.case, pair.organ), {})[pair.key] = pair
    work = [(task, known.get((task.case, task.organ), {})) for task in pairing.tasks]
    done: dict[tuple[str, str, str], PairScore] = {}
    lock = Lock()

    def keep(pair: PairScore) -> None:
        with lock:
            done[pair.method, pair.case, pair.organ] = pair
            scored(pair)

    with open_scorer(settings) as (libraries, scorer):
        if scheduler is None:
            _run_here(work, scorer, keep, workers or cores())
        else:
            from maskgauge.datasets.cluster import run_on_cluster

            run_on_cluster(work, scorer, keep, scheduler)
    methods = pairing.tasks[0].predictions
    return Scores(
        settings=settings,
        empty=empty,
        libraries=libraries,
        tolerances={name: TOLERANCES[adapter(name).precision] for name in libraries},
        notes=list(pairing.notes),
        pairs=[done[method, task.case, task.organ] for method in methods for task in pairing.tasks],
    )


def _run_here(
    work: Sequence[tuple[Task, Known]],
    scorer: Scorer,
    keep: Callable[[PairScore], None],
    workers: int,
) -> None:
    """Use threads: inflating and measuring release the GIL, and a script needs no main guard."""
    stopped, waiting, lock = Event(), iter(work), Lock()

    def take() -> tuple[Task, Known] | None:
        with lock:
            return None if stopped.is_set() else next(waiting, None)

    def serve() -> None:
        try:
            for task, known in iter(take, None):
                for pair in scorer.score(task, known):
                    keep(pair)
                    if stopped.is_set():
                        return
        except BaseException:
            stopped.set()
            raise

    if len(work) == 1 and workers > 1:
        serve()  # On the main thread, one task spreads its labels over the cores.
        return
    with ThreadPoolExecutor(workers) as pool:
        try:
            for future in [pool.submit(serve) for _ in range(min(workers, len(work)))]:
                future.result()
        finally:
            stopped.set()
