"""Laying two images together by where their headers place them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.image import Affine, Image, by, check_shape, directions

# What rounding in a header can do: to a step or a direction relatively, to a position in voxels.
STEP_ROUNDING = 1e-3
_POSITION_ROUNDING = 0.05
_SAMPLE = 100_000
_CLEARLY_LESS = 0.85

_IF_ONLY_HEADER = " or, if only its header is wrong, pass --ignore-placement"


class _Fit(NamedTuple):
    """Which of the prediction's axes runs along each of the reference's, and from which voxel."""

    order: list[int]
    flipped: list[int]
    start: list[int]


def by_placement(
    reference: Image, prediction: Image, background: int | None
) -> tuple[Image, Image]:
    """Turn the prediction to the reference's axes, and put back background that was cropped."""
    forms = [(reference.affines[form], prediction.affines[form]) for form in (0, -1)]
    if reference.array.shape == prediction.array.shape and all(np.array_equal(*it) for it in forms):
        return reference, prediction
    # 3D Slicer saves an empty segmentation as one voxel, on any grid.
    if prediction.array.size == 1 and _is_empty(prediction, background):
        return reference, _blank(prediction, reference, background)
    if reference.array.size == 1 and _is_empty(reference, background):
        return _blank(reference, prediction, background), prediction

    fits, errors = [], []
    for ours, theirs in forms[: max(len(reference.affines), len(prediction.affines))]:
        try:
            fits.append((_fit(reference, prediction, ours, theirs, background), ours))
        except InputError as error:
            errors.append(error)
    if not fits:
        raise errors[0]
    if fits[0][0] != fits[-1][0]:
        whose = "its" if np.allclose(forms[0][0], forms[1][0], atol=1e-3) else "the reference's"
        raise InputError(
            f"{whose} qform and sform disagree, so that programs differ on whether the mask is "
            "mirrored or moved. Make them equal or, if both files store their voxels in the same "
            "order, pass --ignore-placement"
        )
    return _laid(reference, prediction, *fits[0], background)


def other_shape(reference: Image, prediction: Image, advice: str = "") -> InputError:
    """Return the error for two shapes that nothing reconciles."""
    return InputError(
        f"the grids differ: it has {by(prediction.array.shape)} voxels, "
        f"and the reference {by(reference.array.shape)}{advice}"
    )


def check_spacing(reference: Any, prediction: Any, unit: str, *, one_shape: bool = True) -> None:
    """Refuse steps that differ by more than rounding."""
    if not np.allclose(prediction, reference, rtol=STEP_ROUNDING, atol=0):
        raise InputError(
            f"the grids differ: its spacing is {by(prediction)} {unit}, "
            f"and the reference's {by(reference)}. Resample it{_IF_ONLY_HEADER * one_shape}"
        )


def _fit(
    reference: Image, prediction: Image, ours: Affine, theirs: Affine, background: int | None
) -> _Fit:
    """Find how the prediction's voxels coincide with the reference's, or say why they do not."""
    if reference.array.ndim != prediction.array.ndim and not (
        ours[:, 2].any() and theirs[:, 2].any()
    ):
        raise other_shape(reference, prediction)
    one_shape = reference.array.shape == prediction.array.shape
    steps, own_steps = _steps(ours), _steps(theirs)
    cosines = directions(steps).T @ directions(own_steps)
    order = np.abs(cosines).argmax(axis=1)
    flipped = cosines[range(3), order] < 0
    shape, own_shape = np.array(_volume(reference).shape), np.take(_volume(prediction).shape, order)
    own_steps = own_steps[:, order] * np.where(flipped, -1, 1)
    # Where both are one slice, its thickness and the side that it faces do not matter.
    long = (shape > 1) | (own_shape > 1)
    apart = np.linalg.norm(directions(own_steps) - directions(steps), axis=0)
    apart = apart.max(where=long | (len(set(order)) < 3), initial=0)
    if not apart <= STEP_ROUNDING * 2:
        angle = math.degrees(2 * math.asin(min(1, apart / 2)))
        raise InputError(
            f"the grids differ: it is rotated by {angle:.2g} degrees against the reference. "
            f"Resample it{_IF_ONLY_HEADER * one_shape}"
        )
    spacing, own_spacing = np.linalg.norm(steps, axis=0), np.linalg.norm(own_steps, axis=0)
    check_spacing(spacing[long], own_spacing[long], reference.unit, one_shape=one_shape)

    shift = theirs[:, 3] - own_steps @ (flipped * (own_shape - 1)) - ours[:, 3]
    offset = np.linalg.pinv(steps) @ shift
    both_cropped = reference.cropped and prediction.cropped
    start = np.rint(offset) if both_cropped else np.rint(offset) * (shape != own_shape)
    # A rounded step adds up along a flipped axis, whose origin is at the other end.
    allowed = _POSITION_ROUNDING * spacing + np.abs(spacing - own_spacing) * own_shape
    allowed[~long] = _POSITION_ROUNDING * spacing.max(where=long, initial=spacing.min())
    if not (np.abs(offset - start) * spacing <= allowed).all():
        raise InputError(
            f"its grid is shifted by {np.linalg.norm(shift - steps @ start):.3g} {reference.unit} "
            f"against the reference's. Resample it{_IF_ONLY_HEADER * one_shape}"
        )
    if not both_cropped and (shape != own_shape).any():
        whole = np.maximum(shape, start + own_shape) - np.minimum(start, 0)
        if (whole != shape).any() and (whole != own_shape).any():
            advice = ", and neither lies within the other. Pad both to the scan's grid"
            raise other_shape(reference, prediction, advice)
        at_corner = not (start.any() or (flipped & (own_shape > 1)).any())
        if at_corner and background is not None:
            part, rest = _volume(prediction).transpose(order), _volume(reference)
            if (whole != shape).any():
                part, rest = rest, part
            cropped = (prediction if (whole == shape).all() else reference).cropped
            if not cropped and _may_lie_elsewhere(part, rest, background):
                raise other_shape(
                    reference,
                    prediction,
                    ". Both have one origin, as when a header is copied to a cropped or resized "
                    "array, and the masks do not rule that out. Pad or resample the smaller to the "
                    "other's shape",
                )
    turned = np.flatnonzero(flipped & (own_shape > 1))
    return _Fit(order.tolist(), turned.tolist(), start.astype(int).tolist())


