"""Two masks on one grid."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge.core.errors import InputError
from maskgauge.core.tensors import as_array

MAX_VOXELS = 2**32
_FINEST, _COARSEST = 1e-50, 1e50  # these keep squared distances and areas inside float64


@dataclass(frozen=True, kw_only=True, eq=False)
class MaskPair:
    """A reference and a prediction, in the dtype they came in, and their spacing in axis order.

    Build one with `MaskPair.of`, which checks the grid. The voxel values are checked by whoever
    reads them, so that they are read once.
    """

    reference: NDArray[Any]
    prediction: NDArray[Any]
    spacing: tuple[float, ...]

    @staticmethod
    def of(
        reference: ArrayLike, prediction: ArrayLike, spacing: ArrayLike | None = None
    ) -> "MaskPair":
        """Check that two masks share a 2D or 3D grid. Nothing is copied."""
        first, second = as_mask(reference, "reference"), as_mask(prediction, "prediction")
        if first.shape != second.shape:
            raise InputError(
                f"the masks have different shapes: reference {first.shape}, "
                f"prediction {second.shape}"
            )
        return MaskPair(
            reference=first, prediction=second, spacing=as_spacing(spacing, first.shape)
        )

    def squeezed(self) -> "MaskPair":
        """Drop axes of length one, down to two: a volume one voxel thick is an image."""
        shape = self.reference.shape
        if len(shape) == 2 or 1 not in shape:
            return self
        dropped = self.thin_axes
        return MaskPair(
            reference=self.reference.squeeze(dropped),
            prediction=self.prediction.squeeze(dropped),
            spacing=tuple(step for axis, step in enumerate(self.spacing) if axis not in dropped),
        )

    @property
    def thin_axes(self) -> tuple[int, ...]:
        """The axes that `squeezed` drops."""
        shape = self.reference.shape
        thin = [axis for axis, length in enumerate(shape) if length == 1]
        return tuple(sorted(thin, key=lambda axis: -self.spacing[axis])[: len(shape) - 2])

    @property
    def diagonal(self) -> float:
        """The length of the image's diagonal, in the spacing's unit."""
        pair = self.squeezed()
        return math.hypot(*np.multiply(pair.reference.shape, pair.spacing))

    def digest(self) -> str:
        """A hash of the voxels, dtypes, shape and spacing, the same in any memory order."""
        digest = hashlib.sha256(repr((self.reference.shape, self.spacing)).encode())
        for mask in (self.reference, self.prediction):
            digest.update(mask.dtype.str.encode())
            digest.update(np.ascontiguousarray(mask).data)
        return digest.hexdigest()[:16]


def as_mask(mask: ArrayLike, role: str) -> NDArray[Any]:
    """Return `mask` as a 2D or 3D array of real numbers, apart from axes of length one."""
    if type(mask) is not np.ndarray and isinstance(mask, np.ma.MaskedArray) and mask.mask.any():
        raise InputError(f"the {role} has masked-out voxels: say what they are with .filled(0)")
    try:
        array = as_array(mask)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the {role} is not an array: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"the {role} must be an array of real numbers, not of {array.dtype}")
    if array.ndim < 2 or array.ndim - array.shape.count(1) > 3:
        raise InputError(f"the {role} must be 2D or 3D, but its shape is {array.shape}")
    if array.size == 0:
        raise InputError(f"the {role} has no voxels: its shape is {array.shape}")
    if array.size > MAX_VOXELS:
        raise InputError(f"the {role} has {array.size:,} voxels; the limit is {MAX_VOXELS:,}")
    return array


def as_spacing(spacing: ArrayLike | None, shape: tuple[int, ...]) -> tuple[float, ...]:
    """Return one step for each axis of `shape`. Axes of length one may be left out of `spacing`."""
    if spacing is None:
        return (1.0,) * len(shape)
    if isinstance(spacing, tuple) and len(spacing) == len(shape):
        for step in spacing:
            if type(step) is not float or not _FINEST < step < _COARSEST:
                break
        else:
            return spacing
    try:
        given = as_array(spacing).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the spacing must be numbers, not {spacing!r}") from error
    steps: list[float] = given.ravel().tolist()
    if not all(_FINEST < step < _COARSEST for step in steps):
        raise InputError(f"the spacing must be positive and finite, not {tuple(steps)}")
    if given.ndim == 0:
        return tuple(steps * len(shape))
    if given.shape == (len(shape),):
        return tuple(steps)
    if given.shape == (len(shape) - shape.count(1),) and len(steps) > 1:
        remaining = iter(steps)
        return tuple(1.0 if length == 1 else next(remaining) for length in shape)
    raise InputError(
        f"the spacing has the wrong length: {len(steps)} values for masks of shape {shape}"
    )
