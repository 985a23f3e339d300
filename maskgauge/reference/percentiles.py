"""The rules by which libraries read a percentile from a list of distances."""

import math

from maskgauge.core.convention import Percentile
from maskgauge.reference.distances import Directed, Floats

# A rank or a cumulative weight within this share of its target has reached it: 0.07 × 100 is 7.
_ROUNDING = 1e-12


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