def _may_lie_elsewhere(part: NDArray[Any], whole: NDArray[Any], background: int) -> bool:
    """Whether a part at the first voxel may have been cut out elsewhere, or resized.

    Its header would be the same, so the masks must bear it out: clearly more of its foreground
    meets the other's where it is than in the middle, at the far end, or stretched over the grid.
    """
    own, others = _foreground(part, background), _foreground(whole, background)
    if not (own.size and others.size):
        return False
    room, scale = np.subtract(whole.shape, part.shape), np.divide(whole.shape, part.shape)
    move = np.clip(np.rint(others.mean(axis=0) - own.mean(axis=0)), 0, room)
    here, centred, *rivals = (
        np.mean(whole[*places.astype(int).T] != background)
        for places in (own, own + move, own + (room + 1) // 2, own + room, (own + 0.5) * scale)
    )
    # To put the masks' centres together mends an honest error too, so that must gain much.
    return bool(max(rivals) >= here * _CLEARLY_LESS or here < centred * _CLEARLY_LESS**2)


def _foreground(array: NDArray[Any], background: int) -> NDArray[np.intp]:
    """Return the indices of an even sample of the foreground, a voxel in each row."""
    found = np.flatnonzero(array != background)
    return np.transpose(np.unravel_index(found[:: len(found) // _SAMPLE + 1], array.shape))


def _laid(
    reference: Image, prediction: Image, fit: _Fit, affine: Affine, background: int | None
) -> tuple[Image, Image]:
    ours, theirs = (
        _volume(reference),
        np.flip(_volume(prediction).transpose(fit.order), fit.flipped),
    )
    low = np.minimum(fit.start, 0)
    shape = tuple((np.maximum(ours.shape, np.add(fit.start, theirs.shape)) - low).tolist())
    check_shape(shape)
    if shape != ours.shape:
        reference = replace(
            reference,
            array=_padded(ours, -low, shape, background),
            spacing=(*reference.spacing, float(np.linalg.norm(affine[:, 2])))[:3],
            affines=(np.column_stack([affine[:, :3], affine @ [*low, 1]]),),
        ).checked()
    if shape != theirs.shape:
        theirs = _padded(theirs, fit.start - low, shape, background)
    return reference, _on_grid_of(prediction, theirs.reshape(reference.array.shape), reference)


def _steps(affine: Affine) -> NDArray[np.float64]:
    """Return three steps, one a column. A 2D image with no third gets the normal of its plane."""
    if abs(np.linalg.det(affine[:, :3])) > 0:
        return affine[:, :3]
    return np.column_stack([affine[:, :2], np.cross(affine[:, 0], directions(affine[:, 1]))])


def _volume(image: Image) -> NDArray[Any]:
    return image.array if image.array.ndim == 3 else image.array[..., None]


def _is_empty(image: Image, background: int | None) -> bool:
    return bool((image.array == background).all())


def _blank(image: Image, other: Image, background: int | None) -> Image:
    array = np.full_like(other.array, background, image.array.dtype)
    return replace(
        _on_grid_of(image, array, other), unit=other.unit, unit_assumed=other.unit_assumed
    )


def _on_grid_of(image: Image, array: NDArray[Any], other: Image) -> Image:
    return replace(image, array=array, spacing=other.spacing, affines=other.affines)


def _padded(
    array: NDArray[Any], before: NDArray[np.int64], shape: tuple[int, ...], background: int | None
) -> NDArray[Any]:
    if background is None:
        raise InputError("one file is cropped, and no value is background: pad it with its class")
    dtype = np.result_type(array, np.min_scalar_type(background)) if background else array.dtype
    padded = np.zeros(
        shape, dtype, order="F"
    )  # Pages of zeros cost nothing until they are written.
    if background:
        padded.fill(background)
    padded[tuple(map(slice, before, before + array.shape))] = array
    return padded
