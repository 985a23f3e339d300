"""The distribution of the distances between any two shapes, by adaptive quadrature.

Each question refines only the cells that can change its answer, and always starts from the same
cells, so an answer does not depend on what was asked before.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from maskgauge.shapes.cells import Cells, Sampler
from maskgauge.shapes.charts import Array, Of
from maskgauge.shapes.estimate import TrueValue
from maskgauge.shapes.shape import Shape

_FIRST_CELLS = {1: 256, 2: 300, 3: 300}
# Past either limit the answer is returned with the error that it has.
_MOST_ROUNDS = 30
_MOST_CELLS = 1_500_000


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
        beyond = self._average(lambda cells: 1 - self._within(cells, level), level, self._tolerance)
        return TrueValue(value=min(max(1 - beyond.value, 0.0), 1.0), error=beyond.error)

    def moment(self, power: int) -> TrueValue:
        """Return the mean of the distances to the power 1 or 2."""

        def moments(cells: Cells) -> Array:
            return np.sum([cells.positive_moment(power, sign) for sign in self._signs], axis=0)

        tolerance = self._tolerance * self._voxel**power
        if power == 2:  # The root of a small mean square magnifies its error.
            rough = math.sqrt(moments(self._cells) @ self._cells.weight / self.size)
            tolerance *= min(1, max(rough / self._voxel, self._tolerance))
        return self._average(moments, -self._rounding, tolerance)

    def quantile(self, share: float) -> TrueValue:
        """Return the least distance that `share` is within; at 0 and 1, the extremes."""
        if share in (0, 1):
            return self._extreme(1 if share else -1)
        tolerance = self._tolerance * self._voxel
        cells = self._cells
        value = self._solve(cells, share)
        error = abs(value - self._solve(self._parents, share))
        for _ in range(_MOST_ROUNDS):
            near = self._crossing(cells, value - error - tolerance, value + error + tolerance)
            if not near.any() or self._too_many(near):
                break
            parents = cells[near]
            children = self._sampler.split(parents)
            cells = Cells.join([cells[~near], children])
            before, value = value, self._solve(cells, share)
            level = value + self._rounding
            changes = self._changes(
                lambda c, at=level: self._within(c, at) - share, parents, children
            )  # type: ignore[misc]
            doubt = _doubt(changes) / self.size
            bracket = (self._solve(cells, share + sign * doubt) for sign in (-1, 1))
            error = max(abs(value - end) for end in (before, *bracket)) + self._rounding
            if error <= tolerance:
                break
        return TrueValue(value=value, error=error)

    def _average(self, f: Callable[[Cells], Array], level: float, tolerance: float) -> TrueValue:
        """Return the mean of `f`, which is smooth except where the distance is `level`."""
        parents, cells = self._parents, self._cells
        brood = len(cells) // len(parents)
        settled_sum = settled_weight = settled_doubt = 0.0
        error_before = math.inf
        for _ in range(_MOST_ROUNDS):
            values = f(cells)
            value = (settled_sum + values @ cells.weight) / (settled_weight + cells.weight.sum())
            changes = self._changes(lambda c, mean=value: f(c) - mean, parents, cells)  # type: ignore[misc]
            error = (settled_doubt + _doubt(changes)) / self.size
            restless = np.abs(changes) > tolerance / 10 * parents.weight
            again = np.repeat(restless, brood) | self._crossing(cells, level, level)
            # One round can agree with the last by chance.
            if again.any() and error_before < math.inf:
                error, error_before = max(error, error_before / 8), error
            else:
                error_before = error
            if error <= tolerance or not again.any() or self._too_many(again):
                break
            settled_sum += float(values[~again] @ cells.weight[~again])
            settled_weight += float(cells.weight[~again].sum())
            settled_doubt += _doubt(changes[~restless]) / 4
            parents = cells[again]
            cells = self._sampler.split(parents)
        return TrueValue(value=float(value), error=error + 1e-6 * tolerance)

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
        reach = (cells.wide + cells.narrow) / 2
        nearest, farthest = self._range(cells.mean - reach, cells.mean + reach)
        wanted = min(max(share, 1e-12), 1 - 1e-12) * (1 - 1e-12) * cells.weight.sum()
        low, high = (_weighted_rank(ends, cells.weight, wanted) for ends in (nearest, farthest))
        wanted -= cells.weight[farthest < low].sum()
        cells = cells[(farthest >= low) & (nearest <= high)]

        def excess(distance: float) -> float:
            return float(self._within(cells, distance + self._rounding) @ cells.weight - wanted)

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

    def _changes(self, f: Callable[[Cells], Array], parents: Cells, children: Cells) -> Array:
        """Return how much splitting each parent changed the integral of `f`."""
        split: Array = (f(children) * children.weight).reshape(len(parents), -1).sum(axis=1)
        return split - f(parents) * parents.weight

    def _too_many(self, chosen: NDArray[np.bool_]) -> bool:
        return bool(chosen.sum() * 2**self._sampler.ndim > _MOST_CELLS)


def _doubt(changes: Array) -> float:
    """Return the error left after `changes`: their drift, and what cancelled only by chance."""
    return abs(float(changes.sum())) + math.sqrt(changes @ changes)


def _weighted_rank(values: Array, weights: Array, wanted: float) -> float:
    order = np.argsort(values)
    rank = np.searchsorted(np.cumsum(weights[order]), wanted)
    return float(values[order[min(rank, len(order) - 1)]])
