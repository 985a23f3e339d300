"""The exact distance from lattice points to the nearest point of a set.

Most points of a segmentation lie a few voxels from the other mask, and a look along the nearest
rows of bits settles them. The rest go to `far`. Both work on whole-voxel differences, so a result
depends neither on where the masks lie nor on how the points are shared among threads.
"""

from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Distance
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import leading_zeros, trailing_zeros
from maskgauge.reference.jit.threads import in_parts
from maskgauge.reference.jit.vectors import Vector
from maskgauge.reference.voxels import far
from maskgauge.reference.voxels.packing import Bits, Indices, Triple, Words

NORMS: dict[Distance, float] = {"euclidean": 2.0, "taxicab": 1.0, "chessboard": np.inf}

_NEAR_ROWS = 48  # looking along more rows costs more than the far search
_NEAR_COLUMNS = 32  # half a word
_HEAVY_NEAR, _HEAVY_FAR = 16_000, 1000  # fewer points are not worth a thread


def nearest(points: Indices, target: Bits, steps: Vector, distance: Distance) -> Floats:
    """Return each point's distance to `target`, or inf if that is empty."""
    if distance != "euclidean":
        from scipy.spatial import KDTree

        tree = KDTree(target.indices().T * steps, balanced_tree=False, compact_nodes=False)
        return np.asarray(tree.query(points.T * steps, p=NORMS[distance])[0], np.float64)
    distances, near = np.empty(points.shape[1]), _near_rows(steps, target.ndim)
    search = partial(_search_near, points, target.words, *near, distances)
    if any(in_parts(search, len(distances), _HEAVY_NEAR)):
        chosen, starts = np.flatnonzero(distances < 0), far.layout(target.words)
        keys = far.keys_of(target.words, starts)
        search = partial(far.search_far, points, chosen, keys, starts, steps, distances)
        in_parts(search, len(chosen), _HEAVY_FAR)
    return distances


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


@lru_cache(maxsize=64)
def _near_rows(steps: Vector, ndim: int) -> tuple[NDArray[np.int64], Floats, Floats]:
    """Return the nearest rows' offsets, their squared distances, and those of columns in a row."""
    reach = np.arange(-_NEAR_ROWS, _NEAR_ROWS + 1)
    offsets = np.stack(np.meshgrid(reach if ndim == 3 else [0], reach)).reshape(2, -1)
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
    first: int,
    last: int,
) -> int:
    """Write the distances of a run of points. Write -1 for the unsettled, and count those.

    In each row, nearest first, two counts of zero bits find the nearest target to either side.
    """
    planes, height, count = target.shape
    words = target.reshape(-1)
    horizon = min(rows[_NEAR_ROWS], columns[_NEAR_COLUMNS])
    unsettled = streak = skip = 0
    for n in range(np.uint64(first), np.uint64(last)):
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
