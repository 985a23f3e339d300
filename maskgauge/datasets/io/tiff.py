"""TIFF, with tifffile. The spacing is ImageJ's, OME's, or a metric resolution's."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.colours import grey, unpaletted
from maskgauge.datasets.io.image import MILLIMETRES, PIXELS, Image, check_shape, parse_unit

_METRIC_RESOLUTION_UNITS = {3: "cm", 4: "mm", 5: "um"}
_PRINT_DOTS_PER_INCH = (72, 96, 100, 144, 150, 200, 300, 600)
_NOT_DEPTH = {"C": "channels", "T": "time points"}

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
        lengths = [length for axis, length in zip(axes, shape, strict=True) if axis != "S"]
        check_shape(lengths, page.samplesperpixel)
        for axis, length in zip(axes, shape, strict=True):
            if axis in _NOT_DEPTH and length > 1 and not spacing_given:
                raise InputError(
                    f"it has {length} {_NOT_DEPTH[axis]}: save one file for each or, "
                    "if they are slices, give three steps with --spacing"
                )
        _check_whole(tiff, series)
        parts = [each.asarray(maxworkers=1) for each in tiff.series]
        array = (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(shape)
        names: dict[int, str] = {}
        if "S" in axes:
            try:
                array = grey(np.moveaxis(array, axes.index("S"), -1))
            except InputError as error:  # tifffile saves 3 or 4 slices as RGB unless it is told.
                hint = ". If its planes are slices, save it with photometric='minisblack'"
                raise InputError(f"{error}{hint if axes[0] == 'S' else ''}") from error
        elif page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            array, names = unpaletted(array, palette.astype(np.uint8))
        steps = _steps(tiff, page)
    wanted = [axis if axis in "XY" else "Z" for axis in axes if axis != "S"]
    if any(axis not in steps for axis, length in zip(wanted, lengths, strict=True) if length > 1):
        return Image(array=array, spacing=(1.0,) * array.ndim, names=names)
    unit = next(iter(steps.values()), (1.0, PIXELS))[1]
    spacing = [
        step if own == unit else step * MILLIMETRES[own] / MILLIMETRES[unit]
        for step, own in (steps.get(axis, (1.0, unit)) for axis in wanted)
    ]
    return Image(array=array, spacing=tuple(spacing), unit=unit, names=names)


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


def _steps(tiff: Any, page: Any) -> dict[str, tuple[float, str]]:
    """Return the step and unit of each of X, Y and Z that the file states."""
    if tiff.is_ome:
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
        return {
            axis: (float(pixels[field]), parse_unit(pixels.get(f"{field}Unit", "um")))
            for axis in "XYZ"
            if (field := f"PhysicalSize{axis}") in pixels
        }
    sizes = {}
    for axis in "XY":
        dots, length = page.tags.valueof(f"{axis}Resolution", (1, 1))
        sizes[axis] = length / dots if dots else 0.0
    imagej = tiff.imagej_metadata or {}
    if imagej.get("unit", "pixel") not in ("pixel", "pixels", "px", ""):
        sizes["Z"] = abs(float(imagej.get("spacing", 1.0)))
        return {
            axis: (size, parse_unit(imagej.get(f"{axis.lower()}unit", imagej["unit"])))
            for axis, size in sizes.items()
        }
    unit = _METRIC_RESOLUTION_UNITS.get(page.resolutionunit)
    if not unit or not sizes["X"]:
        return {}
    dots_per_inch = MILLIMETRES["inch"] / (sizes["X"] * MILLIMETRES[unit])
    if any(abs(dots_per_inch - usual) < 0.1 for usual in _PRINT_DOTS_PER_INCH):
        return {}
    return {axis: (size, unit) for axis, size in sizes.items()}
