"""Smooth maps from a unit interval, square or cube onto a piece of a shape."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Coordinates = Sequence[Array]
Of = Literal["filled", "boundary"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Chart:
    """One piece of a boundary or of a filled shape.

    Attributes
    ----------
    place
        Takes one array of parameters in [0, 1] for each of `lengths`. Returns the points, as one
        array for each axis, and the length, area or volume per unit of parameters there.
    lengths
        Roughly how long the piece is along each parameter.
    """

    place: Callable[[Coordinates], tuple[Coordinates, Array | float]]
    lengths: tuple[float, ...]


def transform(matrix: Array, vector: Coordinates, origin: Array | None = None) -> list[Array]:
    """Return ``origin + matrix @ vector``, without BLAS, whose rounding differs among machines."""
    starts: Any = np.zeros(len(matrix)) if origin is None else origin
    return [
        sum((entry * part for entry, part in zip(row, vector, strict=True) if entry), start)
        for row, start in zip(matrix, starts, strict=True)
    ]


def norm(vector: Coordinates) -> Array:
    """Return the length of `vector`."""
    return np.sqrt(sum((part * part for part in vector[1:]), vector[0] * vector[0]))


def turning(rotation: float | Sequence[float], ndim: int) -> Array:
    """Return the matrix of an angle in 2D, or of a rotation vector in 3D (Rodrigues' formula)."""
    x, y, z = rotation if isinstance(rotation, Sequence) else (0, 0, rotation)
    angle = math.sqrt(x * x + y * y + z * z)
    if angle == 0:
        return np.eye(ndim)
    x, y, z = axis = x / angle, y / angle, z / angle
    turn: Array = math.sin(angle) * np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    turn += math.cos(angle) * np.eye(3) + (1 - math.cos(angle)) * np.outer(axis, axis)
    return turn[:ndim, :ndim]


def flat(centre: Array, edges: Array) -> Chart:
    """A segment, rectangle or box, whose perpendicular edges are the columns of `edges`."""
    lengths = tuple(np.linalg.norm(edges, axis=0).tolist())
    corner, size = centre - edges.sum(axis=1) / 2, math.prod(lengths)
    return Chart(place=lambda at: (transform(edges, at, corner), size), lengths=lengths)


def rounded(centre: Array, axes: Array, of: Of, *, hole: float = 0.0, half: bool = False) -> Chart:
    """An ellipse or ellipsoid, whose semi-axes are the columns of `axes`.

    A filled one leaves out a `hole` of that relative size. With `half`, only the side to which
    the first semi-axis points is covered.
    """
    radii = np.linalg.norm(axes, axis=0)
    ndim, reach = len(radii), math.pi / 2 if half else math.pi
    spans = (2 * reach,) if ndim == 2 else (reach, 2 * math.pi)
    scale = math.prod(spans) * math.prod(radii)

    def place(at: Coordinates) -> tuple[Coordinates, Array | float]:
        density: Array | float = scale
        if ndim == 2:
            angle = (2 * at[0] - 1) * reach
            unit = [np.cos(angle), np.sin(angle)]
        else:
            ring, turn = np.sin(reach * at[0]), 2 * math.pi * at[1]
            unit = [np.cos(reach * at[0]), ring * np.cos(turn), ring * np.sin(turn)]
            density = scale * ring
        if of == "boundary":
            stretch = norm([part / r for part, r in zip(unit, radii, strict=True)])
            return transform(axes, unit, centre), density * stretch
        depth = hole + (1 - hole) * at[-1]
        rays = zip(centre, transform(axes, unit), strict=True)
        points = [start + depth * ray for start, ray in rays]
        return points, density * ((1 - hole) * depth ** (ndim - 1))

    steps = spans if of == "boundary" else (*spans, 1 - hole)
    return Chart(place=place, lengths=tuple(step * float(radii.max()) for step in steps))


def tube(centre: Array, axes: Array, of: Of) -> Chart:
    """A cylinder without its ends. The columns of `axes` are its length and two radii."""
    length, radius, _ = np.linalg.norm(axes, axis=0).tolist()
    around = 2 * math.pi * radius

    def place(at: Coordinates) -> tuple[Coordinates, Array | float]:
        depth, turn = at[2] if of == "filled" else 1.0, 2 * math.pi * at[1]
        points = transform(axes, [at[0] - 0.5, depth * np.cos(turn), depth * np.sin(turn)], centre)
        return points, length * around * (depth * radius if of == "filled" else 1.0)

    lengths = (length, around, radius) if of == "filled" else (length, around)
    return Chart(place=place, lengths=lengths)
