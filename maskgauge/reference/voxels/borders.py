"""Border voxels and mixed corners, found 64 at a time.

The kernels walk a box as one flat run of words. A shift that carries a bit from one row into the
next moves only the rim, and an image's plane stride is 0, so one loop serves 2D and 3D.
"""

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.jit.compiled import inline, kernel
from maskgauge.reference.voxels.packing import Bits, Indices, Words

_ONE, _TOP = np.uint64(1), np.uint64(63)


def border(
    mask: Bits,
    points: str = "face-border",
    open_in: tuple[int, ...] | None = None,
) -> Bits:
    """Return the mask less its erosion by the neighbourhood that `points` names.

    With `open_in`, the shape of the image, what lies outside the image is not background.
    """
    solid = mask.words if open_in is None else mask.words | _outside(mask, open_in)
    flat = points == "xyz-slice-border" and mask.ndim == 3
    along = solid if flat else _eroded_along_rows(solid)
    # The rows one step away are read from `beside`, and those a diagonal step away from `aslant`.
    beside = solid if points == "face-border" else along
    aslant = solid if points in ("face-border", "face-edge-border") else along
    planes, diagonals = points != "zyx-slice-border", points != "face-border"
    return Bits(_border(mask.words, along, beside, aslant, planes, diagonals), mask.origin)


def corners(mask: Bits) -> Bits:
    """Return the mixed corners. Corner i lies between voxels i − 1 and i on each axis."""
    return Bits(_corners(mask.words), mask.origin)


def corner_codes(mask: Bits, indices: Indices) -> NDArray[np.uint8]:
    """Return each corner's 2×2(×2) voxels, in row-major order from the lowest bit."""
    return _codes(mask.words, indices)


def _outside(mask: Bits, shape: tuple[int, ...]) -> Words:
    planes, rows, count = mask.words.shape
    z, y, x = (
        ~np.isin(np.arange(length) + start, np.arange(size))
        for length, start, size in zip(
            (planes, rows, 64 * count), mask.origin, (1, *shape)[-3:], strict=True
        )
    )
    columns = np.packbits(x, bitorder="little").view(np.uint64)
    return np.where((z[:, None] | y)[..., None], ~np.uint64(0), columns)


@inline
def _strides(words: Words) -> tuple[int, int]:
    planes, rows, count = words.shape
    return (rows * count if planes > 1 else 0), count


@inline
def _at(words: Words, index: int) -> np.uint64:
    """Index without Python's wrap-around, whose test keeps a loop from vectorizing."""
    word: np.uint64 = words[np.uint64(index)]
    return word


@inline
def _before(words: Words, i: int) -> np.uint64:
    """Return, for each voxel of word i, the voxel in the column before."""
    return (_at(words, i) << _ONE) | (_at(words, i - 1) >> _TOP)


@kernel
def _eroded_along_rows(solid: Words) -> Words:
    """AND each word with itself shifted a column to either side."""
    around = solid.reshape(-1)
    along = np.empty(len(around), np.uint64)
    for i in range(1, len(around) - 1):
        after = (_at(around, i) >> _ONE) | (_at(around, i + 1) << _TOP)
        along[np.uint64(i)] = _before(around, i) & _at(around, i) & after
    along[0] = around[0] & (around[0] << _ONE) & ((around[0] >> _ONE) | (around[1] << _TOP))
    along[-1] = around[-1] & (around[-1] >> _ONE) & _before(around, len(around) - 1)
    return along.reshape(solid.shape)


@kernel
def _border(
    mask: Words, along: Words, beside: Words, aslant: Words, planes: bool, diagonals: bool
) -> Words:
    """Finish the erosion by ANDing the 3×3 rows round each word, and take it from the mask."""
    plane, row = _strides(mask)
    plane, diagonal = plane * planes, row * diagonals
    voxels, own, near, far = mask.ravel(), along.ravel(), beside.ravel(), aslant.ravel()
    found = np.zeros(len(voxels), np.uint64)
    for i in range(plane + row, len(voxels) - plane - row):
        inner = _at(own, i) & _at(near, i - row) & _at(near, i + row)
        for j in (i - plane, i + plane):
            inner &= _at(far, j - diagonal) & _at(near, j) & _at(far, j + diagonal)
        found[np.uint64(i)] = _at(voxels, i) & ~inner
    return found.reshape(mask.shape)


@kernel
def _corners(mask: Words) -> Words:
    """A corner is mixed where the OR of its voxels differs from their AND."""
    plane, row = _strides(mask)
    voxels = mask.reshape(-1)
    found = np.zeros(len(voxels), np.uint64)
    first = plane + row
    found[first] = voxels[first] | (voxels[first] << _ONE)  # its other three rows are rim
    for i in range(first + 1, len(voxels)):
        some, every = np.uint64(0), ~np.uint64(0)
        for j in (i, i - row, i - plane, i - plane - row):
            here, before = _at(voxels, j), _before(voxels, j)
            some |= here | before
            every &= here & before
        found[np.uint64(i)] = some & ~every
    return found.reshape(mask.shape)


@kernel
def _codes(mask: Words, indices: Indices) -> NDArray[np.uint8]:
    """Gather two neighbouring bits from each of the four rows that meet at a corner."""
    plane, row = _strides(mask)
    voxels = mask.reshape(-1)
    codes = np.empty(indices.shape[1], np.uint8)
    for n in range(len(codes)):
        bit = 64 * (indices[0, n] * plane + indices[1, n] * row) + indices[2, n] - 1
        low, high, shift = bit >> 6, (bit + 1) >> 6, np.uint64(bit & 63)
        code = np.uint64(0)
        for back in (0, row, plane, plane + row):
            two = (_at(voxels, low - back) >> shift) | (
                _at(voxels, high - back) << _ONE << (_TOP - shift)
            )
            code = (code << np.uint64(2)) | (two & np.uint64(3))
        codes[n] = code if plane else code & np.uint64(15)
    return codes
