"""Each distance metric as a few lines on the weighted distances, and the rules for a percentile."""

import math
from collections.abc import Iterable
from functools import partial
from typing import cast

import numpy as np

from maskgauge.core.convention import Convention, Percentile
from maskgauge.core.metric import Metric
from maskgauge.reference.distances import Directed, Floats, pooled
from maskgauge.reference.jit.threads import each

_HEAVY_POINTS = 20_000  # fewer are sorted before a thread wakes
# A rank or a cumulative weight within this share of its target has reached it: 0.07 × 100 is 7.
_ROUNDING = 1e-12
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
        return cast(float, metric.row.miss) if any(side.count for side in sides) else math.nan

    match metric.kind, None if metric.parameter is None else float(metric.parameter):
        case "hd", None:
            return max(sides[0].largest, sides[-1].largest)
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
            return _pooled_mean([_within(side, tolerance) for side in sides], sides)
        case "assd" | "asd", _:
            return _pooled_mean([side.summed for side in sides], sides)
        case "mhd", _:
            return max(map(_mean, sides))
        case "masd", _:
            return sum(map(_mean, sides)) / 2
        case "ahd", _:
            return sum(map(_mean, sides))
        case "mse", _:
            return _pooled_mean(map(_squares, sides), sides)
        case "rmse", _:
            return math.sqrt(_pooled_mean(map(_squares, sides), sides))
        case "hd-squared", _:
            return max(side.largest for side in sides) ** 2
        case "chamfer-squared", _:
            return sum(_squares(side) / side.weight for side in sides)
    raise AssertionError(f"{metric} is not a distance metric")


def _pooled_mean(totals: Iterable[float], sides: list[Directed]) -> float:
    return sum(totals) / sum([side.weight for side in sides])


def _mean(side: Directed) -> float:
    return side.summed / side.weight


def _squares(side: Directed) -> float:
    return side.total(np.square(side.distances))


def _within(side: Directed, tolerance: float) -> float:
    return side.total(side.distances <= tolerance * (1 + _FLOAT32_ROUNDING)) + side.zeros


def partial_rank(fraction: float, count: int) -> int:
    """Return K = ceil(fraction × count), at least 1."""
    return max(1, math.ceil(fraction * count * (1 - _ROUNDING)))


def quantile(side: Directed, share: float, rule: Percentile) -> float:
    """Return the distance below which `share` (0 to 1) of a non-empty list lies."""
    if side.weights is not None:
        return _weighted(*side.cumulative, side.weights, share, rule)
    last, rank = side.count - 1, share * side.count * (1 + _ROUNDING)
    match rule:
        case "linear":
            position = share * last
        case "inverse-cdf":
            position = partial_rank(share, side.count) - 1
        case "lower":
            position = math.floor(share * last * (1 + _ROUNDING))
        case "rounded-rank":
            position = math.floor(rank + 0.5) - 1
        case "floor-rank":
            position = math.floor(rank) - 1
        case "next-rank":
            position = math.floor(rank)
    return _at_position(side, min(max(position, 0), last))


def _at_position(side: Directed, position: float) -> float:
    """Interpolate between the order statistics on either side of `position`, counted from 0."""
    above = math.ceil(position) - side.zeros
    if above < 0:
        return 0.0
    upper, short = float(side.ascending[above]), math.ceil(position) - position
    if not short:
        return upper
    lower = float(side.ascending[above - 1]) if above else 0.0
    return upper - short * (upper - lower)


def _weighted(
    ascending: Floats, reached: Floats, weights: Floats, share: float, rule: Percentile
) -> float:
    total = float(reached[-1])

    def first_to_reach(weight: float) -> int:
        return int(reached.searchsorted(weight * (1 - _ROUNDING)))

    if rule == "inverse-cdf":
        return float(ascending[-1 if share == 1 else first_to_reach(share * total)])
    # The mean of the inverse CDF over a window as wide as the lightest point, slid from the first
    # point to the last. For equal weights that is the usual interpolation, and the order of tied
    # distances cannot change it.
    window = float(weights.min())
    end = share * (total - window) + window
    index = first_to_reach(end)
    upper = float(ascending[index])
    if index == 0:
        return upper
    short = min(max(1 - (end - float(reached[index - 1])) / window, 0.0), 1.0)
    return upper - short * (upper - float(ascending[index - 1]))
