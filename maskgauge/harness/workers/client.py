"""Calling a library in a process of its own, so that a crash or a hang costs one outcome."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from packaging.requirements import Requirement

from maskgauge.adapters import table
from maskgauge.adapters.table import ANY_METRIC, Adapter
from maskgauge.core.convention import Convention
from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.files import PACKAGE
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.outcome import Library, Outcome
from maskgauge.core.pair import MaskPair
from maskgauge.harness.workers import worker
from maskgauge.harness.workers.installs import SideInstall, own_install

# Neither the working folder nor the worker's own may be on the path: a file there that bears a
# library's name would be imported in its place.
_BOOTSTRAP = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv.pop(), run_name='__main__')"
)
# A worker in a hanging call can notice nothing, so a second process waits for a word from us or for
# our death. Then it kills the worker and all that the worker started, and clears its folder.
_GUARD = """
import os, sys
sys.stdin.read(1)
try:
    os.killpg(int(sys.argv[1]), 9) if os.name == "posix" else os.kill(int(sys.argv[1]), 9)
finally:
    import shutil
    shutil.rmtree(sys.argv[2], ignore_errors=True)
"""
# By default glibc maps each large array afresh, and a library that makes dozens for one pair spends
# half its time in page faults. So freed memory is kept, in huge pages, and small blocks are not
# held back to split it. Idle OpenMP threads sleep, and leave the cores to the other processes.
_MALLOC = ("mmap_max=0", f"trim_threshold={2**30}", "hugetlb=1", "tcache_count=0", "mxfast=0")
_THRIFTY = {
    "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{each}" for each in _MALLOC),
    "OMP_WAIT_POLICY": "passive",
}
_SMALL = 100_000  # voxels
_SECONDS_TO_START = 600
_SECONDS_A_CALL = 120
_SECONDS_A_VOXEL = 1e-5


class NotInstalledError(MaskgaugeError):
    """An adapter's library is absent. The message says how to get it."""


@dataclass(frozen=True, kw_only=True)
class Watched:
    """An outcome, whether the call changed its masks, and whether it meant to raise its error.

    `parts` holds each number of a call that returned several, by the code that takes it out.
    """

    outcome: Outcome
    changed: bool = False
    deliberate: bool = False
    parts: Mapping[str, float] = field(default_factory=dict)


class _LostError(Exception):
    """The process crashed or hung. The message is the outcome's reason."""


def _box(mask: NDArray[Any]) -> list[tuple[int, int]]:
    """Return the ends of a box that holds all but zeros. Only that is put in C order, and sent."""
    box = [(0, length) for length in mask.shape]
    if mask.size > _SMALL and mask.itemsize <= 8:
        bits = mask.view(f"u{mask.itemsize}")  # so that -0.0 is kept
        # The outermost axis comes first: it reads the mask once, and leaves little to read.
        for axis in np.argsort(np.abs(mask.strides))[::-1]:
            others = tuple(each for each in range(mask.ndim) if each != axis)
            inside = bits[tuple(slice(*ends) for ends in box)]
            used = np.flatnonzero(inside.max(others, initial=0))
            box[axis] = (int(used[0]), int(used[-1]) + 1) if len(used) else (0, 0)
    return box


