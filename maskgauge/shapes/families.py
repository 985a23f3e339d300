"""Random pairs: a reference, and a prediction that misses it by a few voxels."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.pair import as_spacing
from maskgauge.shapes.case import Case
from maskgauge.shapes.charts import Array
from maskgauge.shapes.geometry import Ball, Box, Capsule, Ellipsoid, Shell, Union
from maskgauge.shapes.shape import Shape


class Draw:
    """Random numbers for one pair.

    All come from `random.Random.random`, the one stream that Python promises never to change.
    NumPy makes no such promise for its generators.
    """

    def __init__(self, key: str, ndim: int) -> None:
        self._stream, self.ndim = random.Random(key), ndim

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._stream.random()

    def vector(self, shortest: float, longest: float) -> Array:
        """A vector in any direction."""
        while True:
            vector = [self.between(-1, 1) for _ in range(self.ndim)]
            length = math.sqrt(math.fsum(part * part for part in vector))
            if 0.1 < length <= 1:
                scale = self.between(shortest, longest) / length
                return np.array([part * scale for part in vector])

    def rotations(self) -> tuple[float | list[float], float | list[float]]:
        """Any rotation, and one up to about 9 degrees from it."""
        first = self.vector(0.3, math.pi)
        second = first + self.vector(0.02, 0.15)
        return (first[0], second[0]) if self.ndim == 2 else (first.tolist(), second.tolist())


@dataclass(frozen=True, kw_only=True)
class _Plan:
    """What a family builds on: the nominal radius, the centres and the thinnest safe radius."""

    draw: Draw
    size: float
    centre: Array
    least: float

    @property
    def miss(self) -> float:
        """The scale of the prediction's errors: 1, and less for small objects."""
        return min(1.0, self.size / 10)

    def shifted(self, point: Array, most: float = 3.0) -> list[float]:
        return list(point + self.draw.vector(0.5, most) * self.miss)

    def resized(self, length: float, most: float = 2.0) -> float:
        return max(length + self.draw.between(-most, most) * self.miss, self.least)

    def lengths(self, low: float, high: float) -> list[float]:
        return [max(self.size * self.draw.between(low, high), self.least) for _ in self.centre]


def _balls(plan: _Plan) -> tuple[Ball, Ball]:
    return (
        Ball(centre=list(plan.centre), radius=max(plan.size, plan.least)),
        Ball(centre=plan.shifted(plan.centre), radius=plan.resized(plan.size)),
    )


def _shells(plan: _Plan) -> tuple[Shape, Shape]:
    def hollow(ball: Ball, hole: float) -> Shell:
        radius = max(ball.radius, hole + plan.least)
        return Shell(centre=ball.centre, radius=radius, hole_radius=hole)

    reference, prediction = _balls(plan)
    hole = plan.lengths(0.35, 0.55)[0]
    return hollow(reference, hole), hollow(prediction, plan.resized(hole, 1.0))


def _ellipsoids(plan: _Plan) -> tuple[Shape, Shape]:
    radii, (turn, other_turn) = plan.lengths(0.65, 1.35), plan.draw.rotations()
    other_radii = [plan.resized(radius) for radius in radii]
    return (
        Ellipsoid(centre=list(plan.centre), radii=radii, rotation=turn),
        Ellipsoid(centre=plan.shifted(plan.centre), radii=other_radii, rotation=other_turn),
    )


def _boxes(plan: _Plan) -> tuple[Shape, Shape]:
    halves, (turn, other_turn) = plan.lengths(0.6, 1.05), plan.draw.rotations()
    other_sides = [2 * plan.resized(half, 1.5) for half in halves]
    return (
        Box(centre=list(plan.centre), sides=[2 * half for half in halves], rotation=turn),
        Box(centre=plan.shifted(plan.centre), sides=other_sides, rotation=other_turn),
    )


def _capsules(plan: _Plan) -> tuple[Shape, Shape]:
    half = plan.draw.vector(0.9, 1.3) * plan.size
    start, end = plan.centre - half, plan.centre + half
    radius = max(plan.draw.between(1.2, 2.5), plan.least)
    return (
        Capsule(start=list(start), end=list(end), radius=radius),
        Capsule(start=plan.shifted(start), end=plan.shifted(end), radius=plan.resized(radius, 0.6)),
    )


