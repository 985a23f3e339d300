"""NRRD, 3D Slicer's ``.seg.nrrd`` included, with pynrrd."""

import bz2
import io
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.axes import ONE_EACH
from maskgauge.datasets.io.colours import merged
from maskgauge.datasets.io.image import (
    MILLIMETRES,
    PIXELS,
    Image,
    affine_of,
    check_shape,
    header_unit,
)
from maskgauge.datasets.io.layers import flattened, segments_in
from maskgauge.datasets.io.streams import beside, read_voxels

_OPENERS: dict[str, Any] = {
    **dict.fromkeys(["gzip", "gz"], gzip_ng.open),
    **dict.fromkeys(["bzip2", "bz2"], bz2.open),
}
_SPATIAL_KINDS = {"domain", "space", "???", "none"}
_TIME_KINDS = {"time", "list", *_SPATIAL_KINDS}
# What turns a space's coordinates into RAS. ITK takes any other space for LPS.
_TO_RAS = {
    **dict.fromkeys(["right-anterior-superior", "ras"], (1, 1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], (-1, 1, 1)),
}


def data_files(path: Path) -> list[Path]:
    """Return the file that holds the voxels, if it is another."""
    name = _header(path)[0].get("datafile")
    return [beside(path, name)] if name else []


def read(path: Path, spacing_given: bool) -> Image:
    header, start = _header(path)
    detached = header.pop("datafile", None)
    shape = tuple(header["sizes"].tolist())
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(shape))]
    steps = _steps(header)
    spatial = [
        axis
        for axis, kind in enumerate(kinds)
        if kind in _SPATIAL_KINDS and (steps is None or np.isfinite(steps[axis]).all())
    ]
    while len(spatial) > 3 and (steps is not None or "spacings" in header):
        spatial.pop(0 if shape[spatial[0]] == 1 else -1)  # ITK gives time the kind of space.
    others = [axis for axis in range(len(shape)) if axis not in spatial]
    count = math.prod(shape[axis] for axis in others)
    check_shape([shape[axis] for axis in spatial], count)
    kind = " ".join(kinds[axis] for axis in others if shape[axis] > 1)
    coloured = count in (3, 4) and bool(re.search("color|vector", kind))
    segments = segments_in(header)
    if count > 1 and not (coloured or segments or kind in _TIME_KINDS):
        raise InputError(f"it has {count} channels: {ONE_EACH}")

    with (beside(path, detached) if detached else path).open("rb") as file:
        file.seek(0 if detached else start)
        array = _voxels(header, file).transpose(spatial + others)
    array = array.reshape(*array.shape[: len(spatial)], count)
    image = _on_grid(array if count > 1 else array[..., 0], header, spatial, spacing_given)
    if count == 1:
        return replace(image, names={segment.value: segment.name for segment in segments})
    return flattened(image, segments) if segments else merged(image) if coloured else image


def _header(path: Path) -> tuple[dict[str, Any], int]:
    """Return the fields and their length in bytes. Given bytes, pynrrd drops all but ASCII."""
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(2**24).decode(errors="backslashreplace"), "")
        fields = nrrd.read_header(lines).items()
        return {field.replace(" ", ""): value for field, value in fields}, file.tell()


def _on_grid(
    array: NDArray[Any], header: dict[str, Any], spatial: list[int], spacing_given: bool
) -> Image:
    named = header.get("spaceunits") or [
        unit for axis, unit in enumerate(header.get("units", [])) if axis in spatial
    ]
    units = [header_unit(unit, spacing_given) for unit in named[:3] if unit.strip('"?')]
    unit = PIXELS if PIXELS in units else units[0] if units else "mm"
    scales = np.ones(max(len(spatial), 3))
    if unit != PIXELS:
        scales[: len(units)] = [MILLIMETRES[each] / MILLIMETRES[unit] for each in units]
    affines = []
    if (steps := _steps(header)) is None:
        spacing = np.abs(header.get("spacings", np.full(len(header["sizes"]), np.nan))[spatial])
        spacing *= scales[: len(spatial)]
        if np.isnan(spacing).all():
            spacing, unit = np.ones(len(spatial)), PIXELS
    else:
        signs = _TO_RAS.get(header.get("space", "").lower().removesuffix("-time"), (-1, -1, 1))
        to_ras = np.eye(steps.shape[1], 3) * signs * scales
        vectors = steps[spatial] @ to_ras
        spacing = np.linalg.norm(vectors, axis=1)
        origin = np.nan_to_num(header.get("spaceorigin", np.zeros(len(to_ras)))) @ to_ras
        affines.append(affine_of(vectors, origin))
    return Image(
        array=array,
        spacing=tuple(spacing),
        unit=unit,
        unit_assumed=not units and unit != PIXELS,
        xyz=True,
        affines=tuple(affines),
        cropped="Segmentation_ReferenceImageExtentOffset" in header,
    )


def _steps(header: dict[str, Any]) -> NDArray[np.float64] | None:
    """Return each axis's step in space, one a row, with NaN for an axis of channels."""
    if "spacedirections" not in header:
        return None
    rows = list(header["spacedirections"])
    width = max(len(row) for row in rows if row is not None)
    return np.array([[np.nan] * width if row is None else row for row in rows], dtype=float)


def _voxels(fields: dict[str, Any], file: io.BufferedReader) -> NDArray[Any]:
    array: NDArray[Any]
    if fields["encoding"] not in _OPENERS or fields.get("lineskip") or fields.get("byteskip"):
        array = nrrd.read_data(fields, file)
        return array
    # pynrrd inflates ten times slower than this, with no bound, and copies the result.
    one_voxel = {**fields, "encoding": "raw", "dimension": 1, "sizes": np.array([1])}
    dtype = nrrd.read_data(one_voxel, io.BytesIO(bytes(8))).dtype
    with _OPENERS[fields["encoding"]](file) as stream:
        array = read_voxels(stream, fields["sizes"].tolist(), dtype)
        if stream.read(1):
            raise InputError("it holds more data than its header describes")
    return array
