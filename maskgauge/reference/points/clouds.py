"""Nearest and farthest distances between two sets of coordinates.

The farthest point comes from an early-break search (Taha and Hanbury, 2015): a point cannot be the
farthest once any target lies within the largest distance so far.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.values import Farthest
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import BLOCK, to_block
from maskgauge.reference.jit.threads import threads

_QUERIES_WORTH_THREADS = 4096
_FEW_REPEATS = 256


class Cloud:
    """A non-empty set of points, and the indexes that have been needed of it."""

    def __init__(self, points: Floats) -> None:
        self.points = points

    @cached_property
    def blocks(self) -> Floats:
        """The scattered points as (block, axis, lane). Repeats fill the last block."""
        blocks = np.empty((-(-len(self.points) // BLOCK), self.points.shape[1], BLOCK))
        _fill(self.points, _stride(len(self.points)), blocks)
        return blocks

    @cached_property
    def tree(self) -> Any:
        """SciPy's k-d tree, without the long runs of one point that it cannot split."""
        from scipy.spatial import KDTree

        # Uncompacted cells stay square, which is up to ten times faster between distant contours.
        options = {"leafsize": 32, "balanced_tree": False, "compact_nodes": False}
        tree = KDTree(self.points, **options)
        order = tree.indices
        sampled = self.points[order[::_FEW_REPEATS]]
        if (sampled[1:] == sampled[:-1]).all(axis=1).any():
            return KDTree(np.unique(self.points, axis=0), **options)
        return tree

    def distances_from(self, points: Floats, norm: float) -> Floats:
        """Return the distance from each of `points` to this set."""
        workers = threads() if len(points) >= _QUERIES_WORTH_THREADS else 1
        distances: Floats = self.tree.query(points, p=norm, workers=workers)[0]
        return distances

    def distances_to(self, other: "Cloud", norm: float) -> Floats:
        """Return the distance from each of these points to `other`."""
        order = self.tree.indices
        if len(order) < len(self.points):
            return other.distances_from(self.points, norm)
        distances = np.empty(len(order))  # neighbours in turn walk the same cached branches
        distances[order] = other.distances_from(self.points.take(order, axis=0), norm)
        return distances


@dataclass(frozen=True, kw_only=True, order=True)
class Outlier:
    """A point of one `side` of a pair, 0 or 1, ordered by its distance from the other side."""

    distance: float
    side: int = field(compare=False)
    point: Floats = field(compare=False)

    @staticmethod
    def among(distances: Floats, points: Floats, side: int) -> "Outlier":
        """Return the farthest of `points`."""
        index = distances.argmax()
        return Outlier(distance=float(distances[index]), side=side, point=points[index])


def largest(clouds: Sequence[Cloud], sides: Sequence[int], norm: float) -> Outlier:
    """Return the point of the `sides` of a pair that lies farthest from the other set.

    The early-break search runs for as long as it is ahead of what a k-d tree would cost.
    """
    bound, found = -1.0, []
    done = dict.fromkeys(sides, 0)
    # Two rounds, since a far point on either side makes the other side's scan quick.
    for side in [*sides, *sides]:
        source, target = clouds[side], clouds[1 - side]
        if done[side] < len(source.points):
            span = (done[side], len(source.points), _budget(source, target))
            done[side], index, bound = advance(source.blocks, target.blocks, norm, *span, bound)
            if index >= 0:
                point = source.blocks[index // BLOCK, :, index % BLOCK]
                distance = math.sqrt(bound) if norm == 2 else bound
                found.append(Outlier(distance=distance, side=side, point=point))
    for side in sides:
        if done[side] < len(clouds[side].points):
            distances = clouds[side].distances_to(clouds[1 - side], norm)
            found.append(Outlier.among(distances, clouds[side].points, side))
    return max(found)


def _budget(source: Cloud, target: Cloud) -> int:
    """Return about a quarter of a k-d tree's cost, in blocks. It soars with the dimension."""
    count, dimensions = source.points.shape
    return 8192 + int((count + len(target.points)) * 1.6 ** min(dimensions, 30))


def farthest_pair(clouds: Sequence[Cloud], outlier: Outlier, norm: float) -> Farthest:
    """Return the outlier with its nearest point in the other set."""
    others = clouds[1 - outlier.side].points
    nearest = others[np.linalg.norm(others - outlier.point, ord=norm, axis=1).argmin()]
    ends = [tuple(outlier.point.tolist()), tuple(nearest.tolist())]
    return Farthest(
        reference=ends[outlier.side], prediction=ends[1 - outlier.side], distance=outlier.distance
    )


def scattered(count: int) -> NDArray[np.int64]:
    """Return an order of `count` items in which every stretch samples the whole list evenly."""
    return np.arange(count) * _stride(count) % count


def _stride(count: int) -> int:
    stride = round(count * (math.sqrt(5) - 1) / 2)
    while math.gcd(stride, count) > 1:
        stride += 1
    return stride


@kernel
def _fill(points: Any, stride: int, blocks: Any) -> None:
    index = 0
    for block in range(len(blocks)):
        for lane in range(BLOCK):
            for axis in range(points.shape[1]):
                blocks[block, axis, lane] = points[index, axis]
            index += stride
            index -= len(points) if index >= len(points) else 0


@kernel
def advance(
    sources: Any, targets: Any, norm: float, start: int, end: int, budget: int, bound: float
) -> tuple[int, int, float]:
    """Scan the sources from `start` to `end`, or until `budget` blocks have been measured.

    Both sets are in blocks. Return the first source left unscanned, the last to raise `bound`
    or -1, and the raised bound. Euclidean bounds are squared.
    """
    point, farthest, block = np.empty(sources.shape[1]), -1, 0
    for source in range(start, end):
        if budget <= 0:
            return source, farthest, bound
        for axis in range(len(point)):
            point[axis] = sources[source // BLOCK, axis, source % BLOCK]
        nearest = np.inf
        for _ in range(len(targets)):
            budget -= 1
            length = to_block(point, targets, block, norm == 2, norm > 2)
            if length <= bound:
                break
            nearest = min(nearest, length)
            block = block + 1 if block + 1 < len(targets) else 0
        else:
            farthest, bound = source, nearest
    return end, farthest, bound
