"""Timing one job, and the memory that it adds. Memory is read from Linux's /proc."""

import ctypes
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_SHORTEST_LAP = 0.03  # a quicker job repeats until this many seconds have passed
_REST = 0.02  # lets the last contestant's threads stop spinning


@dataclass(frozen=True, kw_only=True)
class Lap:
    """What a job returned, its shortest time, and its peak extra memory if that was asked for."""

    result: Any
    seconds: float
    megabytes: float | None = None


def lap(job: Callable[[], Any], *, memory: bool = False) -> Lap:
    """Time `job`."""
    time.sleep(_REST)
    if memory:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = _megabytes("VmRSS")
    times: list[float] = []
    extra = None
    while sum(times) < _SHORTEST_LAP:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        if memory and extra is None:
            extra = _megabytes("VmHWM") - before
    return Lap(result=result, seconds=min(times), megabytes=extra)


def race(jobs: Iterable[Callable[[], Any]], rounds: int = 5) -> list[Lap]:
    """Run the jobs in turn, several times, and return each one's best lap."""
    laps = zip(*([lap(job) for job in turn] for turn in [list(jobs)] * rounds), strict=True)
    return [min(own, key=lambda each: each.seconds) for own in laps]


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6
