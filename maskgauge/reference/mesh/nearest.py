"""Exact distances from points to a mesh of segments or triangles.

Neighbouring points need nearly the same elements, however far away those are. So they walk the tree
in packets, and every test is one loop over a packet, which becomes vector instructions.
"""

import math

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import inline, kernel
from maskgauge.reference.jit.threads import each, threads
from maskgauge.reference.jit.vectors import Vector, along, cross, dot, least, minus, most, vector
from maskgauge.reference.mesh.meshes import Mesh, centres
from maskgauge.reference.mesh.tree import Bounds, Tree
from maskgauge.reference.voxels.packing import Indices

Box = tuple[float, float, float, float, float, float]

_PACKET, _HALF = 32, 16
# Where a packet's parts start: three coordinates, the least square so far, and its element.
_Y, _X, _LEAST, _ELEMENT = range(_PACKET, 5 * _PACKET, _PACKET)
_DEEPEST = 66  # a split for each bit of a key
_FEWEST_PACKETS, _MOST_PACKETS = 64, 1024  # for a thread at a time
# A point this close to an element, as a share of the largest coordinate, lies on it.
_ROUNDING = 1e-13
_SLIVER = 1e-14  # a triangle this low, as a share of its base, is a segment
_FRAME, _KEPT_FRAMES = 8, 4096  # a frame's rows, and how many wait for the next packets


