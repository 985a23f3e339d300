"""The plain mesh, relaxed: each vertex slides along its crossing until the surface bends evenly.

A crossing lies on one contour in an image, and on two in a volume, one for each slice through it.
The cost is how far each contour's curvature there is from the mean curvature nearby, plus a pull
to the crossing's middle. A voxel that changes moves this surface a little, and only near itself.
Where a part is thin the pull wins, and leaves the plain mesh.
"""

import math

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, along, cross, dot, least, minus, most, vector
from maskgauge.reference.subvoxel.constants import Tuned
from maskgauge.reference.subvoxel.crossings import INSIDE, Bytes, Crossings, Graph, blurred
from maskgauge.reference.subvoxel.quadrics import BELIEF, TERMS, WIDTH, scaled
from maskgauge.reference.subvoxel.roughness import roughness
from maskgauge.reference.voxels.packing import Indices

_ROUNDS = 3  # the normals and lengths are held still for each
# Thick slices have wide terraces, which take longer. No usual spacing makes this a whole number.
_STEPS_BY_ANISOTROPY = 3 * math.pi
_BLURS = 8  # of the curvature, over the neighbours


def relaxed(found: Crossings, steps: Vector, tuned: Tuned) -> tuple[Floats, Floats]:
    """Return the tangent plane at each vertex, as a polynomial with a vote of 1, and the roughness.

    A plane's `BELIEF` is 1 at a crease. Elsewhere it grows with the curvature, since a part that is
    thin for its grid has lost its tips.
    """
    # A contour ends at a crease, so there a crossing stands in for its neighbour.
    selves = np.arange(len(found.middles), dtype=np.int32)[:, None]
    neighbours, own = np.where(found.creases, selves, found.neighbours), steps[-found.ndim :]
    graph = found.middles, found.outward, neighbours
    count = int(_STEPS_BY_ANISOTROPY * max(own) / min(own))
    roots, ahead = np.zeros(len(selves)), np.zeros(len(selves))
    for first in range(0, _ROUNDS * count, count):
        rows, pulls, curvatures = _linearized(
            roots, _normals(roots, graph, steps), graph, steps, tuned
        )
        _descend(roots, ahead, rows, pulls, neighbours, first, first + count)
        del rows, pulls  # a large mask's peak of memory is near
    del ahead
    normals = _normals(roots, graph, steps)
    rough = roughness(normals, neighbours, steps)
    planes = _tangents(roots, normals, found.outward, steps)
    np.abs(curvatures, out=planes[:, BELIEF])
    planes[:, BELIEF] *= tuned.bulge
    planes[found.creases.any(axis=1), BELIEF] = 1
    return planes, rough


@kernel
def _vertex(own: int, roots: Floats, graph: Graph, steps: Vector) -> Vector:
    return scaled(along(vector(graph[0], own), vector(graph[1], own), roots[own]), steps)


@kernel
def _normals(roots: Floats, graph: Graph, steps: Vector) -> Floats:
    """Return unit normals, square to the chords between each vertex's opposite neighbours."""
    neighbours, normals = graph[2], np.empty((len(roots), 3))
    contours = neighbours.shape[1] // 2
    for own in range(len(roots)):
        first = second = (1.0, 0.0, 0.0)
        for contour in range(contours - 1, -1, -1):
            one, other = neighbours[own, contour], neighbours[own, contour + contours]
            second = first
            first = minus(_vertex(one, roots, graph, steps), _vertex(other, roots, graph, steps))
        normal = cross(first, second)
        length = math.sqrt(dot(normal, normal))
        for axis in range(3):
            normals[own, axis] = normal[axis] / length
    return normals


