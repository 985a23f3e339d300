"""An image as a file describes it: the voxels, their size and where they lie."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError, unknown

MAX_FILE_VOXELS = 2**31
PIXELS = "px"
MILLIMETRES = {"m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3, "nm": 1e-6, "inch": 25.4}

_SPELLINGS = {"meter": "m", "metre": "m", "micron": "um", "µm": "um", "μm": "um", "\\u00b5m": "um"}
_PREFIXES = {"centi": "cm", "milli": "mm", "micro": "um", "nano": "nm"}
_GREATEST_COSINE = 1e-3


@dataclass(frozen=True, kw_only=True, eq=False)
class Image:
    """Voxels and their grid.

    Attributes
    ----------
    array
        2D or 3D. NIfTI, NRRD and MetaImage come as x, y, z, the order of NiBabel, pynrrd and MONAI.
        PNG, TIFF and ``.npy`` come as (slices,) rows, columns.
    spacing
        One step for each axis of `array`, in `unit`.
    unit
        A key of `MILLIMETRES`, or `PIXELS` if the file gives no spacing.
    unit_assumed
        Whether the header gives lengths with no unit, which in these formats means mm.
    xyz
        Whether the format fixes the axis order as x, y, z.
    directions, origin
        A unit vector for each axis, one a row, and the first voxel's centre, in RAS coordinates.
        None if the file does not place its grid.
    names
        What the file calls its label values: 3D Slicer's segments, or a palette's colours.
    coloured
        Whether the values are colours, as 0xRRGGBB.
    segments
        For layers that overlap, the values of `array` that belong to each segment. `names` is then
        keyed by segment.
    cropped
        Whether the writer may have cut background away, as 3D Slicer does.
    """

    array: NDArray[Any]
    spacing: tuple[float, ...]
    unit: str = PIXELS
    unit_assumed: bool = False
    xyz: bool = False
    directions: NDArray[np.float64] | None = None
    origin: NDArray[np.float64] | None = None
    names: Mapping[int, str] = field(default_factory=dict)
    coloured: bool = False
    segments: Mapping[int, Sequence[int]] = field(default_factory=dict)
    cropped: bool = False

    def checked(self) -> "Image":
        """Drop axes of length one, down to two, and refuse a grid that cannot be measured."""
        shape = self.array.shape
        thin = [axis for axis, length in enumerate(shape) if length == 1][::-1][: len(shape) - 2]
        kept = [axis for axis in range(len(shape)) if axis not in thin]
        spacing = tuple(float(self.spacing[axis]) for axis in kept)
        if self.array.dtype.kind not in "biuf":
            raise InputError(f"it holds {self.array.dtype} values, not real numbers")
        if not all(0 < step < math.inf for step in spacing):
            raise InputError(f"its spacing, {by(spacing)}, is not positive and finite")
        directions = None if self.directions is None else self.directions[kept]
        if directions is not None:
            cosine = float(np.abs(directions @ directions.T - np.eye(len(kept))).max())
            if not cosine <= _GREATEST_COSINE:
                angle = math.degrees(math.asin(min(cosine, 1)))
                raise InputError(
                    f"its grid is sheared: two axes are {angle:.2g} degrees off a right angle. "
                    "Resample it to a rectangular grid"
                )
        array = self.array.squeeze(tuple(thin))
        return replace(self, array=array, spacing=spacing, directions=directions)

    def in_unit(self, unit: str) -> "Image":
        """Return the same image with its lengths converted."""
        if self.unit in (unit, PIXELS):
            return self
        scale = MILLIMETRES[self.unit] / MILLIMETRES[unit]
        return replace(
            self,
            unit=unit,
            spacing=tuple(step * scale for step in self.spacing),
            origin=None if self.origin is None else self.origin * scale,
        )


def by(numbers: Sequence[float]) -> str:
    """Return sizes as ``512 x 512 x 17``."""
    return " x ".join(f"{number:.7g}" for number in numbers)


def parse_unit(name: str) -> str:
    """Return the key of `MILLIMETRES` for a unit as headers and people spell it."""
    word = name.strip().lower().removesuffix("s")
    unit = _SPELLINGS.get(word, word)
    unit = next((short for prefix, short in _PREFIXES.items() if word.startswith(prefix)), unit)
    if unit not in MILLIMETRES:
        raise unknown("unit", name, MILLIMETRES)
    return unit


def check_shape(shape: Sequence[int], channels: int = 1, *, xyz: bool = False) -> None:
    """Refuse what a header claims, before memory is taken for it."""
    lengths = [int(length) for length in shape]
    if min(lengths, default=0) < 1:
        raise InputError(f"it has no voxels: its shape is {by(lengths) or '()'}")
    if (voxels := math.prod(lengths) * channels) > MAX_FILE_VOXELS:
        raise InputError(f"its header claims {voxels:,} voxels; the limit is {MAX_FILE_VOXELS:,}")
    if len(lengths) < 2:
        raise InputError("it is 1D, and a mask is 2D or 3D")
    if math.prod(lengths[3:]) > 1 if xyz else len(lengths) - lengths.count(1) > 3:
        raise InputError(
            f"it is {len(shape)}D ({by(shape)}), with a time or channel axis: "
            "save one label map, or one file for each channel"
        )
