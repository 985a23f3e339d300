"""The estimate of a mask's continuous boundary, as a mesh that agrees with every voxel."""

import math

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.bits import Bits
from maskgauge.reference.compiled import kernel
from maskgauge.reference.crossings import Crossings, crossings
from maskgauge.reference.distances import Floats
from maskgauge.reference.elements import Indices, Vector, cross, dot, minus
from maskgauge.reference.patches import evaluate, local_surfaces

_CLEARANCE = 0.01  # of a voxel, between a vertex and the voxel centres
_MOST_ANISOTROPY = 8.0
_STAY = 0.03
_ESCAPE = 0.93
_TOUCHING = 1e-7


def estimate(mask: Bits, spacing: tuple[float, ...]) -> tuple[Floats, Indices]:
    """Return the vertices, in voxels, and the segments or triangles, all facing outwards."""
    found = crossings(mask)
    steps = np.ones(3)
    steps[-mask.ndim :] = np.minimum(np.divide(spacing, min(spacing)), _MOST_ANISOTROPY)
    steps /= steps.prod() ** (1 / mask.ndim)
    fits = local_surfaces(found, steps)
    on_edges = found.middles + found.outward * _roots(fits, found.outward * steps)[:, None]
    wanted = _hubs(found, fits, on_edges, steps)
    hubs = found.cells + np.clip(wanted, _CLEARANCE - 0.5, 0.5 - _CLEARANCE)
    wanted = found.cells + np.clip(wanted, -0.5 - _ESCAPE, 0.5 + _ESCAPE)
    for share in (1.0, 0.5):
        moved = hubs + share * (wanted - hubs)
        hubs = np.where(_harmless(on_edges, found.rings, hubs, moved)[:, None], moved, hubs)
    own = np.broadcast_to(np.arange(len(fits))[:, None], found.rings.shape)
    rings = found.rings + len(fits)
    if mask.ndim == 2:
        elements = np.stack([own[:, 0], rings[:, 0], rings[:, 1], own[:, 1]], axis=1)
    else:
        elements = np.stack([own, rings, np.roll(rings, -1, axis=1)], axis=2)
    return np.concatenate([on_edges, hubs])[:, -mask.ndim :], elements.reshape(-1, mask.ndim)


@kernel
def _roots(fits: Floats, edges: Floats) -> Floats:
    """Return where each function is 0 along its crossing, from −1/2 to 1/2."""
    roots = np.zeros(len(fits))
    for row in range(len(fits)):
        z, y, x = edges[row, 0], edges[row, 1], edges[row, 2]
        value, slope = fits[row, 0], fits[row, 1] * z + fits[row, 2] * y + fits[row, 3] * x
        bend = evaluate(fits, row, z, y, x)[0] - value - slope
        rise = slope + np.sqrt(max(slope * slope - 4 * bend * value, 0.0))
        roots[row] = min(max(-2 * value / max(rise, 1e-3), _CLEARANCE - 0.5), 0.5 - _CLEARANCE)
    return roots


def _hubs(found: Crossings, fits: Floats, on_edges: Floats, steps: Floats) -> Floats:
    return _meet(found.rings, found.cells, found.middles, on_edges, fits, steps, _STAY)


@kernel
def _meet(
    rings: Indices,
    cells: Floats,
    middles: Floats,
    on_edges: Floats,
    fits: Floats,
    steps: Floats,
    stay: float,
) -> Floats:
    """Return, from the middle of its cell, the point nearest to all of a ring's surfaces."""
    members, counts = np.zeros((len(cells), 7), np.int64), np.zeros(len(cells), np.int64)
    for crossing in range(len(rings)):
        for corner in range(rings.shape[1]):
            ring = rings[crossing, corner]
            members[ring, counts[ring]] = crossing
            counts[ring] += 1
    hubs = np.zeros((len(cells), 3))
    offsets = np.zeros(7)
    for ring in range(len(cells)):
        count = counts[ring]
        z = y = x = 0.0
        for member in range(count):
            c = members[ring, member]
            z += (on_edges[c, 0] - cells[ring, 0]) * steps[0] / count
            y += (on_edges[c, 1] - cells[ring, 1]) * steps[1] / count
            x += (on_edges[c, 2] - cells[ring, 2]) * steps[2] / count
            offsets[member] = evaluate(
                fits,
                c,
                (on_edges[c, 0] - middles[c, 0]) * steps[0],
                (on_edges[c, 1] - middles[c, 1]) * steps[1],
                (on_edges[c, 2] - middles[c, 2]) * steps[2],
            )[0]
        for _ in range(4):
            zz = yy = xx = stay * count
            zy = zx = yx = rz = ry = rx = 0.0
            for member in range(count):
                c = members[ring, member]
                value, gz, gy, gx = evaluate(
                    fits,
                    c,
                    z + (cells[ring, 0] - middles[c, 0]) * steps[0],
                    y + (cells[ring, 1] - middles[c, 1]) * steps[1],
                    x + (cells[ring, 2] - middles[c, 2]) * steps[2],
                )
                value -= offsets[member]
                zz, yy, xx = zz + gz * gz, yy + gy * gy, xx + gx * gx
                zy, zx, yx = zy + gz * gy, zx + gz * gx, yx + gy * gx
                rz, ry, rx = rz + gz * value, ry + gy * value, rx + gx * value
            a, b, d = yy * xx - yx * yx, zx * yx - zy * xx, zy * yx - zx * yy
            e, f, g = zz * xx - zx * zx, zy * zx - zz * yx, zz * yy - zy * zy
            determinant = zz * a + zy * b + zx * d
            z -= (a * rz + b * ry + d * rx) / determinant
            y -= (b * rz + e * ry + f * rx) / determinant
            x -= (d * rz + f * ry + g * rx) / determinant
        hubs[ring, 0], hubs[ring, 1], hubs[ring, 2] = z / steps[0], y / steps[1], x / steps[2]
    return hubs


@kernel
def _harmless(on_edges: Floats, rings: Indices, hubs: Floats, moved: Floats) -> NDArray[np.bool_]:
    """Return which hubs can move, whichever others do, with no element passing a voxel centre."""
    harmless = np.ones(len(hubs), np.bool_)
    corners = rings.shape[1]
    for crossing in range(len(rings)):
        apex = _row(on_edges, crossing)
        for corner in range(corners):
            hub = rings[crossing, corner]
            start, end = _row(hubs, hub), _row(moved, hub)
            if start == end:
                continue
            for beside in (corner + 1, corner + corners - 1):
                other = rings[crossing, beside % corners]
                for places in (hubs, moved):
                    # A segment sweeps a triangle, which is the base of this tetrahedron.
                    last = (1.0, apex[1], apex[2]) if corners == 2 else _row(places, other)
                    if _holds_a_centre(apex, start, end, last):
                        harmless[hub] = False
    return harmless


@kernel
def _row(points: Floats, row: int) -> Vector:
    return points[row, 0], points[row, 1], points[row, 2]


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
