"""A mesh's elements sorted along a Z-order curve, and wrapped in a tree of boxes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, least, most, vector
from maskgauge.reference.mesh.meshes import Mesh, centre, unit_of
from maskgauge.reference.voxels.packing import Indices

Keys = NDArray[np.int64]
Bounds = NDArray[np.float32]

_BITS = 21  # of each coordinate in a Z-order key
_MARGIN = 4  # no vertex lies so many voxels before the first
_LEAF = 14
_PADDING = 2.0**-23  # keeps a box round its elements when its bounds are rounded to float32


class Tree(NamedTuple):
    """A mesh in Z-order, and each node's links and box. The boxes are in units of 1 / `scale`.

    A leaf's links are its first element and its last + 1. Another's are its first child and 0.
    """

    mesh: Mesh
    links: Indices
    boxes: Bounds
    scale: float


def tree_of(mesh: Mesh, steps: Vector) -> Tree:
    """Return the tree of a mesh that lies on a grid of these `steps`, and is not empty."""
    unit = unit_of(mesh.vertices)
    mesh, keys = _sorted(mesh, steps, unit)
    return Tree(mesh, *_nodes(keys, *mesh, 1 / unit), 1 / unit)


def in_z_order(mesh: Mesh, steps: Vector) -> Mesh:
    """Return the same elements, listed so that each short run of them lies close together."""
    return _sorted(mesh, steps, unit_of(mesh.vertices))[0]


def _sorted(mesh: Mesh, steps: Vector, extent: float) -> tuple[Mesh, Keys]:
    """Sort by keys that count a power of two for each step, so that the tree splits between cells.

    A key's lowest bits are its element's number, which is faster than argsort.
    """
    ticks = (2 ** (_BITS - 1) / (extent + _MARGIN * max(steps))) * np.array(steps)
    z, y, x = (2.0 ** np.round(np.log2(ticks)) / steps).tolist()
    numbers = (1 << len(mesh.elements).bit_length()) - 1
    keys = _keys(*mesh, steps, (z, y, x), numbers)
    keys.sort()
    return Mesh(mesh.vertices, _taken(mesh.elements, keys, numbers)), keys


@kernel
def _keys(vertices: Floats, elements: Indices, steps: Vector, ticks: Vector, numbers: int) -> Keys:
    """Spread each coordinate's bits to every third place, by shifts that halve, and join them."""
    keys = np.empty(len(elements), np.int64)
    for element in range(len(elements)):
        key, place = 0, centre(vertices, elements, element)
        for axis in range(3):
            bits = int((place[axis] + _MARGIN * steps[axis]) * ticks[axis]) & 2**_BITS - 1
            bits = (bits | bits << 32) & 0x1F00000000FFFF
            bits = (bits | bits << 16) & 0x1F0000FF0000FF
            bits = (bits | bits << 8) & 0x100F00F00F00F00F
            bits = (bits | bits << 4) & 0x10C30C30C30C30C3
            bits = (bits | bits << 2) & 0x1249249249249249
            key = key << 1 | bits
        keys[element] = key & ~numbers | element
    return keys


@kernel
def _taken(elements: Indices, keys: Keys, numbers: int) -> Indices:
    taken = np.empty_like(elements)
    for row in range(len(keys)):
        for corner in range(elements.shape[1]):
            taken[row, corner] = elements[keys[row] & numbers, corner]
    return taken


@kernel
def _nodes(keys: Keys, vertices: Floats, elements: Indices, scale: float) -> tuple[Indices, Bounds]:
    """Split each run of sorted keys where their highest bit differs (Lauterbach et al., 2009)."""
    links = np.empty((2 * len(keys), 2), np.int32)
    links[0, 0], links[0, 1] = 0, len(keys)
    node, count = 0, 1
    while node < count:
        start, stop = int(links[node, 0]), int(links[node, 1])
        if stop - start > _LEAF:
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
                    low = least(low[0], z), least(low[1], y), least(low[2], x)
                    high = most(high[0], z), most(high[1], y), most(high[2], x)
            for axis in range(3):
                boxes[node, axis] = low[axis] * scale - _PADDING
                boxes[node, axis + 3] = high[axis] * scale + _PADDING
        else:
            for axis in range(3):
                boxes[node, axis] = min(boxes[first, axis], boxes[first + 1, axis])
                boxes[node, axis + 3] = max(boxes[first, axis + 3], boxes[first + 1, axis + 3])
    return links[:count].copy(), boxes
