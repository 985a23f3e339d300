"""How every kernel is compiled, and kept for the next process."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from maskgauge.core.files import PACKAGE

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGINE = PACKAGE / "reference"


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, which lies beside the source or, if that is read-only, in the user's."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only a kernel's own file, but compiles its callees from other files into it.
        self._cache_file._source_stamp = _stamps(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and scipy.linalg, which takes longer than
        # scoring a pair. Machine code that is already compiled needs only the runtime.
        rtsys.initialize(context)
        found = self._load_overload(signature, context)
        if found is None:
            _announce("once; it takes some seconds")
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from filelock import FileLock

        # Two processes that save different signatures at once would pick the same file name.
        with suppress(OSError), FileLock(Path(self.cache_path) / "kernels.lock"):
            super().save_overload(signature, compiled)


@cache
def _stamps(source: Path) -> list[tuple[str, str]]:
    """Return the digest of a file, of its neighbours, and of each engine folder that it imports."""
    folders, waiting = set(), [source.parent]
    while waiting:
        folders.add(folder := waiting.pop())
        waiting += {_ENGINE / name for name in _read(folder)[1]} - folders
    return sorted((folder.name, _read(folder)[0]) for folder in folders)


@cache
def _read(folder: Path) -> tuple[str, set[str]]:
    code = b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))
    imported = re.findall(rb"^from maskgauge\.reference\.(\w+)\.", code, re.MULTILINE)
    return sha256(code).hexdigest(), {name.decode() for name in imported}


@cache
def _announce(when: str) -> None:
    print(f"maskgauge: compiling for this machine, {when}", file=sys.stderr)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, cache it on disk, and run it without the GIL."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:
        _announce("in every process, since no cache folder is writable: set NUMBA_CACHE_DIR")
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile `function` into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
