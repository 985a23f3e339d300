"""Masks as contours or meshes, and the distances from the points of one to the other itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Convention, Weights
from maskgauge.core.errors import InputError
from maskgauge.core.values import Point
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.threads import each
from maskgauge.reference.jit.vectors import Vector
from maskgauge.reference.mesh.meshes import Mesh, centres, sizes
from maskgauge.reference.mesh.nearest import nearest_elements
from maskgauge.reference.mesh.tree import Tree, tree_of
from maskgauge.reference.voxels import marching
from maskgauge.reference.voxels.borders import border, corner_codes
from maskgauge.reference.voxels.packing import Bits, Indices, count_shared

_MOST_CELLS = 50_000_000  # keeps the number of every element and tree node within int32
# Below this many foreground voxels, starting a thread costs more than it saves.
_HEAVY_VOXELS = {"mesh": 3000, "subvoxel": 300}


@dataclass(frozen=True, kw_only=True, eq=False)
class Surface:
    """A closed contour or mesh, in the spacing's unit, with the box's first voxel at 0.

    Attributes
    ----------
    tree
        What distances are taken to.
    points
        Distances are taken from the centres of these elements.
    sizes
        The length or area that each of those stands for.
    mend
        Corrects their distances in place, if the surface is an estimate.
    """

    tree: Tree
    points: Mesh
    sizes: Floats
    mend: Callable[[Floats], None] | None = None


def marched(mask: Bits, spacing: tuple[float, ...]) -> Surface:
    """Return the marching-squares or marching-cubes surface of a mask that is not empty."""
    cells = boundary_cells(mask).indices()
    steps = (spacing[0] if mask.ndim == 3 else 0.0, spacing[-2], spacing[-1])
    mesh = Mesh(*_march(cells, corner_codes(mask.words, cells), *_pieces(mask.ndim), steps))
    tree = tree_of(mesh, (spacing[0], *steps[1:]))
    return Surface(tree=tree, points=tree.mesh, sizes=sizes(*tree.mesh))


def boundary_cells(mask: Bits) -> Bits:
    """Return the cells that the boundary runs through, unless they are too many to mesh."""
    mixed = border(mask, "corner-grid")
    if (count := count_shared(mixed.words, mixed.words)) > _MOST_CELLS:
        raise InputError(
            f"a mask's boundary runs through {count:,} cells, and a mesh takes at most "
            f"{_MOST_CELLS:,}: is the mask noise?"
        )
    return mixed


@cache
def _pieces(ndim: int) -> tuple[Indices, Indices]:
    """Return every code's pieces in one array, and where each code's start.

    A piece's vertex lies on an edge of the cell, given as its first voxel's bit and its axis.
    """
    table = marching.pieces(ndim, closed=True)
    places = np.concatenate(table)
    bits = np.floor(places) @ (4, 2, 1)[-ndim:]
    axes = (places == 0.5).argmax(axis=2) + 3 - ndim
    starts = np.cumsum([0, *map(len, table)], dtype=np.int32)
    return np.stack([bits, axes], axis=2).astype(np.int32), starts


@kernel
def _march(
    cells: Indices, codes: NDArray[np.uint8], pieces: Indices, starts: Indices, steps: Vector
) -> tuple[Floats, Indices]:
    """Return the marching-squares or marching-cubes surface, from the mixed corners.

    Each cell owns the vertices on the edges that leave its first voxel.
    """
    ndim, width, height = pieces.shape[1], cells[2].max() + 2, cells[1].max() + 2
    places, numbers = np.empty(len(codes), np.int64), np.empty((len(codes), 3), np.int32)
    vertices, count, total = np.empty((ndim * len(codes), 3)), 0, 0
    for cell in range(len(codes)):
        z, y, x, code = cells[0, cell], cells[1, cell], cells[2, cell], codes[cell]
        places[cell] = (z * height + y) * width + x
        total += starts[code + 1] - starts[code]
        for axis in range(3 - ndim, 3):
            if (code ^ code >> (4 >> axis)) & 1:
                for other in range(3):
                    index = cells[other, cell] - (0.5 if other == axis else 1.0)
                    vertices[count, other] = index * steps[other]
                numbers[cell, axis] = count
                count += 1

    elements, total = np.empty((total, ndim), np.int32), 0
    owners = np.zeros(8, np.int64)  # for each voxel of a cell, the cell that it is the first of
    for cell in range(len(codes)):
        for piece in range(starts[codes[cell]], starts[codes[cell] + 1]):
            for corner in range(ndim):
                bit, axis = pieces[piece, corner, 0], pieces[piece, corner, 1]
                place = places[cell] + ((bit >> 2) * height + (bit >> 1 & 1)) * width + (bit & 1)
                while places[owners[bit]] < place:
                    owners[bit] += 1
                elements[total, corner] = numbers[owners[bit], axis]
            total += 1
    return vertices[:count], elements


@dataclass(frozen=True, kw_only=True, eq=False)
class SurfaceSide:
    """The distances from `own` to `other`. The surface of an empty mask is None."""

    distances: Floats
    nearest: Indices
    own: Surface | None
    other: Surface | None
    origin: Floats

    def sizes(self, weights: Weights) -> Floats:
        return self.own.sizes if self.own else np.empty(0)

    def places(self) -> Floats:
        return self._placed(centres(*self.own.points) if self.own else np.empty((0, 3)))

    def ends(self, index: int) -> tuple[Point, Point]:
        assert self.own
        assert self.other
        vertices, elements = self.own.points
        (start,) = centres(vertices, elements[index : index + 1])
        end = self.other.tree.mesh.closest_point(start, int(self.nearest[index]))
        if length := math.dist(start, end):  # A mended distance is shorter.
            start = end + (start - end) * (self.distances[index] / length)
        first, second = self._placed(np.array([start, end])).tolist()
        return tuple(first), tuple(second)

    def _placed(self, points: Floats) -> Floats:
        return points[:, -len(self.origin) :] + self.origin


def on_surfaces(
    masks: tuple[Bits, Bits],
    spacing: tuple[float, ...],
    convention: Convention,
    surface: Callable[[Bits, tuple[float, ...]], Surface],
) -> list[SurfaceSide]:
    """Return the distances from each mask's surface."""
    origin = np.multiply(masks[0].origin[-len(spacing) :], spacing)
    fewest = min(count_shared(mask.words, mask.words) for mask in masks)
    heavy = fewest > _HEAVY_VOXELS[convention.points]
    surfaces = each(
        lambda mask: surface(mask, spacing) if mask.words.any() else None,
        masks,
        heavy=heavy,
    )

    def search(source: int) -> SurfaceSide:
        own, other = surfaces[source], surfaces[1 - source]
        if own and other:
            distances, nearest = nearest_elements(own.points, other.tree)
            if own.mend:
                own.mend(distances)
        else:
            distances = np.full(len(own.sizes) if own else 0, np.inf)
            nearest = np.empty(0, np.int32)
        own, other = (one and replace(one, mend=None) for one in (own, other))  # It is large.
        return SurfaceSide(
            distances=distances, nearest=nearest, own=own, other=other, origin=origin
        )

    return each(search, (0, 1), heavy=heavy)
