"""Telling the axes of space from those of time, of a batch and of channels."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.core.voxels import extra_axis, is_one_hot
from maskgauge.datasets.io.image import PIXELS, Image, by

ONE_EACH = "save one label map, or one file for each"
IF_SLICES = "If they are slices, give three steps with --spacing"

# No scan is narrower than this, so a shorter axis in x or y holds channels or a batch.
NARROWEST = 8


def frames(image: Image, spacing_given: bool) -> list[Image]:
    """Return one checked image for each time point of what a format's module read."""
    array = image.array
    if array.dtype.kind not in "biuf":
        raise InputError(f"it holds {array.dtype} values, not real numbers")
    if array.ndim == len(image.spacing):
        return [_in_space(image, spacing_given)]
    times = np.moveaxis(array, -1, 0)
    if _are_classes(times):
        raise InputError(f"its {len(times)} frames are one channel for each class: {ONE_EACH}")
    if (
        image.xyz
        and array.ndim == 4
        and (min(array.shape[:2]) < min(len(times), NARROWEST) or _are_classes(array))
    ):
        raise InputError(
            f"it is 4D ({by(array.shape)}), and seems to begin with channels or a batch, "
            f"not with x and y: {ONE_EACH}"
        )
    return [_in_space(replace(image, array=frame), spacing_given) for frame in times]


def time_last(array: NDArray[Any]) -> NDArray[Any]:
    """Return x, y, z and perhaps time, from a format that keeps channels on its further axes."""
    if (channels := math.prod(array.shape[4:])) > 1:
        raise InputError(f"it has {channels} channels: {ONE_EACH}")
    return array.reshape(array.shape[: 3 + (math.prod(array.shape[3:]) > 1)], order="F")


def upright(image: Image, orientation: int) -> Image:
    """Return a picture as viewers show it, given its orientation tag from TIFF or Exif."""
    array, spacing = image.array, image.spacing
    rows, columns = len(spacing) - 2, len(spacing) - 1
    if orientation in (5, 6, 7, 8):
        array, spacing = array.swapaxes(rows, columns), (*spacing[:rows], *spacing[rows:][::-1])
    if orientation in (2, 3, 6, 7):
        array = np.flip(array, columns)
    if orientation in (3, 4, 7, 8):
        array = np.flip(array, rows)
    return replace(image, array=array, spacing=spacing)


def _in_space(image: Image, spacing_given: bool) -> Image:
    """Refuse channels that pose as slices, and note those that may. A spacing declares a volume."""
    stored, image = image.array, image.checked()
    if image.array.ndim > 3:
        raise InputError(
            f"it is {stored.ndim}D ({by(stored.shape)}), with a batch, time or channel axis: "
            f"{ONE_EACH}"
        )
    if image.array.ndim == 2 or spacing_given:
        return image
    ends = image.array, image.array.transpose(2, 0, 1)
    if any(len(planes) == min(planes.shape) and _are_classes(planes) for planes in ends):
        raise InputError(
            f"it is {by(stored.shape)}, with one channel for each class: {ONE_EACH}. {IF_SLICES}"
        )
    if image.unit != PIXELS:
        return image
    doubt = extra_axis(stored)
    if stored.ndim == 3 and any(map(_are_grey, ends)):
        doubt = f"its shape {stored.shape} could be RGB or a volume"
    return replace(image, doubt=f"{doubt}: {ONE_EACH}. {IF_SLICES}") if doubt else image


def _are_classes(planes: NDArray[Any]) -> bool:
    """Whether planes are one-hot or a softmax, background included. No real volume looks so."""
    total = float(planes.T[(0,) * (planes.ndim - 1)].sum())
    whole = math.isclose(total, 1, rel_tol=0.01) or math.isclose(total, 255, rel_tol=0.01)
    return whole and is_one_hot(planes > total / 2)


def _are_grey(planes: NDArray[Any]) -> bool:
    return len(planes) == 3 and bool(planes[0].any() and (planes == planes[0]).all())


def parse_axes(text: str) -> str:
    """Return an axis order such as ``zyx`` or ``yx``."""
    axes = text.lower().replace(",", "").replace(" ", "")
    if sorted(axes) not in (["x", "y"], ["x", "y", "z"]):
        raise InputError(f"--axes names x, y and perhaps z once each, as in zyx, not {text!r}")
    return axes
