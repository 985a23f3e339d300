"""The boundary near each crossing, as a blend of the simple surfaces that explain the mask there.

A patch is a plane, a sphere or a general quadric, fitted to part the foreground centres of some
connected crossings from their background centres. It grows for as long as it nearly does so. At
each size it votes for its surface at its crossings, and large patches outvote small ones.

Lengths are in the side of a cube with one voxel's volume.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import dot, minus, vector
from maskgauge.reference.subvoxel.crossings import Bytes, Crossings, Places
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
from maskgauge.reference.subvoxel.quadrics import TERMS, WIDTH, add_vote, evaluate, quadric
from maskgauge.reference.voxels.packing import Indices

Hashes = NDArray[np.uint64]


class _Model(NamedTuple):
    """A kind of patch. docs/subvoxel.md says how the numbers were chosen.

    Attributes
    ----------
    terms
        How many terms of the polynomial it uses.
    first, cover
        The crossings that it starts with, and about how many patches of one size overlap.
    margin, centring
        The hinge's margin times the number of crossings, and the pull through their middles.
    reach
        It grows only over crossings that it misses by fewer margins than this, so that a plane
        stops at a crease and spreads along it.
    slack, limit
        Its misfit is its summed squared misses, in units of `slack` margins. Past `limit` it stops.
    favour, power, harshness
        Its vote is ``favour * (crossings / typical) ** power / (1 + misfit) ** harshness``.
    taper, shyness
        How far that vote falls towards its rim, and at a crossing that it misses.
    """

    terms: int
    first: float
    cover: float
    margin: float
    centring: float
    reach: float
    slack: float
    limit: float
    favour: float
    power: float
    harshness: float
    taper: float
    shyness: float


class _Plan(NamedTuple):
    """The patches of images or of volumes. `fallback` is the vote of the voxel's own face."""

    growth: float
    typical: float
    largest: float
    fallback: float
    stiffness: tuple[float, float]
    models: tuple[_Model, ...]


_PLANS = {
    2: _Plan(
        growth=1.5, typical=25.0, largest=100.0, fallback=1e-5, stiffness=(0.1, 0.3),
        models=(
            _Model(4, 6.75, 23.0, 3.5, 0.8, 1.8, 0.21, 5.2, 20.0, 7.3, 4.0, 0.4, 30.0),
            _Model(5, 3.7, 4.9, 1.9, 0.035, np.inf, 0.19, 17.0, 18.0, 3.2, 4.0, 0.83, 30.0),
            _Model(7, 5.5, 2.7, 5.3, 0.05, np.inf, 0.3, 5.2, 0.4, 6.0, 4.0, 0.98, 30.0),
        ),
    ),
    3: _Plan(
        growth=2.0, typical=100.0, largest=400.0, fallback=0.008, stiffness=(0.1, 0.55),
        models=(
            _Model(4, 24.0, 4.0, 17.0, 2.5, 1.24, 0.9, 4.5, 0.1, 7.1, 0.2, 0.2, 2e4),
            _Model(5, 15.0, 2.5, 4.0, 0.19, np.inf, 0.17, 6.6, 9.0, 1.8, 0.67, 0.1, 30.0),
            _Model(10, 50.0, 2.5, 14.0, 0.08, np.inf, 1.2, 4.0, 15.0, 5.0, 1.6, 0.9, 4e4),
        ),
    ),
}  # fmt: skip


def local_surfaces(found: Crossings, middles: Floats, halves: Floats) -> Floats:
    """Return each crossing's surface, as a polynomial about its middle that is negative inside.

    `middles` and `halves`, half of each step outwards, are in this module's unit. Near the surface,
    the polynomial is close to the distance from it.
    """
    ndim = found.neighbours.shape[1] // 2 + 1
    plan, ranks = _PLANS[ndim], _ranks(found.bends, found.neighbours)
    votes = np.zeros((len(ranks), WIDTH))
    votes[:, 1:4], votes[:, TERMS] = plan.fallback * found.outward, plan.fallback
    for model in plan.models:
        seeds = np.flatnonzero(ranks)
        fits: Floats = np.zeros((len(seeds), WIDTH))
        size = model.first
        while size <= plan.largest and len(seeds):
            apart = int((size / model.cover / 2) ** (1 / (ndim - 1)))
            kept = _foremost(seeds, ranks, found.neighbours, apart)
            seeds, fits = seeds[kept], fits[kept]
            kept = _grow(
                *(seeds, fits, size, model, plan.typical, plan.fallback / 4, plan.stiffness),
                *(middles, halves, found.neighbours, votes),
            )
            seeds, fits, size = seeds[kept], fits[kept], size * plan.growth
    votes /= votes[:, TERMS, None].copy()
    return votes


