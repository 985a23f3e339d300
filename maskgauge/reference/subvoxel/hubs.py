"""Each ring's vertex, its hub: where the surfaces round it meet, if no centre changes sides."""

import math

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, along, cross, dot, minus, vector
from maskgauge.reference.subvoxel.crossings import INSIDE, Crossings, Graph
from maskgauge.reference.subvoxel.quadrics import BELIEF, evaluate, quadric, scaled
from maskgauge.reference.voxels.packing import Indices

_OUTSIDE = 1.43  # the same for a corner that reaches between the centres into the next cell
_STAY, _DAMPING = 0.003, 0.008  # the pull towards a ring's mean, and against each step
_FARTHEST_SQUARED, _NEAR_SQUARED = 2.0, 0.12  # of a meeting that is believed: by ring, and at least
_TOUCHING = 1e-7


@kernel
def meetings(
    rings: Indices,
    count: int,
    fits: Floats,
    roots: Floats,
    graph: Graph,
    steps: Vector,
) -> Floats:
    """Return the point nearest to the surfaces of each ring's crossings, and to their mean.

    Where the surfaces agree it lies on them, and where they differ it lies on their crease or
    corner. Surfaces that meet much farther off than the ring is wide are not believed. The mean
    alone would give the plain mesh.
    """
    (middles, outward, _), zero = graph, (0.0, 0.0, 0.0)
    members, sizes = np.zeros((count, 7), np.int32), np.zeros(count, np.uint8)
    for own in range(len(rings)):
        for corner in range(rings.shape[1]):
            ring = rings[own, corner]
            members[ring, sizes[ring]] = own
            sizes[ring] += 1
    meetings = np.zeros((count, 3))
    for ring in range(count):
        size, mean, width, belief, shift = sizes[ring], zero, 0.0, 0.0, zero
        for member in range(size):
            own = members[ring, member]
            mean = along(
                mean, along(vector(middles, own), vector(outward, own), roots[own]), 1 / size
            )
            belief += fits[own, BELIEF] / size
        for _ in range(2):  # steps of Gauss and Newton's method
            ridge = (_STAY + _DAMPING) * size
            a, b, c = (ridge, 0.0, 0.0), (0.0, ridge, 0.0), (0.0, 0.0, ridge)
            pull = along(zero, shift, _STAY * size)
            for member in range(size):
                own = members[ring, member]
                function, place = (
                    quadric(fits, own),
                    scaled(minus(mean, vector(middles, own)), steps),
                )
                vertex = along(zero, scaled(vector(outward, own), steps), roots[own])
                width = max(width, dot(minus(vertex, place), minus(vertex, place)))
                height, normal = evaluate(function, along(place, shift, 1.0))
                height -= evaluate(function, vertex)[0]  # not 0 where the mask held the vertex back
                a, b = along(a, normal, normal[0]), along(b, normal, normal[1])
                c, pull = along(c, normal, normal[2]), along(pull, normal, height)
            step = dot(cross(b, c), pull), dot(cross(c, a), pull), dot(cross(a, b), pull)
            shift = along(shift, step, -1 / dot(a, cross(b, c)))
        far = dot(shift, shift) / (_FARTHEST_SQUARED * width + _NEAR_SQUARED)
        belief /= 1 + far**8
        for axis in range(3):
            meetings[ring, axis] = mean[axis] + belief * shift[axis] / steps[axis]
    return meetings


def hold(hubs: Floats, found: Crossings, on_edges: Floats) -> None:
    """Pull each hub into its cell, then let it back out in two tries, if the mask allows that."""
    hubs -= found.cells
    wanted = np.clip(hubs, -_OUTSIDE, _OUTSIDE) + found.cells
    np.clip(hubs, -INSIDE, INSIDE, out=hubs)
    hubs += found.cells
    for _ in range(2):
        np.copyto(hubs, wanted, where=_harmless(on_edges, found.rings, hubs, wanted)[:, None])
        wanted += hubs
        wanted /= 2


@kernel
def _harmless(on_edges: Floats, rings: Indices, hubs: Floats, moved: Floats) -> NDArray[np.bool_]:
    """Return which hubs can move, whichever others do, with no element passing a voxel centre.

    A triangle sweeps a tetrahedron as one hub moves. Its other hub may have moved already or not,
    and both are tried.
    """
    free = np.ones(len(hubs), np.bool_)
    corners = rings.shape[1]
    for crossing in range(len(rings)):
        apex = vector(on_edges, crossing)
        for corner in range(corners):
            hub = rings[crossing, corner]
            start, end = vector(hubs, hub), vector(moved, hub)
            if start == end:
                continue
            for trial in range(corners):
                other = rings[crossing, (corner + 1 + (trial & 2)) % corners]
                last = vector(moved, other) if trial & 1 else vector(hubs, other)
                if corners == 2:  # a segment sweeps a triangle, which is this one's base
                    last = 1.0, apex[1], apex[2]
                if _holds_a_centre(apex, start, end, last):
                    free[hub] = False
    return free


@kernel
def _holds_a_centre(a: Vector, b: Vector, c: Vector, d: Vector) -> bool:
    """Return whether a tetrahedron holds or touches a point with whole coordinates.

    It does if the four tetrahedra that the point makes with its faces have volumes of one sign.
    """
    planes = _between(a[0], b[0], c[0], d[0])
    rows = _between(a[1], b[1], c[1], d[1])
    columns = _between(a[2], b[2], c[2], d[2])
    for z in range(planes[0], planes[1]):
        for y in range(rows[0], rows[1]):
            for x in range(columns[0], columns[1]):
                centre = float(z), float(y), float(x)
                p, q, r, s = minus(a, centre), minus(b, centre), minus(c, centre), minus(d, centre)
                pq, rs = cross(p, q), cross(r, s)
                parts = dot(q, rs), -dot(p, rs), dot(s, pq), -dot(r, pq)
                if min(parts) > -_TOUCHING or max(parts) < _TOUCHING:
                    return True
    return False


@kernel
def _between(a: float, b: float, c: float, d: float) -> tuple[int, int]:
    return math.ceil(min(a, b, c, d) - _TOUCHING), math.floor(max(a, b, c, d) + _TOUCHING) + 1
