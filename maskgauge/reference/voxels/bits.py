"""Sets of lattice points, one bit a point, in the box that a pair of masks shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import count_ones, trailing_zeros
from maskgauge.reference.voxels.packing import Packed, Triple, Words

Indices = NDArray[np.int32]


class Bits(NamedTuple):
    """Points in a box that has background all round its rim.

    Attributes
    ----------
    words
        Contiguous, as (plane, row, word). Bit i of word w is column 64 w + i. An image is one
        plane, with no rim above or below.
    origin
        Where the box starts in the mask, as (plane, row, column). It is negative if the rim lies
        outside the mask.
    """

    words: Words
    origin: Triple

    @property
    def ndim(self) -> int:
        return 2 if len(self.words) == 1 else 3

    def dense(self) -> NDArray[np.bool_]:
        """Return the box as a 2D or 3D array."""
        volume = np.unpackbits(self.words.view(np.uint8), axis=2, bitorder="little").view(bool)
        return volume if self.ndim == 3 else volume[0]

    def indices(self) -> Indices:
        """Return the points in row-major order, as three rows: planes, rows and columns."""
        return _indices(self.words)

    def without(self, other: "Bits") -> "Bits":
        return Bits(self.words & ~other.words, self.origin)


def in_one_box(first: Packed, second: Packed, ndim: int) -> tuple[Bits, Bits]:
    """Crop two masks to the box that holds both, plus a rim."""
    corners = first.low, first.high, second.low, second.high
    one, other, origin = _cropped(first.words, second.words, corners, ndim - 2)
    return Bits(one, origin), Bits(other, origin)


@kernel
def _cropped(
    first: Words, second: Words, corners: tuple[Triple, Triple, Triple, Triple], rim: int
) -> tuple[Words, Words, Triple]:
    """Copy whole words, so that the box starts at a multiple of 64 and no bit moves."""
    a, b, c, d = corners
    z0, y0, x0 = min(a[0], c[0]), min(a[1], c[1]), min(a[2], c[2])
    z1, y1, x1 = max(b[0], d[0]), max(b[1], d[1]), max(b[2], d[2])
    if not z1:  # both are empty
        z0, y0, x0, z1, y1, x1 = 0, 0, 0, 1, 1, 1
    left = (x0 - 1) // 64
    shape = (z1 - z0 + 2 * rim, y1 - y0 + 2, x1 // 64 + 1 - left)
    one, other = np.zeros(shape, np.uint64), np.zeros(shape, np.uint64)
    for z in range(z0, z1):
        for y in range(y0, y1):
            for w in range(x0 // 64, (x1 + 63) // 64):
                at = np.uint64(z - z0 + rim), np.uint64(y - y0 + 1), np.uint64(w - left)
                one[at], other[at] = first[z, y, w], second[z, y, w]
    return one, other, (z0 - rim, y0 - 1, 64 * left)


@kernel
def count_shared(first: Words, second: Words) -> int:
    """Return the number of points in both sets."""
    one, other = first.reshape(-1), second.reshape(-1)
    count = 0
    for i in range(len(one)):
        count += count_ones(one[i] & other[i])
    return count


@kernel
def _indices(words: Words) -> Indices:
    indices = np.empty((3, count_shared(words, words)), np.int32)
    n = 0
    for z in range(words.shape[0]):
        for y in range(words.shape[1]):
            for w in range(words.shape[2]):
                word = words[z, y, w]
                while word:
                    at = np.uint64(n)
                    indices[0, at], indices[1, at] = z, y
                    indices[2, at] = 64 * w + trailing_zeros(word)
                    word &= word - np.uint64(1)
                    n += 1
    return indices
