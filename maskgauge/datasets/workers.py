"""Where a job's tasks run: in this process, in a pool of processes, or on a Dask cluster.

Threads start at once, but small images spend their time in Python, under one lock. So a job begins
on threads, and starts processes only when what is left would repay them. A fork has the imports and
the kernels already, but is safe only in a process with no other thread.
"""

import os
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from math import prod
from multiprocessing import get_context, parent_process
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from maskgauge.core.errors import MaskgaugeError
from maskgauge.datasets.gaps import Widest
from maskgauge.datasets.prepare.pairing import Held
from maskgauge.datasets.records import PairScore
from maskgauge.datasets.scoring import HEAVY_VOXELS, Scorer, Work, open_scorer, unscored
from maskgauge.datasets.settings import Settings
from maskgauge.datasets.worker_start import ENVIRONMENT, follow

Keep = Callable[[list[PairScore]], None]

_MOST_THREADS = 4  # more fight over the interpreter's lock, even on large volumes
_SECONDS_TO_JUDGE = 0.02
_SECONDS_WORTH_PROCESSES = 2.0
_FORKING_SHARE = 0.15  # of those seconds
_SECONDS_A_CHUNK = 0.1
_LEAST_SECONDS_A_TASK = 0.001
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 600
_CHUNKS_ON_A_CLUSTER = 1000


