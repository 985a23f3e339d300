"""The one rule for whether two values are the same but for rounding."""

import math
from typing import Literal

Precision = Literal["float64", "float32"]

# How far, relatively, rounding can move a value that is computed in each precision.
TOLERANCES: dict[Precision, float] = {"float64": 1e-9, "float32": 1e-5}


def agree(first: float, second: float, tolerance: float, voxel: float = 1.0) -> bool:
    """Return whether two values differ by at most `tolerance`, relatively. NaN agrees with NaN.

    Near zero a relative tolerance means nothing, so a value counts as at least a hundredth of
    `voxel`: the finest step in the metric's unit, or 1 for a share.
    """
    both_nan = math.isnan(first) and math.isnan(second)
    least = tolerance * voxel / 100
    return both_nan or math.isclose(first, second, rel_tol=tolerance, abs_tol=least)
