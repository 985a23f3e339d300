"""How every kernel is compiled, and kept for the next process."""

import atexit
import multiprocessing
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from maskgauge.core.files import PACKAGE

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGINE = PACKAGE / "reference"
_UNCACHED = "in every process, since no cache folder is writable: set NUMBA_CACHE_DIR"
_NOTICES: dict[Any, str] = {}  # what to say when each kernel is compiled


def kernel(function: Function) -> Function:
    """Compile `function` on first use, cache it on disk, and run it without the GIL."""
    source = Path(function.__code__.co_filename)
    stamp = _stamp(source.parent)
    name = f"{source.stem}.{function.__name__}.{sys.implementation.cache_tag}"
    # Numba watches only a kernel's own file, but compiles its callees from other files into it.
    # With the stamp in the function's name, not even Numba's own cache can serve old callees.
    function.__qualname__ += f"_{stamp[:12]}"
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    _NOTICES[function] = _UNCACHED
    with suppress(Exception):
        dispatcher = _cached(dispatcher, name, stamp)
        _NOTICES[function] = "once; it takes some seconds"
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile `function` into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def _cached(dispatcher: Any, name: str, stamp: str) -> Any:
    """Give it our cache or, if Numba's internals have changed, Numba's own."""
    with suppress(Exception):
        from maskgauge.reference.jit.cache import KernelCache

        if isinstance(dispatcher._cache, numba.core.caching.NullCache):
            KernelCache(dispatcher, name, stamp)
            return dispatcher
    return numba.njit(nogil=True, error_model="numpy", cache=True)(dispatcher.py_func)


@cache
def _stamp(folder: Path) -> str:
    """Return the digest of a folder's code, and of each engine folder that it imports."""
    folders, waiting = set(), [folder]
    while waiting:
        folders.add(folder := waiting.pop())
        waiting += _read(folder)[1] - folders
    return sha256(b"".join(sorted(_read(folder)[0] for folder in folders))).hexdigest()


@cache
def _read(folder: Path) -> tuple[bytes, set[Path]]:
    code = b"".join(map(Path.read_bytes, sorted(folder.glob("[!.]*.py"))))
    imported = re.findall(rb"^from maskgauge\.reference\.(\w+)", code, re.MULTILINE)
    return sha256(code).digest(), {_ENGINE / name.decode() for name in imported}


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says why the wait is long, once for a process and its pool of workers together."""

    spoken = False

    def on_start(self, compiling: Any) -> None:
        notice = _NOTICES.get(getattr(compiling.data["dispatcher"], "py_func", None))
        if self.spoken or not notice:
            return
        self.spoken = True
        try:
            _mark().touch(exist_ok=False)
        except OSError as error:
            if multiprocessing.parent_process() or isinstance(error, FileExistsError):
                return
        print(f"maskgauge: compiling for this machine, {notice}", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


def _mark() -> Path:
    """Return the file whose presence tells a pool of processes that one of them has spoken."""
    head = multiprocessing.parent_process() or multiprocessing.current_process()
    return Path(tempfile.gettempdir(), f"maskgauge-compiling-{head.pid}")


@atexit.register
def _remove_mark() -> None:
    if not multiprocessing.parent_process():
        with suppress(OSError):
            _mark().unlink()


event.register("numba:compile", _Announcer())
