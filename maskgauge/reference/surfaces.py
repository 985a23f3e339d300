"""Contours and meshes, with the weighted points at which they are measured."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from maskgauge.core.convention import Points
from maskgauge.reference.bits import Bits
from maskgauge.reference.borders import corner_cells
from maskgauge.reference.compiled import kernel
from maskgauge.reference.distances import Floats
from maskgauge.reference.elements import Elements, Indices
from maskgauge.reference.subvoxel import estimate
from maskgauge.reference.vectors import cross, dot, vector


@dataclass(frozen=True, kw_only=True, eq=False)
class Surface:
    """A closed contour or mesh, in the spacing's unit, with the box's first voxel at 0.

    Attributes
    ----------
    points
        Where distances are taken from, as (n, ndim).
    sizes
        The length or area that each point stands for.
    elements
        What distances are taken to.
    """

    points: Floats
    sizes: Floats
    elements: Elements


def surface(mask: Bits, spacing: tuple[float, ...], points: Points) -> Surface:
    """Return the ``mesh`` or the ``subvoxel`` surface of a mask that is not empty."""
    if points == "subvoxel":
        return _estimated(mask, spacing)
    corners, codes = corner_cells(mask)
    cells = corners[-mask.ndim :].T - np.int64(1)  # each mixed cell's first voxel
    return _marched(cells, codes.astype(np.int64), spacing)


def _estimated(mask: Bits, spacing: tuple[float, ...]) -> Surface:
    """Return the estimated boundary, measured at its vertices so that corners count."""
    vertices, elements = estimate(mask, spacing)
    vertices = vertices * spacing
    return Surface(
        points=vertices, sizes=_shares(vertices, elements), elements=Elements(vertices, elements)
    )


def _marched(cells: Indices, codes: Indices, spacing: tuple[float, ...]) -> Surface:
    """Return the marching-squares or marching-cubes surface, measured at its elements' centres."""
    ndim = len(spacing)
    counts = _pieces(ndim)[1]
    corners, centres, sizes = _scaled_pieces(spacing)
    repeats = counts[codes]
    # A cell's last piece is the last of its code's rows in the table.
    rows = np.repeat(np.cumsum(counts)[codes] - np.cumsum(repeats), repeats)
    rows += np.arange(len(rows))
    starts = np.repeat(cells * spacing, repeats, axis=0)
    vertices = corners.take(rows, axis=0).reshape(-1, ndim)
    vertices += np.repeat(starts, ndim, axis=0)
    return Surface(
        points=starts + centres.take(rows, axis=0),
        sizes=sizes[rows],
        elements=Elements(vertices, np.arange(len(vertices)).reshape(-1, ndim)),
    )


@cache
def _pieces(ndim: int) -> tuple[Floats, Indices]:
    """Return every code's pieces in one (piece, vertex, axis) array, and how many each code has.

    These are VTK's, which pymeshmetrics uses. Unlike the corner grid's, they close up: the
    foreground is always the inside, and its diagonal neighbours are always apart. VTK's first axis
    is scikit-image's last, which decides how a cell's polygon is cut into triangles.
    """
    from skimage.measure import find_contours, marching_cubes

    def derive(code: int) -> Floats:
        cell = (code >> np.arange(2**ndim) & 1).reshape((2,) * ndim).astype(np.float32)
        if cell.min() == cell.max():
            return np.empty((0, ndim, ndim))
        if ndim == 2:
            return np.array(find_contours(cell, 0.5, fully_connected="low"), np.float64)
        vertices, faces, _, _ = marching_cubes(cell.T, 0.5, method="lorensen")
        return np.asarray(vertices[faces, ::-1], np.float64)

    table = [derive(code) for code in range(2**2**ndim)]
    return np.concatenate(table), np.array([len(cell) for cell in table])


@lru_cache(maxsize=64)
def _scaled_pieces(spacing: tuple[float, ...]) -> tuple[Floats, Floats, Floats]:
    corners = _pieces(len(spacing))[0] * spacing
    vertices = corners.reshape(-1, len(spacing))
    pieces = np.arange(len(vertices)).reshape(corners.shape[:2])
    return corners, corners.mean(axis=1), _shares(vertices, pieces)[pieces].sum(axis=1)


@kernel
def _shares(vertices: Floats, elements: Indices) -> Floats:
    """Return the length or area that each vertex stands for: an equal part of its elements'."""
    ndim = vertices.shape[1]
    shares, sides = np.zeros(len(vertices)), np.zeros((2, 3))
    for element in range(len(elements)):
        for side in range(ndim - 1):
            first, other = elements[element, 0], elements[element, side + 1]
            for axis in range(ndim):
                sides[side, axis] = vertices[other, axis] - vertices[first, axis]
        span = vector(sides, 0) if ndim == 2 else cross(vector(sides, 0), vector(sides, 1))
        size = math.sqrt(dot(span, span)) / (ndim - 1)
        for corner in range(ndim):
            shares[elements[element, corner]] += size / ndim
    return shares
