"""Running kernels side by side.

The caller works too, and never waits for a helper that has not begun. So a short job does not wait
for a thread to wake, and jobs may be nested.
"""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from maskgauge.core.files import PACKAGE

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 16
_IN_HARNESS = any(argument.startswith(str(PACKAGE / "harness")) for argument in sys.orig_argv)
_own = threading.local()  # its `share` of the threads, while a thread works for `each`


def cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """Return how many threads a call may use.

    A caller in a thread or a child process is somebody's worker, whose siblings have the other
    cores, so it gets one.
    """
    if share := getattr(_own, "share", 0):
        return int(share)
    in_thread = threading.current_thread() != threading.main_thread()
    worker = in_thread or _IN_HARNESS or multiprocessing.parent_process()
    return 1 if worker else min(cores(), _MOST_THREADS)


def each(function: Callable[[Item], Result], items: Sequence[Item], *, heavy: bool) -> list[Result]:
    """Map `function` over `items`, on several threads if the work is `heavy`."""
    if not heavy or (count := min(allowed := threads(), len(items))) <= 1:
        return list(map(function, items))
    waiting = enumerate(items)
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}

    def work() -> None:
        before, _own.share = getattr(_own, "share", 0), allowed // count
        try:
            for index, item in waiting:
                results[index] = function(item)
        except Exception as error:
            errors[index] = error
        finally:
            _own.share = before
            deque(waiting, maxlen=0)  # after an error or Ctrl-C, nothing more begins

    helpers = [_pool().submit(work) for _ in range(count - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return results


def in_parts(function: Callable[[int, int], Result], length: int, least: int) -> list[Result]:
    """Call ``function(start, stop)`` on a part of a range for each thread, each `least` or more."""
    if length < 2 * least:
        return [function(0, length)]
    count = min(threads(), length // least)
    parts = list(pairwise(length * part // count for part in range(count + 1)))
    return each(lambda part: function(*part), parts, heavy=True)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, "maskgauge")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
