"""Two families that played no part in making `subvoxel`. Only their boundaries have true values."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from maskgauge.shapes import Case, Ellipsoid, Shape, random_case
from maskgauge.shapes.charts import Array, Chart, Coordinates, Of, norm, rounded, transform
from maskgauge.shapes.geometry import UNIT_BALL

_BEND = math.radians(60)  # half of a bean's arc


@dataclass(frozen=True, kw_only=True)
class _Drawn(Shape):
    """A shape that takes its place, its turn and two lengths from a random ellipsoid."""

    like: Ellipsoid

    @property
    def thickness(self) -> float:
        return 0.7 * self.like.radii[1]

    @property
    def radius(self) -> float:
        return self.thickness + 0.7 * self.like.radii[0]

    @property
    def bounds(self) -> tuple[Array, Array]:
        reach = self.radius + self.thickness
        return np.subtract(self.like.centre, reach), np.add(self.like.centre, reach)

    def local(self, points: Coordinates) -> list[Array]:
        offsets = [part - start for part, start in zip(points, self.like.centre, strict=True)]
        return transform(self.like.frame.T, offsets)

    def placed(self, local: Coordinates) -> list[Array]:
        return transform(self.like.frame, local, np.array(self.like.centre))


class Bean(_Drawn):
    """All points within `thickness` of an arc of `radius`. In 3D its body is part of a torus."""

    @property
    def volume(self) -> float:
        n, r = self.ndim, self.thickness
        return UNIT_BALL[n] * r**n + UNIT_BALL[n - 1] * r ** (n - 1) * 2 * _BEND * self.radius

    def distance(self, points: Coordinates) -> Array:
        x, y, *z = self.local(points)
        angle = np.clip(np.arctan2(y, x), -_BEND, _BEND)
        spine = self.radius * np.cos(angle), self.radius * np.sin(angle)
        return norm([x - spine[0], y - spine[1], *z]) - self.thickness

    def charts(self, of: Of) -> list[Chart]:
        assert of == "boundary"
        n, r, girth = self.ndim, self.thickness, 2 * math.pi * self.thickness

        def body(side: float, at: Coordinates) -> tuple[Coordinates, Array | float]:
            angle, turn = (2 * at[0] - 1) * _BEND, 2 * math.pi * (at[1] if n == 3 else side)
            out = self.radius + r * np.cos(turn)
            local = [out * np.cos(angle), out * np.sin(angle), r * np.sin(turn)][:n]
            return self.placed(local), 2 * _BEND * out * girth ** (n - 2)

        lengths = (2 * _BEND * (self.radius + r), girth)[: n - 1]
        found = [Chart(place=partial(body, side), lengths=lengths) for side in (0, 0.5)[: 4 - n]]
        for sign in (-1, 1):
            c, s = math.cos(_BEND), sign * math.sin(_BEND)
            axes = np.array([[-sign * s, c, 0], [sign * c, s, 0], [0, 0, 1]])[:n, :n]
            end = self.like.centre + self.like.frame @ axes[:, 1] * self.radius
            found.append(rounded(end, r * self.like.frame @ axes, of, half=True))
        return found


class Lens(_Drawn):
    """Two caps of height `thickness`, which meet in a sharp rim of `radius`."""

    @property
    def _cap(self) -> tuple[float, float]:
        """The radius of a cap's ball, and the angle from its pole to the rim."""
        angle = 2 * math.atan2(self.thickness, self.radius)
        return self.radius / math.sin(angle), angle

    @property
    def volume(self) -> float:
        (ball, angle), height = self._cap, self.thickness
        if self.ndim == 2:
            return ball**2 * (2 * angle - math.sin(2 * angle))
        return 2 * math.pi * height**2 * (ball - height / 3)

    def distance(self, points: Coordinates) -> Array:
        (ball, angle), (x, *others) = self._cap, self.local(points)
        up, out = abs(x) + ball - self.thickness, norm(others)
        over_cap = np.arctan2(out, up) <= angle
        return np.where(over_cap, norm([up, out]) - ball, norm([x, out - self.radius]))

    def charts(self, of: Of) -> list[Chart]:
        assert of == "boundary"
        n, (ball, angle) = self.ndim, self._cap

        def cap(sign: float, at: Coordinates) -> tuple[Coordinates, Array | float]:
            down = angle * (at[0] if n == 3 else 2 * at[0] - 1)
            x, out = sign * (ball * np.cos(down) - ball + self.thickness), ball * np.sin(down)
            if n == 2:
                return self.placed([x, out]), 2 * angle * ball
            turn = 2 * math.pi * at[1]
            local = [x, out * np.cos(turn), out * np.sin(turn)]
            return self.placed(local), angle * ball * 2 * math.pi * out

        lengths = (2 * angle * ball, 2 * math.pi * self.radius)[: n - 1]
        return [Chart(place=partial(cap, sign), lengths=lengths) for sign in (-1, 1)]


UNSEEN = {"bean": (Bean, "smooth"), "lens": (Lens, "cornered")}


def unseen_case(family: str, seed: int, *, ndim: int, anisotropic: bool) -> Case:
    """Return the pair that follows the random ellipsoids of `seed`."""
    drawn = random_case("ellipsoid", seed, ndim=ndim, anisotropic=anisotropic)
    spacing, build = np.array(drawn.pair.spacing), UNSEEN[family][0]
    ellipsoids = [shape for shape in drawn.shapes or () if isinstance(shape, Ellipsoid)]
    lowest = np.min([build(like=each).bounds[0] for each in ellipsoids], axis=0)
    shift = np.ceil(-lowest / spacing) * spacing
    shapes = (build(like=replace(e, centre=(e.centre + shift).tolist())) for e in ellipsoids)
    return Case.from_shapes(f"{family}-{seed}", *shapes, spacing=spacing, family=family)
