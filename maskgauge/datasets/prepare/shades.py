"""Telling the shades of a soft map or a photograph from the labels of a label map."""

from typing import Literal

import numpy as np

from maskgauge.datasets.records import WHITES
from maskgauge.reference.labels import LabelMap

FEWEST_SHADES = 4
SHORTEST_SCALE = 32
GRADED_SHARE = 0.4

Shading = Literal["none", "possible", "certain"]

_PIECES = 4
_SAMPLES = 20_000
_STEPS = (1, 2, 4, 8)


def shading(found: LabelMap, *, predicted: bool) -> Shading:
    """Return whether whole numbers are levels of one quantity, and not names of regions.

    Thin layers in order, or small labels side by side, can look like a few shades or like enlarged
    ones. Those are only ``possible``, and the references' values then decide.
    """
    values = found.boxes.values
    if len(values) < FEWEST_SHADES or np.ptp([0, *map(float, values)]) < SHORTEST_SCALE:
        return "none"
    many, white = len(values) >= SHORTEST_SCALE, values.max() in WHITES
    if _is_shattered(found) or ((many or white) and _is_graded(found, (1,))):
        return "certain"
    if (predicted or (many and white)) and _is_graded(found, _STEPS):
        return "certain" if many and white else "possible"
    return "none"


def _is_shattered(found: LabelMap) -> bool:
    """Whether many values fill most of the image, each in far more pieces than a region has."""
    voxels, array = found.boxes.voxels, found.array
    compact = voxels ** (1 - 1 / array.ndim)  # about the number of rows that cross a region
    shattered = (found.boxes.runs > _PIECES * compact) & (found.boxes.values != 0)
    return bool(shattered.sum() >= SHORTEST_SCALE and 2 * voxels[shattered].sum() > array.size)


def _is_graded(found: LabelMap, steps: tuple[int, ...]) -> bool:
    """Whether the voxels of an average value mostly lie on a slope, over any of `steps`.

    A voxel does if its value is between those of two opposite neighbours, or if all its neighbours
    are foreground and differ. A stray, a fibre or a small label has one value on both its sides.
    """
    values = found.boxes.values
    # Points are drawn inside the values' boxes, so that a small blob in a large volume is seen.
    random, array, boxes = np.random.default_rng(0), found.array, found.boxes
    rows = random.integers(len(values), size=min(_SAMPLES, 2 * array.size))
    points = random.integers(boxes.low[rows], boxes.high[rows]).T
    points = points[:, array[tuple(points)] != 0]
    own = array[tuple(points)]
    seen, which, counts = np.unique(own, return_inverse=True, return_counts=True)
    last = np.subtract(array.shape, 1)[:, None]
    for length in steps if len(seen) >= FEWEST_SHADES else ():
        between, mixed = np.zeros(len(own), bool), np.ones(len(own), bool)
        for axis, step in enumerate(length * np.eye(array.ndim, dtype=int)[..., None]):
            before, after = (array[tuple(np.clip(points + by, 0, last))] for by in (-step, step))
            between |= ((before < own) & (own < after)) | ((before > own) & (own > after))
            if array.shape[axis] > 2:
                mixed &= (before != own) & (own != after) & (before != after)
                mixed &= (before != 0) & (after != 0)
        if (np.bincount(which, between | mixed) / counts).mean() > GRADED_SHARE:
            return True
    return False
