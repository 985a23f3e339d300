"""The distribution of the distances from or to a mesh, by randomized quasi-Monte Carlo.

A mesh has too many facets for quadrature. So its distances are taken at the points of a lattice,
which is shifted at random several times, and the spread of the answers gives the error.
"""

import random
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from maskgauge.shapes.charts import Array, Coordinates, Of
from maskgauge.shapes.mesh import Mesh
from maskgauge.shapes.shape import Shape
from maskgauge.shapes.truth.estimate import TrueValue

_SHIFTS, _STUDENT = 8, 3.5  # and the half-width of their mean's 99% interval, in standard errors
_POINTS = (2**12, 2**14, 2**16)  # for each chart and shift. Past the last, an error stays as it is
_LOOSER, _LEAST_ERROR = 5, 0.4  # the tolerance beside quadrature's, and a share of it
# Steps whose multiples fill a square or a cube evenly: the golden and the plastic number's.
_STRIDES = {2: (0.6180339887498949,), 3: (0.7548776662466927, 0.5698402909980532)}
# The search for an extreme: its climbers at first and at last, and the tries of each in a round.
_MOST_CLIMBERS, _FEWEST_CLIMBERS, _TRIES, _ROUNDS = 256, 8, 12, 24

Statistic = Callable[[Array, Array], float]


def has_mesh(*shapes: Shape) -> bool:
    """Return whether any part of these shapes is a mesh."""
    return any(isinstance(part, Mesh) for shape in shapes for part in shape.parts)


class Sampling:
    """The pooled distribution of the distances from each source to its target.

    Shares are refined to within five times `tolerance`, and lengths to that times `voxel`.
    """

    def __init__(
        self, legs: Sequence[tuple[Shape, Shape]], of: Of, *, voxel: float, tolerance: float
    ) -> None:
        self._legs, self._of, self._voxel = legs, of, voxel
        self._tolerance = _LOOSER * tolerance
        self._lattices = cache(self._lattice)

    @cached_property
    def size(self) -> float:
        """The sources' area or volume."""
        if self._of == "filled":
            return sum(source.volume for source, _ in self._legs)
        return float(self._lattices(_POINTS[0])[1].sum() / _SHIFTS)

    def share(self, distance: float) -> TrueValue:
        """Return the share within `distance`, inclusive."""
        level = distance + 1e-9 * self._voxel
        return self._refined(lambda d, w: w[d <= level].sum() / w.sum(), self._tolerance)

    def moment(self, power: int) -> TrueValue:
        """Return the mean of the distances to the power 1 or 2."""
        tolerance = self._tolerance * self._voxel**power
        return self._refined(lambda d, w: (d**power * w).sum() / w.sum(), tolerance)

    def quantile(self, share: float) -> TrueValue:
        """Return the least distance that `share` is within; at 0 and 1, the extremes."""
        if share in (0, 1):
            sign = 1 if share else -1
            found = [self._extreme(part, to, sign) for of, to in self._legs for part in of.parts]
            return max(found, key=lambda each: sign * each.value)
        return self._refined(partial(_quantile, share), self._tolerance * self._voxel)

    def _refined(self, statistic: Statistic, tolerance: float) -> TrueValue:
        for count in _POINTS:
            distances, weights = self._lattices(count)
            each = list(map(statistic, distances, weights))
            error = _STUDENT * float(np.std(each, ddof=1)) / _SHIFTS**0.5
            if error <= tolerance:
                break
        value = float(statistic(distances.ravel(), weights.ravel()))
        return TrueValue(value=value, error=max(error, _LEAST_ERROR * tolerance))

    def _lattice(self, count: int) -> tuple[Array, Array]:
        """Return the distances and their weights, as (shift, point)."""
        found = []
        for source, target in self._legs:
            for points, weights in _samples(source, self._of, count):
                distances = np.zeros(len(weights))
                distances[weights > 0] = self._distances(target, points[:, weights > 0])
                found.append(np.reshape([distances, weights], (2, _SHIFTS, count)))
        distances, weights = np.concatenate(found, axis=2)
        return distances, weights

    def _distances(self, target: Shape, points: Array) -> Array:
        if self._of == "filled":
            return np.maximum(target.distance(list(points)), 0)
        return target.separation(list(points))

    def _extreme(self, source: Shape, target: Shape, sign: int) -> TrueValue:
        """Return the greatest (1) or least (-1) distance.

        The best samples climb: each tries random steps that stay on the source. After each round
        the steps are shorter, and the lowest climbers drop out.
        """
        samples = _samples(source, "boundary", _POINTS[0])
        step = 2 * (sum(weights.sum() for _, weights in samples) / _SHIFTS**2 / _POINTS[0]) ** 0.5
        samples += _samples(source, "filled", _POINTS[0] // 8) if self._of == "filled" else []
        corners = [source.vertices.T] if isinstance(source, Mesh) else []
        corners = [each for each in corners if each.shape[1] < _SHIFTS * _POINTS[0]]
        points = np.hstack([*corners, *(each[:, weights > 0] for each, weights in samples)])
        heights, tops = sign * self._distances(target, points), []
        draws, climbers = np.random.RandomState(0), _MOST_CLIMBERS
        for _ in range(_ROUNDS):
            best = np.argsort(-heights, kind="stable")[:climbers]
            tries: Array = points[:, best, None] + draws.normal(0, step, (3, len(best), _TRIES))
            tries = self._onto(source, tries)
            tried = np.column_stack([heights[best], sign * self._distances(target, tries)])
            tries = np.concatenate([points[:, best, None], tries], axis=2)
            points, heights = tries[:, range(len(best)), tried.argmax(axis=1)], tried.max(axis=1)
            tops.append(float(heights.max()))
            step, climbers = 0.75 * step, max(3 * climbers // 4, _FEWEST_CLIMBERS)
        least = _LEAST_ERROR * self._tolerance * self._voxel
        return TrueValue(value=abs(tops[-1]), error=max(tops[-1] - tops[_ROUNDS // 2], least))

    def _onto(self, source: Shape, points: Array) -> Array:
        nearest = np.array(source.nearest(list(points)))
        if self._of == "filled":
            return np.where(source.contains(list(points)), points, nearest)
        return nearest


def _samples(source: Shape, of: Of, count: int) -> list[tuple[Array, Array]]:
    """Return each chart's points as (3, shift × point), and the area or volume of each."""
    found = []
    for chart in source.charts(of):
        points, density = chart.place(_unit_lattice(len(chart.lengths), count))
        *columns, weights = np.broadcast_arrays(*points, np.divide(density, count))
        found.append((np.array(columns), weights))
    return found


def _unit_lattice(ndim: int, count: int) -> Coordinates:
    stream, index = random.Random(count), np.arange(count)
    return [
        np.concatenate([(index * stride + stream.random()) % 1 for _ in range(_SHIFTS)])
        for stride in (1 / count, *_STRIDES[ndim])
    ]


def _quantile(share: float, distances: Array, weights: Array) -> float:
    return float(np.quantile(distances, share, weights=weights, method="inverted_cdf"))
