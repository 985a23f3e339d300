"""NIfTI-1 and NIfTI-2, with NiBabel's headers."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.colours import grey
from maskgauge.datasets.io.image import Image, by, check_shape
from maskgauge.datasets.io.streams import read_voxels

_UNITS = {1: "m", 2: "mm", 3: "um"}


def read(path: Path, spacing_given: bool) -> Image:
    opener: Any = gzip_ng.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as stream:
        header = _header(stream)
        shape = header.get_data_shape()
        check_shape(shape)
        stream.seek(header.get_data_offset() or header.single_vox_offset)
        array = read_voxels(stream, shape, header.get_data_dtype())
        stream.read(1)  # Reaching the end checks the gzip checksum.
    if array.dtype.names:
        array = grey(np.stack([array[channel] for channel in array.dtype.names], axis=-1))
    if len(shape) == 4 and shape[0] == 1 and shape[3] > 1:
        array = array[0]  # A channel-first tensor, saved with the affine of its volume.
    check_shape(array.shape, xyz=True)
    array = _scaled(array.reshape(array.shape[:3], order="F"), *header.get_slope_inter())

    spacing = np.abs(header["pixdim"][1 : array.ndim + 1]).astype(float)
    directions = origin = None
    if header["sform_code"] or header["qform_code"]:
        header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1
        header["pixdim"][1:4] = np.abs(header["pixdim"][1:4])
        affine = header.get_best_affine()
        steps, origin = affine[:3, : array.ndim].T, affine[:3, 3]
        lengths = np.linalg.norm(steps, axis=1)
        directions = steps / np.where(lengths, lengths, 1)[:, None]
        agree = np.isclose(lengths, spacing, rtol=1e-3, atol=0) | np.equal(array.shape, 1)
        if not agree.all():
            # A shear stretches the affine's columns too, and is then the cause to name.
            Image(array=array, spacing=tuple(lengths), directions=directions).checked()
            if not spacing_given:
                raise InputError(
                    f"its header gives two spacings, {by(spacing.tolist())} in pixdim and "
                    f"{by(lengths.tolist())} in the sform: give each step with --spacing"
                )
            spacing = lengths
    unit = _UNITS.get(int(header["xyzt_units"]) % 8)
    return Image(
        array=array,
        spacing=tuple(spacing),
        unit=unit or "mm",
        unit_assumed=unit is None,
        xyz=True,
        directions=directions,
        origin=origin,
    )


def _header(stream: io.BufferedIOBase) -> Any:
    """Return the header unrepaired: NiBabel's repair turns a spacing of 0 into 1."""
    start = stream.read(Nifti2Header.sizeof_hdr)
    kinds: list[Any] = [Nifti1Header, Nifti2Header]
    for kind in kinds:
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr], check=False)
    raise InputError("it is truncated or is not NIfTI: it has no whole header")


def _scaled(stored: NDArray[Any], slope: float | None, intercept: float | None) -> NDArray[Any]:
    if slope is None or (slope == 1 and not intercept):
        return stored
    values: NDArray[Any] = stored.astype(np.float32 if stored.itemsize <= 2 else np.float64)
    values *= slope
    values += intercept or 0
    # Writers stretch float labels over an integer type, and label 1 of 4 comes back as 1.004.
    if stored.dtype.kind in "iu" and abs(slope) < 0.9:
        whole: NDArray[Any] = np.rint(values)
        if np.abs(values - whole).max() <= 0.51 * abs(slope):
            return whole
    return values
