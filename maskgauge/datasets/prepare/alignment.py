"""Putting two files' voxels on one grid, or saying why they are not on one."""

import itertools
import math
from dataclasses import replace

import numpy as np

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.image import PIXELS, Image, by
from maskgauge.datasets.prepare.placement import STEP_ROUNDING as STEP_ROUNDING
from maskgauge.datasets.prepare.placement import by_placement, check_spacing, other_shape


def on_one_grid(
    reference: Image,
    prediction: Image,
    *,
    ignore_placement: bool,
    axes: str | None = None,
    background: int | None = 0,
) -> tuple[Image, Image]:
    """Return both images in the reference's axis order, with its spacing if it has one.

    Nothing is resampled. The errors speak of the prediction as "it".

    Parameters
    ----------
    ignore_placement
        Whether to pair the voxels as they are stored, whatever the headers say.
    axes
        The axis order of a picture or a bare array, beside a format that is x, y, z.
    background
        What was cropped away, if one image is part of the other's grid. None refuses that.
    """
    if prediction.doubt and reference.unit == PIXELS:
        raise InputError(prediction.doubt)
    if reference.doubt and prediction.unit == PIXELS:
        raise InputError(f"as for the reference, {reference.doubt}")
    if reference.renumbered or prediction.renumbered:
        prediction = _by_colour(prediction, reference)
    if reference.unit_assumed and not prediction.unit_assumed and prediction.unit != PIXELS:
        reference = _with_unit_of(reference, prediction)
    elif prediction.unit_assumed and reference.unit != PIXELS:
        prediction = _with_unit_of(prediction, reference)
    if reference.unit != PIXELS:
        prediction = prediction.in_unit(reference.unit)
    one_unit = reference.unit == prediction.unit
    if one_unit and reference.affines and prediction.affines and not ignore_placement:
        return by_placement(reference, prediction, background)

    if reference.xyz != prediction.xyz and reference.array.ndim == prediction.array.ndim:
        prediction = _in_order_of(prediction, reference, axes, as_stored=ignore_placement)
    if reference.array.shape != prediction.array.shape:
        raise other_shape(reference, prediction)
    if reference.unit == PIXELS and not one_unit:
        unit, assumed = prediction.unit, prediction.unit_assumed
        reference = replace(reference, spacing=prediction.spacing, unit=unit, unit_assumed=assumed)
    elif one_unit and reference.unit != PIXELS and not ignore_placement:
        check_spacing(reference.spacing, prediction.spacing, reference.unit)
    return reference, prediction


def _by_colour(image: Image, other: Image) -> Image:
    """Return a palette's colours in place of its indices, if an index has another in `other`."""
    clash = any(other.names.get(index, name) != name for index, name in image.names.items())
    if not clash or image.xyz or other.xyz:
        return image
    codes = np.zeros(int(image.array.max()) + 1, np.uint32)
    codes[list(image.names)] = [int(name[1:], 16) for name in image.names.values()]
    return replace(image, array=codes[image.array], names={}, coloured=True)


def _with_unit_of(image: Image, other: Image) -> Image:
    """Writers often copy a header's numbers and drop its unit. Equal numbers show that."""
    same = math.isclose(min(image.spacing), min(other.spacing), rel_tol=STEP_ROUNDING)
    return replace(image, unit=other.unit, unit_assumed=other.unit_assumed) if same else image


def _in_order_of(
    prediction: Image, reference: Image, axes: str | None, *, as_stored: bool
) -> Image:
    """Pair an x, y, z format with one that may have its axes in any order."""
    known, bare = (reference, prediction) if reference.xyz else (prediction, reference)
    letters = "xyz"[: known.array.ndim]
    lengths = dict(zip(letters, known.array.shape, strict=True))
    fitting = [
        "".join(order)
        for order in itertools.permutations(letters)
        if tuple(lengths[axis] for axis in order) == bare.array.shape
    ]
    if not fitting or (as_stored and not axes and letters in fitting):
        return prediction
    if bare.unit != PIXELS and letters[::-1] in fitting and not axes:
        # A TIFF with a spacing names its axes as slices, rows and columns.
        fitting = [order for order in fitting if order in (letters, letters[::-1])]
    given = "".join(axis for axis in axes or "" if axis in letters)
    if given not in fitting and (given or len(fitting) > 1):
        which = "its" if bare is prediction else "the reference's"
        doubt = f"does not fit --axes {axes}" if given else "fits more than one axis order"
        raise InputError(
            f"{which} shape, {by(bare.array.shape)}, {doubt} of the other file's "
            f"{by(known.array.shape)}. Pass --axes {' or '.join(reversed(fitting))}: NiBabel's "
            f"arrays are {letters}, and those of SimpleITK and nnU-Net {letters[::-1]}"
        )
    order = given or fitting[0]
    source, target = (order, letters) if bare is prediction else (letters, order)
    moves = [source.index(axis) for axis in target]
    spacing = tuple(prediction.spacing[axis] for axis in moves)
    return replace(prediction, array=prediction.array.transpose(moves), spacing=spacing, affines=())
