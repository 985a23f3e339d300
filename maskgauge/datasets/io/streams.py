"""The voxels that follow a header, in its own file or the one that it names."""

import math
from collections.abc import Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from maskgauge.core.errors import InputError

# Small enough that a piece is still in the processor's cache when its checksum is taken.
_PIECE = 2**18
_BACKGROUND = bytes(_PIECE)
# glibc keeps smaller blocks in its heap, where a long job's volumes would pile up. From this size
# a block goes back to the system when freed, and the pages that are never written cost nothing.
_OWN_PAGES = 2**25


def read_voxels(stream: BufferedIOBase, shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Fill an array whose first axis runs fastest. Stretches of zeros are not even copied."""
    size = math.prod(map(int, shape)) * dtype.itemsize
    data = np.zeros(max(size, _OWN_PAGES) if size > _OWN_PAGES // 8 else size, np.uint8)[:size]
    filled = 0
    while filled < len(data):
        piece = stream.read(min(_PIECE, len(data) - filled))
        if not piece:
            raise InputError(f"it is truncated: it holds {filled:,} of {len(data):,} bytes of data")
        if piece != _BACKGROUND:
            data[filled : filled + len(piece)] = np.frombuffer(piece, np.uint8)
        filled += len(piece)
    return data.view(dtype).reshape(shape, order="F")


def opened(path: Path) -> Any:
    """Open a file for reading, through gzip if it is named so."""
    opener: Any = gzip_ng.open if path.suffix.lower() in (".gz", ".mgz") else open
    return opener(path, "rb")


def namesake(path: Path, ending: str) -> Path | None:
    """Return the file that differs from `path` only by ending so, if any. It may be gzipped."""
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    endings = ending, f"{ending}.gz", ending.upper(), f"{ending}.gz".upper()
    return next(filter(Path.is_file, map(plain.with_suffix, endings)), None)


def beside(header: Path, name: str) -> Path:
    """Return the data file that a detached header names.

    It must lie in the header's folder, so that a submission cannot name the reference's voxels.
    """
    if name.split()[0] == "LIST" or ("%" in name and not (header.parent / name).exists()):
        raise InputError("its data is split over several files: save it as one")
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"its data file, {name}, must be named from the header's folder down")
    if not (header.parent / name).is_file():
        raise InputError(f"its data file, {name}, is missing")
    return header.parent / name
