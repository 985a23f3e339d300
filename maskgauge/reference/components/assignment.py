"""Pairing objects one to one. Only pairs that overlap are listed, so no table is ever square."""

from collections import defaultdict
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.components.labelling import Integers, Mask


def one_to_one(
    first: Integers, second: Integers, iou: NDArray[np.float64], *, optimal: bool
) -> Mask:
    """Return which pairs to keep: the best first or, if `optimal`, those of the largest sum."""
    kept = (np.bincount(first)[first] == 1) & (np.bincount(second)[second] == 1)
    if len(contested := np.flatnonzero(~kept)):
        rule = _largest_sum if optimal else _best_first
        kept[contested] = rule(first[contested], second[contested], iou[contested])
    return np.asarray(kept)


def _best_first(first: Integers, second: Integers, iou: NDArray[np.float64]) -> Mask:
    kept, taken = np.zeros(len(iou), bool), set[int]()
    order = np.argsort(-iou, kind="stable")
    for pair, *ends in np.stack([order, first[order], -second[order]], axis=1).tolist():
        if taken.isdisjoint(ends):
            taken.update(ends)
            kept[pair] = True
    return kept


def _largest_sum(first: Integers, second: Integers, iou: NDArray[np.float64]) -> Mask:
    """Add one object at a time, along the cheapest chain of swaps (Jonker and Volgenant, 1987).

    The search for a chain stays among the object's neighbours. SciPy's sparse solver goes over
    every object for each one, which is quadratic in a sheet of touching cells.
    """
    costs: dict[int, dict[int, float]] = {}
    for row, column, gain in zip(first.tolist(), second.tolist(), iou.tolist(), strict=True):
        costs.setdefault(row, {-row: 0.0})[column] = -gain  # column −row leaves a row unmatched
    prices: defaultdict[int, float] = defaultdict(float)
    owners: dict[int, int] = {}
    partners: dict[int, int] = {}
    for start in costs:
        reached: dict[int, tuple[float, int]] = {}
        waiting: list[tuple[float, bool, int, int]] = []
        row, offset = start, 0.0
        while True:
            for column, cost in costs[row].items():
                heappush(waiting, (offset + cost + prices[column], column in owners, column, row))
            while waiting[0][2] in reached:
                heappop(waiting)
            length, owned, column, row = heappop(waiting)
            reached[column] = length, row
            if not owned:
                break
            row = owners[column]
            offset = length - costs[row][column] - prices[column]
        for other, (nearer, _) in reached.items():
            prices[other] += length - nearer
        while column:
            row = owners[column] = reached[column][1]
            partners[row], column = column, partners.get(row, 0)
    return np.asarray([partners[row] for row in first.tolist()] == second)
