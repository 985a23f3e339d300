"""Which voxel values make a mask: zero and one label, give or take a float's rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError

# A float this near a whole number is that number: resampling turns 1 into 0.9999.
LABEL_ROUNDING = 1e-3
_SLAB_VOXELS = 2**20


def is_label(value: Any) -> bool:
    """Return whether one stored value stands for a whole number other than 0."""
    number = float(value)
    return 0.5 < abs(number) < np.inf and abs(number - round(number)) <= LABEL_ROUNDING


def foreground(mask: NDArray[Any], role: str) -> NDArray[np.bool_]:
    """Return the mask as bool, or raise the error that says why it is not one."""
    result = np.empty(mask.shape, bool)
    label = None
    step = max(1, _SLAB_VOXELS * len(mask) // mask.size)
    for start in range(0, len(mask), step):
        slab = mask[start : start + step]
        if slab.dtype.kind == "f":
            slab = _whole_numbers(slab, role)
        inside = np.not_equal(slab, 0, out=result[start : start + step])
        labels = slab[inside]
        if label is None and len(labels):
            label = labels[0]
        others = labels[labels != label]
        if len(others):
            raise InputError(
                f"the {role} has several labels, {label:g} and {others[0]:g} among them: "
                f"choose one, as in `mask == {label:g}`, or join them with `mask != 0`"
            )
    return result


def _whole_numbers(values: NDArray[Any], role: str) -> NDArray[Any]:
    if not np.isfinite(values).all():
        raise InputError(f"the {role} holds {'NaN' if np.isnan(values).any() else 'inf'}")
    whole: NDArray[Any] = np.rint(values)
    fractions = values[np.abs(values - whole) > LABEL_ROUNDING]
    if len(fractions):
        raise InputError(
            f"the {role} holds values such as {fractions[0]:g}, like a probability map: "
            "threshold it first, as in `mask >= 0.5`"
        )
    return whole
