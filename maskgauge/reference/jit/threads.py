"""Running kernels side by side.

Threads live for one call, so there is no pool for a fork to break and no state that calls share.
"""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from maskgauge.core.files import PACKAGE

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
_IN_HARNESS = any(argument.startswith(str(PACKAGE / "harness")) for argument in sys.orig_argv)


def cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """Return how many threads a call may use.

    A caller in a thread or a child process is somebody's worker, whose siblings have the other
    cores, so it gets one.
    """
    in_thread = threading.current_thread() != threading.main_thread()
    worker = in_thread or _IN_HARNESS or multiprocessing.parent_process()
    return 1 if worker else min(cores(), _MOST_THREADS)


def each(function: Callable[[Item], Result], items: Sequence[Item], *, heavy: bool) -> list[Result]:
    """Map `function` over `items`, on several threads if the work is `heavy`."""
    count = min(threads(), len(items)) if heavy else 1
    if count <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, items))
