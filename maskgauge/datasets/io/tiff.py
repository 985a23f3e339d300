"""TIFF, with tifffile. The spacing is ImageJ's, OME's, or a metric resolution's."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.axes import IF_SLICES, ONE_EACH, upright
from maskgauge.datasets.io.colours import merged, unpaletted
from maskgauge.datasets.io.image import MILLIMETRES, PIXELS, Image, check_shape, header_unit

_METRIC_RESOLUTION_UNITS = {3: "cm", 4: "mm", 5: "um"}
_PRINT_DOTS_PER_INCH = (72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200, 2400)
_COLOURS = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MASK, PHOTOMETRIC.PALETTE)
# Samples that all stay below this look black, so they are labels and not a colour.
_DARKEST_COLOUR = 32

# tifffile logs damage and reads on. `read` finds it and raises.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(path: Path, spacing_given: bool) -> Image:
    with tifffile.TiffFile(path, _multifile=False) as opened:
        tiff: Any = opened
        series, page = tiff.series[0], tiff.pages.first
        axes, shape = series.axes, series.shape
        if any(other.shape != shape for other in tiff.series):
            raise InputError(f"it holds {len(tiff.series)} images of different shapes")
        if len(tiff.series) > 1:  # Slices that were appended one at a time.
            axes, shape = f"Q{axes}", (len(tiff.series), *shape)
        check_shape(shape)
        long = {axis: length for axis, length in zip(axes, shape, strict=True) if length > 1}
        if "C" in long and not spacing_given:
            raise InputError(f"it has {long['C']} channels: {ONE_EACH}. {IF_SLICES}")
        _check_whole(tiff, series)
        parts = [each.asarray(maxworkers=1) for each in tiff.series]
        array = (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(shape)
        image = _values(Image(array=array, spacing=()), axes, tiff, spacing_given)
        steps = _steps(tiff, page, spacing_given)
        orientation = page.tags.valueof("Orientation", 1)
    if image.array.ndim < len(axes):
        axes = axes.replace("S", "")
    if "T" in long and (not spacing_given or long.keys() - set("TYXS")):
        image = replace(image, array=np.moveaxis(image.array, axes.index("T"), -1))
        axes = axes.replace("T", "")
    wanted = [axis if axis in "XY" else "Z" for axis in axes]
    spacing, unit = [1.0] * len(wanted), PIXELS
    needed = {axis for axis, length in zip(wanted, image.array.shape, strict=False) if length > 1}
    if steps and steps.keys() >= needed:
        unit = next(iter(steps.values()))[1]
        stated = (steps.get(axis, (1.0, unit)) for axis in wanted)
        spacing = [step * (MILLIMETRES[own] / MILLIMETRES[unit]) for step, own in stated]
    return upright(replace(image, spacing=tuple(spacing), unit=unit), orientation)


def _values(image: Image, axes: str, tiff: Any, spacing_given: bool) -> Image:
    """Apply the photometric interpretation."""
    page, array = tiff.pages.first, image.array
    if page.photometric not in (*_COLOURS, *_GREYS):
        raise InputError("it is neither grey, RGB nor a palette image: save it as grey")
    if "S" in axes:
        return _samples(image, axes, tiff, spacing_given)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return unpaletted(image, np.insert(palette.astype(np.uint8), 3, 255, axis=1))
    # ImageJ marks its inverting table so, and tifffile any bool array. Neither turns the values.
    as_stored = tiff.is_imagej or (array.dtype == bool and page.software.startswith("tifffile"))
    if page.photometric != PHOTOMETRIC.MINISWHITE or as_stored or 262 not in page.tags:
        return image
    if array.dtype.kind not in "bu":
        raise InputError("it says that 0 is white: save it with photometric='minisblack'")
    return replace(
        image, array=~array if array.dtype == bool else 2**page.bitspersample - 1 - array
    )


def _samples(image: Image, axes: str, tiff: Any, spacing_given: bool) -> Image:
    """Merge a pixel's samples, unless they are 3 or 4 slices, which tifffile saves as RGB."""
    pixels = np.moveaxis(image.array, axes.index("S"), -1)
    unsure = (tiff.is_shaped and axes[-1] != "S") or pixels[..., :3].max() < _DARKEST_COLOUR
    try:
        found = merged(replace(image, array=pixels))
        if found.coloured and (unsure or tiff.pages.first.photometric not in _COLOURS):
            raise InputError(
                f"its {pixels.shape[-1]} planes could be colours or slices: {ONE_EACH}"
            )
    except InputError as error:
        if spacing_given:
            return image
        hint = f"{IF_SLICES}, or save it with photometric='minisblack'"
        raise InputError(f"{error}. {hint}") from error
    return found


def _check_whole(tiff: Any, series: Any) -> None:
    """Refuse a stack that has lost pages, which tifffile would drop or fill with zeros."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    promised = (tiff.imagej_metadata or {}).get("images", 0)
    if (
        link != bytes(tiff.tiff.offsetsize)
        or series.size < promised * tiff.pages.first.imagelength * tiff.pages.first.imagewidth
        or any(page is None for page in series)
    ):
        raise InputError("it is truncated: some of its pages are missing")


def _steps(tiff: Any, page: Any, spacing_given: bool) -> dict[str, tuple[float, str]]:
    """Return the step and unit of each of X, Y and Z that the file states as a true length."""
    if tiff.is_ome:
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
        stated = {
            axis: (float(pixels[field]), pixels.get(f"{field}Unit", "um"))
            for axis in "XYZ"
            if (field := f"PhysicalSize{axis}") in pixels
        }
    else:
        stated = _resolution(tiff.imagej_metadata or {}, page)
    steps = {
        axis: (size, header_unit(unit, spacing_given)) for axis, (size, unit) in stated.items()
    }
    if "X" not in steps or any(unit == PIXELS for _, unit in steps.values()):
        return {}
    size, unit = steps["X"]
    # ImageJ turns any print resolution but 72 dots per inch into a scale in inches or centimetres.
    if unit == "inch" or (unit == "cm" and _is_print(size)):
        return {}
    return steps


def _resolution(imagej: dict[str, Any], page: Any) -> dict[str, tuple[float, str]]:
    sizes = {}
    for axis in "XY":
        dots, length = page.tags.valueof(f"{axis}Resolution", (1, 1))
        sizes[axis] = length / dots if dots else 0.0
    if unit := imagej.get("unit"):
        sizes["Z"] = abs(float(imagej.get("spacing", 1.0)))
    elif not (unit := _METRIC_RESOLUTION_UNITS.get(page.resolutionunit)) or not sizes["X"]:
        return {}
    return {axis: (size, imagej.get(f"{axis.lower()}unit", unit)) for axis, size in sizes.items()}


def _is_print(centimetres: float) -> bool:
    inches = centimetres * MILLIMETRES["cm"] / MILLIMETRES["inch"]
    return any(abs(1 - usual * inches) < 1e-3 for usual in _PRINT_DOTS_PER_INCH)
