"""The area or volume that two shapes share, and the overlap metrics that follow from it."""

import itertools
import math
from functools import lru_cache

import numpy as np

from maskgauge.core.metric import Metric
from maskgauge.shapes.geometry import Box
from maskgauge.shapes.shape import Shape
from maskgauge.shapes.truth.estimate import TrueValue, combine
from maskgauge.shapes.truth.quadrature import Quadrature
from maskgauge.shapes.truth.radial import Radial, Round
from maskgauge.shapes.truth.sampling import Sampling, has_mesh


@lru_cache(maxsize=1)
def shared_volume(first: Shape, second: Shape, *, voxel: float, tolerance: float) -> TrueValue:
    """Return the size of the intersection, to within `tolerance` of the smaller shape's size."""
    pairs = itertools.product(first.parts, second.parts)
    return combine(lambda *sizes: sum(sizes), *(_shared(*p, voxel, tolerance) for p in pairs))


def overlap(metric: Metric, shared: TrueValue, ref: float, pred: float, image: float) -> TrueValue:
    """Return an overlap metric from the sizes of the intersection, both shapes and the image."""

    def formula(common: float) -> float:
        common = min(common, ref, pred)
        union = ref + pred - common
        return {
            "dice": 2 * common / (ref + pred),
            "iou": common / union,
            "sensitivity": common / ref,
            "ppv": common / pred,
            "specificity": (image - union) / (image - ref) if image > ref else math.nan,
            "fpvf": (pred - common) / ref,
            "fnvf": 1 - common / ref,
            "voe": 1 - common / union,
            "ve": pred / ref - 1,
        }[metric.kind]

    return combine(formula, shared)


def _shared(first: Shape, second: Shape, voxel: float, tolerance: float) -> TrueValue:
    small, large = sorted((first, second), key=lambda shape: shape.volume)
    if small == large:
        return TrueValue(value=small.volume)
    if isinstance(small, Box) and isinstance(large, Box):
        return TrueValue(value=_polytope(small, large))
    if isinstance(small, Round) and isinstance(large, Round):
        inside = Radial([(small, large)], "filled").share(0)
    else:
        method = Sampling if has_mesh(small, large) else Quadrature
        inside = method([(small, large)], "filled", voxel=voxel, tolerance=tolerance).share(0)
    return combine(lambda share: share * small.volume, inside)


def _polytope(first: Box, second: Box) -> float:
    """Return the size of the hull of the points where faces meet that lie in both boxes."""
    from scipy.spatial import ConvexHull  # Slow to import, and only boxes need it.

    boxes, origin = (first, second), np.array(first.centre)
    normals = np.vstack([sign * box.frame.T for box in boxes for sign in (1, -1)])
    centres = np.repeat([box.centre - origin for box in boxes], 2 * first.ndim, axis=0)
    heights = (normals * centres).sum(axis=1) + np.hstack(
        [box.sides for box in boxes for _ in "+-"]
    ) / 2
    faces = np.array(list(itertools.combinations(range(len(normals)), first.ndim)))
    faces = faces[np.abs(np.linalg.det(normals[faces])) > 1e-12]
    points = np.linalg.solve(normals[faces], heights[faces][..., None])[..., 0]
    rounding = 1e-11 * max(first.sides)
    corners = points[(points @ normals.T <= heights + rounding).all(axis=1)]
    if len(corners) <= first.ndim:
        return 0.0
    solid = np.linalg.matrix_rank(corners - corners[0], tol=100 * rounding) == first.ndim
    return float(ConvexHull(corners, qhull_options="Q12").volume) if solid else 0.0
