"""Exact distances from points to a mesh of segments or triangles.

The elements are sorted along a Z-order curve and wrapped in a tree of boxes. Neighbouring points
need nearly the same elements, however far away those are, so they walk the tree in packets, and
every test is one loop over a packet that the compiler turns into vector instructions.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.compiled import kernel
from maskgauge.reference.distances import Floats
from maskgauge.reference.threads import each
from maskgauge.reference.vectors import Vector, cross, dot, minus, vector

Indices = NDArray[np.int64]

_PACKET = 32
_LEAF = 4
_BITS = 21  # of each coordinate in a Z-order key
_DEEPEST = 3 * _BITS + 64  # a split for each bit of a key, then halvings among equal keys
_CHUNK = 128 * _PACKET
# A point this close to an element, as a share of the largest coordinate, lies on it.
_ROUNDING = 1e-13
# Below this squared sine a triangle's normal is rounding noise, and its sides stand for it.
_SLIVER = 1e-20


class Elements:
    """Segments or triangles, ready to be searched.

    Parameters
    ----------
    vertices
        Coordinates, (n, 2) or (n, 3).
    elements
        The vertices of each segment (m, 2) or triangle (m, 3). There is at least one.
    """

    def __init__(self, vertices: Floats, elements: Indices) -> None:
        self._ndim = vertices.shape[1]
        # Dividing by a power of two is exact, and keeps fourth powers of lengths inside float64.
        self._unit = 2.0 ** math.frexp(_reach(vertices))[1]
        self._vertices = self._in_space(vertices)
        triangles = np.ascontiguousarray(elements[:, [0, 1, 1]] if self._ndim == 2 else elements)
        keys = _z_order(self._vertices, triangles, 1.0)
        order = np.argsort(keys)
        self._triangles = triangles.take(order, axis=0)
        self._tree = _tree(keys[order], self._vertices, self._triangles)

    def nearest(self, points: Floats) -> tuple[Floats, Indices]:
        """Return each point's distance to the nearest element, and that element's number."""
        points = self._in_space(points)
        alone = np.arange(len(points)).reshape(-1, 1)
        order = np.argsort(_z_order(points, alone, _reach(points) + 1))
        squares, found = np.empty(len(points)), np.empty(len(points), np.int64)

        def search(start: int) -> None:
            chosen = order[start : start + _CHUNK]
            _search(points, chosen, self._vertices, self._triangles, *self._tree, squares, found)

        each(search, range(0, len(points), _CHUNK), heavy=True)
        squares[squares < _ROUNDING**2] = 0
        return np.sqrt(squares) * self._unit, found

    def closest_point(self, point: Floats, element: int) -> Floats:
        """Return the closest point of an element that `nearest` named."""
        corners = self._vertices[self._triangles[element, : self._ndim], : self._ndim]
        return _onto(point / self._unit, corners) * self._unit

    def _in_space(self, coordinates: Floats) -> Floats:
        space = np.zeros((len(coordinates), 3))
        np.divide(coordinates, self._unit, out=space[:, : self._ndim])
        return space


def _reach(coordinates: Floats) -> float:
    return float(max(coordinates.max(), -coordinates.min()))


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
def _z_order(vertices: Floats, groups: Indices, reach: float) -> Indices:
    """Interleave the bits of the centre of each group of vertices, all within ±`reach`."""
    keys = np.empty(len(groups), np.int64)
    steps = (2**_BITS - 1) / (2 * reach * groups.shape[1])
    for group in range(len(groups)):
        key = 0
        for axis in range(3):
            total = 0.0
            for member in range(groups.shape[1]):
                total += vertices[groups[group, member], axis] + reach
            bits = int(total * steps)
            bits = (bits | bits << 32) & 0x1F00000000FFFF
            bits = (bits | bits << 16) & 0x1F0000FF0000FF
            bits = (bits | bits << 8) & 0x100F00F00F00F00F
            bits = (bits | bits << 4) & 0x10C30C30C30C30C3
            bits = (bits | bits << 2) & 0x1249249249249249
            key = key << 1 | bits
        keys[group] = key
    return keys


@kernel
def _tree(keys: Indices, vertices: Floats, triangles: Indices) -> tuple[Indices, Floats]:
    """Return each node's (first triangle, last + 1, first child or 0), and its box."""
    links = np.empty((2 * len(keys), 3), np.int64)
    links[0, 0], links[0, 1] = 0, len(keys)
    node, count = 0, 1
    while node < count:
        start, stop = links[node, 0], links[node, 1]
        links[node, 2] = 0
        if stop - start > _LEAF:
            split = (start + stop) // 2
            differing = keys[start] ^ keys[stop - 1]
            if differing:  # find the first key in which the highest differing bit is set
                below, split = start, stop - 1
                while split - below > 1:
                    middle = (below + split) // 2
                    if keys[middle] ^ keys[start] < keys[middle] ^ keys[stop - 1]:
                        below = middle
                    else:
                        split = middle
            links[node, 2] = count
            links[count, 0], links[count, 1] = start, split
            links[count + 1, 0], links[count + 1, 1] = split, stop
            count += 2
        node += 1

    boxes = np.empty((count, 6))
    for node in range(count - 1, -1, -1):
        child = links[node, 2]
        for axis in range(3):
            low, high = np.inf, -np.inf
            if child:
                low = _least(boxes[child, axis], boxes[child + 1, axis])
                high = _most(boxes[child, axis + 3], boxes[child + 1, axis + 3])
            else:
                for triangle in range(links[node, 0], links[node, 1]):
                    for corner in range(3):
                        value = vertices[triangles[triangle, corner], axis]
                        low, high = _least(low, value), _most(high, value)
            boxes[node, axis], boxes[node, axis + 3] = low, high
    return links, boxes


