"""The estimate of a mask's continuous boundary, as a mesh that agrees with every voxel.

Each crossing has a vertex between its two centres, and each ring has one, its hub, in its cell. A
crossing's vertex is joined to the hubs round it. Such a mesh meets the lines between voxel centres
only at the crossings, so it parts foreground from background wherever the vertices lie.
"""

import math

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, along, dot, minus, vector
from maskgauge.reference.mesh.meshes import Mesh, at_vertices
from maskgauge.reference.subvoxel.constants import TUNED
from maskgauge.reference.subvoxel.crossings import INSIDE, Bytes, Crossings, Graph, crossings
from maskgauge.reference.subvoxel.hubs import hold, meetings
from maskgauge.reference.subvoxel.patches import local_surfaces
from maskgauge.reference.subvoxel.quadrics import (
    BELIEF,
    TERMS,
    WIDTH,
    add_vote,
    bend,
    evaluate,
    quadric,
    scaled,
)
from maskgauge.reference.voxels.packing import Bits, Indices

_MOST_ANISOTROPY = 8.0  # the fits treat a longer voxel as this long
_ROWS_AT_ONCE = 2**14
_CLEAR_OVERSHOOT = 0.09  # past this, a surface gives way in full


def estimate(mask: Bits, spacing: tuple[float, ...]) -> tuple[Mesh, Floats]:
    """Return the mesh in voxels, its elements facing outwards, and each vertex's roughness."""
    steps = np.ones(3)
    steps[-mask.ndim :] = np.minimum(np.divide(spacing, min(spacing)), _MOST_ANISOTROPY)
    steps /= steps.prod() ** (1 / mask.ndim)
    vertices, rough, rings = _placed(crossings(mask), (steps[0], steps[1], steps[2]))
    hubs = len(vertices) - len(rings)
    of_hubs = at_vertices(rough, rings, hubs) / at_vertices(np.ones(len(rings)), rings, hubs)
    rough = np.concatenate([rough, of_hubs])
    rings += len(rings)
    elements = np.empty((*rings.shape, mask.ndim), np.int32)
    elements[..., 0], elements[..., 1] = np.arange(len(rings))[:, None], rings
    if mask.ndim == 2:
        elements[:, 1] = elements[:, 1, ::-1]
    else:
        elements[:, :-1, 2], elements[:, -1, 2] = rings[:, 1:], rings[:, 0]
    return Mesh(vertices, elements.reshape(-1, mask.ndim)), rough


def _placed(found: Crossings, steps: Vector) -> tuple[Floats, Floats, Indices]:
    """Return the crossings' vertices and then the hubs, and each crossing's roughness and hubs."""
    roots, hubs, rough = _on_the_fits(found, steps)
    on_edges = roots[:, None] * found.outward
    on_edges += found.middles
    hold(hubs, found, on_edges)
    return np.concatenate([on_edges, hubs]), rough, found.rings


def _on_the_fits(found: Crossings, steps: Vector) -> tuple[Floats, Floats, Floats]:
    """Return each vertex's way from its crossing's middle, the hubs' places, and the roughness."""
    tuned, graph = TUNED[found.ndim], found.graph
    fits, rough = local_surfaces(found, steps, tuned)
    roots = _roots(fits, found.outward, steps)
    # A run of trimmed rows is written back once the next, which holds its last neighbours, is done.
    run = max(
        int(max((side - np.arange(len(fits))).max() for side in found.neighbours.T)), _ROWS_AT_ONCE
    )
    waiting = fits[:0]
    for start in range(0, len(fits) + run, run):
        trimmed = _trimmed(
            fits, start, min(start + run, len(fits)), roots, graph, steps, tuned.trim
        )
        fits[max(start - run, 0) : start], waiting = waiting, trimmed
    roots = _roots(fits, found.outward, steps)
    return roots, meetings(found.rings, len(found.cells), fits, roots, graph, steps), rough


@kernel
def _roots(fits: Floats, outward: Bytes, steps: Vector) -> Floats:
    """Return where each polynomial is 0 along its crossing, by the quadratic formula."""
    roots = np.zeros(len(fits))
    for row in range(len(fits)):
        function, edge = quadric(fits, row), scaled(vector(outward, row), steps)
        value, slope = function[0], dot(function[1], edge)
        rise = slope + math.sqrt(max(slope * slope - 4 * bend(function, edge) * value, 0.0))
        roots[row] = min(max(-2 * value / max(rise, 1e-3), -INSIDE), INSIDE)
    return roots


@kernel
def _trimmed(
    fits: Floats, start: int, stop: int, roots: Floats, graph: Graph, steps: Vector, trim: float
) -> Floats:
    """Return some of the surfaces, each giving way to a neighbour's that it has run through.

    A patch can explain one crossing past the crease or the tip where it should end. That vertex
    then lies outside its neighbour's surface if the two meet convexly, and inside it if not.
    """
    (middles, outward, neighbours), trimmed = graph, np.zeros((max(stop - start, 0), WIDTH))
    for row, own in enumerate(range(start, stop)):
        offset = along((0.0, 0.0, 0.0), scaled(vector(outward, own), steps), roots[own])
        normal = evaluate(quadric(fits, own), offset)[1]
        add_vote(trimmed, row, fits, own, (0.0, 0.0, 0.0), 1.0)
        for side in range(neighbours.shape[1]):
            other = neighbours[own, side]
            gap = scaled(minus(vector(middles, own), vector(middles, other)), steps)
            height, theirs = evaluate(quadric(fits, other), along(gap, offset, 1.0))
            overshoot = height * dot(minus(normal, theirs), gap) / _CLEAR_OVERSHOOT
            add_vote(trimmed, row, fits, other, gap, trim * min(max(overshoot, 0.0), 1.0))
        for term in range(TERMS):
            trimmed[row, term] /= trimmed[row, TERMS]
        trimmed[row, BELIEF] = fits[own, BELIEF]
    return trimmed
