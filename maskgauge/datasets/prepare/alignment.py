"""Putting two files' voxels on one grid, or saying why they are not on one."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.image import PIXELS, Image, by, check_shape

# What rounding in a header can do: to a step or a direction relatively, to a position in voxels.
STEP_ROUNDING = 1e-3
_POSITION_ROUNDING = 0.05

_IF_ONLY_HEADER = "Resample it or, if only its header is wrong, pass --ignore-placement"


def parse_axes(text: str) -> str:
    """Return an axis order such as ``zyx`` or ``yx``."""
    axes = text.lower().replace(",", "").replace(" ", "")
    if sorted(axes) not in (["x", "y"], ["x", "y", "z"]):
        raise InputError(
            f"an axis order names x, y and perhaps z once each, as in zyx, not {text!r}"
        )
    return axes


def on_one_grid(
    reference: Image,
    prediction: Image,
    *,
    ignore_placement: bool,
    axes: str | None = None,
    background: int = 0,
) -> tuple[Image, Image]:
    """Return both images in the reference's axis order, with its spacing if it has one.

    Nothing is resampled. The errors speak of the prediction as "it".
    """
    if reference.unit_assumed and not prediction.unit_assumed and prediction.unit != PIXELS:
        reference = _with_unit_of(reference, prediction)
    elif prediction.unit_assumed and reference.unit != PIXELS:
        prediction = _with_unit_of(prediction, reference)
    if reference.unit != PIXELS:
        prediction = prediction.in_unit(reference.unit)
    if reference.array.ndim != prediction.array.ndim:
        raise _other_shape(reference, prediction)

    placed = reference.directions is not None and prediction.directions is not None
    if placed and not ignore_placement:
        prediction = _turned(prediction, reference)
        _check_spacing(reference, prediction)
        return _in_one_frame(reference, prediction)
    if reference.xyz != prediction.xyz:
        prediction = _in_order_of(prediction, reference, as_stored=ignore_placement)
    if reference.array.shape != prediction.array.shape:
        raise _other_shape(reference, prediction)
    if reference.unit == PIXELS:
        reference = replace(prediction, array=reference.array, names=reference.names)
    elif prediction.unit != PIXELS and not ignore_placement:
        _check_spacing(reference, prediction)
    return reference, prediction


def _with_unit_of(image: Image, other: Image) -> Image:
    """Writers often copy a header's numbers and drop its unit. Equal numbers show that."""
    same = math.isclose(min(image.spacing), min(other.spacing), rel_tol=STEP_ROUNDING)
    return replace(image, unit=other.unit, unit_assumed=other.unit_assumed) if same else image


def _other_shape(reference: Image, prediction: Image) -> InputError:
    return InputError(
        f"the grids differ: it has {by(prediction.array.shape)} voxels, "
        f"and the reference {by(reference.array.shape)}"
    )


def _check_spacing(reference: Image, prediction: Image) -> None:
    if not np.allclose(prediction.spacing, reference.spacing, rtol=STEP_ROUNDING, atol=0):
        raise InputError(
            f"the grids differ: its spacing is {by(prediction.spacing)} {prediction.unit}, "
            f"and the reference's {by(reference.spacing)}. {_IF_ONLY_HEADER}"
        )


def _in_order_of(prediction: Image, reference: Image, *, as_stored: bool) -> Image:
    """Pair an x, y, z format with a bare array, which may be x, y, z or z, y, x."""
    shape = reference.array.shape
    if prediction.array.shape != shape[::-1] or (shape == shape[::-1] and as_stored):
        return prediction
    if shape == shape[::-1]:
        raise InputError(
            "only one of it and the reference states its axis order, and their shape fits either "
            "order. Save both in one format or, if the arrays agree, pass --ignore-placement"
        )
    return replace(prediction, array=prediction.array.T, spacing=prediction.spacing[::-1])


def _turned(prediction: Image, reference: Image) -> Image:
    """Permute and flip the prediction's axes until they run along the reference's."""
    assert prediction.directions is not None
    assert reference.directions is not None
    cosines = reference.directions @ prediction.directions.T
    order = np.abs(cosines).argmax(axis=1)
    signs = np.sign(cosines[range(len(order)), order])
    apart = np.linalg.norm(
        prediction.directions[order] * signs[:, None] - reference.directions, axis=1
    )
    if apart.max() > STEP_ROUNDING * 2:
        angle = math.degrees(2 * math.asin(min(1, apart.max() / 2)))
        raise InputError(
            f"the grids differ: it is rotated by {angle:.2g} degrees against the reference. "
            f"{_IF_ONLY_HEADER}"
        )
    array, spacing = prediction.array.transpose(order), np.take(prediction.spacing, order)
    to_last = (signs < 0) * np.subtract(array.shape, 1) * spacing
    return replace(
        prediction,
        array=np.flip(array, np.flatnonzero(signs < 0).tolist()),
        spacing=tuple(spacing.tolist()),
        directions=reference.directions,
        origin=prediction.origin + to_last @ prediction.directions[order],
    )


def _in_one_frame(reference: Image, prediction: Image) -> tuple[Image, Image]:
    """Check that the two grids coincide, once any background that was cropped is put back."""
    assert reference.origin is not None
    assert prediction.origin is not None
    assert reference.directions is not None
    spacing, shift = np.array(reference.spacing), prediction.origin - reference.origin
    shapes = np.array([reference.array.shape, prediction.array.shape])
    start = np.zeros(len(spacing), np.int64)
    if reference.cropped or prediction.cropped:
        start = np.rint(reference.directions @ shift / spacing).astype(np.int64)
    starts = np.array([0 * start, start])
    low, high = starts.min(axis=0), (starts + shapes).max(axis=0)
    for image, shape in zip((reference, prediction), shapes, strict=True):
        if not image.cropped and (shape != high - low).any():
            raise _other_shape(reference, prediction)

    # A rounded step adds up along a flipped axis, whose origin is at the other end.
    drift = np.abs(spacing - prediction.spacing) * shapes[1]
    rest = shift - (start * spacing) @ reference.directions
    along = reference.directions @ rest
    across = np.linalg.norm(rest - along @ reference.directions)
    allowed = _POSITION_ROUNDING * spacing
    if not ((np.abs(along) <= allowed + drift).all() and across <= allowed.max()):
        raise InputError(
            f"its grid is shifted by {np.linalg.norm(rest):.3g} {reference.unit} against the "
            f"reference's. {_IF_ONLY_HEADER}"
        )
    check_shape((high - low).tolist())
    return _padded(reference, -low, high - low), _padded(prediction, start - low, high - low)


def _padded(image: Image, before: NDArray[np.int64], shape: NDArray[np.int64]) -> Image:
    after = shape - before - image.array.shape
    if not (before.any() or after.any()):
        return image
    return replace(image, array=np.pad(image.array, list(zip(before, after, strict=True))))