@kernel
def _search(
    points: Floats,
    chosen: Indices,
    vertices: Floats,
    triangles: Indices,
    links: Indices,
    boxes: Floats,
    squares: Floats,
    found: Indices,
) -> None:
    """Write the squared distance and the nearest triangle of the chosen points."""
    packet = np.empty((5, _PACKET))  # x, y, z, the least square so far and its triangle
    stack = np.empty(_DEEPEST, np.int64)
    for start in range(0, len(chosen), _PACKET):
        lanes = min(_PACKET, len(chosen) - start)
        for lane in range(lanes):
            for axis in range(3):
                packet[axis, lane] = points[chosen[start + lane], axis]
            packet[3, lane] = np.inf
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            box = _box(boxes, node)
            hopeful = -1
            for lane in range(lanes):
                gap = _to_box(packet[0, lane], packet[1, lane], packet[2, lane], box)
                hopeful = max(hopeful, lane if gap < packet[3, lane] else -1)
            if hopeful < 0:
                continue
            child = links[node, 2]
            if child:
                x, y, z = packet[0, hopeful], packet[1, hopeful], packet[2, hopeful]
                first = _to_box(x, y, z, _box(boxes, child))
                nearer = int(_to_box(x, y, z, _box(boxes, child + 1)) < first)
                stack[depth], stack[depth + 1] = child + 1 - nearer, child + nearer
                depth += 2
            else:
                for triangle in range(links[node, 0], links[node, 1]):
                    _try_triangle(packet, lanes, vertices, triangles, triangle)
        for lane in range(lanes):
            squares[chosen[start + lane]] = packet[3, lane]
            found[chosen[start + lane]] = int(packet[4, lane])


Box = tuple[float, float, float, float, float, float]


@kernel
def _try_triangle(
    packet: Floats, lanes: int, vertices: Floats, triangles: Indices, triangle: int
) -> None:
    a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
    origin = vector(vertices, a)
    ab = minus(vector(vertices, b), origin)
    ac = minus(vector(vertices, c), origin)
    bc = minus(ac, ab)
    normal = cross(ab, ac)
    in_ab, in_ac, in_bc = cross(normal, ab), cross(ac, normal), cross(normal, bc)
    per_ab, per_ac = 1 / dot(ab, ab), 1 / dot(ac, ac)
    per_bc, per_normal = 1 / dot(bc, bc), 1 / dot(normal, normal)
    has_area = dot(normal, normal) > _SLIVER * dot(ab, ab) * dot(ac, ac)
    for lane in range(lanes):
        from_a = minus((packet[0, lane], packet[1, lane], packet[2, lane]), origin)
        from_b = minus(from_a, ab)
        square = _least(_to_side(from_a, ab, per_ab), _to_side(from_a, ac, per_ac))
        square = _least(square, _to_side(from_b, bc, per_bc))
        over = (dot(from_a, in_ab) > 0) & (dot(from_a, in_ac) > 0) & (dot(from_b, in_bc) > 0)
        height = dot(from_a, normal)
        square = height * height * per_normal if over & has_area else square
        if square < packet[3, lane]:
            packet[3, lane], packet[4, lane] = square, triangle


@kernel
def _to_side(point: Vector, side: Vector, per_square: float) -> float:
    share = _least(_most(dot(point, side) * per_square, 0.0), 1.0)  # NaN, of no length, gives 0
    rest = minus(point, (share * side[0], share * side[1], share * side[2]))
    return dot(rest, rest)


@kernel
def _box(boxes: Floats, node: int) -> Box:
    return (
        boxes[node, 0], boxes[node, 1], boxes[node, 2],
        boxes[node, 3], boxes[node, 4], boxes[node, 5],
    )  # fmt: skip


@kernel
def _to_box(x: float, y: float, z: float, box: Box) -> float:
    x -= _least(_most(x, box[0]), box[3])
    y -= _least(_most(y, box[1]), box[4])
    z -= _least(_most(z, box[2]), box[5])
    return x * x + y * y + z * z


@kernel
def _least(a: float, b: float) -> float:
    return a if a < b else b


@kernel
def _most(a: float, b: float) -> float:
    return a if a > b else b
