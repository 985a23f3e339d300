"""Exact distances from points to a mesh of segments or triangles.

The elements are sorted along a Z-order curve and wrapped in a tree of boxes. Neighbouring points
need nearly the same elements, however far away those are, so they walk the tree in packets, and
every test is one loop over a packet that the compiler turns into vector instructions.
"""

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.threads import each
from maskgauge.reference.jit.vectors import Vector, along, cross, dot, minus, vector
from maskgauge.reference.mesh.meshes import Keys, Mesh, centres, unit_of
from maskgauge.reference.voxels.bits import Indices

Bounds = NDArray[np.float32]
Box = tuple[float, float, float, float, float, float]

_PACKET = 32
_LEAF = 8
_DEEPEST = 128  # a split for each bit of a key, then halvings among equal keys
_CHUNK = 128 * _PACKET
# A point this close to an element, as a share of the largest coordinate, lies on it.
_ROUNDING = 1e-13
_PADDING = 2.0**-23  # keeps a box round its elements when its bounds are rounded to float32
# Below this squared sine a triangle's normal is rounding noise, and its sides stand for it.
_SLIVER = 1e-20


def nearest_elements(source: Mesh, target: Mesh) -> tuple[Floats, Indices]:
    """Return the distance from each centre of `source` to `target`, and the nearest element.

    `target` is in Z-order, with at least one segment or triangle. The search is quickest if each
    short run of `source` lies close together too.
    """
    scale = 1 / unit_of(target.vertices)
    tree = _tree(target.z_keys()[0], *target, scale)
    squares, found = np.empty(len(source.elements)), np.empty(len(source.elements), np.int32)

    def search(start: int) -> None:
        chunk = slice(start, start + _CHUNK)
        points = centres(source.vertices, source.elements[chunk])
        _search(points, *target, scale, *tree, squares[chunk], found[chunk])

    each(search, range(0, len(squares), _CHUNK), heavy=True)
    distances = np.sqrt(squares, out=squares)
    distances /= scale
    return distances, found


@kernel
def _tree(keys: Keys, vertices: Floats, elements: Indices, scale: float) -> tuple[Indices, Bounds]:
    """Return each node's links and box.

    A leaf's links are its first element and its last + 1. Another's are its first child and 0.
    """
    links = np.empty((2 * len(keys), 2), np.int32)
    links[0, 0], links[0, 1] = 0, len(keys)
    node, count = 0, 1
    while node < count:
        start, stop = int(links[node, 0]), int(links[node, 1])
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
            links[node, 0], links[node, 1] = count, 0
            links[count, 0], links[count, 1] = start, split
            links[count + 1, 0], links[count + 1, 1] = split, stop
            count += 2
        node += 1

    boxes = np.empty((count, 6), np.float32)
    for node in range(count - 1, -1, -1):
        first, stop = links[node, 0], links[node, 1]
        if stop:
            low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
            for element in range(first, stop):
                for corner in range(elements.shape[1]):
                    z, y, x = vector(vertices, elements[element, corner])
                    low = _least(low[0], z), _least(low[1], y), _least(low[2], x)
                    high = _most(high[0], z), _most(high[1], y), _most(high[2], x)
            for axis in range(3):
                boxes[node, axis] = low[axis] * scale - _PADDING
                boxes[node, axis + 3] = high[axis] * scale + _PADDING
        else:
            for axis in range(3):
                boxes[node, axis] = min(boxes[first, axis], boxes[first + 1, axis])
                boxes[node, axis + 3] = max(boxes[first, axis + 3], boxes[first + 1, axis + 3])
    return links, boxes


@kernel
def _search(
    points: Floats,
    vertices: Floats,
    elements: Indices,
    scale: float,
    links: Indices,
    boxes: Bounds,
    squares: Floats,
    found: Indices,
) -> None:
    """Write each point's squared distance, times `scale` squared, and its nearest element."""
    packet = np.empty((5, _PACKET))  # three coordinates, the least square so far and its element
    stack = np.empty(_DEEPEST, np.int64)
    for start in range(0, len(points), _PACKET):
        for lane in range(_PACKET):
            for axis in range(3):
                packet[axis, lane] = points[min(start + lane, len(points) - 1), axis] * scale
            packet[3, lane] = np.inf
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            box = _box(boxes, node)
            hopeful = -1
            for lane in range(_PACKET):
                gap = _to_box(packet[0, lane], packet[1, lane], packet[2, lane], box)
                hopeful = max(hopeful, lane if gap < packet[3, lane] else -1)
            if hopeful < 0:
                continue
            first, stop = links[node, 0], links[node, 1]
            if stop:
                for element in range(first, stop):
                    _try_element(packet, vertices, elements, scale, element)
            else:
                x, y, z = packet[0, hopeful], packet[1, hopeful], packet[2, hopeful]
                gap = _to_box(x, y, z, _box(boxes, first))
                nearer = int(_to_box(x, y, z, _box(boxes, first + 1)) < gap)
                stack[depth], stack[depth + 1] = first + 1 - nearer, first + nearer
                depth += 2
        for lane in range(min(_PACKET, len(points) - start)):
            squares[start + lane] = packet[3, lane] if packet[3, lane] > _ROUNDING**2 else 0.0
            found[start + lane] = int(packet[4, lane])


@kernel
def _try_element(
    packet: Floats, vertices: Floats, elements: Indices, scale: float, element: int
) -> None:
    """Lower the packet's squares. A segment is a triangle whose last two corners are one."""
    zero, last = (0.0, 0.0, 0.0), elements.shape[1] - 1
    origin = along(zero, vector(vertices, elements[element, 0]), scale)
    ab = minus(along(zero, vector(vertices, elements[element, 1]), scale), origin)
    ac = minus(along(zero, vector(vertices, elements[element, last]), scale), origin)
    bc = minus(ac, ab)
    normal = cross(ab, ac)
    in_ab, in_ac, in_bc = cross(normal, ab), cross(ac, normal), cross(normal, bc)
    per_ab, per_ac = 1 / dot(ab, ab), 1 / dot(ac, ac)
    per_bc, per_normal = 1 / dot(bc, bc), 1 / dot(normal, normal)
    has_area = dot(normal, normal) > _SLIVER * dot(ab, ab) * dot(ac, ac)
    for lane in range(_PACKET):
        from_a = minus((packet[0, lane], packet[1, lane], packet[2, lane]), origin)
        from_b = minus(from_a, ab)
        square = _least(_to_side(from_a, ab, per_ab), _to_side(from_a, ac, per_ac))
        square = _least(square, _to_side(from_b, bc, per_bc))
        over = (dot(from_a, in_ab) > 0) & (dot(from_a, in_ac) > 0) & (dot(from_b, in_bc) > 0)
        height = dot(from_a, normal)
        square = height * height * per_normal if over & has_area else square
        if square < packet[3, lane]:
            packet[3, lane], packet[4, lane] = square, element


@kernel
def _to_side(point: Vector, side: Vector, per_square: float) -> float:
    share = _least(_most(dot(point, side) * per_square, 0.0), 1.0)  # NaN, of no length, gives 0
    rest = minus(point, (share * side[0], share * side[1], share * side[2]))
    return dot(rest, rest)


@kernel
def _box(boxes: Bounds, node: int) -> Box:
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
