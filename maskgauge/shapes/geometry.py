"""The shapes. Each works in 2D and 3D, and knows the exact distance to its boundary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.shapes import charts
from maskgauge.shapes.charts import Array, Chart, Coordinates, Of, flat, norm, rounded, transform
from maskgauge.shapes.ellipsoid import ellipsoid_distance
from maskgauge.shapes.shape import Shape

UNIT_BALL = {1: 2.0, 2: math.pi, 3: 4 * math.pi / 3}


@dataclass(frozen=True, kw_only=True)
class Ball(Shape):
    """A disc or a ball.

    Parameters
    ----------
    centre : sequence of 2 or 3 floats
    radius : float

    Examples
    --------
    >>> int(Ball(centre=(20, 19), radius=6).rasterize((40, 40), (1, 1)).sum())
    113
    """

    centre: Sequence[float]
    radius: float

    def __post_init__(self) -> None:
        self._check("centre", 2, 3)
        self._check("radius", positive=True)

    @property
    def volume(self) -> float:
        return UNIT_BALL[self.ndim] * self.radius**self.ndim

    @property
    def bounds(self) -> tuple[Array, Array]:
        return _around(self.centre, self.radius)

    def distance(self, points: Coordinates) -> Array:
        return norm(_from(self.centre, points)) - self.radius

    def charts(self, of: Of) -> list[Chart]:
        return [rounded(np.array(self.centre), self.radius * np.eye(self.ndim), of)]


@dataclass(frozen=True, kw_only=True)
class Shell(Shape):
    """An annulus or a hollow ball. Its mask is the outer ball's less the hole's.

    Parameters
    ----------
    centre : sequence of 2 or 3 floats
    radius, hole_radius : float

    Examples
    --------
    >>> round(Shell(centre=(0, 0), radius=5, hole_radius=4).volume / math.pi)
    9
    """

    centre: Sequence[float]
    radius: float
    hole_radius: float

    def __post_init__(self) -> None:
        self._check("centre", 2, 3)
        self._check("radius", positive=True)
        self._check("hole_radius", positive=True)
        if self.hole_radius >= self.radius:
            raise InputError(f"Shell: hole_radius must be less than the radius, {self.radius:g}")

    @cached_property
    def balls(self) -> tuple[Ball, Ball]:
        """The outer ball and the hole."""
        outer, hole = (Ball(centre=self.centre, radius=r) for r in (self.radius, self.hole_radius))
        return outer, hole

    @property
    def volume(self) -> float:
        return self.balls[0].volume - self.balls[1].volume

    @property
    def bounds(self) -> tuple[Array, Array]:
        return self.balls[0].bounds

    def distance(self, points: Coordinates) -> Array:
        outside = self.balls[0].distance(points)
        distance: Array = np.maximum(outside, self.hole_radius - self.radius - outside)
        return distance

    def contains(self, points: Coordinates) -> NDArray[np.bool_]:
        return self.balls[0].contains(points) & ~self.balls[1].contains(points)

    def charts(self, of: Of) -> list[Chart]:
        if of == "boundary":
            return [chart for ball in self.balls for chart in ball.charts(of)]
        axes = self.radius * np.eye(self.ndim)
        return [rounded(np.array(self.centre), axes, of, hole=self.hole_radius / self.radius)]


@dataclass(frozen=True, kw_only=True)
class _Turned(Shape):
    centre: Sequence[float]
    rotation: float | Sequence[float] = 0.0

    def __post_init__(self) -> None:
        if self._check("centre", 2, 3) == 2:
            self._check("rotation")
        elif not np.array_equal(self.rotation, 0):
            self._check("rotation", 3)

    @cached_property
    def frame(self) -> Array:
        """The shape's own axes, as columns."""
        return charts.turning(self.rotation, len(self.centre))

    def _local(self, points: Coordinates) -> list[Array]:
        return transform(self.frame.T, _from(self.centre, points))


@dataclass(frozen=True, kw_only=True)
class Ellipsoid(_Turned):
    """An ellipse or an ellipsoid.

    Parameters
    ----------
    centre, radii : sequence of 2 or 3 floats
    rotation : float or sequence of 3 floats, optional
        In 2D, radians from the first axis towards the second. In 3D, the axis times the angle.

    Examples
    --------
    >>> Ellipsoid(centre=(0, 0), radii=(2, 4), rotation=0.4).volume / math.pi
    8.0
    """

    radii: Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("radii", len(self.centre), positive=True)

    @property
    def volume(self) -> float:
        return UNIT_BALL[self.ndim] * math.prod(self.radii)

    @property
    def bounds(self) -> tuple[Array, Array]:
        return _around(self.centre, np.linalg.norm(self.frame * self.radii, axis=1))

    def distance(self, points: Coordinates) -> Array:
        return ellipsoid_distance(self.radii, self._local(points))

    def contains(self, points: Coordinates) -> NDArray[np.bool_]:
        return norm([x / r for x, r in zip(self._local(points), self.radii, strict=True)]) <= 1

    def charts(self, of: Of) -> list[Chart]:
        return [rounded(np.array(self.centre), self.frame * self.radii, of)]


