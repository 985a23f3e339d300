"""The exact distance from lattice points to the nearest point of a set.

Most points of a segmentation lie a few voxels from the other mask, and a look along the nearest
rows of bits settles them. The rest go to a search whose cost does not grow with the distance.
Both work on whole-voxel differences, so a result does not depend on where the masks lie.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Distance
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import inline, kernel
from maskgauge.reference.jit.instructions import as_integer, leading_zeros, trailing_zeros
from maskgauge.reference.voxels.bits import Bits, Indices
from maskgauge.reference.voxels.packing import Triple, Words

Steps = tuple[float, float, float]

NORMS: dict[Distance, float] = {"euclidean": 2.0, "taxicab": 1.0, "chessboard": np.inf}

_NEAR_ROWS = 48  # looking along more rows costs more than the far search
_NEAR_COLUMNS = 32  # half a word
_LEAF = 32
_DEEPEST = 128  # each split halves one of three sides, none longer than 2**32


def nearest(points: Indices, target: Bits, steps: Steps, distance: Distance) -> Floats:
    """Return each point's distance to `target`, or inf if that is empty."""
    if distance != "euclidean":
        from scipy.spatial import KDTree

        tree = KDTree(target.indices().T * steps, balanced_tree=False, compact_nodes=False)
        return np.asarray(tree.query(points.T * steps, p=NORMS[distance])[0], np.float64)
    squares, unsettled = _search_near(points, target.words, *_near_rows(steps, target.ndim))
    if unsettled:
        _search_far(points, target.indices().astype(np.float64), steps, squares, unsettled)
    return np.sqrt(squares, out=squares)


@kernel
def nearest_point(point: Triple, target: Words, steps: Steps, norm: float) -> Triple:
    """Return the first of the points of `target` that are nearest to `point`."""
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
def _near_rows(steps: Steps, ndim: int) -> tuple[NDArray[np.int64], Floats, Floats]:
    """Return the nearest rows' offsets, their squared distances, and those of columns in a row."""
    reach = np.arange(-_NEAR_ROWS, _NEAR_ROWS + 1)
    offsets = np.stack(np.meshgrid(reach if ndim == 3 else [0], reach)).reshape(2, -1)
    rows = np.square(offsets[0] * steps[0]) + np.square(offsets[1] * steps[1])
    order = np.argsort(rows, kind="stable")[: _NEAR_ROWS + 1]
    columns = np.square(np.arange(65) * steps[2])
    return np.ascontiguousarray(offsets[:, order]), rows[order], columns


@kernel
def _search_near(
    points: Indices, target: Words, offsets: NDArray[np.int64], rows: Floats, columns: Floats
) -> tuple[Floats, int]:
    """Return squared distances, with -1 for each point that the near rows leave unsettled."""
    planes, height, count = target.shape
    words = target.reshape(-1)
    squares = np.empty(points.shape[1], np.float64)
    horizon = min(rows[_NEAR_ROWS], columns[_NEAR_COLUMNS])
    unsettled = streak = skip = 0
    for n in range(len(squares)):
        squares[n] = -1.0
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
            squares[n] = best
            streak = 0
        else:
            unsettled += 1
            skip = min(streak, 16)
            streak += 1
    return squares, unsettled


@inline
def _square(targets: Floats, i: int, z: float, y: float, x: float, steps: Steps) -> float:
    dz = (targets[0, i] - z) * steps[0]
    dy = (targets[1, i] - y) * steps[1]
    dx = (targets[2, i] - x) * steps[2]
    return float(dz * dz + dy * dy + dx * dx)


@kernel
def _search_far(
    points: Indices, targets: Floats, steps: Steps, squares: Floats, unsettled: int
) -> None:
    """Fill in the unsettled `squares`. Reorders `targets`.

    Halve the points' box again and again, and keep for each half only the targets that can be
    nearest to some point in it (the filtering step of Kanungo et al., IEEE TPAMI 24(7), 2002).
    The few that reach a small box are tried one by one.
    """
    queries = np.empty((4, unsettled + 1), np.int64)  # plane, row, column, place in `squares`
    filled = 0
    for n in range(len(squares)):
        for axis in range(3):
            queries[axis, filled] = points[axis, n]
        queries[3, filled] = n
        filled += squares[n] < 0
    scratch = np.empty(targets.shape[1], np.float64)
    bits = squares.view(np.int64)
    middle, half = np.empty(3, np.float64), np.empty(3, np.float64)
    pending = np.empty((_DEEPEST, 3), np.int64)
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, unsettled, targets.shape[1]
    depth = 1
    while depth:
        depth -= 1
        first, last, kept = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        longest = 0
        for axis in range(3):
            low = high = queries[axis, first]
            for n in range(np.uint64(first), np.uint64(last)):
                low, high = min(low, queries[axis, n]), max(high, queries[axis, n])
            middle[axis], half[axis] = (low + high) / 2, (high - low) / 2 * steps[axis]
            if half[axis] > half[longest]:
                longest = axis
        if kept > _LEAF:
            kept = _keep_possible(targets, kept, middle, half, steps, scratch)
        if last - first <= _LEAF or kept <= _LEAF:
            # Any target is a fair candidate, so a few more round the loop up to whole vectors.
            tried = min((kept + 31) & ~31, targets.shape[1])
            for n in range(first, last):
                z, y, x = float(queries[0, n]), float(queries[1, n]), float(queries[2, n])
                best = as_integer(np.inf)
                for i in range(tried):
                    best = min(best, as_integer(_square(targets, i, z, y, x, steps)))
                bits[queries[3, n]] = best
            continue
        split, cut = np.uint64(first), int(middle[longest])
        for n in range(np.uint64(first), np.uint64(last)):
            below = queries[longest, n] <= cut
            for row in range(4):
                queries[row, n], queries[row, split] = queries[row, split], queries[row, n]
            split += np.uint64(below)
        pending[depth, 0], pending[depth, 1], pending[depth, 2] = split, last, kept
        pending[depth + 1, 0], pending[depth + 1, 1], pending[depth + 1, 2] = first, split, kept
        depth += 2


@kernel
def _keep_possible(
    targets: Floats, count: int, middle: Floats, half: Floats, steps: Steps, scratch: Floats
) -> int:
    """Move to the front those of the first `count` targets that a box needs, and count them.

    A target is not needed if the whole box is nearer to the champion, the target nearest to the
    box's middle. The others stay among the first `count`, for the box's sibling.
    """
    z, y, x = middle[0], middle[1], middle[2]
    # Any target is a valid champion, so its index may overwrite the low bits of its distance.
    best = as_integer(np.inf)
    for i in range(count):
        scratch[i] = _square(targets, i, z, y, x, steps)
        best = min(best, as_integer(scratch[i]) & ~0xFFFFFFFF | i)
    champion = best & 0xFFFFFFFF
    cz, cy, cx = targets[0, champion], targets[1, champion], targets[2, champion]
    hz, hy, hx = 2 * half[0] * steps[0], 2 * half[1] * steps[1], 2 * half[2] * steps[2]
    bound = scratch[champion]
    for i in range(count):
        gain = hz * abs(targets[0, i] - cz) + hy * abs(targets[1, i] - cy)
        gain += hx * abs(targets[2, i] - cx)
        scratch[i] = (bound + gain) * (1 + 1e-12) - scratch[i]
    kept = np.uint64(0)
    for i in range(count):
        for axis in range(3):
            targets[axis, i], targets[axis, kept] = targets[axis, kept], targets[axis, i]
        kept += np.uint64(scratch[i] >= 0)
    return int(np.int64(kept))
