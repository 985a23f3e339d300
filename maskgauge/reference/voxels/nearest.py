"""The exact distance from lattice points to the nearest point of a set.

Most points of a segmentation lie a few voxels from the other mask, and a look along the nearest
rows of bits settles them. The rest go to `far`. Both work on whole-voxel differences, so a result
depends neither on where the masks lie nor on how the points are shared among threads.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Distance
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import leading_zeros, trailing_zeros
from maskgauge.reference.jit.threads import each, threads
from maskgauge.reference.jit.vectors import Vector
from maskgauge.reference.voxels.far import search_far
from maskgauge.reference.voxels.packing import (
    Bits,
    Indices,
    Triple,
    Words,
    count_by_row,
    indices_in,
)

Near = tuple[NDArray[np.int64], Floats, Floats]

NORMS: dict[Distance, float] = {"euclidean": 2.0, "taxicab": 1.0, "chessboard": np.inf}

_NEAR_ROWS = 48  # looking along more rows costs more than the far search
_NEAR_COLUMNS = 32  # half a word
_REACH = np.arange(-_NEAR_ROWS, _NEAR_ROWS + 1)
_OFFSETS = {2: np.stack([0 * _REACH, _REACH]), 3: np.reshape(np.meshgrid(_REACH, _REACH), (2, -1))}
_HEAVY_POINTS = 8000  # fewer are not worth a thread


def nearest(
    searches: Sequence[tuple[Bits, Bits]], steps: Vector, distance: Distance
) -> list[Floats]:
    """Return the distances from each first set's points to the second, or inf if that is empty."""
    if distance != "euclidean":
        from scipy.spatial import KDTree

        def query(pair: tuple[Bits, Bits]) -> Floats:
            points, targets = (bits.indices().T * steps for bits in pair)
            tree = KDTree(targets, balanced_tree=False, compact_nodes=False)
            return np.asarray(tree.query(points, p=NORMS[distance])[0], np.float64)

        return each(query, searches, heavy=searches[0][0].words.size > _HEAVY_POINTS)
    near = near_rows(steps, searches[0][0].ndim)
    before = [count_by_row(own.words) for own, _ in searches]
    found = [np.empty(counts[-1]) for counts in before]
    total = sum(map(len, found))
    parts = []
    for (own, target), counts, distances in zip(searches, before, found, strict=True):
        # Each thread gets a run of rows with about as many points as the others'.
        cuts, count = [0, len(counts) - 1], len(distances) // _HEAVY_POINTS
        if count > 1 and (count := min(count, round(threads() * len(distances) / total))) > 1:
            cuts[1:1] = counts.searchsorted(np.arange(1, count) * len(distances) // count).tolist()
        parts += [
            (own.words, begin, end, target.words, near, steps, distances[counts[begin] :])
            for begin, end in pairwise(cuts)
        ]
    each(lambda part: search(*part), parts, heavy=total > _HEAVY_POINTS)
    return found


@kernel
def search(
    own: Words, begin: int, end: int, target: Words, near: Near, steps: Vector, distances: Floats
) -> None:
    """Write the distances from a run of rows of `own`: the near ones, and then the rest."""
    points = indices_in(own, begin, end)
    unsettled = _search_near(points, target, near[0], near[1], near[2], distances)
    if unsettled:
        chosen, filled = np.empty(unsettled + 1, np.int64), 0
        for n in range(points.shape[1]):
            chosen[filled] = n
            filled += distances[n] < 0
        search_far(points, chosen[:unsettled], target, steps, distances)


@kernel
def nearest_point(point: Triple, target: Words, steps: Vector, norm: float) -> Triple:
    """Return the first of the points of `target` nearest to `point`. Far rows are passed over."""
    best, found = np.inf, (0, 0, 0)
    for z in range(target.shape[0]):
        for y in range(target.shape[1]):
            dz, dy = abs(z - point[0]) * steps[0], abs(y - point[1]) * steps[1]
            if max(dz, dy) >= best:
                continue
            for w in range(target.shape[2]):
                word = target[z, y, w]
                while word:
                    x = 64 * w + trailing_zeros(word)
                    word &= word - np.uint64(1)
                    dx = abs(x - point[2]) * steps[2]
                    if norm == 2:
                        length = np.sqrt(dz * dz + dy * dy + dx * dx)
                    else:
                        length = dz + dy + dx if norm == 1 else max(dz, dy, dx)
                    if length < best:
                        best, found = length, (z, y, x)
    return found


@lru_cache(maxsize=1024)
def near_rows(steps: Vector, ndim: int) -> Near:
    """Return the nearest rows' offsets, their squared distances, and those of columns in a row."""
    offsets = _OFFSETS[ndim]
    rows = np.square(offsets[0] * steps[0]) + np.square(offsets[1] * steps[1])
    order = np.argsort(rows, kind="stable")[: _NEAR_ROWS + 1]
    columns = np.square(np.arange(65) * steps[2])
    return np.ascontiguousarray(offsets[:, order]), rows[order], columns


@kernel
def _search_near(
    points: Indices,
    target: Words,
    offsets: NDArray[np.int64],
    rows: Floats,
    columns: Floats,
    distances: Floats,
) -> int:
    """Write the points' distances. Write -1 for the unsettled, and count those.

    In each row, nearest first, two counts of zero bits find the nearest target to either side.
    """
    planes, height, count = target.shape
    words = target.reshape(-1)
    horizon = min(rows[_NEAR_ROWS], columns[_NEAR_COLUMNS])
    unsettled = streak = skip = 0
    for n in range(points.shape[1]):
        distances[n] = -1.0
        if skip:  # the neighbours of a far point are likely far too
            skip -= 1
            unsettled += 1
            continue
        z, y, x = points[0, n], points[1, n], points[2, n]
        start = min(max(x - _NEAR_COLUMNS, 0), 64 * count - 64)
        low, shift, at = start >> 6, np.uint64(start & 63), np.uint64(x - start)
        high = (start + 63) >> 6
        best = horizon
        for k in range(_NEAR_ROWS):
            if rows[k] >= best:
                break
            plane, row = z + offsets[0, k], y + offsets[1, k]
            if np.uint64(plane) < np.uint64(planes) and np.uint64(row) < np.uint64(height):
                base = (plane * height + row) * count
                window = (words[np.uint64(base + low)] >> shift) | (
                    words[np.uint64(base + high)] << np.uint64(1) << (np.uint64(63) - shift)
                )
                gap = min(
                    trailing_zeros(window >> at), leading_zeros(window << (np.uint64(63) - at))
                )
                best = min(best, rows[k] + columns[np.uint64(gap)])
        if best < horizon:
            distances[n] = np.sqrt(best)
            streak = 0
        else:
            unsettled += 1
            skip = min(streak, 16)
            streak += 1
    return unsettled