@dataclass(frozen=True, kw_only=True)
class Box(_Turned):
    """A rectangle or a box, with whole side lengths.

    Parameters
    ----------
    centre, sides : sequence of 2 or 3 floats
    rotation : float or sequence of 3 floats, optional
        As for `Ellipsoid`.

    Examples
    --------
    >>> Box(centre=(0, 0, 0), sides=(2, 3, 4)).volume
    24.0
    """

    sides: Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sides", len(self.centre), positive=True)

    @property
    def volume(self) -> float:
        return math.prod(self.sides)

    @property
    def bounds(self) -> tuple[Array, Array]:
        return _around(self.centre, np.abs(self.frame * self.sides).sum(axis=1) / 2)

    def distance(self, points: Coordinates) -> Array:
        beyond = [
            abs(x) - side / 2 for x, side in zip(self._local(points), self.sides, strict=True)
        ]
        outside = norm([np.maximum(part, 0) for part in beyond])
        inside: Array = np.minimum(reduce(np.maximum, beyond), 0)
        return outside + inside

    def charts(self, of: Of) -> list[Chart]:
        centre, edges = np.array(self.centre), self.frame * self.sides
        if of == "filled":
            return [flat(centre, edges)]
        return [
            flat(centre + side * edges[:, axis], np.delete(edges, axis, axis=1))
            for axis in range(self.ndim)
            for side in (-0.5, 0.5)
        ]


@dataclass(frozen=True, kw_only=True)
class Capsule(Shape):
    """All points within `radius` of the segment from `start` to `end`.

    Parameters
    ----------
    start, end : sequence of 2 or 3 floats
    radius : float

    Examples
    --------
    >>> Capsule(start=(0, 0), end=(0, 9), radius=2).bounds[1].tolist()
    [2.0, 11.0]
    """

    start: Sequence[float]
    end: Sequence[float]
    radius: float

    def __post_init__(self) -> None:
        self._check("end", self._check("start", 2, 3))
        self._check("radius", positive=True)
        if self.start == self.end:
            raise InputError("Capsule: start and end are the same point; use a Ball")

    @property
    def volume(self) -> float:
        n, length = self.ndim, math.dist(self.start, self.end)
        return UNIT_BALL[n] * self.radius**n + UNIT_BALL[n - 1] * self.radius ** (n - 1) * length

    @property
    def bounds(self) -> tuple[Array, Array]:
        ends = np.array([self.start, self.end])
        return ends.min(axis=0) - self.radius, ends.max(axis=0) + self.radius

    def distance(self, points: Coordinates) -> Array:
        axis, offset = np.subtract(self.end, self.start), _from(self.start, points)
        along = np.clip(transform(axis[None], offset)[0] / (axis * axis).sum(), 0, 1)
        across = [part - along * step for part, step in zip(offset, axis, strict=True)]
        return norm(across) - self.radius

    def charts(self, of: Of) -> list[Chart]:
        start, end = np.array(self.start), np.array(self.end)
        axis, middle = end - start, (start + end) / 2
        frame = np.linalg.qr(axis[:, None], mode="complete").Q
        axes = frame * math.copysign(self.radius, axis @ frame[:, 0])
        caps = [rounded(end, axes, of, half=True), rounded(start, -axes, of, half=True)]
        if self.ndim == 3:
            return [*caps, charts.tube(middle, np.column_stack([axis, axes[:, 1:]]), of)]
        if of == "filled":
            return [*caps, flat(middle, np.column_stack([axis, 2 * axes[:, 1]]))]
        return [*caps, *(flat(middle + side * axes[:, 1], axis[:, None]) for side in (-1, 1))]


@dataclass(frozen=True, kw_only=True)
class Union(Shape):
    """Several shapes that do not touch, such as an organ and a stray island.

    Parameters
    ----------
    members : sequence of Shape

    Examples
    --------
    >>> Union(members=[Box(centre=(0, at), sides=(2, 2)) for at in (0, 5)]).volume
    8.0
    """

    members: Sequence[Shape]

    def __post_init__(self) -> None:
        members = tuple(self.members) if isinstance(self.members, Sequence) else ()
        if not all(isinstance(m, Shape) for m in members) or len({m.ndim for m in members}) != 1:
            raise InputError("Union: members must be a list of shapes, all 2D or all 3D")
        object.__setattr__(self, "members", members)

    @property
    def parts(self) -> Sequence[Shape]:
        return tuple(part for member in self.members for part in member.parts)

    @property
    def volume(self) -> float:
        return sum(part.volume for part in self.parts)

    @property
    def bounds(self) -> tuple[Array, Array]:
        corners = np.concatenate([part.bounds for part in self.parts])
        return corners.min(axis=0), corners.max(axis=0)

    def distance(self, points: Coordinates) -> Array:
        return reduce(np.minimum, (part.distance(points) for part in self.parts))

    def contains(self, points: Coordinates) -> NDArray[np.bool_]:
        return reduce(np.logical_or, (part.contains(points) for part in self.parts))

    def charts(self, of: Of) -> list[Chart]:
        return [chart for part in self.parts for chart in part.charts(of)]


def _from(origin: Sequence[float], points: Coordinates) -> list[Array]:
    return [np.subtract(part, start) for part, start in zip(points, origin, strict=True)]


def _around(centre: Sequence[float], reach: Array | float) -> tuple[Array, Array]:
    return np.subtract(centre, reach), np.add(centre, reach)
