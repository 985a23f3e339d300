"""The nearest of many lattice points, at a cost that does not grow with the distance.

Halve the queries' box again and again, and keep for each half only the targets that can be nearest
to some point in it (the filtering step of Kanungo et al., IEEE TPAMI 24(7), 2002). The few that
reach a small box are tried one by one.

A point is one integer, its *key*, so that it moves in one step. From the lowest bit up, a key holds
six flags, which say which face neighbours are targets too, and then the column, row and plane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import inline, kernel
from maskgauge.reference.jit.instructions import equal_bits, leading_zeros, trailing_zeros
from maskgauge.reference.jit.vectors import Vector, least
from maskgauge.reference.voxels.packing import Indices, Triple, Words, count_shared

Keys = NDArray[np.int64]
Single = np.float32

_FLAGS = 6
_PACKET = 32  # queries that are tried together
_FEW, _SOME = 24, 256  # targets that are cheaper to try than to filter: always, and for one packet
_DEEPEST = 128  # each split halves one of three sides, none longer than 2**32
# These keep a target that float32 rounding could hide.
_SLACK, _UNDERFLOW = Single(1 + 4e-6), Single(1e-30)


@kernel
def _keys_of(target: Words, starts: tuple[int, int]) -> Keys:
    """Return the key of each point. Shifts of whole words give 64 points' flags at once."""
    planes, rows, count = target.shape
    keys, n = np.empty(count_shared(target, target), np.int64), 0
    none, one, top = np.uint64(0), np.uint64(1), np.uint64(63)
    for z in range(planes):
        for y in range(rows):
            for w in range(count):
                word = target[z, y, w]
                if not word:
                    continue
                neighbours = (
                    target[z - 1, y, w] if z else none,
                    target[z + 1, y, w] if z + 1 < planes else none,
                    target[z, y - 1, w] if y else none,
                    target[z, y + 1, w] if y + 1 < rows else none,
                    word << one | (target[z, y, w - 1] >> top if w else none),
                    word >> one | (target[z, y, w + 1] << top if w + 1 < count else none),
                )
                while word:
                    bit = trailing_zeros(word)
                    key = z << starts[0] | y << starts[1] | (64 * w + bit) << _FLAGS
                    for flag in range(_FLAGS):
                        key |= np.int64(neighbours[flag] >> np.uint64(bit) & one) << flag
                    keys[np.uint64(n)] = key
                    word &= word - one
                    n += 1
    return keys


@inline
def _place(key: int, starts: tuple[int, int]) -> Triple:
    plane, row = starts
    return key >> plane, (key & (1 << plane) - 1) >> row, (key & (1 << row) - 1) >> _FLAGS


@kernel
def search_far(
    points: Indices, chosen: Keys, target: Words, steps: Vector, distances: Floats
) -> None:
    """Write the distances of the `chosen` points. Reorders `chosen`."""
    row = _FLAGS + 64 - leading_zeros(np.uint64(64 * target.shape[2]))
    starts = row + 64 - leading_zeros(np.uint64(target.shape[1])), row  # of a key's plane and row
    targets = _keys_of(target, starts)
    queries = np.empty(len(chosen), np.int64)
    for n in range(len(chosen)):
        at = chosen[n]
        z, y, x = np.int64(points[0, at]), np.int64(points[1, at]), np.int64(points[2, at])
        queries[n] = z << starts[0] | y << starts[1] | x << _FLAGS
    room = len(targets) + 64  # they are read 64 at a time
    needed, squares, packet = (
        np.empty(room, np.uint8),
        np.empty(room, Single),
        np.empty(4 * _PACKET),
    )
    pending = np.empty((_DEEPEST, 3), np.int64)
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, len(queries), len(targets)
    depth = 1
    while depth:
        depth -= 1
        first, last, kept = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        low, high = _box(queries, first, last, starts)
        if kept > _FEW:
            _mark_needed(targets[:kept], low, high, starts, steps, squares, needed)
            kept = _to_front(targets, kept, needed)
        if kept <= _FEW or (last - first <= _PACKET and kept <= _SOME) or low == high:
            for start in range(first, last, _PACKET):
                stop = min(start + _PACKET, last)
                _try_all(queries, start, stop, targets, kept, starts, steps, packet)
                for n in range(start, stop):
                    distances[chosen[n]] = np.sqrt(packet[3 * _PACKET + n - start])
            continue
        axis = 0
        for other in (1, 2):
            if (high[other] - low[other]) * steps[other] > (high[axis] - low[axis]) * steps[axis]:
                axis = other
        shift = (starts[0], starts[1], _FLAGS)[axis]
        field = (1 << (62, starts[0], starts[1])[axis]) - 1
        cut, split = (low[axis] + high[axis]) // 2 + 1 << shift, np.uint64(first)
        for n in range(np.uint64(first), np.uint64(last)):
            key = queries[n]
            queries[n], queries[split] = queries[split], key
            chosen[n], chosen[split] = chosen[split], chosen[n]
            split += np.uint64(key & field < cut)
        pending[depth, 0], pending[depth, 1], pending[depth, 2] = split, last, kept
        pending[depth + 1, 0], pending[depth + 1, 1], pending[depth + 1, 2] = first, split, kept
        depth += 2


