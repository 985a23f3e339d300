"""Pairing objects one to one. Only pairs that overlap are listed, so no table is ever square."""

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.components.labelling import Integers, Mask

_WHOLE = 2.0**36  # whole-number costs keep the solver's sums exact, so that ties cannot stall it
_BATCH = 500


def one_to_one(
    first: Integers, second: Integers, iou: NDArray[np.float64], *, optimal: bool
) -> Mask:
    """Return which pairs to keep: the best first or, if `optimal`, those of the largest sum."""
    kept = (np.bincount(first)[first] == 1) & (np.bincount(second)[second] == 1)
    if len(contested := np.flatnonzero(~kept)):
        rule = _largest_sum if optimal else _best_first
        kept[contested] = rule(first[contested], second[contested], iou[contested])
    return kept


def _best_first(first: Integers, second: Integers, iou: NDArray[np.float64]) -> Mask:
    kept, taken = np.zeros(len(iou), bool), set[int]()
    order = np.argsort(-iou, kind="stable")
    for pair, *ends in np.stack([order, first[order], -second[order]], axis=1).tolist():
        if taken.isdisjoint(ends):
            taken.update(ends)
            kept[pair] = True
    return kept


def _largest_sum(first: Integers, second: Integers, iou: NDArray[np.float64]) -> Mask:
    """Solve the assignment for a few clusters of overlapping objects at a time."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = first.max() + second.max() + 1
    graph = coo_array((iou, (first, first.max() + second)), (nodes, nodes))
    clusters = connected_components(graph, directed=False)[1][first]
    batches = (np.cumsum(np.bincount(clusters)) // _BATCH)[clusters]
    order = np.argsort(batches, kind="stable")
    kept = np.zeros(len(iou), bool)
    for own in np.split(order, np.flatnonzero(np.diff(batches[order])) + 1):
        kept[own] = _solved(first[own], second[own], iou[own])
    return kept


def _solved(first: Integers, second: Integers, iou: NDArray[np.float64]) -> Mask:
    from scipy.sparse import csr_matrix, eye, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    rows, columns = (np.unique(side, return_inverse=True)[1] for side in (first, second))
    costs = csr_matrix((np.rint((2 - iou) * _WHOLE), (rows, columns)))
    alone = 2 * _WHOLE * eye(costs.shape[0])  # a column for each row that stays unmatched
    partners = min_weight_full_bipartite_matching(hstack([costs, alone], "csr"))[1]
    return np.asarray(partners[rows] == columns)
