"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, cache it on disk, and run it without the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """Compile `function` into the kernels that call it. Keep it in their file.

    Numba notices that a cached kernel is stale only when the kernel's own file changes.
    """
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
