"""Every placement of a template's points in an edge image: the best, or the score of each."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.threads import in_parts
from maskgauge.reference.matching import transform
from maskgauge.reference.matching.translations import score_rows, search
from maskgauge.reference.points.clouds import scattered

Integers = NDArray[np.int64]

_LOOKUPS_WORTH_THREADS = 2**20


@dataclass(frozen=True, kw_only=True, eq=False)
class Placements:
    """A matching problem in three axes. Placement (0, 0, 0) leaves the points where they are.

    Attributes
    ----------
    points
        The template's voxels, moved against the low end of each axis.
    rank
        Which of the points' distances, counted from the smallest, is the score.
    counts
        How many placements each axis has room for.
    """

    edges: NDArray[np.bool_]
    points: Integers
    rank: int
    spacing: Floats
    counts: tuple[int, ...]

    def best(self) -> tuple[float, Integers]:
        """Return the least score, and the flat indices of the placements that have it."""
        steps = {float(s) for s, n in zip(self.spacing, self.edges.shape, strict=True) if n > 1}
        if len(steps) == 1:  # bytes are tested 64 at a time, and nearly every match fits in one
            square, ties = self._search(transform.capped(self.edges), np.ones(3), transform.CAP)
            if square < transform.CAP:
                return math.sqrt(square) * steps.pop(), ties
        square, ties = self._search(transform.exact(self.edges, self.spacing), self.spacing, np.inf)
        return math.sqrt(square), ties

    def scores(self) -> Floats:
        """Return the score of every placement."""
        squares, strides = transform.exact(self.edges, self.spacing)
        steps = self._steps(strides)
        starts = strides[:2] @ np.indices(self.counts[:2]).reshape(2, -1)
        scores = np.empty((len(starts), self.counts[2]))
        score = partial(score_rows, squares, steps, self.rank, self.spacing[2])
        least = 1 + _LOOKUPS_WORTH_THREADS // (self.counts[2] * len(steps))
        in_parts(lambda low, high: score(starts[low:high], scores[low:high]), len(starts), least)
        return scores.reshape(self.counts)

    def _search(
        self, found: transform.Transform, spacing: Floats, cap: float
    ) -> tuple[float, Integers]:
        tied, steps = np.zeros(self.counts, bool), self._steps(found[1])
        square = search(*found, spacing, steps, self.rank, float(cap), tied)
        return square, np.flatnonzero(tied)

    def _steps(self, strides: tuple[int, int, int]) -> NDArray[np.uint64]:
        # Points from all over the template reject a placement sooner than neighbours do.
        return (self.points @ strides)[scattered(len(self.points))].view(np.uint64)
