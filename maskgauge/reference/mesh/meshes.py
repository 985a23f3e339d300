"""A mesh of segments or triangles: its elements' centres and sizes."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, along, cross, dot, minus, vector
from maskgauge.reference.voxels.packing import Indices


class Mesh(NamedTuple):
    """Coordinates as (n, 3), and the vertices of each segment (m, 2) or triangle (m, 3).

    An image lies in the plane where the first coordinate is 0. Elements of one vertex are points.
    """

    vertices: Floats
    elements: Indices

    def closest_point(self, point: Floats, element: int) -> Floats:
        """Return the point of one element that is closest to `point`."""
        corners = self.vertices[self.elements[element]]
        unit = unit_of(corners)
        return _onto(point / unit, corners / unit) * unit


def unit_of(coordinates: Floats) -> float:
    """Return the power of two that just exceeds them all.

    Dividing by it is exact, and keeps fourth powers of lengths inside float64.
    """
    return float(2.0 ** math.frexp(max(coordinates.max(), -coordinates.min()))[1])


def _onto(point: Floats, corners: Floats) -> Floats:
    """Project `point` onto a triangle, a segment or a point."""
    if len(corners) == 1:
        return corners.ravel()
    sides = corners[1:] - corners[0]
    shares = np.linalg.lstsq(sides.T, point - corners[0])[0]
    beyond = np.flatnonzero(np.array([1 - shares.sum(), *shares]) < 0)
    candidates = (_onto(point, np.delete(corners, corner, axis=0)) for corner in beyond)
    return min(candidates, key=partial(math.dist, point), default=corners[0] + shares @ sides)


@kernel
def centres(vertices: Floats, elements: Indices) -> Floats:
    """Return each element's centre, as (m, 3)."""
    found = np.empty((len(elements), 3))
    for element in range(len(elements)):
        found[element, 0], found[element, 1], found[element, 2] = centre(
            vertices, elements, element
        )
    return found


@kernel
def sizes(vertices: Floats, elements: Indices) -> Floats:
    """Return each element's length or area."""
    found, last = np.empty(len(elements)), elements.shape[1] - 1
    for element in range(len(elements)):
        first = vector(vertices, elements[element, 0])
        span = minus(vector(vertices, elements[element, 1]), first)
        if last == 2:
            span = cross(span, minus(vector(vertices, elements[element, 2]), first))
        found[element] = math.sqrt(dot(span, span)) / last
    return found


@kernel
def at_vertices(amounts: Floats, elements: Indices, count: int) -> Floats:
    """Add each element's amount to its vertices. np.bincount would copy them all to int64 first."""
    sums = np.zeros(count)
    for element in range(len(elements)):
        for corner in range(elements.shape[1]):
            sums[elements[element, corner]] += amounts[element]
    return sums


@kernel
def centre(vertices: Floats, elements: Indices, element: int) -> Vector:
    total, count = (0.0, 0.0, 0.0), elements.shape[1]
    for corner in range(count):
        total = along(total, vector(vertices, elements[element, corner]), 1.0)
    return total[0] / count, total[1] / count, total[2] / count
