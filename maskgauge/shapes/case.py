"""A case: two masks, and the continuous shapes that they were made from."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MAX_VOXELS, MaskPair, as_spacing
from maskgauge.shapes.charts import Of
from maskgauge.shapes.geometry import UNIT_BALL
from maskgauge.shapes.shape import Shape
from maskgauge.shapes.truth.estimate import TrueValue
from maskgauge.shapes.truth.lesions import LesionTruth
from maskgauge.shapes.truth.values import Truth


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """One input to measure. Build it with `from_shapes` or `from_masks`.

    Attributes
    ----------
    name
        Unique in its suite. Saved runs are compared by it.
    family
        The group that tables put it in.
    pair
        The masks and their spacing.
    shapes
        The continuous reference and prediction, or None where there is no truth.
    traits
        Numbers that describe the case: ``ndim``, ``spacing`` (the finest step) and ``anisotropy``
        (the coarsest over the finest). Shapes add ``size``, the radius in finest steps of the ball
        with the reference's volume, and ``phase``, the mean distance in voxels, from 0 to 0.5,
        between the middle of the reference and a voxel centre along each axis.

    Examples
    --------
    >>> from maskgauge.shapes import Ball
    >>> large, small = Ball(centre=(20, 19), radius=6), Ball(centre=(20, 21), radius=4)
    >>> Case.from_shapes("discs", large, small, shape=(40, 40)).truth("hd", "boundary")
    TrueValue(value=4.0, error=0.0)
    """

    name: str
    family: str
    pair: MaskPair = field(repr=False)
    shapes: tuple[Shape, Shape] | None = None
    traits: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name):
            raise InputError(f"a case needs a name, not {self.name!r}")

    @staticmethod
    def from_masks(
        name: str,
        reference: ArrayLike,
        prediction: ArrayLike,
        spacing: ArrayLike | None = None,
        *,
        family: str = "user",
    ) -> "Case":
        """Return a case without true values. The masks keep their dtype, and are not copied."""
        pair = MaskPair.of(reference, prediction, spacing)
        return Case(name=name, family=family, pair=pair, traits=_grid_traits(pair.squeezed()))

    @staticmethod
    def from_shapes(
        name: str,
        reference: Shape,
        prediction: Shape,
        *,
        shape: Sequence[int] | None = None,
        spacing: ArrayLike | None = None,
        family: str = "user",
    ) -> "Case":
        """Rasterize two shapes: a voxel is foreground if the shape contains its centre.

        Parameters
        ----------
        reference, prediction
            They must lie inside the image, whose voxel ``i`` is centred on ``i * spacing``.
        shape
            The masks' shape. By default it leaves two voxels beyond the shapes.
        spacing
            In the shapes' unit and the array's axis order. 1 by default.

        Returns
        -------
        Case
        """
        shapes = (reference, prediction)
        if not all(isinstance(one, Shape) for one in shapes):
            raise InputError("from_shapes takes shapes such as Ball; for arrays, use from_masks")
        if reference.ndim != prediction.ndim:
            raise InputError("one shape is 2D and the other 3D")
        steps = as_spacing(spacing, (2,) * reference.ndim)
        grid = _grid(shapes, shape, steps)
        for one in shapes:
            _check_apart(one.parts, min(steps))
        pair = MaskPair.of(
            reference.rasterize(grid, steps), prediction.rasterize(grid, steps), steps
        )
        middle = np.mean(reference.bounds, axis=0) / steps
        radius = (reference.volume / UNIT_BALL[reference.ndim]) ** (1 / reference.ndim)
        traits = _grid_traits(pair) | {
            "size": round(radius / min(steps), 6),
            "phase": round(float(np.abs(middle - np.round(middle)).mean()), 6),
        }
        return Case(name=name, family=family, pair=pair, shapes=shapes, traits=traits)

    def regridded(self, spacing: ArrayLike) -> "Case":
        """Return the same shapes, in an image as large, at another spacing. The name tells it."""
        if self.shapes is None:
            raise InputError(f"case {self.name!r} has no shapes to rasterize again")
        steps = as_spacing(spacing, self.pair.reference.shape)
        extent = np.multiply(self.pair.reference.shape, self.pair.spacing)
        other = Case.from_shapes(
            f"{self.name}-at{'x'.join(f'{step:g}' for step in steps)}",
            *self.shapes,
            shape=np.ceil(np.round(extent / steps, 6)).astype(int).tolist(),
            spacing=steps,
            family=self.family,
        )
        return replace(other, traits={**self.traits, **other.traits})

    def refined(self, factor: float) -> "Case":
        """Return the same shapes on a grid `factor` times as fine."""
        if not 0 < factor < math.inf:
            raise InputError(f"the factor must be positive and finite, not {factor}")
        return self.regridded(np.divide(self.pair.spacing, factor))

    def truth(
        self,
        metric: Metric | str,
        of: Of,
        *,
        pooled: bool = False,
        lesions: Lesions | str | None = None,
    ) -> TrueValue | None:
        """Return the value of `metric` on the continuous shapes, or None if there are none.

        Parameters
        ----------
        metric
            Distances are Euclidean, in the spacing's unit.
        of
            Whether distances run between the ``"filled"`` shapes or from ``"boundary"`` to
            boundary. Overlap metrics are the same for both.
        pooled
            Take a percentile of both directions together, not the larger of the two.
        lesions
            How to match the shapes' connected parts. Dilation, dust and bridges work on voxels,
            so with those there is no true value. Nor is there for the family ``outline``.

        Returns
        -------
        TrueValue or None
        """
        if of not in get_args(Of):
            raise unknown("truth", of, get_args(Of))
        parsed = Metric.parse(metric)
        if self._truths is None or parsed.row.family == "outline":
            return None
        whole, by_parts = self._truths
        if parsed.row.family in ("distance", "overlap"):
            return whole.value(parsed, of, pooled=pooled)
        return by_parts.value(parsed, of, Lesions.parse(lesions), pooled=pooled)

    @cached_property
    def _truths(self) -> tuple[Truth, LesionTruth] | None:
        if self.shapes is None:
            return None
        image = self.pair.reference.size * math.prod(self.pair.spacing)
        sizes = {"voxel": min(self.pair.spacing), "image": image}
        return Truth(self.shapes, **sizes), LesionTruth(self.shapes, **sizes)


def _grid_traits(pair: MaskPair) -> dict[str, float]:
    finest = min(pair.spacing)
    anisotropy = round(max(pair.spacing) / finest, 6)
    return {"ndim": len(pair.spacing), "spacing": finest, "anisotropy": anisotropy}


def _grid(
    shapes: tuple[Shape, Shape], shape: Sequence[int] | None, steps: tuple[float, ...]
) -> tuple[int, ...]:
    """Return the masks' shape, having checked that the image holds both shapes whole."""
    corners = np.concatenate([one.bounds for one in shapes]) / steps
    if shape is None:
        shape = [max(math.floor(round(top, 6)), 0) + 3 for top in corners.max(axis=0)]
    if np.shape(shape) != (len(steps),) or not all(
        isinstance(n, int | np.integer) and n > 1 for n in shape
    ):
        raise InputError(f"shape must be {len(steps)} whole numbers above 1, not {shape!r}")
    grid = tuple(map(int, shape))
    if math.prod(grid) > MAX_VOXELS:
        raise InputError(f"a grid of {grid} has more than {MAX_VOXELS:,} voxels")
    outside = ((corners < -0.5 - 1e-9) | (corners > np.add(grid, -0.5 + 1e-9))).any(axis=0)
    if outside.any():
        axis = int(outside.argmax())
        reach, step = corners[:, axis] * steps[axis], steps[axis]
        raise InputError(
            f"the shapes reach from {reach.min():g} to {reach.max():g} along axis {axis}, but the "
            f"image only from {-step / 2:g} to {(grid[axis] - 0.5) * step:g}"
        )
    return grid


def _check_apart(parts: Sequence[Shape], voxel: float) -> None:
    """Refuse parts that touch: their buried boundaries would count towards the truth."""
    for first, second in itertools.combinations(parts, 2):
        truth = Truth((first, second), voxel=voxel, image=math.inf)
        gaps = (truth.value(Metric.parse(f"hd0:from-{s}"), "filled") for s in ("ref", "pred"))
        if any(gap.value <= gap.error for gap in gaps):
            raise InputError(f"the members of a Union must not touch, but {first} and {second} do")
