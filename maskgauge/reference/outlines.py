"""Metrics of skeletons and of outlines, each as its source defines it on the voxel grid.

Each takes two masks in a box that has a margin wherever the image has one.
"""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Directed

Mask = NDArray[np.bool_]
# Gives the distances between two sets of voxels, from each to the other, under a spacing.
Apart = Callable[[Mask, Mask, tuple[float, ...]], tuple[Directed, Directed]]


def cldice(reference: Mask, prediction: Mask) -> float:
    """Return the harmonic mean of the share of each skeleton that lies in the other mask."""
    from skimage.morphology import skeletonize

    return _harmonic_mean(
        *(
            np.count_nonzero(skeleton & other) / max(1, np.count_nonzero(skeleton))
            for own, other in [(reference, prediction), (prediction, reference)]
            for skeleton in [skeletonize(np.ascontiguousarray(own))]
        )
    )


def boundary_iou(reference: Mask, prediction: Mask, width: int) -> float:
    """Return the IoU of the bands that erosion by a square takes off each mask."""
    from scipy.ndimage import minimum_filter

    side = 2 * min(width, max(reference.shape)) + 1
    first, second = (
        mask & ~minimum_filter(mask, side, mode="constant") for mask in (reference, prediction)
    )
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def boundary_f(reference: Mask, prediction: Mask, radius: float, apart: Apart) -> float:
    """Return the harmonic mean of the share of each boundary that lies near the other."""
    sides = apart(_changes(reference), _changes(prediction), (1.0,) * reference.ndim)
    if not any(side.count for side in sides):
        return 1.0
    return _harmonic_mean(
        *(
            (side.total(side.distances <= radius) + side.zeros) / max(1, side.count)
            for side in sides
        )
    )


def added_path_length(
    reference: Mask, prediction: Mask, tolerance: float, step: float, apart: Apart
) -> float:
    """Return the length of the reference's contours that lies beyond the prediction's.

    Contours are drawn in the plane of the last two axes, whose pixels are `step` wide.
    """
    radius = math.ceil(min(tolerance / step, sum(reference.shape))) + 0.5
    # Slices this far apart are out of each other's reach, so one search serves them all.
    spacing = (2 * radius, 1.0, 1.0)[-reference.ndim :]
    from_ref, _ = apart(_contours(reference), _contours(prediction), spacing)
    return from_ref.total(from_ref.distances > radius) * step


def _changes(mask: Mask) -> Mask:
    """Return the voxels that differ from a next one, along any axes together, within the image."""
    padded, changes = np.pad(mask, (0, 1), "edge"), np.zeros(mask.shape, bool)
    for shifted in product([slice(-1), slice(1, None)], repeat=mask.ndim):
        changes |= mask != padded[shifted]
    return changes


def _contours(mask: Mask) -> Mask:
    """Return the foreground that has background beside it in its slice, within the image."""
    wide = np.pad(mask, [(0, 0)] * (mask.ndim - 2) + [(1, 1)] * 2, "edge")
    inner = wide[..., :-2, 1:-1] & wide[..., 2:, 1:-1] & wide[..., 1:-1, :-2] & wide[..., 1:-1, 2:]
    return mask & ~inner


def _harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0
