"""The boundary near each crossing, as a blend of the simple surfaces that agree with the mask there.

A patch is a plane, a sphere or a general quadric, fitted to part the foreground centres of some
connected crossings from their background centres. It grows for as long as it can part them, and
only over crossings that it nearly explains, so it stops at a crease. Every patch votes for its
surface at its crossings, and a large patch with few terms outvotes the rest.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.compiled import inline, kernel
from maskgauge.reference.crossings import Crossings
from maskgauge.reference.distances import Floats
from maskgauge.reference.elements import Indices

TERMS = 10
_ROOT3 = math.sqrt(3)
_MOST_STEPS = 8


class _Model(NamedTuple):
    """A kind of patch.

    Attributes
    ----------
    terms
        How many of the terms of `_terms` it uses.
    first
        The number of crossings that it starts with.
    """

    terms: int
    first: float
    margin: float
    reach: float
    slack: float
    limit: float
    favour: float
    power: float
    taper: float
    centring: float
    round_ridge: float
    ridge: float
    cover: float


_MODELS = {
    2: [
        _Model(4, 5, 1.5, 2.0, 0.5, 2.0, 8.0, 4.0, 0.3, 0.3, 0.1, 1.0, 12.0),
        _Model(5, 5, 2.0, 4.0, 0.5, 2.0, 2.0, 4.0, 0.8, 0.3, 0.1, 1.0, 12.0),
        _Model(7, 10, 3.0, 4.0, 0.5, 2.0, 0.3, 4.0, 0.8, 0.3, 0.1, 1.0, 12.0),
    ],
    3: [
        _Model(4, 12, 3.0, 2.0, 0.5, 2.0, 8.0, 3.0, 0.3, 0.3, 0.1, 1.0, 6.0),
        _Model(5, 12, 4.0, 4.0, 0.5, 2.0, 3.0, 3.0, 0.8, 0.3, 0.1, 1.0, 4.0),
        _Model(10, 24, 8.0, 4.0, 0.5, 2.0, 0.5, 3.0, 0.8, 0.3, 0.1, 1.0, 5.0),
    ],
}
_GROWTH = {2: 1.5, 3: 2.0}
_LARGEST = {2: 90, 3: 400}


def local_surfaces(found: Crossings, steps: Floats) -> Floats:
    """Return each crossing's surface, as the terms of a function that is negative inside.

    The function's origin is the crossing's middle, its axes are scaled by `steps`, and near the
    surface it is close to the distance.
    """
    ndim = found.neighbours.shape[1] // 2 + 1
    halves = found.outward * steps / 2
    votes = np.zeros((len(halves), TERMS + 1))
    # Where no patch has a say, the boundary passes through the middle.
    faces = found.outward / steps
    normals = 2 * faces + faces[found.neighbours].sum(axis=1)
    votes[:, 1:4] = 1e-3 * normals / np.linalg.norm(normals, axis=1, keepdims=True)
    votes[:, TERMS] = 1e-3
    ranks = _ranks(found)
    for model in _MODELS[ndim]:
        seeds = np.flatnonzero(ranks)
        fits = np.zeros((len(seeds), TERMS))
        size = float(model.first)
        while size <= _LARGEST[ndim] and len(seeds):
            apart = size / model.cover / 2
            kept = _foremost(seeds, ranks, found.neighbours, int(apart ** (1 / (ndim - 1))))
            seeds, fits = seeds[kept], fits[kept]
            kept = _grow(
                seeds, fits, size, model, found.middles, halves, steps, found.neighbours, votes
            )
            seeds, fits = seeds[kept], fits[kept]
            size *= _GROWTH[ndim]
    return votes[:, :TERMS] / votes[:, TERMS:]


def _ranks(found: Crossings) -> NDArray[np.uint64]:
    """Hash the staircase round each crossing. It is 0 where all is flat.

    Patches are too costly to grow from every crossing, and any rule that picked them by position
    would change with a flip or a shift. The hash sees only bends, and in no order.
    """

    def mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
        numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
        return (numbers ^ numbers >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)

    ranks: NDArray[np.uint64] = mixed(found.bends.T.astype(np.uint64)).sum(axis=0)
    for _ in range(4):
        ranks = mixed(ranks + mixed(ranks)[found.neighbours.T].sum(axis=0))
    return ranks


@kernel
def _foremost(
    seeds: Indices, ranks: NDArray[np.uint64], neighbours: Indices, steps: int
) -> NDArray[np.bool_]:
    """Return which seeds no other seed outranks within so many steps."""
    best, wider = np.zeros(len(ranks), np.uint64), np.zeros(len(ranks), np.uint64)
    for seed in seeds:
        best[seed] = ranks[seed]
    for _ in range(steps):
        for crossing in range(len(ranks)):
            top = best[crossing]
            for side in range(neighbours.shape[1]):
                top = max(top, best[neighbours[crossing, side]])
            wider[crossing] = top
        best, wider = wider, best
    kept = np.zeros(len(seeds), np.bool_)
    for index in range(len(seeds)):
        kept[index] = best[seeds[index]] == ranks[seeds[index]]
    return kept


@inline
def _terms(rows: Floats, row: int, z: float, y: float, x: float, sign: float) -> None:
    """Write the terms at a point. The last five are orthonormal, so no direction is favoured."""
    rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = sign, sign * z, sign * y, sign * x
    rows[row, 4] = sign * (z * z + y * y + x * x)
    rows[row, 5], rows[row, 6] = sign * 2 * y * x, sign * (y * y - x * x)
    rows[row, 7], rows[row, 8] = sign * 2 * z * y, sign * 2 * z * x
    rows[row, 9] = sign * (2 * z * z - y * y - x * x) / _ROOT3


@kernel
def evaluate(
    fits: Floats, row: int, z: float, y: float, x: float
) -> tuple[float, float, float, float]:
    """Return a function's value and gradient at a point."""
    ball, skew = fits[row, 4], fits[row, 9] / _ROOT3
    dz = (ball + 2 * skew) * z + fits[row, 7] * y + fits[row, 8] * x
    dy = (ball - skew + fits[row, 6]) * y + fits[row, 7] * z + fits[row, 5] * x
    dx = (ball - skew - fits[row, 6]) * x + fits[row, 8] * z + fits[row, 5] * y
    gz, gy, gx = fits[row, 1] + dz, fits[row, 2] + dy, fits[row, 3] + dx
    return fits[row, 0] + gz * z + gy * y + gx * x, gz + dz, gy + dy, gx + dx


