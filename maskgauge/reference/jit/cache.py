"""The disk cache of kernels, built on Numba's internals. Whatever fails here costs a compile."""

import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from maskgauge.core.files import write_atomically

_LONGEST_WAIT = 60  # seconds, for another process that is compiling the same kernel


class _SealedFiles:
    """One file for each signature and processor, which counts only if its seal matches.

    The seal is a digest of the source's stamp and the machine code. There is no index, so a write
    that fails cannot leave old code under a new name.
    """

    def __init__(self, stem: Path, stamp: str) -> None:
        self._stem = stem
        self._stamp = f"{stamp} {numba.__version__} {llvmlite.__version__}"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if content[:32] == self._seal(content[32:]):
                saved_key, data = pickle.loads(content[32:])
                return data if saved_key == key else None
        return None

    def save(self, key: Any, data: Any) -> None:
        code = dumps((key, data))
        write_atomically(self._path(key), self._seal(code) + code)

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{sha256(repr(key[:2]).encode()).hexdigest()[:12]}.nbc")

    def _seal(self, code: bytes) -> bytes:
        return sha256(f"{self._stem.name} {self._stamp}".encode() + code).digest()


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Takes the place of a dispatcher's own cache, in the folder that Numba chose for that."""

    def __init__(self, dispatcher: Any, name: str, stamp: str) -> None:
        super().__init__(dispatcher.py_func)
        self._stem = Path(self.cache_path, name)
        self._cache_file = _SealedFiles(self._stem, stamp)
        self._turn = ExitStack()
        self._compile: Callable[[Any], Any] = dispatcher.compile
        dispatcher._cache, dispatcher.compile = self, self._compile_in_turn

    def _compile_in_turn(self, signature: Any) -> Any:
        with self._turn:
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (found := self._load(signature, context)) is not None:
            return found
        from filelock import FileLock

        # One process compiles, and the others load its result. A caller's lock is always taken
        # before its callees', so none waits for another in a circle.
        with suppress(Exception):
            lock = FileLock(f"{self._stem}.lock", _LONGEST_WAIT, thread_local=False)
            self._turn.enter_context(lock)
        return self._load(signature, context)

    def _load(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and scipy.linalg, which takes longer than
        # scoring a pair. Machine code that is already compiled needs only the runtime.
        with suppress(Exception):
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        with suppress(Exception):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
