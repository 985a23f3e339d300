"""Nearest and farthest distances between two sets of coordinates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from maskgauge.core.values import Farthest
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.instructions import BLOCK
from maskgauge.reference.jit.threads import threads
from maskgauge.reference.points.early_break import advance, in_blocks

_QUERIES_WORTH_THREADS = 4096
_FEW_REPEATS = 256


class Cloud:
    """A non-empty set of points, and the indexes that have been needed of it."""

    def __init__(self, points: Floats) -> None:
        self.points = points

    @cached_property
    def blocks(self) -> Floats:
        return in_blocks(self.points)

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
