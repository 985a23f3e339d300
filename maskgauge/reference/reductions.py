"""Each distance metric, as a few lines on the weighted distances."""

import math
from functools import partial
from typing import cast

import numpy as np

from maskgauge.core.convention import Convention
from maskgauge.core.metric import Metric
from maskgauge.reference.distances import Directed, pooled
from maskgauge.reference.jit.threads import each
from maskgauge.reference.percentiles import quantile

_HEAVY_POINTS = 20_000  # fewer are sorted before a thread wakes
# Headers store spacing as float32, so three steps of "1.1" must count as within 3.3.
_FLOAT32_ROUNDING = float(np.finfo(np.float32).eps)


def reduce(
    metric: Metric, convention: Convention, from_ref: Directed, from_pred: Directed
) -> float:
    """Return a distance metric. Only the convention's percentile, directions and nsd are used."""
    sides = [from_ref, from_pred]
    if metric.direction:
        sides = [sides[metric.direction == "from-pred"]]
    if not (from_ref.count and from_pred.count):
        return cast(float, metric.row.miss) if sides[0].count or sides[-1].count else math.nan

    match metric.kind, None if metric.parameter is None else float(metric.parameter):
        case "hd", None:
            return _largest(sides)
        case "hd", float(percentile):
            if convention.directions == "pooled" and len(sides) == 2:
                sides = [pooled(*sides)]
            read = partial(quantile, share=percentile / 100, rule=convention.percentile)
            found = each(read, sides, heavy=len(sides[-1].distances) > _HEAVY_POINTS)
            return sum(found) / len(found) if convention.directions == "mean" else max(found)
        case "phd", float(fraction):
            return max(quantile(side, fraction, "inverse-cdf") for side in sides)
        case "nsd", float(tolerance):
            if convention.nsd == "mean":
                return sum(_within(side, tolerance) / side.weight for side in sides) / len(sides)
            return sum(_within(side, tolerance) for side in sides) / _weight(sides)
        case "assd" | "asd", _:
            return sum(side.summed for side in sides) / _weight(sides)
        case "mhd", _:
            return max(map(_mean, sides))
        case "masd", _:
            return sum(map(_mean, sides)) / 2
        case "ahd", _:
            return sum(map(_mean, sides))
        case "mse", _:
            return sum(map(_squares, sides)) / _weight(sides)
        case "rmse", _:
            return math.sqrt(sum(map(_squares, sides)) / _weight(sides))
        case "hd-squared", _:
            return _largest(sides) ** 2
        case "chamfer-squared", _:
            return sum(_squares(side) / side.weight for side in sides)
    raise AssertionError(f"{metric} is not a distance metric")


def _weight(sides: list[Directed]) -> float:
    return sum(side.weight for side in sides)


def _largest(sides: list[Directed]) -> float:
    return max(sides[0].largest, sides[-1].largest)


def _mean(side: Directed) -> float:
    return side.summed / side.weight


def _squares(side: Directed) -> float:
    return side.total(np.square(side.distances))


def _within(side: Directed, tolerance: float) -> float:
    return side.total(side.distances <= tolerance * (1 + _FLOAT32_ROUNDING)) + side.zeros
