"""Border voxels and mixed corners, found 64 at a time.

The kernels walk a box as one flat run of words. A shift that carries a bit from one row into the
next moves only the rim, and an image's plane stride is 0, so one loop serves 2D and 3D.
"""

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.jit.compiled import inline, kernel
from maskgauge.reference.voxels.packing import Bits, Indices, Words

_ONE, _TOP = np.uint64(1), np.uint64(63)

# What the kernels call each kind of points. Seen from outside, a filled mask is its face border.
_FACE, _FACE_EDGE, _FULL, _ZYX_SLICE, _XYZ_SLICE, _CORNERS = range(6)
OUTLINES = {
    "filled": _FACE,
    "face-border": _FACE,
    "face-edge-border": _FACE_EDGE,
    "full-border": _FULL,
    "zyx-slice-border": _ZYX_SLICE,
    "xyz-slice-border": _XYZ_SLICE,
    "corner-grid": _CORNERS,
}


def border(mask: Bits, points: str = "face-border", open_in: tuple[int, ...] | None = None) -> Bits:
    """Return the border voxels, or the mixed corners. Corner i lies between voxels i − 1 and i.

    With `open_in`, the shape of the image, what lies outside the image is not background.
    """
    solid = mask.words if open_in is None else mask.words | _outside(mask, open_in)
    return Bits(outline(mask.words, solid, OUTLINES[points]), mask.origin)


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
def _eroded_along_rows(around: Words) -> Words:
    """AND each word with itself shifted a column to either side."""
    along = np.empty(len(around), np.uint64)
    for i in range(1, len(around) - 1):
        after = (_at(around, i) >> _ONE) | (_at(around, i + 1) << _TOP)
        along[np.uint64(i)] = _before(around, i) & _at(around, i) & after
    along[0] = around[0] & (around[0] << _ONE) & ((around[0] >> _ONE) | (around[1] << _TOP))
    along[-1] = around[-1] & (around[-1] >> _ONE) & _before(around, len(around) - 1)
    return along


@kernel
def outline(mask: Words, solid: Words, kind: int) -> Words:
    """Erode `solid` by ANDing the 3×3 rows round each word, and take that from the mask."""
    if kind == _CORNERS:
        return _corners(mask)
    plane, row = _strides(mask)
    voxels, around = mask.reshape(-1), solid.reshape(-1)
    own = around if kind == _XYZ_SLICE and plane else _eroded_along_rows(around)
    # The rows one step away are read from `near`, and those a diagonal step away from `far`.
    near, far = around if kind == _FACE else own, around if kind <= _FACE_EDGE else own
    plane, diagonal = 0 if kind == _ZYX_SLICE else plane, 0 if kind == _FACE else row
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
def corner_codes(mask: Words, indices: Indices) -> NDArray[np.uint8]:
    """Return each corner's 2×2(×2) voxels, in row-major order from the lowest bit, two a row."""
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
