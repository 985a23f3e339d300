"""Checking arrays of coordinates, weights and the like."""

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.errors import InputError
from maskgauge.core.tensors import as_array
from maskgauge.reference.distances import Floats

_LARGEST = 1e100  # keeps weighted sums of squares inside float64


def as_numbers(values: ArrayLike, role: str) -> Floats:
    """Return a float64 copy of finite real numbers. `role` is a plural that names them."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise InputError(f"the {role} have masked-out values: remove them first")
    try:
        array = as_array(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the {role} are not an array: {error}") from error
    if array.dtype.kind not in "iuf":
        hint = ": np.argwhere(mask) gives a mask's points" if array.dtype == bool else ""
        raise InputError(f"the {role} must be real numbers, not {array.dtype}{hint}")
    numbers = array.astype(np.float64, order="C")
    if numbers.size and not -_LARGEST < numbers.min() <= numbers.max() < _LARGEST:
        where = tuple(np.argwhere(~(np.abs(numbers) < _LARGEST))[0].tolist())
        raise InputError(
            f"the {role} must be finite and below {_LARGEST:g}, "
            f"but hold {numbers[where]:g} at {list(where)}"
        )
    return numbers


def as_points(points: ArrayLike, role: str) -> Floats:
    """Return a checked float64 copy of n points in d dimensions, as (n, d)."""
    array = as_numbers(points, role)
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(
            f"the {role} must have the shape (n, d), one point a row, not {array.shape}"
        )
    return array
