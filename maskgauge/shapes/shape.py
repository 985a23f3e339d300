"""What every continuous shape can do, and the checks on its numbers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.shapes.charts import Array, Chart, Coordinates, Of, norm

_VOXELS_AT_ONCE = 2**20


class Shape(ABC):
    """A closed region of the plane or of space.

    Coordinates are in the array's axis order and the spacing's unit. The centre of the voxel with
    index ``i`` lies at ``i * spacing``.
    """

    @property
    @abstractmethod
    def volume(self) -> float:
        """The area in 2D, the volume in 3D."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest coordinate along each axis."""

    @abstractmethod
    def distance(self, points: Coordinates) -> Array:
        """Return the distance to the boundary, negative inside. `points` has an array an axis."""

    @abstractmethod
    def charts(self, of: Of) -> list[Chart]:
        """Return pieces that cover the boundary, or the filled shape, once."""

    @property
    def ndim(self) -> int:
        """2 or 3."""
        return len(self.bounds[0])

    @property
    def parts(self) -> Sequence["Shape"]:
        """The connected parts."""
        return (self,)

    def contains(self, points: Coordinates) -> NDArray[np.bool_]:
        """Return which of `points` lie inside or on the boundary."""
        return self.distance(points) <= 0

    def separation(self, points: Coordinates) -> Array:
        """Return the distance to the boundary, from either side."""
        return np.abs(self.distance(points))

    def nearest(self, points: Coordinates) -> Coordinates:
        """Return the nearest points of the boundary, by the slope of the distance."""
        here, step = self.distance(points), 1e-7 * self.volume ** (1 / self.ndim)
        moved = ([part + step * (part is own) for part in points] for own in points)
        slopes = [self.distance(each) - here for each in moved]
        length = np.maximum(norm(slopes), 1e-9 * step)
        return [part - here * slope / length for part, slope in zip(points, slopes, strict=True)]

    def rasterize(self, shape: Sequence[int], spacing: Sequence[float]) -> NDArray[np.bool_]:
        """Return the mask of the voxels whose centre the shape contains."""
        mask = np.empty(shape, dtype=bool)
        rows, *others = (np.arange(n) * float(s) for n, s in zip(shape, spacing, strict=True))
        slab = max(1, _VOXELS_AT_ONCE // math.prod(shape[1:]))
        for start in range(0, len(rows), slab):
            mask[start : start + slab] = self.contains(np.ix_(rows[start : start + slab], *others))
        return mask

    def outline(self, points: int = 200) -> list[Array]:
        """Return the boundary of a 2D shape as curves, each a (`points`, 2) array in axis order."""
        if self.ndim != 2:
            raise InputError("only a 2D shape has an outline")
        along = [np.linspace(0, 1, points)]
        curves = (chart.place(along)[0] for chart in self.charts("boundary"))
        return [np.stack(np.broadcast_arrays(*curve), axis=1) for curve in curves]

    def _check(self, field: str, *counts: int, positive: bool = False) -> int:
        """Store a field as one float, or as a tuple of one of `counts` floats. Return the count."""
        given: Any = getattr(self, field)
        amount = " or ".join(map(str, counts)) or "a"
        wanted = f"{amount} {'positive ' if positive else ''}finite number{'s' if counts else ''}"
        error = InputError(f"{type(self).__name__}: {field} must be {wanted}, not {given!r}")
        try:
            numbers = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError):
            raise error from None
        fits = numbers.ndim == 1 and numbers.size in counts if counts else numbers.ndim == 0
        if not (fits and np.isfinite(numbers).all()) or (positive and numbers.min() <= 0):
            raise error
        object.__setattr__(self, field, tuple(numbers.tolist()) if counts else float(numbers))
        return numbers.size
