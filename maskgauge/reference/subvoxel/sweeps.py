"""Whether a vertex can leave its cell without a voxel centre changing sides."""

import math

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, cross, dot, minus, vector
from maskgauge.reference.voxels.bits import Indices

_TOUCHING = 1e-7


@kernel
def harmless(on_edges: Floats, rings: Indices, hubs: Floats, moved: Floats) -> NDArray[np.bool_]:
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
    """Return whether a tetrahedron holds or touches a point with whole coordinates."""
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