def _islands(plan: _Plan) -> tuple[Shape, Shape]:
    reference, body = _balls(plan)
    radius = plan.lengths(0.12, 0.18)[0]
    clear = body.radius + radius + 2 * plan.least
    centre = body.centre + plan.draw.vector(clear + 0.2 * plan.size, clear + 0.6 * plan.size)
    return reference, Union(members=[body, Ball(centre=list(centre), radius=radius)])


@dataclass(frozen=True, kw_only=True)
class Family:
    """A kind of random pair, in 2D and 3D."""

    kind: Literal["smooth", "cornered", "thin"]
    build: Callable[[_Plan], tuple[Shape, Shape]]


FAMILIES = {
    "ball": Family(kind="smooth", build=_balls),
    "shell": Family(kind="smooth", build=_shells),
    "ellipsoid": Family(kind="smooth", build=_ellipsoids),
    "box": Family(kind="cornered", build=_boxes),
    "capsule": Family(kind="thin", build=_capsules),
    "island": Family(kind="smooth", build=_islands),
}
_SIZES = {2: (8.0, 30.0), 3: (8.0, 14.0)}


def random_case(
    family: str,
    seed: int,
    *,
    ndim: int = 2,
    anisotropic: bool = False,
    size: float | None = None,
    spacing: Sequence[float] | None = None,
    phase: float | None = None,
) -> Case:
    """Return the pair that `seed` stands for, the same on every machine.

    Parameters
    ----------
    family : str
        A key of `FAMILIES`.
    seed, ndim : int
    anisotropic : bool
        Draw a spacing of 0.7 to 1, with one axis 1.5 to 3.5 times coarser. Otherwise it is 1.
    size : float, optional
        The reference's nominal radius, in the spacing's unit. By default it is drawn from 8 to 30
        in 2D and from 8 to 14 in 3D.
    spacing : sequence of float, optional
        A spacing to use in place of the drawn one.
    phase : float, optional
        How far the reference's centre lies past a voxel centre along every axis, in voxels. By
        default it is drawn for each axis.

    Returns
    -------
    Case

    Examples
    --------
    >>> random_case("box", 7, ndim=3, anisotropic=True).name
    'box-3d-aniso-7'
    """
    if family not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    if ndim not in _SIZES:
        raise InputError(f"ndim must be 2 or 3, not {ndim!r}")
    if size is not None and not 0 < size < math.inf:
        raise InputError(f"the size must be positive and finite, not {size}")
    if phase is not None and not 0 <= phase < 1:
        raise InputError(f"the phase must be from 0 to below 1, not {phase}")
    name = f"{family}-{ndim}d{'-aniso' if anisotropic else ''}-{seed}"
    grid = Draw(f"grid of {name}", ndim)
    drawn_size, phases = grid.between(*_SIZES[ndim]), [grid.between(0, 1) for _ in range(ndim)]
    steps = [1.0] * ndim
    if anisotropic:
        steps = [round(grid.between(0.7, 1.0), 2)] * ndim
        steps[int(grid.between(0, ndim))] = round(steps[0] * grid.between(1.5, 3.5), 2)
    if spacing is not None:
        steps = list(as_spacing(spacing, (2,) * ndim))
    # A ball wider than a voxel's diagonal holds a voxel centre, so no part can vanish.
    least = 0.51 * math.sqrt(math.fsum(step * step for step in steps))

    def build(centre: Array) -> tuple[Shape, Shape]:
        plan = _Plan(draw=Draw(name, ndim), size=size or drawn_size, centre=centre, least=least)
        return FAMILIES[family].build(plan)

    lowest = np.min([shape.bounds[0] for shape in build(np.zeros(ndim))], axis=0)
    index = np.ceil(np.round(-lowest / steps, 6)) + 1
    shapes = build((index + (phases if phase is None else phase)) * steps)
    chosen = {"size": size, "spacing": None if spacing is None else steps, "phase": phase}
    for key, numbers in chosen.items():
        if numbers is not None:
            name += f"-{key}{'x'.join(f'{number:g}' for number in np.ravel(numbers))}"
    case = Case.from_shapes(name, *shapes, spacing=steps, family=family)
    return replace(case, traits={**case.traits, "seed": seed})
