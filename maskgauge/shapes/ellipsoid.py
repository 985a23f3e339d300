"""The distance to an ellipse or an ellipsoid, which has no usable closed form."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from maskgauge.shapes.charts import Array, Coordinates


def ellipsoid_distance(radii: Sequence[float], points: Coordinates) -> Array:
    """Return the signed distance to an ellipsoid that is centred on the axes.

    The nearest point to y is a² y / (a² + t), for the one t above −min(a²) at which
    |a y / (a² + t)| = 1. The reciprocal of that norm is concave and nearly linear in t, so
    Newton's method, kept above a lower bound of the root, converges in a few steps.
    """
    axes, least = np.array(radii)[:, None], min(radii) ** 2
    stacked = np.abs(np.broadcast_arrays(*points))
    # On a plane of symmetry the root can sit on the pole, so step off the plane.
    y = np.maximum(stacked.reshape(len(axes), -1), 1e-12 * min(radii))
    gaps, scaled = axes**2 - least, axes * y
    floor = (scaled - gaps).max(axis=0)
    root = np.maximum(floor, least)  # t + min(a²), which keeps its precision near the pole
    moving: slice | NDArray[np.intp] = slice(None)
    for _ in range(200):
        inverse = 1 / (root[moving] + gaps)
        terms = np.square(scaled[:, moving] * inverse)
        total = terms.sum(axis=0)
        step = (np.sqrt(total) - 1) * total / (terms * inverse).sum(axis=0)
        root[moving] = np.maximum(root[moving] + step, floor[moving])
        unsettled = np.abs(step) > 1e-6 * root[moving]
        if not unsettled.any():
            break
        if unsettled.mean() < 0.5:
            moving = np.arange(len(root))[moving][unsettled]
    distance: Array = (root - least) * np.sqrt(np.square(y / (root + gaps)).sum(axis=0))
    return distance.reshape(stacked.shape[1:])
