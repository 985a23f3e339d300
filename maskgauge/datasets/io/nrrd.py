"""NRRD, 3D Slicer's ``.seg.nrrd`` included, with pynrrd."""

import bz2
import io
import re
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.colours import grey
from maskgauge.datasets.io.image import MILLIMETRES, PIXELS, Image, check_shape, parse_unit
from maskgauge.datasets.io.streams import beside, read_voxels

_OPENERS: dict[str, Any] = {
    **dict.fromkeys(["gzip", "gz"], gzip_ng.open),
    **dict.fromkeys(["bzip2", "bz2"], bz2.open),
}
_SPATIAL_KINDS = {"domain", "space", "???", "none"}
# What turns a space's coordinates into RAS. ITK takes any other space for LPS.
_TO_RAS = {
    **dict.fromkeys(["right-anterior-superior", "ras"], (1, 1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], (-1, 1, 1)),
}


def data_file(path: Path) -> Path | None:
    """Return the file that holds the voxels, if it is another."""
    name = _header(path)[0].get("datafile")
    return beside(path, name) if name else None


def read(path: Path, spacing_given: bool) -> Image:
    header, start = _header(path)
    detached = header.pop("datafile", None)
    shape = tuple(header["sizes"].tolist())
    segments = _segments(header)
    if segments and len(shape) == 4 and shape[0] > 1:
        raise InputError(
            f"its segments lie in {shape[0]} layers, so they may overlap: "
            "export one label map from 3D Slicer, or one file for each segment"
        )
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(shape))]
    steps = _steps(header)
    spatial = [
        axis
        for axis, kind in enumerate(kinds)
        if kind in _SPATIAL_KINDS and (steps is None or np.isfinite(steps[axis]).all())
    ]
    others = [axis for axis in range(len(shape)) if axis not in spatial]
    channels = int(np.prod([shape[axis] for axis in others]))
    coloured = channels in (3, 4) and any(re.search("color|vector", kind) for kind in kinds)
    check_shape([shape[axis] for axis in spatial], channels)
    if channels > 1 and not coloured:
        raise InputError(f"it has {channels} channels: save one label map, or one file for each")

    with (beside(path, detached) if detached else path).open("rb") as file:
        file.seek(0 if detached else start)
        array = _voxels(header, file).transpose(spatial + others)
    array = array.reshape(*array.shape[: len(spatial)], channels)
    array = grey(array) if coloured else array[..., 0]

    units = header.get("spaceunits") or [
        unit for axis, unit in enumerate(header.get("units", [])) if axis in spatial
    ]
    units = [parse_unit(unit) for unit in units if unit.strip('"?')]
    unit = units[0] if units else "mm"
    scales = np.array([MILLIMETRES[each] / MILLIMETRES[unit] for each in units] or [1.0])
    directions = origin = None
    if steps is None:
        spacing = np.abs(header.get("spacings", np.full(len(shape), np.nan))[spatial]) * scales
        if np.isnan(spacing).all():
            spacing, unit = np.ones(len(spatial)), PIXELS
    else:
        signs = _TO_RAS.get(header.get("space", "").lower(), (-1, -1, 1))
        to_ras = (np.eye(steps.shape[1], 3) * signs) * scales[:, None]
        vectors = steps[spatial] @ to_ras
        spacing = np.linalg.norm(vectors, axis=1)
        directions = vectors / np.where(spacing, spacing, 1)[:, None]
        origin = np.nan_to_num(header.get("spaceorigin", np.zeros(len(to_ras)))) @ to_ras
    return Image(
        array=array,
        spacing=tuple(spacing),
        unit=unit,
        unit_assumed=not units and unit != PIXELS,
        xyz=True,
        directions=directions,
        origin=origin,
        names=segments,
        cropped="Segmentation_ReferenceImageExtentOffset" in header,
    )


def _header(path: Path) -> tuple[dict[str, Any], int]:
    """Return the fields and their length in bytes. Given bytes, pynrrd drops all but ASCII."""
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(2**24).decode(errors="backslashreplace"), "")
        fields = nrrd.read_header(lines).items()
        return {field.replace(" ", ""): value for field, value in fields}, file.tell()


def _steps(header: dict[str, Any]) -> NDArray[np.float64] | None:
    """Return each axis's step in space, one a row, with NaN for an axis of channels."""
    if "spacedirections" not in header:
        return None
    rows = list(header["spacedirections"])
    width = max(len(row) for row in rows if row is not None)
    return np.array([[np.nan] * width if row is None else row for row in rows], dtype=float)


def _segments(header: dict[str, Any]) -> dict[int, str]:
    found = (re.fullmatch(r"(Segment\d+)_Name", field) for field in header)
    return {int(header.get(f"{key[1]}_LabelValue", 1)): header[key[0]] for key in found if key}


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
