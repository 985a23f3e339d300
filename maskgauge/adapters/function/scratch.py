"""Running code where what it writes harms nothing.

It works in a mirror of the file system, in a temporary folder. A file is copied there when it is
first opened, so relative reads work and relative writes stay. An audit hook (PEP 578) does that,
and refuses any change to a file outside. This guards against accidents, and is no sandbox.
"""

import ast
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

_MOST_COPIED = 100_000_000  # bytes in a file. A larger one is linked, and so can only be read
_WRITES = os.O_WRONLY | os.O_RDWR
# Each event's arguments that are paths to be changed.
_CHANGES = {"os.remove": 1, "os.truncate": 1, "os.rename": 2, "shutil.rmtree": 1}


class _Mirror:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._fetched: set[Path] = set()
        self._made: set[Path] = set()

    def of(self, path: str) -> str:
        whole = Path(path).absolute()
        inside = self._root in whole.parents
        return str(whole if inside else self._root / whole.relative_to(whole.anchor))

    def original(self, path: str) -> Path:
        whole = Path(os.path.abspath(path))  # noqa: PTH100  (it must drop `..` and keep links)
        if self._root not in (whole, *whole.parents):
            return whole
        return Path(self._root.anchor, whole.relative_to(self._root))

    def fetch(self, path: str) -> None:
        """Give a path in the mirror what the user has there, once."""
        real = self.original(path)
        if real in self._fetched or real == Path(os.path.abspath(path)):  # noqa: PTH100
            return
        self._fetched.add(real)
        copy = Path(self.of(str(real)))
        if os.path.isdir(real.parent) and not os.path.lexists(copy):  # noqa: PTH112
            (copy if real.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
            if real.is_file() and real.stat().st_size > _MOST_COPIED:
                copy.symlink_to(real)
            elif real.is_file():
                shutil.copyfile(real, copy)

    def hook(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _CHANGES and event not in ("open", "os.mkdir", "os.chdir"):
            return
        named = arguments[: _CHANGES.get(event, 1)]
        for path in (os.fsdecode(each) for each in named if not isinstance(each, int)):
            self.fetch(str(Path(path).parent) if event == "os.mkdir" else path)
            if event in _CHANGES or (event == "open" and arguments[2] & _WRITES):
                self._allow(Path(path).resolve())

    def _allow(self, path: Path) -> None:
        if self._root.parent in path.parents or path in self._made:
            return
        if path.is_file() or path.is_dir():
            raise PermissionError(f"maskgauge does not let it change {path}")
        self._made.add(path)

    def find_spec(self, *_: Any) -> None:
        """Before each import, point the path at the real folders: code adds relative ones."""
        sys.path[:] = [str(self.original(each)) for each in sys.path]


def enter(folder: str, file: str, setup: str) -> Callable[[str], str]:
    """Move to the mirror of `folder`. Return the function that gives a path's mirror."""
    scratch = Path(os.environ["MASKGAUGE_SCRATCH"]).resolve()
    mirror = _Mirror(scratch / "mirror")
    # Numba would write its cache into the user's folder.
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ["NUMBA_CACHE_DIR"] = str(scratch)
    homes = [Path(mirror.of(each)) for each in (folder, str(Path(file).parent))]
    for home in homes:
        home.mkdir(parents=True, exist_ok=True)
    os.chdir(homes[0])
    # No event tells of ``exists()`` or of a read in C, so the files that the code names come now.
    for node in ast.walk(ast.parse(setup)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            for home in homes:
                if os.path.exists(mirror.original(str(home / node.value))):  # noqa: PTH110
                    mirror.fetch(str(home / node.value))
    sys.meta_path.insert(0, mirror)
    sys.addaudithook(mirror.hook)
    return mirror.of
