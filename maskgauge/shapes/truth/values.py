"""Every metric's true value, from the distribution of the distances between two shapes."""

import itertools
import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from maskgauge.core.metric import Metric
from maskgauge.shapes.charts import Of
from maskgauge.shapes.geometry import Ball, Box, Capsule, Ellipsoid
from maskgauge.shapes.shape import Shape
from maskgauge.shapes.truth.estimate import TrueValue, combine
from maskgauge.shapes.truth.overlap import overlap, shared_volume
from maskgauge.shapes.truth.quadrature import Quadrature
from maskgauge.shapes.truth.radial import Radial, Round
from maskgauge.shapes.truth.sampling import Sampling, has_mesh

TOLERANCE = 1e-3

_Question = Literal["share", "quantile", "moment"]
_Legs = tuple[tuple[Shape, Shape], ...]
_Sources = tuple[int, ...]  # 0 is the reference and 1 the prediction; both are a pooled list.


class Truth:
    """The true values of two shapes in an image of area or volume `image`, worked out on demand.

    Errors are kept below `tolerance`: times `voxel` for lengths, as it is for shares.
    """

    def __init__(
        self,
        shapes: tuple[Shape, Shape],
        *,
        voxel: float,
        image: float,
        tolerance: float = TOLERANCE,
    ) -> None:
        self._shapes, self._voxel, self._image, self._tolerance = shapes, voxel, image, tolerance
        self._answers: dict[tuple[object, ...], tuple[float, TrueValue]] = {}

    def value(self, metric: Metric, of: Of, *, pooled: bool = False) -> TrueValue:
        """Return `metric` of the filled shapes or of their boundaries."""
        reference, prediction = self._shapes
        if reference == prediction:
            return TrueValue(value=metric.best)
        if metric.row.family == "overlap":
            return overlap(metric, self._shared, reference.volume, prediction.volume, self._image)
        sides = {None: [0, 1], "from-ref": [0], "from-pred": [1]}[metric.direction]

        def each(question: _Question, number: float) -> list[TrueValue]:
            return [self._ask(of, (side,), question, number) for side in sides]

        def together(question: _Question, number: float) -> TrueValue:
            terms = each(question, number)
            sizes = [self._answers[of, (side,), question, number][0] for side in sides]
            return combine(lambda *x: np.dot(x, sizes) / sum(sizes), *terms)

        def ranked(share: float) -> TrueValue:
            if share < 1:
                return _apply(max, each("quantile", share))
            tops = [self._corner(of, s) or self._ask(of, (s,), "quantile", 1) for s in sides]
            return _apply(max, tops)

        # Of the metrics that take a number, only hd may lack one.
        number = 100 if metric.parameter is None else metric.parameter
        match metric.kind:
            case "hd" if pooled and len(sides) == 2 and number < 100:
                return self._ask(of, (0, 1), "quantile", number / 100)
            case "hd":
                return ranked(number / 100)
            case "phd":
                return ranked(number)
            case "nsd":
                return together("share", number)
            case "assd" | "asd":
                return together("moment", 1)
            case "mhd":
                return _apply(max, each("moment", 1))
            case "masd":
                return combine(lambda a, b: (a + b) / 2, *each("moment", 1))
            case "ahd":
                return _apply(sum, each("moment", 1))
            case "mse":
                return together("moment", 2)
            case "rmse":
                return combine(math.sqrt, together("moment", 2))
            case "hd-squared":
                return combine(lambda distance: distance**2, ranked(1))
            case "chamfer-squared":
                return _apply(sum, each("moment", 2))
        raise AssertionError(f"{metric} has no true value")

    @cached_property
    def _shared(self) -> TrueValue:
        # IoU moves up to twice as fast as the share of the smaller shape.
        return shared_volume(*self._shapes, voxel=self._voxel, tolerance=self._tolerance / 2.5)

    def _ask(self, of: Of, sources: _Sources, question: _Question, number: float) -> TrueValue:
        key = (of, sources, question, number)
        if key not in self._answers:
            legs = tuple((self._shapes[side], self._shapes[1 - side]) for side in sources)
            self._answers[key] = _answer(legs, of, self._voxel, self._tolerance, question, number)
        return self._answers[key][1]

    def _corner(self, of: Of, side: int) -> TrueValue | None:
        """The largest distance to a filled convex shape, where a few points decide it.

        That distance is convex, so over a box it peaks at a corner, and over a ball or a capsule
        one radius beyond the centre or an end.
        """
        source, target = self._shapes[side], self._shapes[1 - side]
        if of != "filled" or not isinstance(target, Ball | Box | Capsule | Ellipsoid):
            return None
        reach = 0.0
        for part in source.parts:
            if isinstance(part, Box):
                signs = np.array(list(itertools.product((-0.5, 0.5), repeat=part.ndim)))
                points, radius = part.centre + (signs * part.sides) @ part.frame.T, 0.0
            elif isinstance(part, Capsule):
                points, radius = np.array([part.start, part.end]), part.radius
            elif isinstance(part, Round):
                points, radius = np.array([part.centre]), part.radius
            else:
                return None
            reach = max(reach, float(target.distance(list(points.T)).max()) + radius)
        return TrueValue(value=reach)


@lru_cache(maxsize=64)  # for cases that follow one another with the same shapes on other grids
def _answer(
    legs: _Legs, of: Of, voxel: float, tolerance: float, question: _Question, number: float
) -> tuple[float, TrueValue]:
    distances = _distances(legs, of, voxel, tolerance)
    return distances.size, getattr(distances, question)(number)


# The cells or samples take megabytes, so only those of the pair in hand are kept.
@lru_cache(maxsize=6)
def _distances(
    legs: _Legs, of: Of, voxel: float, tolerance: float
) -> Radial | Quadrature | Sampling:
    if has_mesh(*legs[0]):
        return Sampling(legs, of, voxel=voxel, tolerance=tolerance)
    round_legs = [(a, b) for a, b in legs if isinstance(a, Round) and isinstance(b, Round)]
    if round_legs:
        return Radial(round_legs, of)
    return Quadrature(legs, of, voxel=voxel, tolerance=tolerance * 0.9)  # Strictly below it.


def _apply(reduction: Callable[[tuple[float, ...]], float], terms: list[TrueValue]) -> TrueValue:
    return combine(lambda *values: reduction(values), *terms)
