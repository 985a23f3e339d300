"""Whether a label is too thin for its grid, and how far the raster alone then moves a metric."""

import math
from bisect import bisect_right
from collections.abc import Sequence

from maskgauge.core.metric import Metric
from maskgauge.datasets.records import Record

TOO_THIN = 2.0  # steps across
# The mean absolute errors on real organs, from the last table of results/anatomy.md, in the classes
# of steps across that these edges part. Lengths are in the side of a cube of a voxel's volume.
EDGES = (1.0, 2.0, 4.0)
ERRORS = {
    "hd": (0.56, 0.55, 0.51, 0.29),
    "hd95": (0.34, 0.32, 0.24, 0.17),
    "assd": (0.12, 0.11, 0.12, 0.083),
    "masd": (0.13, 0.11, 0.12, 0.083),
    "dice": (0.065, 0.043, 0.02, 0.0012),
}


class Thinness(Record, frozen=True):
    """How thick a label is, beside its voxels.

    Attributes
    ----------
    thickness
        The mean length of a chord through it, in the spacing's unit. That is a tube's diameter.
    steps
        The same, in the grid's coarsest steps.
    """

    thickness: float
    steps: float
    spacing: Sequence[float]

    @property
    def too_thin(self) -> bool:
        """Whether the grid loses parts of such a shape."""
        return self.steps < TOO_THIN

    def error(self, metric: Metric) -> float | None:
        """Return the raster's mean absolute error on organs this thin, where it was measured."""
        if len(self.spacing) != 3 or str(metric) not in ERRORS:
            return None
        error = ERRORS[str(metric)][bisect_right(EDGES, self.steps)]
        return float(error * math.prod(self.spacing) ** (metric.length_power / 3))


def thinness(voxels: int, area: float, spacing: Sequence[float]) -> Thinness | None:
    """Judge a label by its voxels and its boundary's area or length, unless either is 0.

    The mean chord is Cauchy's: four times the volume over the area, or π times the area over the
    length.
    """
    if not (voxels and area):
        return None
    chord = (4 if len(spacing) == 3 else math.pi) * voxels * math.prod(spacing) / area
    return Thinness(thickness=chord, steps=chord / max(spacing), spacing=spacing)
