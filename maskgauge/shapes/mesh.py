"""A shape that is bounded by a watertight triangle mesh."""

import atexit
import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge.core.errors import InputError, MaskgaugeError
from maskgauge.shapes.charts import Array, Chart, Coordinates, Of, flat, transform
from maskgauge.shapes.shape import Shape

# Lengths below this share of a mesh's size are rounding.
_ROUNDING = 1e-9
# A mesh is checked at so many points, of which this share may lie on buried or inverted faces.
_CHECKED, _MOST_BURIED = 2000, 0.02
_FACES_AT_ONCE, _TREES = 2**16, 6


def library(name: str) -> Any:
    """Import one of the libraries of the ``meshes`` extra."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MaskgaugeError(
            'meshes need libigl and trimesh: pip install "maskgauge[meshes]"'
        ) from error


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Mesh(Shape):
    """The solid inside a watertight triangle mesh. `read_mesh` makes one from a file.

    Parameters
    ----------
    vertices : (n, 3) array
        In the array's axis order and the spacing's unit. Equal vertices are welded.
    faces : (m, 3) array of int
        Each triangle's vertices. All turn the same way, clockwise or anticlockwise.

    Raises
    ------
    InputError
        If the mesh is open, or passes through itself.

    Examples
    --------
    >>> corners = [(0, 0, 0), (3, 0, 0), (0, 3, 0), (0, 0, 2)]
    >>> Mesh(corners, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]).volume
    3.0
    """

    vertices: Array
    faces: NDArray[np.int64]

    def __init__(self, vertices: ArrayLike, faces: ArrayLike) -> None:
        self._set(*_welded(vertices, faces))
        _check_closed(self.faces)
        if self.volume < 0:
            self._set(self.vertices, self.faces[:, ::-1])
        self._check_unburied()

    def _set(self, vertices: Array, faces: NDArray[np.int64]) -> None:
        vars(self).clear()
        vars(self).update(vertices=vertices, faces=np.ascontiguousarray(faces))

    def moved(self, vertices: Array) -> "Mesh":
        """Return the same faces on other vertices. The move must not fold or mirror the mesh."""
        other = object.__new__(Mesh)
        other._set(np.ascontiguousarray(vertices, np.float64), self.faces)
        return other

    def __repr__(self) -> str:
        return f"<Mesh of {len(self.faces):,} triangles>"

    @cached_property
    def volume(self) -> float:
        corners = self.vertices[self.faces[:, 0]] - self.vertices[0]
        return float((corners * self._spans).sum() / 3)

    @cached_property
    def area(self) -> float:
        """The area of the boundary."""
        return float(np.linalg.norm(self._spans, axis=1).sum())

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        columns = np.ascontiguousarray(self.vertices.T)
        return columns.min(axis=1), columns.max(axis=1)

    def distance(self, points: Coordinates) -> Array:
        apart = self.separation(points)
        return np.where(self._windings(points) > 0.5, -apart, apart)

    def separation(self, points: Coordinates) -> Array:
        rows, shape = _rows(points)
        apart = np.sqrt(_tree(self).squared_distance(self.vertices, self.faces, rows)[0])
        return np.where(apart > self._rounding, apart, 0.0).reshape(shape)

    def nearest(self, points: Coordinates) -> Coordinates:
        rows, shape = _rows(points)
        found = _tree(self).squared_distance(self.vertices, self.faces, rows)[2]
        return [column.reshape(shape) for column in found.T]

    def charts(self, of: Of) -> list[Chart]:
        """Return one chart that is not smooth, so it suits sampling and not quadrature."""
        low, high = self.bounds
        box = flat((low + high) / 2, np.diag(high - low))

        def inside(at: Coordinates) -> tuple[Coordinates, Array | float]:
            points, density = box.place(at)
            return points, density * (self._windings(points) > 0.5)

        def on_faces(at: Coordinates) -> tuple[Coordinates, Array | float]:
            return list(self._placed(at[0], at[1])[0].T), self.area

        if of == "filled":
            return [Chart(place=inside, lengths=box.lengths)]
        return [Chart(place=on_faces, lengths=(self.area**0.5,) * 2)]

    def rasterize(self, shape: Sequence[int], spacing: Sequence[float]) -> NDArray[np.bool_]:
        """Return the mask of the voxels whose centre the mesh contains.

        Each row of voxels is a ray, which enters or leaves at every face that it meets. A row
        that grazes an edge, or has a centre on a face, is decided by its distances instead.
        """
        steps = np.zeros((*shape[:2], shape[2] + 1), np.int8)
        doubtful = np.zeros(shape[:2], bool)
        places = np.ascontiguousarray((self.vertices / spacing).T)
        for start in range(0, len(self.faces), _FACES_AT_ONCE):
            corners = places[:, self.faces[start : start + _FACES_AT_ONCE].T]
            rows, depths, turns, grazing = _hits(corners, shape[:2])
            doubtful[rows[0][grazing], rows[1][grazing]] = True
            np.add.at(steps, (*rows, np.clip(np.ceil(depths), 0, shape[2]).astype(int)), turns)
        mask = np.cumsum(steps[..., :-1], axis=2, dtype=np.int8) > 0
        if doubtful.any():
            across = np.argwhere(doubtful) * spacing[:2]
            along = np.arange(shape[2]) * float(spacing[2])
            mask[doubtful] = self.contains([across[:, :1], across[:, 1:], along])
        return mask

    @cached_property
    def _rounding(self) -> float:
        return _ROUNDING * float(np.ptp(self.bounds, axis=0).max())

    @cached_property
    def _spans(self) -> Array:
        """Each face's outward normal, times its area."""
        a, b, c = self.vertices[self.faces.T]
        return np.asarray(np.cross(b - a, c - a) / 2)

    def _windings(self, points: Coordinates) -> Array:
        """Return how often the mesh wraps round each point: 1 inside and 0 outside."""
        rows, shape = _rows(points)
        return np.reshape(_winding_tree(self).winding_number(rows - self.bounds[0]), shape)

    @cached_property
    def _strip(self) -> tuple[NDArray[np.intp], Array]:
        """The faces in an order that keeps neighbours close, and the area up to each, as shares."""
        from scipy.spatial import KDTree

        order = KDTree(self.vertices[self.faces[:, 0]], leafsize=4).indices
        ends = np.cumsum([0, *np.linalg.norm(self._spans, axis=1)[order]])
        return order, ends / ends[-1]

    def _placed(self, along: Array, across: Array) -> tuple[Array, NDArray[np.intp]]:
        """Map the unit square onto the faces, keeping areas. Return the points and their faces."""
        order, ends = self._strip
        index = np.searchsorted(ends, along, side="right") - 1
        depth = np.sqrt((along - ends[index]) / (ends[index + 1] - ends[index]))
        a, b, c = self.vertices[self.faces[order[index]].T]
        return a + depth[:, None] * (b - a + across[:, None] * (c - b)), order[index]

    def _check_unburied(self) -> None:
        """Refuse faces that are no boundary: they would count towards the truth."""
        if not self.volume > self._rounding * self.area:
            raise InputError("the mesh is flat: it encloses no volume")
        along = (np.arange(_CHECKED) + 0.5) / _CHECKED
        points, faces = self._placed(along, np.full(_CHECKED, 0.5))
        normals = self._spans[faces] / np.linalg.norm(self._spans[faces], axis=1, keepdims=True)
        outside = points + normals * self.volume / self.area / 100
        buried = float(np.mean(np.abs(self._windings(list(outside.T))) > 0.5))
        if buried > _MOST_BURIED:
            raise InputError(
                f"{buried:.0%} of the mesh lies inside itself or is inside out: "
                "merge its parts by a Boolean union, or save each in a file of its own"
            )