class Dispatcher:
    """Hands out a job's work, and gives each result to `keep` on the calling thread."""

    def __init__(self, work: Sequence[Work], scorer: Scorer, keep: Keep) -> None:
        self._waiting, self._scorer, self._keep = deque(work), scorer, keep
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._most_threads = self._running = 0
        self._seconds: list[float] = []
        self._stopped = False
        self._warm = False  # The tasks that begin before this load or compile the kernels.
        self._lost: list[Work] = []
        self._job = uuid.uuid4().hex

    def here(self, workers: int) -> None:
        """Run on this machine. This process is one of the `workers`."""
        if len(self._waiting) == 1 and workers > 1:
            # On the main thread, one task spreads its labels over the cores.
            for pairs in self._scorer.score(self._waiting.pop()):
                self._keep(pairs)
            return
        # The real libraries have a process each already, and somebody's worker may start none.
        may_start_processes = workers > 1 and not (self._scorer.libraries or parent_process())
        forks = _has_one_thread()
        worth = _SECONDS_WORTH_PROCESSES * (_FORKING_SHARE if forks else 1)

        def is_long() -> bool:
            return may_start_processes and self._task_seconds() * len(self._waiting) > worth

        try:
            if not is_long():
                self._start_threads(min(workers, _MOST_THREADS, len(self._waiting)))
            elif forks:
                self._start_threads(1)  # to load the kernels that the forks inherit
            while self._waiting or self._threads:
                if is_long():
                    self._in_processes(workers - 1, forks=forks)
                if self._threads:
                    self._handle(_SECONDS_TO_JUDGE if may_start_processes else None)
        finally:
            self._stopped = True
            for thread in filter(threading.Thread.is_alive, self._threads):
                thread.join()

    def on_cluster(self, address: str) -> None:
        """Run on Dask, which sends a lost worker's tasks to the others."""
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
            self._waiting = deque(map(_absolute, self._waiting))
            executor = client.get_executor(pure=False)
            for size in (len(self._waiting) // _CHUNKS_ON_A_CLUSTER, 1):
                chunks = len(self._waiting) // max(1, size) + 1
                self._feed(executor, chunks, partial(int, size), dask.KilledWorker)
                self._retry(alone=size <= 1)

    def _start_threads(self, count: int) -> None:
        self._most_threads = count
        self._threads = [threading.Thread(target=self._serve, args=[n]) for n in range(count)]
        for thread in self._threads:
            thread.start()

    def _serve(self, number: int) -> None:
        # Waking the calling thread for each small image would cost a tenth of its time.
        done: list[list[PairScore]] = []
        posted, small = 0.0, False
        try:
            while not self._stopped and (chunk := self._take(1)):
                start, warm = time.perf_counter(), self._warm
                for pairs in self._scorer.score(chunk[0]):
                    done.append(pairs)
                    if pairs and pairs[0].shape and not self._scorer.libraries:
                        small |= prod(pairs[0].shape) < HEAVY_VOXELS
                    if time.perf_counter() - posted > _SECONDS_A_CHUNK / 2:
                        self._events.put(partial(self._keep_all, done))
                        done, posted = [], time.perf_counter()
                    if self._stopped:
                        break
                self._seconds += [time.perf_counter() - start] * warm
                self._warm = True
                if number >= self._most_threads or (number and small):
                    break
            self._events.put(partial(self._keep_all, done))
        except BaseException as error:
            self._events.put(partial(_raise, error))
        self._events.put(partial(self._thread_ended, threading.current_thread()))

    def _keep_all(self, scored: list[list[PairScore]]) -> None:
        for pairs in scored:
            self._keep(pairs)

    def _thread_ended(self, thread: threading.Thread) -> None:
        thread.join()
        self._threads.remove(thread)

    def _take(self, count: int) -> list[Work]:
        chunk: list[Work] = []
        with suppress(IndexError):
            chunk.extend(self._waiting.popleft() for _ in range(count))
        return chunk

    def _handle(self, timeout: float | None = None) -> None:
        try:
            event = self._events.get(timeout=timeout)
        except Empty:
            return
        event()

    def _task_seconds(self) -> float:
        recent = sorted(self._seconds[-15:])
        return recent[(len(recent) - 1) // 2] if len(recent) > 1 else _LEAST_SECONDS_A_TASK

    def _chunk_size(self) -> int:
        return int(_SECONDS_A_CHUNK / self._task_seconds()) if len(self._seconds) > 2 else 1

    def _in_processes(self, count: int, *, forks: bool) -> None:
        """A worker that dies has most likely run out of memory, so fewer take up its work."""
        from loky import ProcessPoolExecutor

        self._most_threads, careful = int(not forks), False
        while forks and self._threads:
            self._handle()
        while self._waiting:
            count = min(count, len(self._waiting))
            context = get_context("fork") if forks else None
            pool = ProcessPoolExecutor(
                count, context=context, initializer=follow, initargs=[os.getpid()], env=ENVIRONMENT
            )
            try:
                if not self._threads:
                    pool.submit(int)  # The first call starts the processes.
                    self._start_threads(1)
                size = (lambda: 1) if careful else self._chunk_size
                self._feed(pool, count if careful else 2 * count, size, BrokenExecutor)
            finally:
                pool.shutdown(kill_workers=True)
            if self._lost:  # It must not take this process with it.
                self._stopped = True
            self._retry(alone=count == 1 and careful)
            count, careful, forks = max(1, count // 2), True, False

    def _feed(
        self, executor: Executor, most: int, size: Callable[[], int], died: type[BaseException]
    ) -> None:
        """Keep `most` chunks running until none is left, or one is lost with its worker."""

        def finished(chunk: list[Work], future: Future[list[list[PairScore]]]) -> None:
            self._running -= 1
            try:
                scored = future.result()
            except died:
                self._lost += chunk
            except MaskgaugeError:
                raise
            except Exception as error:
                raise MaskgaugeError(f"a worker failed: {error!r}") from error
            else:
                self._keep_all(scored)

        def post(chunk: list[Work], future: Future[list[list[PairScore]]]) -> None:
            self._events.put(partial(finished, chunk, future))

        scorer = self._scorer
        job = partial(_score, self._job, scorer.settings, scorer.variants, scorer.stamp)
        while True:
            # The chunks shrink towards the end, so that all workers finish together.
            while self._running < most and not self._lost:
                if not (chunk := self._take(max(1, min(size(), len(self._waiting) // most // 3)))):
                    break
                try:
                    executor.submit(job, chunk).add_done_callback(partial(post, chunk))
                    self._running += 1
                except died:
                    self._lost += chunk
            if not self._running:
                return
            self._handle()

    def _retry(self, *, alone: bool) -> None:
        """Put lost work back or, if it had a worker to itself, make it an error."""
        for work in self._lost:
            if alone:
                cause = f"{work.task.reference[0]}: each worker that tried it died"
                for method in work.task.predictions:
                    self._keep([unscored(work.task, method, cause)])
            else:
                self._waiting.append(work)
        self._lost = []


def _has_one_thread() -> bool:
    """Native threads count too: torch, CUDA, MPI and BLAS have their own."""
    with suppress(OSError):
        return sys.platform == "linux" and len([*Path("/proc/self/task").iterdir()]) == 1
    return False


def _raise(error: BaseException) -> None:
    raise error


def _absolute(work: Work) -> Work:
    """A cluster's worker has a working folder of its own."""

    def paths(own: Sequence[Path | Held]) -> list[Path | Held]:
        return [path.absolute() if isinstance(path, Path) else path for path in own]

    predictions = {method: paths(own) for method, own in work.task.predictions.items()}
    task = work.task.replace(reference=paths(work.task.reference), predictions=predictions)
    return work.replace(task=task)


@lru_cache(maxsize=1)
def _memory(job: str) -> dict[str, Widest]:
    """What a worker keeps from one chunk of a job to the next."""
    return {}


def _score(
    job: str, settings: Settings, variants: Mapping[str, Settings], stamp: str, chunk: list[Work]
) -> list[list[PairScore]]:
    with open_scorer(settings, variants) as scorer:
        if scorer.stamp != stamp:
            raise MaskgaugeError(
                "a worker has another maskgauge or library than this process: install the same"
            )
        scorer = replace(scorer, widest=_memory(job).setdefault("widest", scorer.widest))
        return [pairs for work in chunk for pairs in scorer.score(work)]
