"""`mssd`: the largest distance between corresponding points of a model in two poses."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.errors import InputError
from maskgauge.reference.distances import Floats
from maskgauge.reference.points.coordinates import as_numbers, as_points

_SAMPLED_POINTS = 64
_ROUNDING = 1e-5  # of a last row that went through an inversion in float32


def mssd(
    points: ArrayLike,
    reference_pose: ArrayLike,
    predicted_pose: ArrayLike,
    symmetries: Iterable[ArrayLike] = (),
) -> float:
    """Return the maximum symmetry-aware surface distance of the BOP challenge.

    It is the least, over symmetries S, of the largest distance over points x between
    ``predicted_pose @ x`` and ``reference_pose @ S @ x``.

    Parameters
    ----------
    points : array_like
        The model's vertices, as (n, d).
    reference_pose, predicted_pose : array_like
        Each ``[R | t]``, as (d, d + 1), or the homogeneous (d + 1, d + 1) matrix.
    symmetries : iterable of array_like
        Transforms of the same form that leave the model as it is. The identity always counts.

    Returns
    -------
    float
        The distance, in the points' unit.

    Raises
    ------
    InputError
        If there are no points, or an argument has the wrong shape or is not finite.

    References
    ----------
    .. [1] T. Hodaň et al., "BOP Challenge 2020 on 6D object localization", ECCV Workshops 2020.

    Examples
    --------
    >>> rod, still, turned = [[-1, 0], [1, 0]], np.eye(3), np.diag([-1, -1, 1])
    >>> mssd(rod, still, turned), mssd(rod, still, turned, symmetries=[turned])
    (2.0, 0.0)
    """
    model = as_points(points, "model's points")
    count, dimensions = model.shape
    if not count:
        raise InputError("the model has no points")
    if not isinstance(symmetries, Iterable):
        raise InputError(f"the symmetries must be a list of matrices, not {symmetries!r}")
    reference = _homogeneous(reference_pose, dimensions, "reference pose")
    predicted = _homogeneous(predicted_pose, dimensions, "predicted pose")
    moves = [np.eye(dimensions + 1), *(_homogeneous(s, dimensions, "symmetry") for s in symmetries)]
    errors = (predicted - reference @ np.array(moves))[:, :-1]

    # A sample's largest distance bounds the model's from below, which rules out most symmetries.
    sample = model[:: math.ceil(count / _SAMPLED_POINTS)]
    bounds = np.array([_longest(error, sample) for error in errors])
    best = math.inf
    for index in bounds.argsort():
        if bounds[index] < best:
            best = min(best, _longest(errors[index], model))
    return best


def _longest(transform: Floats, points: Floats) -> float:
    moved = transform[:, :-1] @ points.T + transform[:, -1:]
    return math.sqrt(np.square(moved).sum(axis=0).max())


def _homogeneous(transform: ArrayLike, dimensions: int, role: str) -> Floats:
    given, matrix = as_numbers(transform, f"entries of the {role}"), np.eye(dimensions + 1)
    if given.shape not in (matrix.shape, matrix[:-1].shape):
        raise InputError(
            f"the {role} must have the shape {matrix[:-1].shape} or {matrix.shape} "
            f"for points in {dimensions}D, not {given.shape}"
        )
    if given.shape == matrix.shape and np.abs(given[-1] - matrix[-1]).max() > _ROUNDING:
        raise InputError(
            f"the last row of the {role} must be {matrix[-1].tolist()}, not {given[-1].tolist()}: "
            "if it acts on row vectors, transpose it"
        )
    matrix[:-1] = given[:dimensions]
    return matrix