def turned(meshes: Sequence[Mesh], turn: Array, margin: Array) -> list[Mesh]:
    """Turn meshes together by a rotation matrix, and move their lowest bounds to `margin`."""
    places = [np.array(transform(turn, list(mesh.vertices.T))) for mesh in meshes]
    shift = margin - np.min([each.min(axis=1) for each in places], axis=0)
    return [mesh.moved(each.T + shift) for mesh, each in zip(meshes, places, strict=True)]


# A tree is many times the size of its mesh, so only those of the pair in hand are kept.
@lru_cache(maxsize=_TREES)
def _tree(mesh: Mesh) -> Any:
    tree = library("igl").AABB()
    tree.init(mesh.vertices, mesh.faces)
    return tree


@lru_cache(maxsize=_TREES)
def _winding_tree(mesh: Mesh) -> Any:
    tree = library("igl").FastWindingNumberBVH()
    tree.init(mesh.vertices - mesh.bounds[0], mesh.faces)  # it works in single precision
    return tree


# libigl reports every tree that is still alive at exit as a leak.
atexit.register(_tree.cache_clear)
atexit.register(_winding_tree.cache_clear)


def _rows(points: Coordinates) -> tuple[Array, tuple[int, ...]]:
    rows = np.stack(np.broadcast_arrays(*points), axis=-1, dtype=np.float64)
    return rows.reshape(-1, 3), rows.shape[:-1]