class _Process:
    """One life of a worker."""

    def __init__(self, python: str | None, settings: Mapping[str, str]) -> None:
        hidden = ("PYTHONPATH", "PYTHONHOME") if python else ()
        variables = _THRIFTY | {it: value for it, value in os.environ.items() if it not in hidden}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed by stop)
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        scratch = tempfile.mkdtemp(prefix="maskgauge-")
        try:
            self._child = subprocess.Popen(
                [python or sys.executable, "-c", _BOOTSTRAP, worker.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env={**variables, **settings, "PYTHONHASHSEED": "0", "MASKGAUGE_SCRATCH": scratch},
                start_new_session=True,  # Ctrl-C is ours to act on
            )
        except OSError as error:
            self._log.close()
            Path(scratch).rmdir()
            reason = "name its bin/python" if Path(python or "").is_dir() else error.strerror
            raise MaskgaugeError(f"cannot run {python}: {reason}") from error
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARD, str(self._child.pid), scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as lines:
            for line in lines:
                if line.startswith(worker.MARK):
                    self._replies.put(line.removeprefix(worker.MARK))
        self._replies.put(None)

    def send(self, message: Mapping[str, Any], masks: Sequence[Any] = ()) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError, ValueError):  # `receive` reports a dead process
            self._child.stdin.write(json.dumps(message).encode() + b"\n")
            for mask in masks:
                self._child.stdin.write(mask.tobytes())
            self._child.stdin.flush()

    def receive(self, seconds: float) -> Any:
        try:
            line = self._replies.get(timeout=seconds)
        except queue.Empty:
            raise _LostError(f"Hang: no answer in {seconds:.0f} s") from None
        if line is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(5)
            code = self._child.returncode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise _LostError(f"Crash: {cause}")
        return json.loads(line)

    def last_words(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace").strip().rpartition("\n")[2]

    def stop(self) -> None:
        assert self._child.stdin
        self._child.kill()
        self._guard.communicate(b"\n")
        self._child.wait()
        with contextlib.suppress(OSError):
            self._child.stdin.close()
        self._log.close()


class Worker:
    """A library behind its adapter, in its own process. Use it in a ``with`` block.

    Parameters
    ----------
    adapter
        A row of the adapter table, or its name.
    python
        The interpreter of another environment, which need not have maskgauge.
    side
        Packages to put ahead of this environment's. By default, the row's own side install.
    timeout
        Seconds after which a call has hung. By default two minutes, and more for large masks.
    variables
        Environment variables to set for the process.

    Attributes
    ----------
    library
        What was imported. Entering the block raises `NotInstalledError` if it is absent, and
        `MaskgaugeError` if it will not import or is not the one in `side`.
    prepared
        What the module's ``prepare`` returned, if it has one.

    Examples
    --------
    >>> pair = MaskPair.of([[1, 0, 0]], [[0, 0, 1]])
    >>> with Worker("skimage") as skimage:
    ...     [str(outcome) for outcome in skimage.measure(pair, ["hd", "hd95"]).values()]
    ['2', 'unsupported']
    """

    library: Library
    prepared: Any

    def __init__(
        self,
        adapter: str | Adapter,
        *,
        python: str | Path | None = None,
        side: SideInstall | None = None,
        timeout: float | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.adapter = table.adapter(adapter)
        self._python = None if python is None else str(python)
        self._side = side
        self._timeout = timeout
        self._variables = variables or {}
        self._process: _Process | None = None
        self._closed = False

    def __enter__(self) -> Self:
        if not (self._side or self._python):
            self._side = own_install(self.adapter)
        self.library = self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        """Stop the process. Another thread may do so, which ends a call that is under way."""
        self._closed = True
        self._stop()

    def measure(self, pair: MaskPair, metrics: Iterable[str | Metric]) -> dict[str, Outcome]:
        """Return each metric's outcome, under the name it was asked by."""
        return self.measure_under(pair, metrics, [self.adapter.convention])[0]

    def measure_under(
        self,
        pair: MaskPair,
        metrics: Iterable[str | Metric],
        conventions: Sequence[Convention],
        lesions: Lesions | None = None,
    ) -> list[dict[str, Outcome]]:
        """Return the outcomes under each convention. Only maskgauge has more than its own."""
        row, asked = self.adapter, Metric.parse_all(metrics)
        if ANY_METRIC not in row.metrics and set(conventions) != {row.convention}:
            raise MaskgaugeError(f"{row.name} measures under its own convention only")
        calls = [
            [row.call(metric, each, lesions) for metric in asked.values()] for each in conventions
        ]
        offered = [call for some in calls for call in some if call]
        answers = (Outcome(**each) for each in self._answers(pair, offered, self._timeout))
        absent = Outcome(status="unsupported", reason=f"{row.distribution} has no such metric")
        return [
            {
                name: next(answers) if call else absent
                for name, call in zip(asked, some, strict=True)
            }
            for some in calls
        ]

    def watch(self, pair: MaskPair, call: Any, *, timeout: float, **options: str) -> Watched:
        """Make one call, as `Adapter.call` gives it, with `options` beside the row's own."""
        (answer,) = self._answers(pair, [call], timeout, True, **options)
        seen = {it: answer.pop(it) for it in ("changed", "deliberate", "parts") if it in answer}
        return Watched(outcome=Outcome(**answer), **seen)

    def _answers(
        self,
        pair: MaskPair,
        calls: Sequence[Any],
        timeout: float | None,
        watch: bool = False,
        /,
        **options: str,
    ) -> list[dict[str, Any]]:
        masks = (pair.reference, pair.prediction)
        boxes = list(map(_box, masks))
        insides = [
            mask[tuple(slice(*ends) for ends in box)]
            for mask, box in zip(masks, boxes, strict=True)
        ]
        seconds = timeout or _SECONDS_A_CALL + _SECONDS_A_VOXEL * pair.reference.size
        request = {
            "shape": pair.reference.shape,
            "dtypes": [mask.dtype.str for mask in masks],
            "boxes": boxes,
            "spacing": pair.spacing,
            "options": {**self.adapter.options, **options},
            "watch": watch,
        }
        answers: list[dict[str, Any]] = []
        while len(answers) < len(calls):
            if self._process is None and self._start() != self.library:
                raise MaskgaugeError(f"{self.adapter.distribution} changed while it was measured")
            process = self._process
            assert process
            try:
                process.send(request | {"calls": calls[len(answers) :]}, insides)
                while len(answers) < len(calls):
                    answers.append(process.receive(seconds))
            except BaseException as error:
                self._stop()  # its late answers must not be taken for the next pair's
                if not isinstance(error, _LostError):
                    raise
                answers.append({"status": "error", "reason": str(error)})
        return answers

    def _start(self) -> Library:
        row, side = self.adapter, self._side
        needs = (Requirement(each).name for each in row.needs)
        start = {
            "file": str(row.file),
            "options": dict(row.options),
            "import_name": row.import_name,
            "distribution": row.distribution,
            "needs": sorted({*needs, *(side.asked if side else ())} - {row.distribution}),
            "before": [str(side.folder)] if side else [],
            "after": [] if self._python else [str(PACKAGE.parent)],
        }
        process = self._process = _Process(self._python, self._variables)
        try:
            if self._closed:  # asked only now, so that another thread's stop cannot slip between
                raise MaskgaugeError(f"the worker of {row.name} has been stopped")
            process.send(start)
            try:
                found = process.receive(_SECONDS_TO_START)
            except _LostError as error:
                found = {"failed": f"{error} {process.last_words()}".strip(), "absent": False}
            return self._checked(found)
        except BaseException:
            self._stop()
            raise

    def _checked(self, found: dict[str, Any]) -> Library:
        row = self.adapter
        where = f" in {self._python}" if self._python else ""
        if found.get("absent"):
            raise NotInstalledError(
                f"{row.distribution} is not installed{where}: {row.how_to_install}"
            )
        if "failed" in found:
            trouble = "cannot be called" if found.get("imported") else "will not import"
            raise MaskgaugeError(f"{row.distribution} {trouble}{where}: {found['failed']}")
        location = Path(found.pop("location"))
        self.prepared = found.pop("prepared")
        library = Library(distribution=row.distribution, **found)
        if self._side:
            imported = {**library.dependencies, row.distribution: library.version}
            self._side.verify(imported, row.distribution, location)
        return library

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()