@kernel
def _grow(
    seeds: Indices,
    fits: Floats,
    size: float,
    model: _Model,
    middles: Floats,
    halves: Floats,
    steps: Floats,
    neighbours: Indices,
    votes: Floats,
) -> NDArray[np.bool_]:
    """Refit each seed's patch to about `size` crossings, and vote. Return which can grow further."""
    room = 4 * int(size) + 8
    members, depths = np.zeros(room, np.int64), np.zeros(room, np.int64)
    seen = np.zeros(len(middles), np.int64)
    rows, active = np.zeros((3 * room, TERMS)), np.zeros(3 * room, np.bool_)
    system, work = np.zeros((TERMS + 2, TERMS)), np.zeros((TERMS + 2, TERMS))
    alive = np.zeros(len(seeds), np.bool_)
    terms = model.terms
    fresh = size == model.first
    for patch in range(len(seeds)):
        seed = seeds[patch]
        # Whole layers of neighbours join at once, so that their order does not matter.
        reach = np.inf if fresh else model.reach * model.margin / size
        members[0], seen[seed] = seed, patch + 1
        count, head = 1, 0
        _terms(rows, 0, 0.0, 0.0, 0.0, 1.0)
        while head < count and (count < size or depths[head] < depths[count - 1]):
            for side in range(neighbours.shape[1]):
                other = neighbours[members[head], side]
                if seen[other] == patch + 1:
                    continue
                seen[other] = patch + 1
                z = (middles[other, 0] - middles[seed, 0]) * steps[0]
                y = (middles[other, 1] - middles[seed, 1]) * steps[1]
                x = (middles[other, 2] - middles[seed, 2]) * steps[2]
                hz, hy, hx = halves[other, 0], halves[other, 1], halves[other, 2]
                if (
                    evaluate(fits, patch, z - hz, y - hy, x - hx)[0] < reach
                    and evaluate(fits, patch, z + hz, y + hy, x + hx)[0] > -reach
                ):
                    members[count], depths[count] = other, depths[head] + 1
                    _terms(rows, 3 * count, z, y, x, 1.0)
                    count += 1
            head += 1

        margin = min(model.margin / count, 0.47)
        for i in range(TERMS + 2):
            for j in range(TERMS):
                system[i, j] = 0.0
        spread = flux = 0.0
        for member in range(count):
            row, other = 3 * member, members[member]
            z, y, x = rows[row, 1], rows[row, 2], rows[row, 3]
            hz, hy, hx = halves[other, 0], halves[other, 1], halves[other, 2]
            _terms(rows, row + 1, z - hz, y - hy, x - hx, -1.0)
            _terms(rows, row + 2, z + hz, y + hy, x + hx, 1.0)
            active[row + 1] = active[row + 2] = False
            area = 0.25 / (hz * hz + hy * hy + hx * hx)
            _add(system, rows, row, terms, model.centring * area * margin, 0.0)
            for i in range(terms):
                system[TERMS + 1, i] += area * (rows[row + 1, i] + rows[row + 2, i])
            spread += rows[row, 4] / count
            flux += 0.75 * math.sqrt(area)
        for i in range(terms):
            ridge = 1e-4 if i < 4 else spread * (model.round_ridge if i == 4 else model.ridge)
            system[i, i] += ridge * margin * margin
        if fresh:
            _solve(system, work, terms, flux, fits, patch)
        else:
            flux = _product(system, TERMS + 1, fits, patch, terms)
        for step in range(_MOST_STEPS):
            changed = step == 0
            for member in range(count):
                for row in range(3 * member + 1, 3 * member + 3):
                    near = _product(rows, row, fits, patch, terms) < margin
                    if near != active[row]:
                        active[row], changed = near, True
                        _add(system, rows, row, terms, 1.0 if near else -1.0, margin)
            if not changed:
                break
            _solve(system, work, terms, flux, fits, patch)

        slope = misses = 0.0
        for member in range(count):
            row = 3 * member
            _, gz, gy, gx = evaluate(fits, patch, rows[row, 1], rows[row, 2], rows[row, 3])
            slope += (gz * gz + gy * gy + gx * gx) / count
            for end in range(row + 1, row + 3):
                if active[end]:
                    misses += min(_product(rows, end, fits, patch, terms), 0.0) ** 2
        if not 1e-3 < slope < 1e3:  # such as a plane through a closed surface
            continue
        for i in range(terms):
            fits[patch, i] /= math.sqrt(slope)
        misses /= slope * (model.slack * margin) ** 2
        alive[patch] = misses < model.limit and count > 0.75 * size
        weight = model.favour * count**model.power / (1 + misses) ** 3
        for member in range(count):
            row, other = 3 * member, members[member]
            share = weight * (1 - model.taper * (depths[member] / (depths[count - 1] + 0.5)) ** 2)
            value, gz, gy, gx = evaluate(fits, patch, rows[row, 1], rows[row, 2], rows[row, 3])
            votes[other, 0] += share * value
            votes[other, 1] += share * gz
            votes[other, 2] += share * gy
            votes[other, 3] += share * gx
            for i in range(4, terms):
                votes[other, i] += share * fits[patch, i]
            votes[other, TERMS] += share
    return alive


