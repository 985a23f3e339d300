"""Every placement of a template's points in an edge image: the best, or the score of each."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.threads import each, threads
from maskgauge.reference.matching import transform
from maskgauge.reference.matching.translations import score_rows, search
from maskgauge.reference.points.early_break import scattered

Integers = NDArray[np.int64]

_LOOKUPS_WORTH_THREADS = 2**21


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
        found = transform.exact(self.edges, self.spacing)
        steps = self._steps(found)
        starts = found.strides[:2] @ np.indices(self.counts[:2]).reshape(2, -1)
        scores = np.empty((len(starts), self.counts[2]))
        parts = list(zip(*(np.array_split(a, threads()) for a in (starts, scores)), strict=True))
        each(
            lambda part: score_rows(found.squares, steps, self.rank, self.spacing[2], *part),
            parts,
            heavy=scores.size * len(steps) > _LOOKUPS_WORTH_THREADS,
        )
        return scores.reshape(self.counts)

    def _search(
        self, found: transform.Transform, spacing: Floats, cap: float
    ) -> tuple[float, Integers]:
        tied = np.zeros(self.counts, bool)
        steps = self._steps(found)
        square = search(found.squares, found.strides, spacing, steps, self.rank, float(cap), tied)
        return square, np.flatnonzero(tied)

    def _steps(self, found: transform.Transform) -> NDArray[np.uint64]:
        # Points from all over the template reject a placement sooner than neighbours do.
        return (self.points @ found.strides)[scattered(len(self.points))].view(np.uint64)