@kernel
def _linearized(
    roots: Floats, normals: Floats, graph: Graph, steps: Vector, tuned: Tuned
) -> tuple[Floats, Floats, Floats]:
    """Return each contour's weighted excess of curvature, the pulls, and the curvature nearby.

    An excess is a constant, and a factor for each of three roots: its own and its neighbours'.
    """
    (_, outward, neighbours), count = graph, len(roots)
    contours = neighbours.shape[1] // 2
    rows, means, pulls = np.zeros((count, contours, 4)), np.zeros(count), np.empty(count)
    for own in range(count):
        normal, here = vector(normals, own), _vertex(own, roots, graph, steps)
        rise = scaled(normal, steps)
        edge = scaled(vector(outward, own), steps)
        pulls[own] = 1 / (tuned.rigidity * dot(edge, edge))
        for contour in range(contours):
            one, other = neighbours[own, contour], neighbours[own, contour + contours]
            there = minus(_vertex(one, roots, graph, steps), here)
            back = minus(_vertex(other, roots, graph, steps), here)
            a = math.sqrt(dot(there, there) + tuned.give**2)
            b = math.sqrt(dot(back, back) + tuned.give**2)
            a, b = 2 / (a * (a + b)), 2 / (b * (a + b))
            curvature = a * dot(normal, there) + b * dot(normal, back)
            mine = -(a + b) * dot(normal, edge)
            a, b = a * dot(rise, vector(outward, one)), b * dot(rise, vector(outward, other))
            rows[own, contour, 0] = (
                curvature - mine * roots[own] - a * roots[one] - b * roots[other]
            )
            rows[own, contour, 1], rows[own, contour, 2], rows[own, contour, 3] = mine, a, b
            means[own] += curvature / contours
    means[:] = blurred(means, neighbours, _BLURS)
    for own in range(count):
        rise = scaled(vector(normals, own), steps)
        area = 1 / (abs(rise[0]) + abs(rise[1]) + abs(rise[2]))
        weight = math.sqrt(area / (1 + (tuned.thin * means[own]) ** 2))
        for contour in range(contours):
            rows[own, contour, 0] -= tuned.fullness * means[own]
            for term in range(4):
                rows[own, contour, term] *= weight
    return rows, pulls, means


@kernel
def _descend(
    roots: Floats,
    ahead: Floats,
    rows: Floats,
    pulls: Floats,
    neighbours: Indices,
    start: int,
    stop: int,
) -> None:
    """Take steps of Nesterov's method, with each root held between its two centres.

    Gershgorin's bound gives each root its rate. Nothing is summed over the whole boundary.
    """
    contours, rates, slopes = rows.shape[1], pulls.copy(), np.zeros(len(roots))
    for own in range(len(roots)):
        for contour in range(contours):
            mine, a, b = rows[own, contour, 1], rows[own, contour, 2], rows[own, contour, 3]
            total = abs(mine) + abs(a) + abs(b)
            rates[own] += total * abs(mine)
            rates[neighbours[own, contour]] += total * abs(a)
            rates[neighbours[own, contour + contours]] += total * abs(b)
    for own in range(len(roots)):
        rates[own] = 1 / rates[own]
    for step in range(start, stop):
        for own in range(len(roots)):
            for contour in range(contours):
                one = np.uint32(neighbours[own, contour])
                other = np.uint32(neighbours[own, contour + contours])
                mine, a, b = rows[own, contour, 1], rows[own, contour, 2], rows[own, contour, 3]
                excess = (
                    rows[own, contour, 0] + mine * ahead[own] + a * ahead[one] + b * ahead[other]
                )
                slopes[own] += excess * mine
                slopes[one] += excess * a
                slopes[other] += excess * b
        momentum = step / (step + 3)
        for own in range(len(roots)):
            root = ahead[own] - rates[own] * (slopes[own] + pulls[own] * ahead[own])
            root = least(most(root, -INSIDE), INSIDE)
            roots[own], ahead[own], slopes[own] = root, root + momentum * (root - roots[own]), 0.0


@kernel
def _tangents(roots: Floats, normals: Floats, outward: Bytes, steps: Vector) -> Floats:
    planes = np.zeros((len(roots), WIDTH))
    for own in range(len(roots)):
        normal = vector(normals, own)
        planes[own, 0] = -roots[own] * dot(normal, scaled(vector(outward, own), steps))
        planes[own, 1], planes[own, 2], planes[own, 3] = normal
        planes[own, TERMS] = 1.0
    return planes
