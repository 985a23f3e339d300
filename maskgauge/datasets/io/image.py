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
MILLIMETRES = {
    "m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3, "nm": 1e-6, "angstrom": 1e-7, "inch": 25.4,
}  # fmt: skip

# In lower case and singular. ImageJ escapes what is not ASCII, and old headers are Latin-1.
_SPELLINGS = {
    "m": ("meter", "metre"),
    "um": ("micron", "µm", "μm", "\\u00b5m", "\\xb5m"),
    "angstrom": ("a", "å", "ångström", "\\u00c5", "\\u212b", "\\xc5"),
    "inch": ("in", "inche"),
}
_PREFIXES = {"centi": "cm", "milli": "mm", "micro": "um", "nano": "nm"}
_NO_LENGTHS = ("px", "pixel", "voxel", "a.u.", "reference frame")
# Measuring such a grid as rectangular changes no distance by more than half of this share.
_GREATEST_COSINE = 0.01

Affine = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True, eq=False)
class Image:
    """Voxels and their grid.

    Attributes
    ----------
    array
        2D or 3D. Formats with `xyz` come in the order of NiBabel, pynrrd and MONAI, and pictures
        as (slices,) rows, columns. Straight from a format's module, an axis beyond those of
        `spacing` is time.
    spacing
        One step for each axis of `array`, in `unit`.
    unit
        A key of `MILLIMETRES`, or `PIXELS` if the file gives no spacing.
    unit_assumed
        Whether the header gives lengths with no unit, which in these formats means mm.
    xyz
        Whether the format fixes the axis order as x, y, z.
    affines
        Where the file places its grid: nowhere, in one place, or by an sform and then a qform.
        Each is 3 x 4, in RAS coordinates: a step along each axis, and the first voxel's centre.
        A 2D image's third step leads to the next slice, or is 0.
    names
        What the file calls its label values: 3D Slicer's segments, or a palette's colours.
    renumbered
        Whether the writer may have dropped unused colours from the palette, as GIF writers do.
    coloured
        Whether the values are colours, as 0xRRGGBB.
    segments
        For layers that overlap, the values of `array` that belong to each segment. `names` is then
        keyed by segment.
    cropped
        Whether the writer may have cut background away, as 3D Slicer does.
    doubt
        Why an axis may not be space, in a file with no spacing. Another's header can settle it.
    """

    array: NDArray[Any]
    spacing: tuple[float, ...]
    unit: str = PIXELS
    unit_assumed: bool = False
    xyz: bool = False
    affines: tuple[Affine, ...] = ()
    names: Mapping[int, str] = field(default_factory=dict)
    renumbered: bool = False
    coloured: bool = False
    segments: Mapping[int, Sequence[int]] = field(default_factory=dict)
    cropped: bool = False
    doubt: str = ""

    def checked(self) -> "Image":
        """Drop axes of length one, down to two, and refuse a grid that cannot be measured."""
        shape = self.array.shape
        thin = [axis for axis, length in enumerate(shape) if length == 1][::-1][: len(shape) - 2]
        kept = [axis for axis in range(len(shape)) if axis not in thin]
        spacing = tuple(float(self.spacing[axis]) for axis in kept)
        if not all(0 < step < math.inf for step in spacing):
            raise InputError(f"its spacing, {by(spacing)}, is not positive and finite")
        if self.affines:
            check_right_angles(self.affines[0][:, kept])
        if not thin and spacing == self.spacing and not self.affines:
            return self
        columns = kept + [axis for axis in range(4) if axis not in kept]
        return replace(
            self,
            array=self.array.squeeze(tuple(thin)),
            spacing=spacing,
            affines=tuple(affine[:, columns] for affine in self.affines),
        )

    def in_unit(self, unit: str) -> "Image":
        """Return the same image with its lengths converted."""
        if self.unit in (unit, PIXELS):
            return self
        scale = MILLIMETRES[self.unit] / MILLIMETRES[unit]
        return replace(
            self,
            unit=unit,
            spacing=tuple(step * scale for step in self.spacing),
            affines=tuple(affine * scale for affine in self.affines),
        )


def affine_of(steps: NDArray[np.float64], origin: NDArray[np.float64]) -> Affine:
    """Return the affine of two or three steps, one a row."""
    return np.vstack([steps, np.zeros((3 - len(steps), 3)), origin]).T


def directions(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return columns scaled to a length of one."""
    lengths = np.linalg.norm(steps, axis=0)
    return np.asarray(steps / np.where(lengths, lengths, 1))


def check_right_angles(steps: NDArray[np.float64]) -> None:
    """Refuse a grid whose steps, one a column, are more than slightly sheared."""
    units = directions(steps)
    cosine = float(np.abs(units.T @ units - np.eye(steps.shape[1])).max())
    if not cosine <= _GREATEST_COSINE:
        angle = math.degrees(math.asin(min(cosine, 1)))
        raise InputError(
            f"its grid is sheared: two axes are {angle:.2g} degrees off a right angle. "
            "Resample it to a rectangular grid"
        )


def by(numbers: Sequence[float]) -> str:
    """Return sizes as ``512 x 512 x 17``."""
    return " x ".join(f"{number:.7g}" for number in numbers)


def parse_unit(name: str) -> str:
    """Return the key of `MILLIMETRES` for a unit as headers and people spell it."""
    word = name.strip().lower().removesuffix("s")
    unit = next((short for short, others in _SPELLINGS.items() if word in others), word)
    unit = next((short for prefix, short in _PREFIXES.items() if word.startswith(prefix)), unit)
    if unit not in MILLIMETRES:
        raise unknown("unit", name, MILLIMETRES)
    return unit


def header_unit(name: str, spacing_given: bool) -> str:
    """Return a header's unit, or `PIXELS` if it is no length."""
    try:
        return parse_unit(name)
    except InputError:
        if spacing_given or name.strip().lower().removesuffix("s") in _NO_LENGTHS:
            return PIXELS
        raise InputError(f"its unit, {name!r}, is unknown: give each step with --spacing") from None


def check_shape(shape: Sequence[int], channels: int = 1) -> None:
    """Refuse what a header claims, before memory is taken for it."""
    lengths = [int(length) for length in shape]
    if min(lengths, default=0) < 1:
        raise InputError(f"it has no voxels: its shape is {by(lengths) or '()'}")
    if (voxels := math.prod(lengths) * channels) > MAX_FILE_VOXELS:
        raise InputError(f"its header claims {voxels:,} voxels; the limit is {MAX_FILE_VOXELS:,}")
    if len(lengths) < 2:
        raise InputError("it is 1D, and a mask is 2D or 3D")