def nearest_elements(source: Mesh, target: Tree) -> tuple[Floats, Indices]:
    """Return the distance from each centre of `source` to `target`, and the nearest element.

    The search is quickest if `source` is in Z-order too.
    """
    mesh, links, boxes, scale = target
    squares, found = np.empty(len(source.elements)), np.empty(len(source.elements), np.int32)
    packets = len(squares) // (threads() * _PACKET) + 1
    step = _PACKET * min(max(packets, _FEWEST_PACKETS), _MOST_PACKETS)

    def search(start: int) -> None:
        chunk = slice(start, start + step)
        points = centres(source.vertices, source.elements[chunk])
        _search(points, *mesh, scale, links, boxes, squares[chunk], found[chunk])

    each(search, range(0, len(squares), step), heavy=True)
    distances = np.sqrt(squares, out=squares)
    distances /= scale
    return distances, found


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
    """Write each point's squared distance, times `scale` squared, and its nearest element.

    Go depth first, nearer child first, into each box that could improve on some point of a packet.
    Only the halves of the packet that have such a point try a leaf's elements.
    """
    packet = np.empty(5 * _PACKET)
    stack = np.empty(_DEEPEST, np.int64)
    frames = np.empty((min(_KEPT_FRAMES, len(elements)) * _FRAME, 3))
    frames[4::_FRAME, 2] = -1.0  # no element's number
    for start in range(0, len(points), _PACKET):
        for lane in range(_PACKET):
            for axis in range(3):
                packet[axis * _PACKET + lane] = (
                    points[min(start + lane, len(points) - 1), axis] * scale
                )
            packet[_LEAST + lane] = np.inf
        z, y, x = packet[_PACKET // 2], packet[_Y + _PACKET // 2], packet[_X + _PACKET // 2]
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[np.uint64(depth)]
            box = _box(boxes, node)
            early, late = _hopeful(packet, 0, box), _hopeful(packet, _HALF, box)
            if not early | late:
                continue
            first, stop = links[np.uint64(node), 0], links[np.uint64(node), 1]
            if stop:
                for element in range(first, stop):
                    slot = (element & _KEPT_FRAMES - 1) * _FRAME
                    if frames[slot + 4, 2] != element:
                        _write_frame(frames, slot, vertices, elements, scale, element)
                for half in range(1 - early, 1 + late):
                    for element in range(first, stop):
                        slot = (element & _KEPT_FRAMES - 1) * _FRAME
                        _try_element(packet, (half & 1) * _HALF, frames, slot)
            else:
                gap = _to_box(z, y, x, _box(boxes, first))
                nearer = int(_to_box(z, y, x, _box(boxes, first + 1)) < gap)
                stack[depth], stack[depth + 1] = first + 1 - nearer, first + nearer
                depth += 2
        for lane in range(min(_PACKET, len(points) - start)):
            squares[start + lane] = (
                packet[_LEAST + lane] if packet[_LEAST + lane] > _ROUNDING**2 else 0.0
            )
            found[start + lane] = int(packet[_ELEMENT + lane])


@inline
def _hopeful(packet: Floats, half: int, box: Box) -> bool:
    hopeful = False
    for lane in range(half, half + _HALF):
        gap = _to_box(packet[lane], packet[_Y + lane], packet[_X + lane], box)
        hopeful |= gap < packet[_LEAST + lane]
    return hopeful


@inline
def _write_frame(
    frames: Floats, slot: int, vertices: Floats, elements: Indices, scale: float, element: int
) -> None:
    """Lay an element in a plane of its own: the longest side is its base, and the apex lies above.

    The rows are the base's start, three unit axes, the apex with the element's number, and the
    cosine, sine and length of each slope. A segment is a triangle whose last two corners are one.
    """
    zero, last = (0.0, 0.0, 0.0), elements.shape[1] - 1
    a = along(zero, vector(vertices, elements[element, 0]), scale)
    b = along(zero, vector(vertices, elements[element, 1]), scale)
    c = along(zero, vector(vertices, elements[element, last]), scale)
    ab, bc, ca = minus(b, a), minus(c, b), minus(a, c)
    start, base, rest = a, ab, minus(c, a)
    if dot(bc, bc) > dot(base, base):
        start, base, rest = b, bc, minus(a, b)
    if dot(ca, ca) > dot(base, base):
        start, base, rest = c, ca, minus(b, c)
    right, width = _direction(base, (0.0, 0.0, 1.0))
    foot = dot(rest, right)
    rest = along(rest, right, -foot)
    height = math.sqrt(dot(rest, rest))
    if height <= _SLIVER * width:  # its direction is rounding noise, and any other will do
        rest = (1.0, 0.0, 0.0) if abs(right[0]) < 0.5 else (0.0, 1.0, 0.0)
    up, _ = _direction(along(rest, right, -dot(rest, right)), zero)
    (cos_left, sin_left, _), left = _direction((foot, height, 0.0), (1.0, 0.0, 0.0))
    (cos_far, sin_far, _), far = _direction((width - foot, height, 0.0), (1.0, 0.0, 0.0))
    rows = (
        start, right, up, cross(right, up), (foot, height, float(element)),
        (cos_left, sin_left, left), (cos_far, sin_far, far), (width, 0.0, 0.0),
    )  # fmt: skip
    for row in range(_FRAME):
        frames[slot + row, 0], frames[slot + row, 1], frames[slot + row, 2] = rows[row]


@kernel
def _direction(side: Vector, otherwise: Vector) -> tuple[Vector, float]:
    length = math.sqrt(dot(side, side))
    return (along((0.0, 0.0, 0.0), side, 1 / length) if length else otherwise), length


@inline
def _try_element(packet: Floats, half: int, frames: Floats, slot: int) -> None:
    """Lower the squares in one half of the packet.

    Only one side can be nearest: the base to a point below it, or else the slope on its side of
    the apex. So a square is the sum of three: off the plane, outside that side, and past its ends.
    """
    start, right = vector(frames, slot), vector(frames, slot + 1)
    up, normal = vector(frames, slot + 2), vector(frames, slot + 3)
    foot, height, element = vector(frames, slot + 4)
    left, far, width = vector(frames, slot + 5), vector(frames, slot + 6), frames[slot + 7, 0]
    for lane in range(half, half + _HALF):
        point = minus((packet[lane], packet[_Y + lane], packet[_X + lane]), start)
        u, v, off = dot(point, right), dot(point, up), dot(point, normal)
        cos, sin, length = left if u < foot else far
        aside, above = abs(u - foot), v - height
        down, outside = aside * cos - above * sin, aside * sin + above * cos
        down, outside, length = (u, -v, width) if v < 0 else (down, outside, length)
        past, outside = down - least(most(down, 0.0), length), most(outside, 0.0)
        square = off * off + outside * outside + past * past
        if square < packet[_LEAST + lane]:
            packet[_LEAST + lane], packet[_ELEMENT + lane] = square, element


@kernel
def _box(boxes: Bounds, node: int) -> Box:
    at = np.uint64(node)
    return boxes[at, 0], boxes[at, 1], boxes[at, 2], boxes[at, 3], boxes[at, 4], boxes[at, 5]


@kernel
def _to_box(x: float, y: float, z: float, box: Box) -> float:
    x -= least(most(x, box[0]), box[3])
    y -= least(most(y, box[1]), box[4])
    z -= least(most(z, box[2]), box[5])
    return x * x + y * y + z * z
