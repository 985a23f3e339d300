"""Reading a template and an edge image for matching."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.core.pair import as_spacing
from maskgauge.core.voxels import foreground
from maskgauge.datasets.io.image import PIXELS, Image, by, directions
from maskgauge.datasets.io.reading import read
from maskgauge.datasets.prepare.placement import STEP_ROUNDING

Shade = Literal["light", "dark"]


def read_edges(
    template: Path,
    image: Path,
    *,
    shade: Shade | None = None,
    threshold: float | None = None,
    spacing: list[float] | None = None,
) -> tuple[Image, Image]:
    """Return both files as bool. The image's spacing holds for both.

    Parameters
    ----------
    shade
        Whether the edges are the light or the dark voxels. None is light, unless that is in doubt.
    threshold
        In a file that is not binary, values above it are light.
    spacing
        In place of the headers'.
    """
    part, whole = (_edges(path, shade, threshold, spacing) for path in (template, image))
    if part.array.ndim != whole.array.ndim:
        raise InputError(f"the template is {part.array.ndim}D, and the image {whole.array.ndim}D")
    if part.xyz != whole.xyz:
        raise InputError("only one of the files states its axis order: save both in one format")
    ways = [directions(it.affines[0][:, : it.array.ndim]) for it in (part, whole) if it.affines]
    if len(ways) == 2 and np.abs(ways[0] - ways[1]).max() > STEP_ROUNDING:
        raise InputError("the template's axes point other ways than the image's: reorient it")
    if spacing:
        steps = as_spacing(spacing[0] if len(spacing) == 1 else spacing, whole.array.shape)
        return part, replace(whole, spacing=steps)
    if whole.unit == PIXELS:
        return part, replace(whole, spacing=part.spacing, unit=part.unit)
    own = part.in_unit(whole.unit).spacing
    if part.unit != PIXELS and not np.allclose(own, whole.spacing, rtol=STEP_ROUNDING, atol=0):
        raise InputError(
            f"the template's spacing is {by(own)} {whole.unit}, and the image's "
            f"{by(whole.spacing)}: resample it or, if a header is wrong, pass --spacing"
        )
    return part, whole


def _edges(
    path: Path, shade: Shade | None, threshold: float | None, spacing: list[float] | None
) -> Image:
    image = read(path, spacing_given=len(spacing or ()) > 1)
    try:
        light = foreground(image.array, "file")
    except InputError as error:
        if image.coloured:
            raise InputError(f"{path}: it has several colours: save it as grey") from error
        if np.isnan(image.array.min()):
            raise InputError(f"{path}: it holds NaN") from error
        low, high = image.array.min(), image.array.max()
        if threshold is None or not low <= threshold < high:
            raise InputError(
                f"{path}: it is not binary. Its values run from {low:g} to {high:g}: "
                "pass a --threshold between them"
            ) from error
        light = image.array > threshold
    if shade is None and _mostly_solid(light):
        raise InputError(
            f"{path}: most of it is solid white. If both files have dark edges on white, "
            "pass --edges dark; if its edges are the white part, pass --edges light"
        )
    return replace(image, array=~light if shade == "dark" else light)


def _mostly_solid(mask: NDArray[Any]) -> bool:
    """Whether most voxels are foreground, and most of those lie in blocks, as lines do not."""
    count = np.count_nonzero(mask)
    if 2 * count <= mask.size:
        return False
    for axis in range(mask.ndim):
        mask = np.moveaxis(mask, axis, 0)
        mask = np.moveaxis(mask[1:] & mask[:-1], 0, axis)
    return bool(2 * np.count_nonzero(mask) > count)