def _ranks(bends: Bytes, neighbours: Indices) -> Hashes:
    """Hash the staircase round each crossing. It is 0 where all is flat.

    Patches cost too much to grow from every crossing, and a rule that picked them by position
    would change with a flip or a shift. The hash sees only bends, and in no order.
    """

    def mixed(numbers: Hashes) -> Hashes:
        numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
        return (numbers ^ numbers >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)

    sides = np.ascontiguousarray(neighbours.T)
    ranks: Hashes = mixed(np.ascontiguousarray(bends.T, np.uint64)).sum(axis=0)
    for _ in range(4):
        ranks = mixed(ranks + mixed(ranks)[sides].sum(axis=0))
    return ranks


@kernel
def _foremost(seeds: Places, ranks: Hashes, neighbours: Indices, steps: int) -> NDArray[np.bool_]:
    """Return which seeds no other seed outranks within so many steps."""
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
    size: float,
    model: _Model,
    typical: float,
    least: float,
    stiffness: tuple[float, float],
    middles: Floats,
    halves: Floats,
    neighbours: Indices,
    votes: Floats,
) -> NDArray[np.bool_]:
    """Refit each seed's patch to about `size` crossings, and return which can grow on.

    Each adds to `votes`, unless its vote would be under `least`.
    """
    room = 4 * int(size) + 8  # the last layer has at most three crossings for each before it
    members, seen = np.zeros(room, np.uint64), np.zeros(len(middles), np.uint64)
    table, scratch = np.zeros((TABLE_ROWS, room)), np.zeros((SCRATCH_ROWS, WIDTH))
    alive = np.zeros(len(seeds), np.bool_)
    fresh = size == model.first
    reach = np.inf if fresh else model.reach * model.margin / size
    for patch in range(len(seeds)):
        members[0] = seeds[patch]
        count = _gather(members, size, fits, patch, reach, middles, halves, neighbours, seen)
        origin, squares, z, y, x = vector(middles, seeds[patch]), 0.0, 0.0, 0.0, 0.0
        for member in range(count):
            place = minus(vector(middles, members[member]), origin)
            squares, z, y, x = squares + dot(place, place), z + place[0], y + place[1], x + place[2]
            for axis in range(3):
                table[PLACE + axis, member] = place[axis]
                table[HALF + axis, member] = halves[members[member], axis]
        centre = z / count, y / count, x / count
        spread = squares / count - dot(centre, centre) + 0.1
        margin = min(model.margin / count, 0.47)
        stiff = stiffness[0] * spread, stiffness[1] * spread
        fit(fits, patch, model.terms, table, count, margin, model.centring, stiff, fresh, scratch)

        function = quadric(fits, patch)
        slope = misfit = widest = 0.0
        for member in range(count):
            place = column(table, PLACE, member)
            gradient, offset = evaluate(function, place)[1], minus(place, centre)
            slope += dot(gradient, gradient)
            misfit += _miss(table, member)
            widest = max(widest, dot(offset, offset))
        slope /= count
        if not 1e-3 < slope < 1e3:  # such as a plane through a closed surface
            continue
        for term in range(model.terms):
            fits[patch, term] /= math.sqrt(slope)
        misfit /= slope * (model.slack * margin) ** 2
        alive[patch] = misfit < model.limit and count > 0.77 * size
        vote = model.favour * (count / typical) ** model.power / (1 + misfit) ** model.harshness
        if vote > least and (fresh or misfit < 3 * model.limit):
            taper = model.taper / (widest + 1e-9)
            for member in range(count):
                place = column(table, PLACE, member)
                offset, shy = minus(place, centre), 1 + model.shyness * _miss(table, member)
                share = (1 - taper * dot(offset, offset)) / (shy * shy)
                add_vote(votes, members[member], fits, patch, place, vote * share * share)
    return alive


@kernel
def _gather(
    members: Hashes,
    size: float,
    fits: Floats,
    patch: int,
    reach: float,
    middles: Floats,
    halves: Floats,
    neighbours: Indices,
    seen: Hashes,
) -> int:
    """List crossings outwards from the first, in whole layers so that order cannot matter."""
    function, origin, mark = quadric(fits, patch), vector(middles, members[0]), np.uint64(patch + 1)
    seen[members[0]] = mark
    count, head, layer = 1, 0, 0
    while head < count and (head < layer or count < size):
        layer = count if head == layer else layer
        for side in range(neighbours.shape[1]):
            other: Any = np.uint64(neighbours[members[head], side])  # spares a test of its sign
            joins = seen[other] != mark
            if reach < np.inf and joins:
                place = minus(vector(middles, other), origin)
                joins = min(clearances(function, place, vector(halves, other))) > -reach
            seen[other], members[np.uint64(count)] = mark, other
            count += joins
        head += 1
    return count


@kernel
def _miss(table: Floats, member: int) -> float:
    """Return the square of how far a crossing's centres are on the wrong side."""
    return float(min(table[CLEAR, member], table[CLEAR + 1, member], 0.0) ** 2)
