"""The boundary near each crossing: the relaxed mesh, or a simple surface that explains the mask.

A patch is a plane or a quadric, fitted to part the foreground centres of some connected crossings
from their background centres. It grows for as long as it nearly does so. At each size it votes for
its surface at its crossings, and one that explains many steps of the staircase outvotes the rest.
Where none does, as on most anatomy, the relaxed mesh stands.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, along, dot, minus, vector
from maskgauge.reference.subvoxel.constants import SIZES, Tuned
from maskgauge.reference.subvoxel.crossings import Bytes, Crossings, Graph, Places
from maskgauge.reference.subvoxel.fitting import (
    CLEAR,
    HALF,
    PLACE,
    SCRATCH_ROWS,
    TABLE_ROWS,
    clearances,
    column,
    fit,
)
from maskgauge.reference.subvoxel.quadrics import (
    BELIEF,
    PLANE,
    TERMS,
    WIDTH,
    add_vote,
    evaluate,
    quadric,
    scaled,
)
from maskgauge.reference.subvoxel.relaxing import relaxed
from maskgauge.reference.voxels.packing import Indices

Hashes = NDArray[np.uint64]
Numbers = NDArray[np.uint32]  # unsigned, which spares Numba a test of each index's sign

_WIDEST_MARGIN = 0.47
_LEAST_VOTE = 0.25
_LEAST_FILL = 0.77  # a patch with a smaller share of its size has run out of boundary


def local_surfaces(found: Crossings, steps: Vector, tuned: Tuned) -> tuple[Floats, Floats]:
    """Return each crossing's surface, as a polynomial about its middle that is negative inside.

    `steps` are a voxel's sides. Near the surface, the polynomial is close to the distance from it.
    Its `BELIEF` is the mean of the votes': the relaxed mesh has its own, and a patch has 1.
    Also returns the relaxed mesh's roughness, times its share of the votes.
    """
    # A smooth patch gets no credit for a crease.
    bends = ((found.bends > 0) & ~found.creases).sum(axis=1, dtype=np.int8)
    ndim, around = found.ndim, (found.graph, bends)
    votes, rough = relaxed(found, steps, tuned)
    sizes, ranks = SIZES[ndim], _ranks(found.bends, found.neighbours)
    for terms in PLANE, 3 * ndim + 1:
        seeds, fits, size = np.flatnonzero(ranks), None, sizes.first
        while size <= sizes.largest and len(seeds):
            apart = int((size / sizes.cover / 2) ** (1 / (ndim - 1)))
            kept, fresh = _foremost(seeds, ranks, found.neighbours, apart), fits is None
            seeds, fits = seeds[kept], np.zeros((kept.sum(), WIDTH)) if fits is None else fits[kept]
            kept = _grow(seeds, fits, terms, size, sizes.limit, fresh, tuned, around, steps, votes)
            seeds, fits, size = seeds[kept], fits[kept], size * sizes.growth
    total = votes[:, TERMS].copy()
    votes[:, BELIEF] += total - 1
    votes /= total[:, None]
    rough /= total
    return votes, rough


@kernel
def _ranks(bends: Bytes, neighbours: Indices) -> Hashes:
    """Hash the staircase round each crossing, in four rounds of sums. It is 0 where all is flat.

    Patches cost too much to grow from every crossing, and a rule that picked them by position
    would change with a flip or a shift. The hash sees only bends, and in no order.
    """
    ranks = np.zeros(len(bends), np.uint64)
    for turn in range(5):
        mixed = _mixed(ranks)
        for own in range(len(ranks)):
            for side in range(bends.shape[1]):
                ranks[own] += (
                    mixed[neighbours[own, side]] if turn else _mixed(np.uint64(bends[own, side]))
                )
        ranks = _mixed(ranks) if turn else ranks
    return ranks


@kernel
def _mixed(numbers: Any) -> Any:
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    return (numbers ^ numbers >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)


@kernel
def _foremost(seeds: Places, ranks: Hashes, neighbours: Indices, steps: int) -> NDArray[np.bool_]:
    """Return which seeds no other seed outranks within so many steps.

    Each step spreads the highest rank to the neighbours.
    """
    best, wider = np.zeros(len(ranks), np.uint64), np.zeros(len(ranks), np.uint64)
    for seed in seeds:
        best[seed] = ranks[seed]
    for _ in range(steps):
        for crossing in range(len(ranks)):
            top = best[crossing]
            for side in range(neighbours.shape[1]):
                top = max(top, best[np.uint64(neighbours[crossing, side])])
            wider[crossing] = top
        best, wider = wider, best
    kept = np.zeros(len(seeds), np.bool_)
    for index in range(len(seeds)):
        kept[index] = best[seeds[index]] == ranks[seeds[index]]
    return kept


@kernel
def _grow(
    seeds: Places,
    fits: Floats,
    terms: int,
    size: float,
    limit: float,
    fresh: bool,
    tuned: Tuned,
    around: tuple[Graph, Bytes],
    steps: Vector,
    votes: Floats,
) -> NDArray[np.bool_]:
    """Refit each seed's patch to about `size` crossings, add its vote, and return which grow on.

    A fit is scaled to a slope of 1, so that its misses are lengths and its vote can be averaged.
    """
    graph, bends = around
    room = 4 * int(size) + 8  # the last layer has at most three crossings for each before it
    members, seen = np.zeros(room, np.uint32), np.zeros(len(votes), np.uint32)
    table, scratch = np.zeros((TABLE_ROWS, room)), np.zeros((SCRATCH_ROWS, WIDTH))
    alive = np.zeros(len(seeds), np.bool_)
    reach = tuned.reach * tuned.margin / size if terms == PLANE and not fresh else np.inf
    for patch in range(len(seeds)):
        members[0] = seeds[patch]
        count = _gather(members, size, fits, patch, reach, graph, steps, seen, table)
        margin = min(tuned.margin / count, _WIDEST_MARGIN)
        stiffness = tuned.stiffness * _spread(table, count)
        fit(fits, patch, terms, table, count, margin, tuned.centring, stiffness, fresh, scratch)

        function, slope, misfit = quadric(fits, patch), 0.0, 0.0
        for member in range(count):
            gradient = evaluate(function, column(table, PLACE, member))[1]
            slope, misfit = slope + dot(gradient, gradient) / count, misfit + _miss(table, member)
        if not 1e-3 < slope < 1e3:  # such as a plane through a closed surface
            continue
        for term in range(terms):
            fits[patch, term] /= math.sqrt(slope)
        misfit /= slope * margin**2
        alive[patch] = misfit < limit and count > _LEAST_FILL * size
        evidence = 0
        for member in range(count):
            evidence += bends[members[member]]
        vote = (evidence / tuned.fallback) ** tuned.power
        vote /= (1 + misfit / tuned.slack) ** tuned.harshness
        if vote > _LEAST_VOTE:
            for member in range(count):
                shy = 1 + tuned.shyness / margin**2 * _miss(table, member)
                place = column(table, PLACE, member)
                add_vote(votes, members[member], fits, patch, place, vote / (shy * shy))
    return alive


@kernel
def _gather(
    members: Numbers,
    size: float,
    fits: Floats,
    patch: int,
    reach: float,
    graph: Graph,
    steps: Vector,
    seen: Numbers,
    table: Floats,
) -> int:
    """Fill the table breadth first from a seed, in whole layers so that order cannot matter."""
    (middles, outward, neighbours), halves = graph, along((0.0, 0.0, 0.0), steps, 0.5)
    function, origin, mark = quadric(fits, patch), vector(middles, members[0]), np.uint32(patch + 1)
    seen[members[0]] = mark
    count, head, layer = 1, 0, 0
    while head < count and (head < layer or count < size):
        layer = count if head == layer else layer
        for side in range(neighbours.shape[1]):
            other: Any = np.uint32(neighbours[members[head], side])
            joins = seen[other] != mark
            if reach < np.inf and joins:
                place = scaled(minus(vector(middles, other), origin), steps)
                half = scaled(vector(outward, other), halves)
                joins = min(clearances(function, place, half)) > -reach
            seen[other], members[np.uint64(count)] = mark, other
            count += joins
        head += 1
    for member in range(count):
        for axis in range(3):
            offset = middles[members[member], axis] - origin[axis]
            table[PLACE + axis, member] = offset * steps[axis]
            table[HALF + axis, member] = outward[members[member], axis] * halves[axis]
    return count


@kernel
def _spread(table: Floats, count: int) -> float:
    """Return the variance of a patch's places."""
    squares, total = 0.0, (0.0, 0.0, 0.0)
    for member in range(count):
        place = column(table, PLACE, member)
        squares, total = squares + dot(place, place), along(total, place, 1.0)
    return (squares - dot(total, total) / count) / count + 0.1


@kernel
def _miss(table: Floats, member: int) -> float:
    """Return the square of how far a crossing's centres are on the wrong side."""
    return float(min(table[CLEAR, member], table[CLEAR + 1, member], 0.0) ** 2)
