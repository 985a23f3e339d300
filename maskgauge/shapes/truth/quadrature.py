"""The distribution of the distances between any two shapes, by adaptive quadrature.

Each question refines only the cells that can change its answer, and always starts from the same
cells, so an answer does not depend on what was asked before.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from maskgauge.shapes.charts import Array, Of
from maskgauge.shapes.shape import Shape
from maskgauge.shapes.truth.cells import Cells, Sampler
from maskgauge.shapes.truth.estimate import TrueValue

_FIRST_CELLS = {1: 256, 2: 300, 3: 300}
# Past either limit the answer is returned with the error that it has.
_MOST_ROUNDS = 30
_MOST_CELLS = 1_500_000
# Two rounds can agree by chance. So one round is trusted to divide the error by no more than this,
_GAIN = 8
# and no error is reported below this part of the tolerance.
_LEAST_ERROR = 0.05


class Quadrature:
    """The pooled distribution of the distances from each source to its target.

    Shares are refined to within `tolerance`, and lengths to within `tolerance` times `voxel`.
    """

    def __init__(
        self, legs: Sequence[tuple[Shape, Shape]], of: Of, *, voxel: float, tolerance: float
    ) -> None:
        self._voxel, self._tolerance = voxel, tolerance
        # A filled target is at no distance from its inside; a boundary is.
        self._signs = (1,) if of == "filled" else (1, -1)
        self._rounding = 1e-9 * voxel
        pieces = [(chart, target) for source, target in legs for chart in source.charts(of)]
        self._sampler = Sampler(pieces, flat=self._rounding / 10)
        self._parents = self._sampler.cover(_FIRST_CELLS[self._sampler.ndim])
        self._cells = self._sampler.split(self._parents)
        self.size = float(self._cells.weight.sum())

    def share(self, distance: float) -> TrueValue:
        """Return the share within `distance`, inclusive."""
        level = distance + self._rounding
        within = self._average(partial(self._within, distance=level), level, self._tolerance)
        return replace(within, value=min(max(within.value, 0.0), 1.0))

    def moment(self, power: int) -> TrueValue:
        """Return the mean of the distances to the power 1 or 2."""

        def moments(cells: Cells) -> Array:
            return reduce(np.add, (cells.positive_moment(power, sign) for sign in self._signs))

        # Some metrics add both directions' means.
        tolerance = self._tolerance / 2 * self._voxel**power
        if power == 2:  # The root of a small mean square magnifies its error.
            rough = math.sqrt(self._cells.total(moments(self._cells)) / self.size)
            tolerance *= min(1, max(2 * rough / self._voxel, self._tolerance))
        return self._average(moments, None, tolerance)

    def quantile(self, share: float) -> TrueValue:
        """Return the least distance that `share` is within; at 0 and 1, the extremes."""
        if share in (0, 1):
            return self._extreme(1 if share else -1)
        tolerance = self._tolerance * self._voxel
        cells = self._cells
        value = self._solve(cells, share)
        error = latest = abs(value - self._solve(self._parents, share))
        for _ in range(_MOST_ROUNDS):
            near = self._crossing(cells, value - error - tolerance, value + error + tolerance)
            if not near.any() or self._too_many(near):
                break
            parents = cells[near]
            children = self._sampler.split(parents)
            cells = Cells.join([cells[~near], children])
            before, value = value, self._solve(cells, share)
            level = value + self._rounding
            within = (self._within(group, level) - share for group in (parents, children))
            doubt = _doubt(_changes(parents, children, *within)) + self._unseen(children, level)
            # Beside a cliff, a small doubt about the share is a large one about the distance.
            bracket = (self._solve(cells, share + sign * doubt / self.size) for sign in (-1, 1))
            earlier, latest = latest, max(abs(value - end) for end in (before, *bracket))
            error = max(latest, earlier / _GAIN)
            if error <= tolerance:
                break
        return TrueValue(value=value, error=max(error, _LEAST_ERROR * tolerance))

    def _average(
        self, f: Callable[[Cells], Array], step: float | None, tolerance: float
    ) -> TrueValue:
        """Return the mean of `f`, which jumps where the distance is `step`, or else bends at 0."""
        parents, cells, level = self._parents, self._cells, step or -self._rounding
        settled_sum = settled_weight = settled_doubt = 0.0
        latest = math.inf if step else 0.0
        for _ in range(_MOST_ROUNDS):
            values = f(cells)
            value = (settled_sum + cells.total(values)) / (settled_weight + cells.weight.sum())
            changes = _changes(parents, cells, f(parents) - value, values - value)
            restless = np.abs(changes) > tolerance / 10 * parents.weight
            again = np.repeat(restless, len(cells) // len(parents))
            again |= self._crossing(cells, level, level)
            doubt = settled_doubt + _doubt(changes)
            if step:
                rim = self._rim(cells, step)
                again |= rim
                doubt += float(cells.weight[rim].sum()) + self._unseen(cells, step)
            earlier, latest = latest, doubt / self.size
            error = max(latest, earlier / _GAIN) if again.any() else latest
            if error <= tolerance or not again.any() or self._too_many(again):
                break
            settled_sum += cells.total(values * ~again)
            settled_weight += float(cells.weight[~again].sum())
            # Halving cells leaves a third of the change still to come, at second order.
            settled_doubt += _doubt(changes[~restless]) / 3
            parents = cells[again]
            cells = self._sampler.split(parents)
        return TrueValue(value=float(value), error=max(error, _LEAST_ERROR * tolerance))

    def _unseen(self, cells: Cells, level: float) -> float:
        """Return the weight that kinks may put across `level` without a split showing it."""
        bent = cells.weight * np.minimum(cells.bend / cells.wide, 1) / 4
        return math.sqrt(np.square(bent[self._crossing(cells, level, level)]).sum())

    def _rim(self, cells: Cells, level: float) -> NDArray[np.bool_]:
        """Return the cells that may lie partly on a plateau at `level`, where the model fails.

        Only a boundary can run parallel to another: through a volume the distance always changes.
        """
        ends = np.abs(np.abs([cells.low, cells.high]) - level) <= 2 * self._rounding
        rim: NDArray[np.bool_] = (ends[0] != ends[1]) & (-1 in self._signs)
        return rim

    def _extreme(self, sign: int) -> TrueValue:
        """Return the greatest (1) or least (-1) distance, by branch and bound."""
        cells, best = self._cells, -math.inf
        for _ in range(_MOST_ROUNDS):
            sampled = sign * self._range(cells.low, cells.high)[sign > 0]
            bound = sign * self._range(cells.low - cells.bend, cells.high + cells.bend)[sign > 0]
            best = max(best, float(sampled.max()))
            error = max(float(bound.max()) - best, 0.0) + self._rounding
            hopeful = bound > best + self._rounding
            # A peak is cheap to follow further than was asked, which keeps its square accurate.
            enough = self._tolerance * self._voxel * (1 if hopeful.sum() > 100 else 0.01)
            if error <= enough or not hopeful.any() or self._too_many(hopeful):
                break
            cells = self._sampler.split(cells[hopeful])
        return TrueValue(value=abs(best), error=error)

    def _solve(self, cells: Cells, share: float) -> float:
        """Return the least distance that `share` of `cells` is within."""
        nearest, farthest = self._range(*cells.modelled)
        wanted = min(max(share, 1e-12), 1 - 1e-12) * (1 - 1e-12) * cells.weight.sum()
        low, high = (_weighted_rank(ends, cells.weight, wanted) for ends in (nearest, farthest))
        wanted -= cells.weight[farthest < low].sum()
        cells = cells[(farthest >= low) & (nearest <= high)]

        def excess(distance: float) -> float:
            return cells.total(self._within(cells, distance + self._rounding)) - float(wanted)

        if excess(low) >= 0:
            return low
        if excess(high) <= 0:
            return high
        from scipy.optimize import brentq  # Slow to import, and most runs of `published` skip it.

        return float(brentq(excess, low, high, xtol=self._rounding, disp=False))

    def _within(self, cells: Cells, distance: float) -> Array:
        below = cells.below(distance)
        return below - cells.below(-distance) if -1 in self._signs else below

    def _range(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Return the range of the distance, given that of the signed distance."""
        if -1 in self._signs:
            low, high = np.maximum(low, -high), np.maximum(high, -low)
        return np.maximum(low, 0), np.maximum(high, 0)

    def _crossing(self, cells: Cells, low: float, high: float) -> NDArray[np.bool_]:
        crossing = cells.reaches(low, high)
        return crossing | cells.reaches(-high, -low) if -1 in self._signs else crossing

    def _too_many(self, chosen: NDArray[np.bool_]) -> bool:
        return bool(chosen.sum() * 2**self._sampler.ndim > _MOST_CELLS)


def _changes(parents: Cells, children: Cells, before: Array, after: Array) -> Array:
    """Return how much splitting each parent changed an integral, given the cells' means."""
    split: Array = (after * children.weight).reshape(len(parents), -1).sum(axis=1)
    return split - before * parents.weight


def _doubt(changes: Array) -> float:
    """Return the error left after `changes`: their drift, and what cancelled only by chance."""
    return abs(float(changes.sum())) + math.sqrt(np.square(changes).sum())


def _weighted_rank(values: Array, weights: Array, wanted: float) -> float:
    order = np.argsort(values)
    rank = int(np.searchsorted(np.cumsum(weights[order]), wanted))
    return float(values[order[min(rank, len(order) - 1)]])
