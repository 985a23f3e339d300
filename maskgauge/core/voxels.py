"""Which arrays are masks: their axes are space, and they hold zero and one label."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError

# A float this near a whole number is that number: resampling turns 1 into 0.9999.
LABEL_ROUNDING = 1e-3
_SLAB_VOXELS = 2**20
_FEW_CHANNELS = 4
_LEAST_PIXELS = 16  # in a smaller plane, voxels are one-hot by chance
_LEAST_SIDE = 32  # and in a narrower one, nested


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
        slab = whole_numbers(mask[start : start + step], role)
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


def extra_axis(array: NDArray[Any]) -> str | None:
    """Say why an array's three long axes may not all be space, or return None if they are.

    Ask only about an array that nothing, such as three spacing steps, declares a volume.
    """
    shape = array.shape
    if len(shape) - shape.count(1) < 3 or shape[:2] == (1, 1):
        return None
    if len(shape) > 3:
        return f"its shape {shape} looks like a batch, or like channels"
    if shape[2] in (3, 4) and min(shape[:2]) > 4 and array.dtype == np.uint8 and array.max() == 255:
        return f"the last axis of its shape {shape} looks like a picture's colours"
    for side, planes in ("first", array), ("last", array.transpose(2, 0, 1)):
        if is_one_hot(planes):
            return f"the {side} axis of its shape {shape} looks like one-hot channels"
        if _are_nested(planes):
            return f"the {side} axis of its shape {shape} looks like channels of nested regions"
    return None


def _are_nested(planes: NDArray[Any]) -> bool:
    """Whether a few large planes are masks of different sizes, each within the next."""
    if len(planes) > _FEW_CHANNELS or min(planes.shape[1:]) < _LEAST_SIDE:
        return False
    masks = sorted((plane != 0 for plane in planes if plane.any()), key=np.count_nonzero)
    within = (
        not (inner > outer).any() and (outer > inner).any() for inner, outer in pairwise(masks)
    )
    return len(masks) > 1 and all(within) and len(np.unique(planes)) == 2


def is_one_hot(planes: NDArray[Any]) -> bool:
    """Whether planes share no pixel, and either cover the image or are a few classes' regions."""
    count, *image = planes.shape
    size = planes.size // count
    few = count <= _FEW_CHANNELS and count < min(image)
    # A few columns of voxels settle it for almost any volume.
    sample = planes[:, *[slice(length // 8, None, length // 4 + 1) for length in image]]
    pixels, found = sample[0].size, np.count_nonzero(sample)
    if found > pixels or (2 * found < pixels and not few) or size < _LEAST_PIXELS:
        return False
    if np.count_nonzero(sample.any(axis=0)) < found:
        return False
    covered = np.count_nonzero(planes.any(axis=0))
    if np.count_nonzero(planes) > covered:
        return False
    if 2 * covered > size:
        # One full plane is a sheet in a volume, unless it is the background's channel.
        used = [bool(plane.any()) for plane in planes]
        return bool(sum(used) > 1 or (few and used[0] and covered == size))
    if not few:
        return False
    pairs = np.logical_and(planes[:, 1:], planes[:, :-1])
    return sum(bool(squares.any()) for squares in pairs[:, :, 1:] & pairs[:, :, :-1]) > 1


def whole_numbers(values: NDArray[Any], role: str) -> NDArray[Any]:
    """Return the values with a float's rounding undone, or raise the error that says why not."""
    if values.dtype.kind != "f":
        return values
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