@kernel
def _box(keys: Keys, first: int, last: int, starts: tuple[int, int]) -> tuple[Triple, Triple]:
    z0, y0, x0 = z1, y1, x1 = _place(keys[first], starts)
    for n in range(np.uint64(first), np.uint64(last)):
        z, y, x = _place(keys[n], starts)
        z0, y0, x0 = min(z0, z), min(y0, y), min(x0, x)
        z1, y1, x1 = max(z1, z), max(y1, y), max(x1, x)
    return (z0, y0, x0), (z1, y1, x1)


@kernel
def _mark_needed(
    targets: Keys,
    low: Triple,
    high: Triple,
    starts: tuple[int, int],
    steps: Vector,
    squares: NDArray[np.float32],
    needed: NDArray[np.uint8],
) -> None:
    """Mark the targets that can be nearest to a point of the box.

    A target is not needed if the whole box is nearer to one of its neighbours, or to the champion:
    the target nearest to the box's middle. float32 is twice as fast, and only ever keeps too many.
    """
    unit = max(steps)
    sz, sy, sx = Single(steps[0] / unit), Single(steps[1] / unit), Single(steps[2] / unit)
    nz, ny, nx = high[0] - low[0], high[1] - low[1], high[2] - low[2]
    mz, my, mx = low[0] + nz // 2, low[1] + ny // 2, low[2] + nx // 2
    oz, oy, ox = Single(nz % 2 / 2), Single(ny % 2 / 2), Single(nx % 2 / 2)
    for i in range(len(targets)):
        z, y, x = _place(targets[i], starts)
        dz, dy, dx = _single(z - mz) - oz, _single(y - my) - oy, _single(x - mx) - ox
        dz, dy, dx = dz * sz, dy * sy, dx * sx
        squares[i] = dz * dz + dy * dy + dx * dx
    bits = squares.view(np.uint32)  # they sort as the squares do, and their minimum vectorizes
    lowest, champion = bits[0], 0
    for i in range(len(targets)):
        lowest = min(lowest, bits[i])
    while not equal_bits(bits, champion, lowest):
        champion += 64
    champion += trailing_zeros(equal_bits(bits, champion, lowest))
    cz, cy, cx = _place(targets[champion], starts)
    bound = squares[champion] + _UNDERFLOW
    hz, hy, hx = Single(nz) * sz * sz, Single(ny) * sy * sy, Single(nx) * sx * sx
    for i in range(len(targets)):
        z, y, x = _place(targets[i], starts)
        gain = hz * abs(_single(z - cz)) + hy * abs(_single(y - cy)) + hx * abs(_single(x - cx))
        sides = _sides(z, low[0], high[0]) | _sides(y, low[1], high[1]) << 2
        sides |= _sides(x, low[2], high[2]) << 4
        needed[i] = (squares[i] <= (bound + gain) * _SLACK) & (np.int32(sides & targets[i]) == 0)


@inline
def _single(number: int) -> Single:
    return Single(np.int32(number))  # few processors convert vectors of 64 bits


@inline
def _sides(at: int, low: int, high: int) -> Any:
    """Return the flag of the neighbour on whose side the whole box lies, or 0."""
    return np.int32(np.int32(high - at) < 0) | np.int32(np.int32(at - low) < 0) << 1


@kernel
def _to_front(targets: Keys, count: int, needed: NDArray[np.uint8]) -> int:
    """Count the needed targets. The others stay among the first `count`, for the box's sibling."""
    kept = 0
    for start in range(0, count, 64):
        word = equal_bits(needed, start, 1) & ~np.uint64(0) >> np.uint64(max(start + 64 - count, 0))
        while word:
            i, front = np.uint64(start + trailing_zeros(word)), np.uint64(kept)
            targets[i], targets[front] = targets[front], targets[i]
            word &= word - np.uint64(1)
            kept += 1
    return kept


@kernel
def _try_all(
    queries: Keys,
    first: int,
    last: int,
    targets: Keys,
    count: int,
    starts: tuple[int, int],
    steps: Vector,
    packet: Floats,
) -> None:
    """Fill the quarters of `packet` with the queries' planes, rows, columns and least squares."""
    for lane in range(_PACKET):
        z, y, x = _place(queries[np.uint64(min(first + lane, last - 1))], starts)
        packet[lane], packet[_PACKET + lane], packet[2 * _PACKET + lane] = z, y, x
        packet[3 * _PACKET + lane] = np.inf
    for i in range(count):
        z, y, x = _place(targets[i], starts)
        for lane in range(_PACKET):
            dz, dy, dx = (
                z - packet[lane],
                y - packet[_PACKET + lane],
                x - packet[2 * _PACKET + lane],
            )
            dz, dy, dx = dz * steps[0], dy * steps[1], dx * steps[2]
            square = dz * dz + dy * dy + dx * dx
            packet[3 * _PACKET + lane] = least(square, packet[3 * _PACKET + lane])
