"""The estimate of a mask's continuous boundary, as a mesh that agrees with every voxel.

Each crossing has a vertex between its two centres, and each ring has one, its hub, in its cell. A
crossing's vertex is joined to the hubs round it. Such a mesh meets the lines between voxel centres
only at the crossings, so it parts foreground from background wherever the vertices lie.
"""

import math

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import along, dot, minus, vector
from maskgauge.reference.mesh.meshes import Mesh
from maskgauge.reference.subvoxel.crossings import Crossings, crossings
from maskgauge.reference.subvoxel.hubs import INSIDE, meetings, placed
from maskgauge.reference.subvoxel.patches import local_surfaces
from maskgauge.reference.subvoxel.quadrics import TERMS, WIDTH, add_vote, bend, evaluate, quadric
from maskgauge.reference.voxels.packing import Bits, Indices

_MOST_ANISOTROPY = 8.0  # the fits treat a longer voxel as this long
_YIELD, _CLEAR_OVERSHOOT = 12.0, 0.09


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
    vertices = np.concatenate([on_edges, placed(found, on_edges, wanted)])
    return Mesh(vertices, elements.reshape(-1, mask.ndim))


def _on_the_fits(found: Crossings, steps: Floats) -> tuple[Floats, Floats]:
    """Return the crossings' vertices, and where the hubs are wanted, in voxels."""
    middles, edges = found.middles * steps, found.outward * steps
    fits = local_surfaces(found, middles, edges / 2)
    fits = _trimmed(fits, _roots(fits, edges) * edges, middles, found.neighbours)
    on_edges = found.middles + _roots(fits, edges) * found.outward
    wanted = meetings(found.rings, len(found.cells), fits, middles, on_edges * steps)
    return on_edges, wanted / steps


@kernel
def _roots(fits: Floats, edges: Floats) -> Floats:
    """Return where each polynomial is 0 along its crossing, in steps from the middle, as (n, 1)."""
    roots = np.zeros((len(fits), 1))
    for row in range(len(fits)):
        function, edge = quadric(fits, row), vector(edges, row)
        value, slope = function[0], dot(function[1], edge)
        rise = slope + math.sqrt(max(slope * slope - 4 * bend(function, edge) * value, 0.0))
        roots[row, 0] = min(max(-2 * value / max(rise, 1e-3), -INSIDE), INSIDE)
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
