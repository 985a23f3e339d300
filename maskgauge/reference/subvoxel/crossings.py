"""Where a mask's boundary must pass: between each foreground centre and its background neighbours.

A crossing is one such pair, and so one face of the voxels' staircase. Foreground voxels that only
touch diagonally are apart, as in marching cubes.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.voxels.borders import border
from maskgauge.reference.voxels.packing import Bits, Indices

Bytes = NDArray[Any]  # of int8, which kernels read as they do floats
Places = NDArray[np.int64]
Halves = NDArray[Any]  # multiples of a half, in single precision, which holds them exactly
Graph = tuple[Halves, Bytes, Indices]

INSIDE = 0.49  # how far, in voxels, a vertex may be from the middle of its crossing or cell
_FLAT, _CONVEX, _CONCAVE = range(3)
_LEG = 3  # the fewest flat faces on each side of a crease
_HALF = np.float32(0.5)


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
    creases
        Whether that bend is a sharp edge along the axes, and no step of a smooth surface.
    rings
        The ring at each corner of the face, in order round it. A ring is the crossings that
        marching squares or cubes would join in one segment or polygon.
    cells
        The middle of the cell, between 4 or 8 voxel centres, that holds each ring, (m, 3).
    """

    middles: Halves
    outward: Bytes
    neighbours: Indices
    bends: Bytes
    creases: NDArray[np.bool_]
    rings: Indices
    cells: Halves
    ndim: int

    @property
    def graph(self) -> Graph:
        """What most kernels need: the middles, the outward steps and the neighbours."""
        return self.middles, self.outward, self.neighbours


def crossings(mask: Bits) -> Crossings:
    """Return the crossings of a mask that is not empty."""
    steps, sides, facing, back = _compass(mask.ndim)
    _, rows, words = mask.words.shape
    strides = np.array([rows * words * 64, words * 64, 1])
    octets, jumps = mask.words.reshape(-1).view(np.uint8), steps @ strides
    voxels = border(mask).indices().T
    places = voxels @ strides
    exposed = np.column_stack([~_filled(octets, places + jump) for jump in jumps])
    owner, direction = np.nonzero(exposed)
    numbers = np.cumsum(exposed, dtype=np.int32).reshape(exposed.shape)  # counted from 1
    neighbours, bends, following = _joined(
        octets, places, jumps, owner, direction, numbers, sides, facing, back
    )
    rings, leaders = _cycles(following.ravel())
    del exposed, numbers, following, places  # a large mask's peak of memory is here
    leader, corner = np.divmod(leaders, sides.shape[1])
    diagonals = steps[sides] + (mask.ndim - 2) * steps[np.roll(sides, -1, axis=1)]
    outward = steps.astype(np.int8)[direction]
    middles = voxels.astype(np.float32)[owner] + outward * _HALF
    return Crossings(
        middles=middles,
        outward=outward,
        neighbours=neighbours,
        bends=bends,
        creases=_creases(neighbours, bends),
        rings=rings.reshape(neighbours.shape),
        cells=middles[leader] + diagonals.astype(np.int8)[direction[leader], corner] * _HALF,
        ndim=mask.ndim,
    )


@kernel
def blurred(values: Floats, neighbours: Indices, times: int) -> Floats:
    """Average each crossing's value with its neighbours', again and again. Overwrites `values`."""
    spare, sides = np.empty(len(values)), neighbours.shape[1]
    for _ in range(times):
        for own in range(len(values)):
            total = values[own]
            for side in range(sides):
                total += values[np.uint32(neighbours[own, side])]
            spare[own] = total / (sides + 1)
        values, spare = spare, values
    return values


@kernel
def _filled(octets: NDArray[np.uint8], places: Any) -> Any:
    return octets[places >> 3] >> (places & 7) & 1 != 0


@kernel
def _joined(
    octets: NDArray[np.uint8], places: Places, jumps: Places, owners: Places, directions: Places,
    numbers: Indices, sides: Places, facing: Places, back: Places,
) -> tuple[Indices, Bytes, Indices]:  # fmt: skip
    """Return each side's neighbour and bend, and the next corner round each corner's ring.

    The voxel beside a face, and the one ahead of that, decide the bend and whose face comes next.
    Each kind of step keeps the voxels' order, so a cursor finds where it leads.
    """
    count, shape = sides.shape[1], (len(owners), sides.shape[1])
    neighbours, following, bends = (
        np.empty(shape, np.int32),
        np.empty(shape, np.int32),
        np.empty(shape, np.int8),
    )
    cursors = np.zeros(facing.shape, np.int64)
    for own in range(len(owners)):
        direction = directions[own]
        for side in range(count):
            voxel, bend = owners[own], _CONVEX
            beside = places[voxel] + jumps[sides[direction, side]]
            if _filled(octets, beside):
                bend = _CONCAVE if _filled(octets, beside + jumps[direction]) else _FLAT
                voxel, beyond = (
                    cursors[direction, side, bend],
                    beside + jumps[direction] * (bend == _CONCAVE),
                )
                while places[voxel] < beyond:
                    voxel += 1
                cursors[direction, side, bend] = voxel
            other = numbers[voxel, facing[direction, side, bend]] - 1
            neighbours[own, side], bends[own, side] = other, bend
            # Corner j lies between sides j and j + 1. In an image it is side j.
            following[own, side] = (
                other * count + (back[direction, side, bend] - count // 4) % count
            )
    return neighbours, bends, following


@kernel
def _creases(neighbours: Indices, bends: Bytes) -> NDArray[np.bool_]:
    """Where a smooth surface makes a step, the tread or the riser is short. At a crease neither."""
    count, sides = bends.shape
    long, creases = bends > 0, np.zeros(bends.shape, np.bool_)
    for own in range(count):
        for side in range(sides):
            behind, away = own, (side + sides // 2) % sides
            for _ in range(_LEG - 1):
                long[own, side] &= bends[behind, away] == 0
                behind = neighbours[behind, away]
    for own in range(count):
        for side in range(sides):
            if long[own, side]:
                other = neighbours[own, side]
                for back in range(sides):
                    creases[own, side] |= neighbours[other, back] == own and long[other, back]
    return creases


@kernel
def _cycles(following: Indices) -> tuple[Indices, Indices]:
    """Number the cycles of a permutation by walking round each. Return their first members too."""
    numbers, firsts, count = np.full(len(following), -1, np.int32), np.empty_like(following), 0
    for first in range(len(following)):
        member, firsts[count] = first, first
        if numbers[first] < 0:
            while numbers[member] < 0:
                numbers[member], member = count, following[member]
            count += 1
    return numbers, firsts[:count].copy()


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
