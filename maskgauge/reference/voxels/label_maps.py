"""The one pass over a label map: the box and the size of every stored value."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import leading_zeros, trailing_zeros
from maskgauge.reference.jit.threads import in_parts

MAX_VALUES = 2**17

_FEW_VALUES = 256  # a table for so many is tried first
_HEAVY_WORDS = 500_000  # fewer are not worth a thread
# The columns of a record: the box's low and high corners, then these.
_VOXELS, _RUNS, _BITS = 6, 7, 8


@dataclass(frozen=True, kw_only=True, eq=False)
class Boxes:
    """One row for each stored value whose bits are not all zero.

    Attributes
    ----------
    low, high
        The corners of its box, as (n, ndim). `high` is one past the end.
    runs
        How many unbroken stretches it has along the axis that is fastest in memory.
    """

    values: NDArray[Any]
    low: NDArray[np.int64]
    high: NDArray[np.int64]
    voxels: NDArray[np.int64]
    runs: NDArray[np.int64]


def find_boxes(array: NDArray[Any]) -> Boxes | None:
    """Scan a 2D or 3D array of any dtype and memory order. None if it has too many values.

    The kernel compares bits, eight bytes at a time, so one compilation serves every dtype.
    """
    if array.itemsize > 8:
        array = array.astype(np.float64)
    if not array.flags.c_contiguous:
        return _in_memory_order(array)
    data = array.reshape(-1).view(np.uint8)
    whole, (rows, width) = len(data) // 8, array.shape[-2:]
    words = data[: 8 * whole].view(np.uint64)

    def scan(part: NDArray[np.uint64], start: int) -> NDArray[np.int64]:
        part.flags.writeable = False  # one compiled signature, whether or not the input is
        for capacity in (_FEW_VALUES, MAX_VALUES + 1):
            records = _scan(part, start, array.itemsize, rows, width, capacity)
            if len(records) < capacity:
                break
        return records

    parts = in_parts(lambda start, stop: scan(words[start:stop], start), whole, _HEAVY_WORDS)
    if tail := data[8 * whole :].tobytes():
        parts.append(scan(np.frombuffer(tail.ljust(8, b"\0"), np.uint64), whole))
    found = parts[0] if len(parts) == 1 else np.concatenate(parts)
    found = found.take(found[:, _BITS].argsort(), axis=0)
    if len(parts) > 1:
        starts = np.unique(found[:, _BITS], return_index=True)[1]
        joins = (*[np.minimum] * 3, *[np.maximum] * 3, np.add, np.add, np.maximum)
        found = np.stack([join.reduceat(found[:, n], starts) for n, join in enumerate(joins)], 1)
    if len(found) > MAX_VALUES:
        return None
    return Boxes(
        values=found[:, _BITS].astype(f"u{array.itemsize}").view(array.dtype),
        low=found[:, 3 - array.ndim : 3],
        high=found[:, 6 - array.ndim : 6],
        voxels=found[:, _VOXELS],
        runs=found[:, _RUNS],
    )


def _in_memory_order(array: NDArray[Any]) -> Boxes | None:
    """Scan an array as it lies in memory, and turn the boxes back."""
    flipped = np.less(array.strides, 0)
    order = np.lexsort((-np.abs(array.strides), np.greater(array.shape, 1)))
    stored = np.flip(array, np.flatnonzero(flipped).tolist()).transpose(order)
    if (boxes := find_boxes(np.ascontiguousarray(stored))) is None:
        return None
    low, high = boxes.low[:, np.argsort(order)], boxes.high[:, np.argsort(order)]
    return replace(
        boxes,
        low=np.where(flipped, array.shape - high, low),
        high=np.where(flipped, array.shape - low, high),
    )


@kernel
def _scan(
    words: NDArray[np.uint64],
    first_word: int,
    item_size: int,
    rows: int,
    width: int,
    capacity: int,
) -> NDArray[np.int64]:
    """Record each run of equal items, in a hash table by value, until `capacity` values are seen.

    A word that is the running value in every lane is skipped. XOR finds where another changes.
    """
    slots = np.zeros(1 << 65 - leading_zeros(np.uint64(capacity)), np.int32)
    records = np.empty((capacity, _BITS + 1), np.int64)
    lanes, lane_bits = 8 // item_size, 8 * item_size
    log_bits = trailing_zeros(np.uint64(lane_bits))
    lane_mask = ~np.uint64(0) >> np.uint64(64 - lane_bits)
    in_every_lane = ~np.uint64(0) // lane_mask
    value = pattern = np.uint64(0)
    start = count = index = z = y = 0
    row_start = -width
    while index <= len(words):
        while index + 8 <= len(words):
            block = np.uint64(0)
            for offset in range(8):
                block |= words[np.uint64(index + offset)] ^ pattern
            if block:
                break
            index += 8
        while index < len(words) and words[np.uint64(index)] == pattern:
            index += 1
        # A word of zeros after the last one closes the last run.
        word = words[index] if index < len(words) else np.uint64(0)
        differing = word ^ pattern
        while differing:
            lane = trailing_zeros(differing) >> log_bits
            end = (first_word + index) * lanes + lane
            if value:
                slot = np.int64(value * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40))
                slot &= len(slots) - 1
                while slots[slot] and records[slots[slot] - 1, _BITS] != np.int64(value):
                    slot = (slot + 1) & (len(slots) - 1)
                if not slots[slot]:
                    for column in range(_BITS):
                        records[count, column] = 2**62 if column < 3 else 0
                    records[count, _BITS] = np.int64(value)
                    count += 1
                    slots[slot] = count
                    if count == len(records):
                        return records
                own = slots[slot] - 1
                while start < end:
                    if start >= row_start + width:
                        row = start // width
                        z, y, row_start = row // rows, row % rows, row * width
                    stop = min(end, row_start + width)
                    records[own, 0] = min(records[own, 0], z)
                    records[own, 1] = min(records[own, 1], y)
                    records[own, 2] = min(records[own, 2], start - row_start)
                    records[own, 3] = z + 1
                    records[own, 4] = max(records[own, 4], y + 1)
                    records[own, 5] = max(records[own, 5], stop - row_start)
                    records[own, _VOXELS] += stop - start
                    records[own, _RUNS] += 1
                    start = stop
            shift = np.uint64(lane * lane_bits)
            start, value = end, (word >> shift) & lane_mask
            pattern = value * in_every_lane
            differing = (word ^ pattern) >> shift << shift
        index += 1
    return records[:count].copy()
