"""Closed forms for discs, annuli, balls and shells.

The distance to such a shape depends only on the distance r from its centre, and the part of
another one that lies within r is an arc, a cap or a lens.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from maskgauge.shapes.charts import Of
from maskgauge.shapes.geometry import UNIT_BALL, Ball, Shell
from maskgauge.shapes.truth.estimate import TrueValue

Round = Ball | Shell

# Relative. It lets a plateau at exactly the tolerance count as within it.
_ROUNDING = 1e-13


def cap(ndim: int, radius: float, reach: float, offset: float) -> float:
    """Return how much of a circle or sphere lies within `reach` of a point `offset` away."""
    if reach >= radius + offset:
        cosine = -1.0
    elif reach <= abs(radius - offset):
        cosine = 1.0
    else:
        cosine = _cosine(radius, reach, offset)
    return 2 * radius * math.acos(cosine) if ndim == 2 else 2 * math.pi * radius**2 * (1 - cosine)


def lens(ndim: int, first: float, second: float, offset: float) -> float:
    """Return the area or volume common to two balls of these radii, `offset` apart."""
    if min(first, second) <= 0 or offset >= first + second:
        return 0.0
    if offset <= abs(first - second):
        return UNIT_BALL[ndim] * min(first, second) ** ndim
    sides = [(r, _cosine(r, other, offset)) for r, other in ((first, second), (second, first))]
    if ndim == 2:
        return sum(r**2 * (math.acos(c) - c * math.sqrt(1 - c * c)) for r, c in sides)
    return sum(math.pi * r**3 * (1 - c) ** 2 * (2 + c) / 3 for r, c in sides)


def _cosine(radius: float, reach: float, offset: float) -> float:
    cosine = (offset**2 + (radius - reach) * (radius + reach)) / (2 * radius * offset)
    return max(-1.0, min(1.0, cosine))


class _Leg:
    """The distances from `source` to `target`."""

    def __init__(self, source: Round, target: Round, of: Of) -> None:
        self.ndim, self.filled = source.ndim, of == "filled"
        self.offset = offset = math.dist(source.centre, target.centre)
        self.own, self.other = own, other = _radii(source), _radii(target)
        self.size = self._inside(math.inf)
        self.rounding = _ROUNDING * (own[0] + other[0] + offset)
        spans = [(abs(radius - offset), radius + offset) for radius in own]
        ends = [r for span in spans for r in span]
        if self.filled:
            spans = [(max(offset - own[0], sum(own[1:]) - offset, 0), own[0] + offset)]
        turns = [*ends, *other, 0.0, (other[0] + other[-1]) / 2]
        # The distances at which the distribution is not smooth. Its extremes are among them.
        self.knots = {self._distance(min(max(r, lo), hi)) for lo, hi in spans for r in turns}

    def within(self, distance: float) -> float:
        """Return the length, area or volume of the source within `distance` of the target."""
        reach, outer, hole = distance + self.rounding, self.other[0], sum(self.other[1:])
        if self.filled or (hole and outer - hole < 2 * reach):
            return self._inside(outer + reach) - self._inside(hole - reach)
        return sum(self._inside(r + reach) - self._inside(r - reach) for r in self.other)

    def _inside(self, reach: float) -> float:
        if self.filled:
            outer, *hole = (lens(self.ndim, radius, reach, self.offset) for radius in self.own)
            return outer - sum(hole)
        return sum(cap(self.ndim, radius, reach, self.offset) for radius in self.own)

    def _distance(self, r: float) -> float:
        if self.filled:
            return max(r - self.other[0], sum(self.other[1:]) - r, 0.0)
        return min(abs(r - radius) for radius in self.other)


def _radii(shape: Round) -> tuple[float, ...]:
    return (shape.radius, shape.hole_radius) if isinstance(shape, Shell) else (shape.radius,)


class Radial:
    """The pooled distribution of the distances from each source to its target."""

    def __init__(self, legs: Sequence[tuple[Round, Round]], of: Of) -> None:
        self._legs = [_Leg(source, target, of) for source, target in legs]
        self._knots = sorted({knot for leg in self._legs for knot in leg.knots})
        self.size = sum(leg.size for leg in self._legs)

    def share(self, distance: float) -> TrueValue:
        """Return the share within `distance`, inclusive."""
        return TrueValue(value=self._share(distance))

    def quantile(self, share: float) -> TrueValue:
        """Return the least distance that `share` is within; at 0 and 1, the extremes."""
        if share in (0, 1):
            return TrueValue(value=self._knots[-1 if share else 0])
        wanted = share * (1 - _ROUNDING)
        high = knot = next(knot for knot in self._knots if self._share(knot) >= wanted)
        low = max((below for below in self._knots if below < knot), default=knot)
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (low, middle) if self._share(middle) >= wanted else (middle, high)
        on_knot = knot - high <= 2 * max(leg.rounding for leg in self._legs)
        return TrueValue(value=knot if on_knot else high)

    def moment(self, power: int) -> TrueValue:
        """Return the mean of the distances to the power 1 or 2."""
        rough, value = (
            self._knots[0] ** power + sum(power * t ** (power - 1) * w for t, w in beyond)
            for beyond in self._beyond
        )
        error = abs(value - rough)
        return TrueValue(value=value, error=error if error > 1e-9 * value else 0.0)

    def _share(self, distance: float) -> float:
        if distance >= self._knots[-1]:
            return 1.0
        return min(sum(leg.within(distance) for leg in self._legs) / self.size, 1.0)

    @cached_property
    def _beyond(self) -> list[list[tuple[float, float]]]:
        """Distances and weights of two rules for integrating the share beyond a distance.

        The integral is a polynomial's in 3D and elliptic in 2D.
        """
        return [
            [
                (t := low + (high - low) * node, (high - low) * weight * (1 - self._share(t)))
                for low, high in pairwise(self._knots)
                for node, weight in _rule(count)
            ]
            for count in (20, 32)
        ]


@cache
def _rule(count: int) -> list[tuple[float, float]]:
    """Gauss's rule on [0, 1], under a substitution that removes square roots at the ends."""
    x, weights = np.polynomial.legendre.leggauss(count)
    nodes, slopes = (2 + 3 * x - x**3) / 4, 3 * (1 - x**2) / 4
    return list(zip(nodes.tolist(), (weights * slopes).tolist(), strict=True))
