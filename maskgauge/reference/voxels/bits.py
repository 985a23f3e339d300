"""Sets of lattice points, one bit a point, in the box that a pair of masks shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import count_ones, trailing_zeros
from maskgauge.reference.voxels.packing import Packed, Triple, Words

Indices = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Bits:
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
    if first.empty and second.empty:
        z0, y0, x0, z1, y1, x1 = 0, 0, 0, 1, 1, 1
    else:
        z0, y0, x0 = map(min, first.low, second.low)
        z1, y1, x1 = map(max, first.high, second.high)
    rim = ndim - 2
    left = (x0 - 1) // 64
    w0, w1 = x0 // 64, (x1 + 63) // 64
    shape = (z1 - z0 + 2 * rim, y1 - y0 + 2, x1 // 64 + 1 - left)

    def cropped(mask: Packed) -> Bits:
        words = np.zeros(shape, np.uint64)
        words[rim : shape[0] - rim, 1:-1, w0 - left : w1 - left] = mask.words[z0:z1, y0:y1, w0:w1]
        return Bits(words, (z0 - rim, y0 - 1, 64 * left))

    return cropped(first), cropped(second)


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
