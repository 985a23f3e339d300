"""The process in which one library runs. It needs only NumPy and that library, on Python 3.9+.

The client writes lines of JSON. The first says what to import. Each later one describes two masks,
and lists calls. The bytes of each mask's box follow it. The worker answers the first line, and then
each call, with one line that starts with `MARK`.
"""

from __future__ import annotations

import ctypes
import dis
import hashlib
import importlib
import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import select
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import IO, Any

MARK = b"maskgauge:"

_IDLE_SECONDS = 3
_CODE_SUFFIXES = (".py", ".so", ".pyd")
# These raise errors for whatever is handed to them, which says nothing of their caller's intent.
_GENERAL = {
    *("numpy", "scipy", "skimage", "sklearn", "pandas", "torch", "tensorflow", "jax", "numba"),
    *("cv2", "PIL", "nibabel", "vtk", "vtkmodules", "trimesh", "einops", "pydantic"),
    *getattr(sys, "stdlib_module_names", ("statistics",)),
}
# The folders of a path: from a drive, a server or the root to the last separator. A name may hold
# spaces, but no quote or colon, and no space next to a separator, where the next path may start.
_FOLDERS = re.compile(
    r"""(?<![\w/\\:.])(?:[A-Za-z]:[\\/]+|\\{2,}(?:[?.]\\+(?:[A-Za-z]:\\+)?)?|/+(?=[^\s/]+.*/))"""
    r"""(?:(?!\s)(?:[^\\/'":\n]|(?<=\w)'(?=\w))+(?<!\s)[\\/]+)*"""
)


def main() -> None:
    # The pipes move to private descriptors, out of reach of whatever a library prints or reads.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the client decides when to stop
    warnings.simplefilter("ignore")

    def reply(message: dict[str, Any]) -> None:
        replies.write(b"\n" + MARK + json.dumps(message).encode() + b"\n")
        replies.flush()

    start = json.loads(requests.readline())
    sys.path[:] = [*start["before"], *sys.path, *start["after"]]
    adapter, name = None, start["import_name"]
    try:
        library = importlib.import_module(name) if name else None  # a program has no package
        adapter = load(start["file"])
        prepared = adapter.prepare(**start["options"]) if hasattr(adapter, "prepare") else None
        found: Any = getattr(adapter, "describe", describe)
        reply({**found(library, start["distribution"], start["needs"]), "prepared": prepared})
    except BaseException as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == name
        absent = absent or (not name and isinstance(error, FileNotFoundError))
        reply({"failed": explain(error), "absent": absent, "imported": adapter is not None})
        return
    for line in requests:
        request = json.loads(line)
        masks = [
            read_mask(requests, request["shape"], request["dtypes"][index], request["boxes"][index])
            for index in (0, 1)
        ]
        for outcome in outcomes(adapter, masks, request):
            reply(outcome)
        del masks
        release_when_idle(requests)


def release_when_idle(requests: IO[bytes]) -> None:
    """Give back the memory that the client told glibc to keep, unless more work comes soon."""
    if sys.platform == "linux" and not select.select([requests], [], [], _IDLE_SECONDS)[0]:
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)


def load(file: str) -> ModuleType:
    """Import an adapter under a name that cannot hide its library's."""
    spec = importlib.util.spec_from_file_location("maskgauge_adapter", file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def describe(library: ModuleType, distribution: str, needs: list[str]) -> dict[str, Any]:
    """Say which code was really imported."""
    import numpy

    location = Path(library.__path__[0] if hasattr(library, "__path__") else str(library.__file__))
    beside = str(location.parents[library.__name__.count(".")])
    # Metadata elsewhere on the path may describe another copy, so it is the last resort.
    version = (
        version_of(distribution, [beside])
        or getattr(sys.modules[library.__name__.partition(".")[0]], "__version__", None)
        or version_of(distribution, sys.path)
    )
    found = {name: version_of(name, sys.path) for name in needs}
    return {
        "version": str(version or "unknown"),
        "source": source_digest(location),
        "python": platform.python_version(),
        "dependencies": {
            **{name: version for name, version in found.items() if version},
            "numpy": numpy.__version__,
        },
        "location": str(location),
    }


def version_of(distribution: str, path: list[str]) -> str | None:
    found = importlib.metadata.distributions(name=distribution, path=path)
    return next((each.version for each in found), None)


def source_digest(location: Path) -> str:
    """Hash a package's Python and compiled code. Two releases can bear one version number."""
    digest = hashlib.sha256()
    for file in sorted(location.rglob("*")) if location.is_dir() else [location]:
        if file.suffix in _CODE_SUFFIXES and file.is_file():
            digest.update(file.relative_to(location.parent).as_posix().encode() + b"\0")
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def read_mask(requests: IO[bytes], shape: list[int], dtype: str, box: list[list[int]]) -> Any:
    import numpy

    mask = numpy.zeros(shape, dtype)
    inside = mask[tuple(slice(*ends) for ends in box)]
    data = requests.read(inside.nbytes)
    if len(data) != inside.nbytes:
        sys.exit("the client stopped in the middle of a mask")
    inside[...] = numpy.frombuffer(data, dtype).reshape(inside.shape)
    return mask


def outcomes(
    adapter: ModuleType, masks: list[Any], request: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    calls = None
    watched = [mask.tobytes() for mask in masks] if request["watch"] else None
    for key, arguments in request["calls"]:
        outcome: dict[str, Any]
        try:
            calls = calls or adapter.calls(*masks, tuple(request["spacing"]), **request["options"])
            value = calls[key](*arguments)
            if watched and isinstance(value, dict):
                outcome = {"parts": value}
            else:
                outcome = {"value": float(value.item() if hasattr(value, "item") else value)}
        except BaseException as error:  # a panic in Rust is no Exception
            raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
            if isinstance(error, NotImplementedError) and raised_in == adapter.__file__:
                outcome = {"status": "unsupported", "reason": explain(error).partition(": ")[2]}
            else:
                outcome = {"status": "error", "reason": explain(error)}
                if watched:
                    outcome["deliberate"] = is_deliberate(error, adapter)
        if watched:
            outcome["changed"] = watched != [mask.tobytes() for mask in masks]
        yield outcome


def is_deliberate(error: BaseException, adapter: ModuleType) -> bool:
    """Whether a ``raise`` or an ``assert`` raised it, outside the general-purpose libraries."""
    packages, step, operation = [], error.__traceback__, 0
    while step:
        package = str(step.tb_frame.f_globals.get("__name__")).partition(".")[0]
        if package not in ("None", __name__, adapter.__name__):
            packages.append(package)
            operation = step.tb_frame.f_code.co_code[step.tb_lasti]
        step = step.tb_next
    raised = dis.opname[operation] == "RAISE_VARARGS"
    return raised and (packages[-1] == packages[0] or packages[-1] not in _GENERAL)


def explain(error: BaseException) -> str:
    """Return one line. Runs are shared, so a file is named without its folders."""
    message = _FOLDERS.sub("", str(error)[:10_000])
    return f"{type(error).__name__}: {' '.join(message.split())[:200]}"


if __name__ == "__main__":
    main()
