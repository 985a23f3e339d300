"""The estimate of a mask's continuous boundary, as a mesh that agrees with every voxel.

Each crossing has a vertex between its two centres, and each ring has one, its hub, in its cell. A
crossing's vertex is joined to the hubs round it. Such a mesh meets the lines between voxel centres
only at the crossings, so it parts foreground from background wherever the vertices lie.
"""

import math

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import along, cross, dot, minus, vector
from maskgauge.reference.mesh.meshes import Mesh
from maskgauge.reference.subvoxel.crossings import Crossings, crossings
from maskgauge.reference.subvoxel.patches import local_surfaces
from maskgauge.reference.subvoxel.quadrics import TERMS, WIDTH, add_vote, bend, evaluate, quadric
from maskgauge.reference.subvoxel.sweeps import harmless
from maskgauge.reference.voxels.bits import Bits, Indices

_INSIDE = 0.49  # how far, in voxels, a vertex may be from the middle of its crossing or cell
_OUTSIDE = 1.43  # the same for a corner that reaches between the centres into the next cell
_MOST_ANISOTROPY = 8.0  # the fits treat a longer voxel as this long
_YIELD, _CLEAR_OVERSHOOT = 12.0, 0.09
_STAY, _DAMPING = 0.003, 0.008
_FARTHEST_SQUARED, _NEAR_SQUARED = 2.0, 0.12


def estimate(mask: Bits, spacing: tuple[float, ...]) -> Mesh:
    """Return the mesh in voxels, with every segment or triangle facing outwards."""
    found = crossings(mask)
    steps = np.ones(3)
    steps[-mask.ndim :] = np.minimum(np.divide(spacing, min(spacing)), _MOST_ANISOTROPY)
    steps /= steps.prod() ** (1 / mask.ndim)
    on_edges, wanted = _on_the_fits(found, steps)

    rings = found.rings + len(on_edges)
    elements = np.empty((*rings.shape, mask.ndim), np.int32)
    elements[..., 0], elements[..., 1] = np.arange(len(rings))[:, None], rings
    if mask.ndim == 2:
        elements[:, 1] = elements[:, 1, ::-1]
    else:
        elements[..., 2] = np.roll(rings, -1, axis=1)
    vertices = np.concatenate([on_edges, _hubs(found, on_edges, wanted)])
    return Mesh(vertices, elements.reshape(-1, mask.ndim))


def _on_the_fits(found: Crossings, steps: Floats) -> tuple[Floats, Floats]:
    """Return the crossings' vertices, and where the hubs are wanted, in voxels."""
    middles, edges = found.middles * steps, found.outward * steps
    fits = local_surfaces(found, middles, edges / 2)
    fits = _trimmed(fits, _roots(fits, edges) * edges, middles, found.neighbours)
    on_edges = found.middles + _roots(fits, edges) * found.outward
    wanted = _meetings(found.rings, len(found.cells), fits, middles, on_edges * steps)
    return on_edges, wanted / steps


def _hubs(found: Crossings, on_edges: Floats, wanted: Floats) -> Floats:
    """Return the hubs, as near to where they are wanted as the mask allows."""
    hubs, wanted = (
        found.cells + np.clip(wanted - found.cells, -most, most) for most in (_INSIDE, _OUTSIDE)
    )
    for share in (1.0, 0.5):
        moved = hubs + share * (wanted - hubs)
        np.copyto(hubs, moved, where=harmless(on_edges, found.rings, hubs, moved)[:, None])
    return hubs


@kernel
def _roots(fits: Floats, edges: Floats) -> Floats:
    """Return where each polynomial is 0 along its crossing, in steps from the middle, as (n, 1)."""
    roots = np.zeros((len(fits), 1))
    for row in range(len(fits)):
        function, edge = quadric(fits, row), vector(edges, row)
        value, slope = function[0], dot(function[1], edge)
        rise = slope + math.sqrt(max(slope * slope - 4 * bend(function, edge) * value, 0.0))
        roots[row, 0] = min(max(-2 * value / max(rise, 1e-3), -_INSIDE), _INSIDE)
    return roots


@kernel
def _trimmed(fits: Floats, offsets: Floats, middles: Floats, neighbours: Indices) -> Floats:
    """Return the surfaces, each giving way to a neighbour's that it has run through.

    A patch can explain one crossing past the crease or the tip where it should end. That vertex
    then lies outside its neighbour's surface if the two meet convexly, and inside it if not.
    """
    trimmed = np.zeros((len(fits), WIDTH))
    for own in range(len(fits)):
        offset = vector(offsets, own)
        normal = evaluate(quadric(fits, own), offset)[1]
        add_vote(trimmed, own, fits, own, (0.0, 0.0, 0.0), 1.0)
        for side in range(neighbours.shape[1]):
            other = neighbours[own, side]
            gap = minus(vector(middles, own), vector(middles, other))
            height, theirs = evaluate(quadric(fits, other), along(gap, offset, 1.0))
            overshoot = height * dot(minus(normal, theirs), gap) / _CLEAR_OVERSHOOT
            add_vote(trimmed, own, fits, other, gap, _YIELD * min(max(overshoot, 0.0), 1.0))
        for term in range(TERMS):
            trimmed[own, term] /= trimmed[own, TERMS]
    return trimmed


@kernel
def _meetings(rings: Indices, count: int, fits: Floats, middles: Floats, points: Floats) -> Floats:
    """Return the point nearest to the surfaces of each ring's crossings, and to their mean.

    Where the surfaces agree it lies on them, and where they differ it lies on their crease or
    corner. Surfaces that meet much farther off than the ring is wide are not believed.
    """
    members, sizes = np.zeros((count, 7), np.int32), np.zeros(count, np.uint8)
    heights = np.zeros(len(fits))  # not 0 where the mask held a vertex back from its surface
    for own in range(len(rings)):
        offset = minus(vector(points, own), vector(middles, own))
        heights[own] = evaluate(quadric(fits, own), offset)[0]
        for corner in range(rings.shape[1]):
            ring = rings[own, corner]
            members[ring, sizes[ring]] = own
            sizes[ring] += 1
    meetings = np.zeros((count, 3))
    for ring in range(count):
        size, mean, width = sizes[ring], (0.0, 0.0, 0.0), 0.0
        for member in range(size):
            mean = along(mean, vector(points, members[ring, member]), 1 / size)
        shift = 0.0, 0.0, 0.0
        for _ in range(2):  # steps of Gauss and Newton's method
            ridge = (_STAY + _DAMPING) * size
            a, b, c = (ridge, 0.0, 0.0), (0.0, ridge, 0.0), (0.0, 0.0, ridge)
            pull = along((0.0, 0.0, 0.0), shift, _STAY * size)
            for member in range(size):
                own = members[ring, member]
                spoke = minus(vector(points, own), mean)
                width = max(width, dot(spoke, spoke))
                place = along(minus(mean, vector(middles, own)), shift, 1.0)
                height, normal = evaluate(quadric(fits, own), place)
                a, b = along(a, normal, normal[0]), along(b, normal, normal[1])
                c, pull = along(c, normal, normal[2]), along(pull, normal, height - heights[own])
            step = dot(cross(b, c), pull), dot(cross(c, a), pull), dot(cross(a, b), pull)
            shift = along(shift, step, -1 / dot(a, cross(b, c)))
        far = dot(shift, shift) / (_FARTHEST_SQUARED * width + _NEAR_SQUARED)
        meetings[ring, 0], meetings[ring, 1], meetings[ring, 2] = along(
            mean, shift, 1 / (1 + far**8)
        )
    return meetings