def _welded(vertices: ArrayLike, faces: ArrayLike) -> tuple[Array, NDArray[np.int64]]:
    """Return each used vertex once, and the faces that have three different ones."""
    wanted = InputError("Mesh: vertices must be (n, 3) finite numbers, and faces (m, 3) indices")
    try:
        points, corners = np.asarray(vertices, np.float64), np.asarray(faces)
    except (TypeError, ValueError):
        raise wanted from None
    if not (points.shape[1:] == corners.shape[1:] == (3,) and corners.dtype.kind in "iu"):
        raise wanted
    if not (corners.size and corners.min() >= 0 and corners.max() < len(points)):
        raise wanted
    used = np.flatnonzero(np.bincount(corners.ravel().astype(np.intp)))
    if not np.isfinite(points[used]).all():
        raise wanted
    numbers = np.zeros(len(points), np.int64)
    points, numbers[used] = np.unique(points[used], axis=0, return_inverse=True)
    corners = numbers[corners]
    return points, corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]


def _check_closed(faces: NDArray[np.int64]) -> None:
    """A mesh is closed if its faces run along each edge as often one way as the other."""
    starts, ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    _, edges, uses = np.unique(keys, return_inverse=True, return_counts=True)
    if loose := np.count_nonzero(uses % 2):
        raise InputError(
            f"the mesh is open along {loose:,} of its edges, so it has no inside: "
            "fill its holes, as MeshLab or Blender can"
        )
    if np.bincount(edges, np.sign(ends - starts)).any():
        raise InputError(
            "the mesh's faces do not all turn the same way: orient them, as MeshLab or Blender can"
        )


def _hits(
    corners: Array, shape: Sequence[int]
) -> tuple[NDArray[np.intp], Array, NDArray[np.int8], NDArray[np.bool_]]:
    """Return where rays along the last axis meet triangles, given as (axis, corner, triangle).

    Each hit has its ray (2, n), its depth, 1 for a way in or -1 out, and whether it is in doubt.
    """
    near = 1e-7  # of a voxel
    low = np.maximum(np.ceil(corners[:2].min(axis=1) - near), 0).astype(np.intp)
    high = np.minimum(np.floor(corners[:2].max(axis=1) + near) + 1, np.reshape(shape, (2, 1)))
    heights, widths = np.maximum(high.astype(np.intp) - low, 0)
    counts = heights * widths
    face = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(face)) - (np.cumsum(counts) - counts)[face]
    rays = low[:, face] + np.divmod(within, widths[face])
    u, v = corners[:2, :, face] - rays[:, None]
    shares = u[[1, 2, 0]] * v[[2, 0, 1]] - v[[1, 2, 0]] * u[[2, 0, 1]]
    met = (shares.min(axis=0) > -near) | (shares.max(axis=0) < near)
    shares, total = shares[:, met], shares[:, met].sum(axis=0)
    depths = (shares * corners[2][:, face[met]]).sum(axis=0) / np.where(total, total, 1)
    doubtful = (np.abs(shares).min(axis=0) < near) | (np.abs(depths - np.rint(depths)) < near)
    return rays[:, met], depths, -np.sign(total).astype(np.int8), doubtful
