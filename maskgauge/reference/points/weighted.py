"""The weighted Hausdorff distance of a probability map, for NumPy arrays and torch tensors.

The formula is written once, in operations that both libraries spell alike.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.errors import InputError
from maskgauge.core.pair import as_spacing
from maskgauge.core.tensors import is_tensor
from maskgauge.reference.distances import Floats
from maskgauge.reference.points.coordinates import as_numbers, as_points

_DISTANCES_AT_ONCE = 2**18  # stays in a processor's cache
_DISTANCES_AT_ONCE_ON_GPU = 2**24


@dataclass(frozen=True, kw_only=True)
class _Library:
    """What differs between NumPy and torch.

    Attributes
    ----------
    convert
        Turns a NumPy array into one like the map.
    constant
        Cuts an array off from the gradient.
    total
        ``total(function, parts, map)`` adds up ``function(part, map)``, one part in memory at once.
    """

    module: Any
    convert: Callable[[Floats], Any]
    constant: Callable[[Any], Any]
    total: Callable[[Callable[[Any, Any], Any], list[Any], Any], Any]
    at_once: int = _DISTANCES_AT_ONCE


_NUMPY = _Library(
    module=np,
    convert=np.asarray,
    constant=np.asarray,
    total=lambda function, parts, values: sum(function(part, values) for part in parts),
)


def weighted_hausdorff(
    probabilities: Any,
    points: ArrayLike,
    *,
    alpha: float = -1.0,
    epsilon: float = 1e-6,
    spacing: ArrayLike | None = None,
) -> Any:
    """Return the weighted Hausdorff distance between a probability map and the true points.

    It is the mean distance from the map to the points, weighted by probability, plus the mean over
    the points of a soft minimum of ``p * distance + (1 - p) * diagonal`` over the map.

    Parameters
    ----------
    probabilities : array_like or torch.Tensor
        One 2D or 3D map with values from 0 to 1. A tensor may be on any device.
    points : array_like
        (n, 2) or (n, 3) positions as indices of the map, which may be fractional.
    alpha : float
        The negative exponent of the soft minimum, a generalized mean. ``-inf`` is the minimum.
    epsilon : float
        What is added to the sum of the probabilities, before dividing by it.
    spacing : float or sequence of float, optional
        The voxel's size along each axis. The result is in its unit, or in voxels without it.

    Returns
    -------
    float or torch.Tensor
        For a tensor, a scalar tensor that is differentiable with respect to the map.

    Raises
    ------
    InputError
        If there are no points, one lies outside the map, or the map holds no probabilities.

    References
    ----------
    .. [1] J. Ribera, D. Güera, Y. Chen and E. J. Delp, "Locating objects without bounding boxes",
       CVPR 2019. :DOI:`10.1109/CVPR.2019.00664`

    Examples
    --------
    With a binary map, a true minimum and no epsilon, it is ``ahd``:

    >>> weighted_hausdorff([[1, 0, 0], [0, 0, 0]], [[0, 2]], alpha=-np.inf, epsilon=0)
    4.0
    """
    if not (isinstance(alpha, Real) and float(alpha) < 0):
        raise InputError(f"alpha must be negative, not {alpha!r}")
    if not (isinstance(epsilon, Real) and 0 <= float(epsilon) < math.inf):
        raise InputError(f"epsilon must be finite and 0 or more, not {epsilon!r}")
    library, values = _library_of(probabilities)
    _check_map(library.constant(values))
    shape = tuple(values.shape)
    steps = np.array(as_spacing(spacing, shape))
    targets = _inside(points, shape)
    diagonal = math.hypot(*(steps * shape))

    def squares(part: Floats) -> Any:
        """Return the squared distances as (point, voxel)."""
        grids = np.ogrid[(slice(1), *map(slice, shape))][1:]
        gaps = (
            library.convert(((grid - along.reshape(-1, *[1] * len(shape))) * step) ** 2)
            for grid, along, step in zip(grids, part.T, steps, strict=True)
        )
        return reduce(library.module.add, gaps).reshape(len(part), -1)

    def soft_minima(part: Floats, flat: Any) -> Any:
        costs = flat * library.module.sqrt(squares(part)) + (1 - flat) * diagonal
        return _generalized_means(costs, float(alpha), library).sum()

    flat = values.reshape(-1)
    size = max(1, library.at_once // len(flat))
    parts = [targets[start : start + size] for start in range(0, len(targets), size)]
    nearest = reduce(library.module.minimum, (library.module.amin(squares(p), 0) for p in parts))
    with np.errstate(invalid="ignore"):  # 0/0 is NaN, as for any other metric
        to_points = (flat * library.module.sqrt(nearest)).sum() / (flat.sum() + float(epsilon))
    distance = to_points + library.total(soft_minima, parts, flat) / len(targets)
    return float(distance) if library is _NUMPY else distance


def _generalized_means(costs: Any, alpha: float, library: _Library) -> Any:
    """Return each row's. Powers are taken relative to its least cost, so that none overflows."""
    if alpha == -math.inf:
        return library.module.amin(costs, 1)
    least = library.module.amin(library.constant(costs), 1)[:, None]
    zero = least == 0  # such a row's mean is 0, and shifting it keeps its gradient finite
    return least[:, 0] * (((costs + zero) / (least + zero)) ** alpha).mean(1) ** (1 / alpha)


def _library_of(probabilities: Any) -> tuple[_Library, Any]:
    """Return the map's library, and the map in floats of 32 bits or more."""
    if not is_tensor(probabilities):
        binary = getattr(probabilities, "dtype", None) == np.dtype(bool)
        return _NUMPY, as_numbers(probabilities * 1 if binary else probabilities, "probabilities")
    import torch

    from maskgauge.reference.points.recomputed import RecomputedSum

    if probabilities.is_complex():
        raise InputError(f"the probabilities must be real numbers, not {probabilities.dtype}")
    values = probabilities.to(torch.promote_types(probabilities.dtype, torch.float32))
    library = _Library(
        module=torch,
        convert=partial(torch.as_tensor, dtype=values.dtype, device=values.device),
        constant=torch.detach,
        total=RecomputedSum.apply,
        at_once=_DISTANCES_AT_ONCE if values.is_cpu else _DISTANCES_AT_ONCE_ON_GPU,
    )
    return library, values


def _check_map(values: Any) -> None:
    if values.ndim not in (2, 3) or 0 in values.shape:
        raise InputError(
            f"the probabilities must be one 2D or 3D map, but their shape is {tuple(values.shape)}"
        )
    low, high = float(values.min()), float(values.max())
    if math.isnan(low):
        raise InputError("the probabilities hold NaN")
    if low < 0 or high > 1:
        raise InputError(
            f"the probabilities must be from 0 to 1, but run from {low} to {high}: "
            "if they are logits, apply a sigmoid"
        )


def _inside(points: Any, shape: tuple[int, ...]) -> Floats:
    """Return the checked points."""
    if getattr(points, "requires_grad", False):
        raise InputError("the points are constants and get no gradient: detach them")
    targets = as_points(points, "points")
    if not len(targets):
        raise InputError("there are no points, so the distance to them is undefined")
    if targets.shape[1] != len(shape):
        raise InputError(
            f"the points have {targets.shape[1]} coordinates, and the map's shape is {shape}: "
            "pass one map at a time, with no batch or channel axis"
        )
    outside = targets[((targets < -1) | (targets > shape)).any(axis=1)]
    if len(outside):
        raise InputError(
            f"the point {outside[0].tolist()} lies outside the map of shape {shape}: "
            "give indices in the array's axis order, such as (row, column)"
        )
    return targets
