"""Where a mask's boundary must pass: between each foreground centre and its background neighbours.

A crossing is one such pair, and so one face of the voxels' staircase. Foreground voxels that only
touch diagonally are apart, as in marching cubes.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.voxels.borders import border
from maskgauge.reference.voxels.packing import Bits, Indices

Bytes = NDArray[np.int8]
Places = NDArray[np.int64]

_FLAT, _CONVEX, _CONCAVE = range(3)


@dataclass(frozen=True, kw_only=True, eq=False)
class Crossings:
    """A mask's crossings and how they join. Coordinates are (plane, row, column), in voxels.

    Attributes
    ----------
    middles
        The point halfway between the two centres, (n, 3).
    outward
        The step from the foreground centre to the background one, (n, 3).
    neighbours
        The crossing beyond each side of the face, (n, 2) in an image and (n, 4) in a volume.
    bends
        0 where that neighbour continues the face's plane, 1 round an edge and 2 in a groove.
    rings
        The ring at each corner of the face, in order round it. A ring is the crossings that
        marching squares or cubes would join in one segment or polygon.
    cells
        The middle of the cell, between 4 or 8 voxel centres, that holds each ring, (m, 3).
    """

    middles: Floats
    outward: Bytes
    neighbours: Indices
    bends: Bytes
    rings: Indices
    cells: Floats


def crossings(mask: Bits) -> Crossings:
    """Return the crossings of a mask that is not empty."""
    steps, sides, facing, back = _compass(mask.ndim)
    _, rows, words = mask.words.shape
    strides = np.array([rows * words * 64, words * 64, 1])
    jumps = steps @ strides
    octets = mask.words.reshape(-1).view(np.uint8)

    def filled(places: Places) -> NDArray[np.bool_]:
        return np.asarray(octets[places >> 3] >> (places & 7) & 1, bool)

    voxels = border(mask).indices().T.astype(np.int64)
    places = voxels @ strides
    exposed = ~filled(places[:, None] + jumps)
    owner, direction = np.nonzero(exposed)
    numbers = np.cumsum(exposed, dtype=np.int32).reshape(exposed.shape) - 1

    count, inner, ahead = sides.shape[1], places[owner], jumps[direction]
    bends = np.empty((len(owner), count), np.int8)
    neighbours: Indices = np.empty(bends.shape, np.int32)
    following = np.empty_like(neighbours)
    for side in range(count):
        beside = inner + jumps[sides[direction, side]]
        bends[:, side] = bend = np.where(filled(beside), filled(beside + ahead) * _CONCAVE, _CONVEX)
        beyond = np.where(bend == _CONVEX, inner, beside + ahead * (bend == _CONCAVE))
        turn = direction, side, bend
        neighbours[:, side] = numbers[np.searchsorted(places, beyond), facing[turn]]
        # Corner j lies between sides j and j + 1. In an image it is side j.
        following[:, side] = neighbours[:, side] * count + (back[turn] - (mask.ndim - 2)) % count

    first: Indices = np.arange(following.size, dtype=np.int32)
    for _ in range(3):  # a ring has at most 7 crossings
        first, following = np.minimum(first, first[following.ravel()]), following.take(following)
    leads = first == np.arange(len(first), dtype=np.int32)
    leader, corner = np.divmod(np.flatnonzero(leads), count)
    diagonals = steps[sides] + (mask.ndim - 2) * steps[np.roll(sides, -1, axis=1)]
    middles = voxels[owner] + steps[direction] / 2
    return Crossings(
        middles=middles,
        outward=steps[direction].astype(np.int8),
        neighbours=neighbours,
        bends=bends,
        rings=(np.cumsum(leads, dtype=np.int32) - 1)[first].reshape(-1, count),
        cells=middles[leader] + diagonals[direction[leader], corner] / 2,
    )


@cache
def _compass(ndim: int) -> tuple[Places, Places, Places, Places]:
    """Return the directions in which a face can look, and three tables of their numbers.

    The first holds each face's sides, anticlockwise. The others hold, by direction, side and bend,
    where the neighbour looks and which of its sides leads back.
    """
    axes = np.eye(3, dtype=np.int64)[3 - ndim :]
    steps = np.concatenate([axes, -axes])
    number = {tuple(step): index for index, step in enumerate(steps)}

    def around(step: Places) -> list[int]:
        first = np.cross((1, 0, 0), step) if ndim == 2 else np.roll(step, 1)
        second = np.cross(step, first)
        ordered = (first, -first) if ndim == 2 else (first, second, -first, -second)
        return [number[tuple(side)] for side in ordered]

    sides = [around(step) for step in steps]
    facing, back = np.empty((2, 2 * ndim, 2 * ndim - 2, 3), np.int64)
    for direction, index in np.ndindex(facing.shape[:2]):
        step, side = steps[direction], steps[sides[direction][index]]
        turns = {_FLAT: (step, -side), _CONVEX: (side, step), _CONCAVE: (-side, -step)}
        for bend, (looks, returns) in turns.items():
            facing[direction, index, bend] = theirs = number[tuple(looks)]
            back[direction, index, bend] = sides[theirs].index(number[tuple(returns)])
    return steps, np.array(sides), facing, back