@kernel
def _product(rows: Floats, row: int, fits: Floats, patch: int, terms: int) -> float:
    total = 0.0
    for i in range(terms):
        total += rows[row, i] * fits[patch, i]
    return total


@kernel
def _add(system: Floats, rows: Floats, row: int, terms: int, weight: float, target: float) -> None:
    """Add one equation to the normal equations, whose right side is row `TERMS`."""
    for i in range(terms):
        scaled = weight * rows[row, i]
        system[TERMS, i] += scaled * target
        for j in range(i + 1):
            system[i, j] += scaled * rows[row, j]


@kernel
def _solve(system: Floats, work: Floats, terms: int, flux: float, fits: Floats, patch: int) -> None:
    """Solve by Cholesky's method, with the fit's product with the last row held at `flux`."""
    for j in range(terms):
        for k in range(j, terms + 2):
            i = k if k < terms else k - terms + TERMS
            total = system[i, j] - _product(work, i, work, j, j)
            work[i, j] = 1 / math.sqrt(total) if i == j else total * work[j, j]
    pull = flux - _product(work, TERMS, work, TERMS + 1, terms)
    pull /= _product(work, TERMS + 1, work, TERMS + 1, terms) + 1e-9
    for i in range(terms - 1, -1, -1):
        total = work[TERMS, i] + pull * work[TERMS + 1, i]
        for j in range(i + 1, terms):
            total -= work[j, i] * fits[patch, j]
        fits[patch, i] = total * work[i, i]
