"""Masks as bits, 64 voxels a word: the one pass that checks and packs them, and their box."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from maskgauge.core.voxels import foreground, is_label
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import (
    count_ones,
    equal_bits,
    leading_zeros,
    trailing_zeros,
)
from maskgauge.reference.jit.threads import in_parts

Words = NDArray[np.uint64]
Indices = NDArray[np.int32]
Triple = tuple[int, int, int]

_HEAVY_BYTES = 4_000_000  # fewer are not worth a thread
_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


class Packed(NamedTuple):
    """A whole mask as (plane, row, word), and the box of its foreground. An image is one plane."""

    words: Words
    low: Triple
    high: Triple

    @property
    def empty(self) -> bool:
        return self.high[0] == 0


def read_mask(mask: NDArray[Any], role: str) -> Packed:
    """Pack a 2D or 3D mask of any dtype and memory order. `role` names it in an error."""
    volume = mask if mask.ndim == 3 else mask[None]
    if volume.itemsize not in _UNSIGNED:
        return read_mask(foreground(mask, role), role)
    order = [0, 1, 2]
    if not volume.flags.c_contiguous:
        order.sort(key=lambda axis: (volume.shape[axis] > 1, -abs(volume.strides[axis])))
        volume = volume.transpose(order)
    values, plane, row = _memory(volume)
    words = np.zeros((*volume.shape[:2], -(-volume.shape[2] // 64)), np.uint64)
    unsigned = values.view(_UNSIGNED[values.itemsize])
    unsigned.flags.writeable = False  # one compiled signature, whether or not the input is
    pack = partial(_pack, unsigned, plane, row, volume.shape[2], words)
    least = 1 + _HEAVY_BYTES // (volume.shape[2] * volume.itemsize)
    (first, uniform, low, high), *parts = in_parts(pack, volume.shape[0] * volume.shape[1], least)
    for other, same, start, stop in parts:
        uniform &= same and (min(first, other) < 0 or unsigned[first] == unsigned[other])
        first, low, high = max(first, other), _each(min, low, start), _each(max, high, stop)
    if mask.dtype != bool and first >= 0 and not (uniform and is_label(values[first])):
        return read_mask(foreground(mask, role), role)
    packed = Packed(words, low, high)
    return packed if order == [0, 1, 2] else _in_axis_order(packed, order, volume.shape[2])


def _each(choose: Callable[[int, int], int], a: Triple, b: Triple) -> Triple:
    return choose(a[0], b[0]), choose(a[1], b[1]), choose(a[2], b[2])


def _memory(volume: NDArray[Any]) -> tuple[NDArray[Any], int, int]:
    """Return the span of memory that holds `volume`, and its plane and row strides in items."""
    size, (_, rows, width) = volume.itemsize, volume.shape
    if volume.size < 64:  # the kernel reads 64 values at a time
        return np.resize(volume, 64), rows * width, width
    if not volume.flags.c_contiguous:
        plane, row, step = volume.strides
        whole_items = plane % size == row % size == 0
        if step == size and whole_items and plane >= 0 and row >= width * size:
            span = sum((n - 1) * s for n, s in zip(volume.shape, volume.strides, strict=True))
            return as_strided(volume, (span // size + 1,), (size,)), plane // size, row // size
    return volume.ravel(), rows * width, width


@kernel
def _pack(
    values: NDArray[Any], plane: int, row: int, width: int, words: Words, begin: int, end: int
) -> tuple[int, bool, Triple, Triple]:
    """Set the bits of the non-zero values in a run of rows, by one vector comparison a word.

    Return the first such value's index, whether all the others equal it, and their box.
    """
    planes, rows, count = words.shape
    last_bits = ~np.uint64(0) >> np.uint64(64 * count - width)
    first, others = -1, np.uint64(0)
    z0, y0, x0, z1, y1, x1 = planes, rows, width, 0, 0, 0
    for z in range(begin // rows, (end + rows - 1) // rows):
        for y in range(max(begin - z * rows, 0), min(end - z * rows, rows)):
            for w in range(count):
                start = z * plane + y * row + 64 * w
                # Near the end of the memory, read its last 64 values and shift the surplus out.
                back = max(0, start + 64 - len(values))
                word = ~equal_bits(values, start - back, 0) >> np.uint64(back)
                if w == count - 1:
                    word &= last_bits
                if word == 0:
                    continue
                words[z, y, w] = word
                left = trailing_zeros(word)
                if first < 0:
                    first = start + left
                same = equal_bits(values, start - back, values[first]) >> np.uint64(back)
                others |= word & ~same
                z0, z1 = min(z0, z), z + 1
                y0, y1 = min(y0, y), max(y1, y + 1)
                x0, x1 = min(x0, 64 * w + left), max(x1, 64 * w + 64 - leading_zeros(word))
    return first, others == 0, (z0, y0, x0), (z1, y1, x1)


def _in_axis_order(packed: Packed, order: list[int], width: int) -> Packed:
    """Undo the transposition by `order`, so that no later sum depends on the memory order."""
    words, axes = packed.words, list(order)
    low, high = (dict(zip(order, corner, strict=True)) for corner in (packed.low, packed.high))
    if axes[2] != 2:
        if axes[0] == 2:
            words, axes = words.swapaxes(0, 1), [axes[1], axes[0], axes[2]]
        first = axes[0]  # 0 or 1. The result lies in memory as it will be returned
        shape = (len(words), width)[:: 1 - 2 * first]
        turned = np.zeros((*shape, -(-words.shape[1] // 64)), np.uint64).swapaxes(0, first)
        if not packed.empty:
            outer = slice(low[axes[0]], high[axes[0]])
            row, word = low[2] // 64, low[axes[2]] // 64
            source = words[outer, 64 * row : high[2], word : -(-high[axes[2]] // 64)]
            target = turned[outer, 64 * word : high[axes[2]], row : -(-high[2] // 64)]
            target[...] = _transpose(np.ascontiguousarray(source))[:, : target.shape[1]]
        words, axes = turned, [axes[0], axes[2], 2]
    return Packed(
        words=np.ascontiguousarray(words.swapaxes(0, axes[0])),
        low=(low[0], low[1], low[2]),
        high=(high[0], high[1], high[2]),
    )


@kernel
def _transpose(words: Words) -> Words:
    """Transpose each plane's bits, in blocks of 64 by 64, by swapping ever smaller quarters."""
    planes, rows, count = words.shape
    turned = np.empty((planes, 64 * count, (rows + 63) // 64), np.uint64)
    block = np.empty(64, np.uint64)
    for z in range(planes):
        for top in range(0, rows, 64):
            for w in range(count):
                filled = np.uint64(0)
                for i in range(64):
                    block[i] = words[z, top + i, w] if top + i < rows else np.uint64(0)
                    filled |= block[i]
                half, keep = 32 if filled else 0, np.uint64(0xFFFFFFFF)
                while half:
                    i = 0
                    while i < 64:
                        swapped = ((block[i] >> np.uint64(half)) ^ block[i + half]) & keep
                        block[i] ^= swapped << np.uint64(half)
                        block[i + half] ^= swapped
                        i = (i + half + 1) & ~half
                    half >>= 1
                    keep ^= keep << np.uint64(half)
                for i in range(64):
                    turned[z, 64 * w + i, top // 64] = block[i]
    return turned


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
        return indices_in(self.words, 0, self.words.shape[0] * self.words.shape[1])

    def without(self, other: "Bits") -> "Bits":
        return Bits(self.words & ~other.words, self.origin)


def in_one_box(first: Packed, second: Packed, ndim: int) -> tuple[Bits, Bits]:
    """Crop two masks to the box that holds both, plus a rim."""
    corners = first.low, first.high, second.low, second.high
    one, other, origin = cropped(first.words, second.words, corners, ndim - 2)
    return Bits(one, origin), Bits(other, origin)


@kernel
def cropped(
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
def count_by_row(words: Words) -> NDArray[np.int64]:
    """Return how many points come before each row, counted through all planes, and then all."""
    rows = words.reshape(-1, words.shape[2])
    before, count = np.empty(len(rows) + 1, np.int64), 0
    for row in range(len(rows)):
        before[row] = count
        for w in range(rows.shape[1]):
            count += count_ones(rows[row, w])
    before[-1] = count
    return before


@kernel
def indices_in(words: Words, begin: int, end: int) -> Indices:
    """Return the points of a run of rows. Take each word's lowest set bit until none is left."""
    _, rows, count = words.shape
    run = words.reshape(-1)[begin * count : end * count].reshape(1, end - begin, count)
    indices = np.empty((3, count_shared(run, run)), np.int32)
    n, z, y = 0, begin // rows, begin % rows
    for row in range(end - begin):
        for w in range(count):
            word = run[0, row, w]
            while word:
                at = np.uint64(n)
                indices[0, at], indices[1, at] = z, y
                indices[2, at] = 64 * w + trailing_zeros(word)
                word &= word - np.uint64(1)
                n += 1
        z, y = (z, y + 1) if y + 1 < rows else (z + 1, 0)
    return indices
