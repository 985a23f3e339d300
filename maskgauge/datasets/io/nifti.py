"""NIfTI-1, NIfTI-2 and their forerunner Analyze, with NiBabel's headers."""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spm2analyze import Spm2AnalyzeHeader, Spm2AnalyzeImage
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.axes import NARROWEST, time_last
from maskgauge.datasets.io.colours import merged
from maskgauge.datasets.io.image import Affine, Image, by, check_right_angles, check_shape
from maskgauge.datasets.io.streams import namesake, opened, read_voxels

_UNITS = {1: "m", 2: "mm", 3: "um"}


def data_files(path: Path) -> list[Path]:
    """Return the ``.img`` of a ``.hdr``, and then the ``.mat`` in which SPM may have placed it."""
    if not path.name.lower().endswith((".hdr", ".hdr.gz")):
        return []
    if not (voxels := namesake(path, ".img")):
        raise InputError("its data file, the .img of the same name, is missing")
    return [voxels, *filter(None, [namesake(path, ".mat")])]


def read(path: Path, spacing_given: bool) -> Image:
    others = data_files(path)
    with opened(path) as start, opened(others[0]) if others else nullcontext(start) as stream:
        header = _header(start.read(Nifti2Header.sizeof_hdr), paired=bool(others))
        shape = header.get_data_shape()
        check_shape(shape)
        stream.seek(header.get_data_offset() or (0 if others else header.single_vox_offset))
        array = read_voxels(stream, shape, header.get_data_dtype())
        stream.read(1)  # Reaching the end checks the gzip checksum.
    # A channel-first tensor, saved with the affine of its volume, has no step in time.
    tensor = header["pixdim"][4] in (0, 1) and (spacing_given or not 1 < shape[1] < NARROWEST)
    while tensor and len(array) == 1 and math.prod(array.shape[3:]) > 1:
        array = array[0]
    array = time_last(array)

    spacing = np.abs(header["pixdim"][1:4]).astype(float)[: array.ndim]
    unit, affines = None, []
    if isinstance(header, Nifti1Header):
        unit, affines = _UNITS.get(int(header["xyzt_units"]) % 8), _forms(header)
    elif len(others) > 1:
        spm: Any = Spm2AnalyzeImage
        affines = [spm.from_filename(path).affine[:3]]
    if affines:
        long = np.flatnonzero(np.greater(array.shape[:3], 1))
        lengths = np.linalg.norm(affines[0][:, : len(spacing)], axis=0)
        if not np.allclose(lengths[long], spacing[long], rtol=1e-3, atol=0):
            # A shear stretches the affine's columns too, and is then the cause to name.
            check_right_angles(affines[0][:, long])
            if not spacing_given:
                raise InputError(
                    f"its header gives two spacings, {by(spacing.tolist())} in pixdim and "
                    f"{by(lengths.tolist())} in the sform: give each step with --spacing"
                )
            spacing = lengths
    channels = array.dtype.names
    image = Image(
        array=np.stack([array[channel] for channel in channels], axis=-1)
        if channels
        else _scaled(array, *header.get_slope_inter()),
        spacing=tuple(spacing),
        unit=unit or "mm",
        unit_assumed=unit is None,
        xyz=True,
        affines=tuple(affines),
    )
    return merged(image) if channels else image


def _header(start: bytes, *, paired: bool) -> Any:
    """Return the header unrepaired: NiBabel's repair turns a spacing of 0 into 1."""
    kinds: list[Any] = [Nifti1Header, Nifti2Header, *[Spm2AnalyzeHeader] * paired]
    for kind in kinds:
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr], check=False)
    raise InputError("it is truncated or is not NIfTI: it has no whole header")


def _forms(header: Any) -> list[Affine]:
    """Return those of the sform and the qform that the header gives."""
    pixdim = header["pixdim"]
    pixdim[:4] = -1 if pixdim[0] < 0 else 1, *np.abs(pixdim[1:4])
    forms = []
    if header["qform_code"]:
        try:
            forms.append(header.get_qform()[:3])
        except ValueError:  # Its quaternion is no rotation, which matters only if it is needed.
            if not header["sform_code"]:
                raise
    if header["sform_code"]:
        sform = header.get_sform()[:3]
        steps = np.where(pixdim[1:4] > 0, pixdim[1:4], 1)
        ones = np.abs(np.linalg.norm(sform[:, :3], axis=0) - 1).max() < 1e-5
        if ones and np.abs(steps - 1).max() > 1e-3:
            # Steps of one beside a true pixdim are a writer's default.
            return forms or [sform * [*steps, 1]]
        forms.insert(0, sform)
    return forms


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
