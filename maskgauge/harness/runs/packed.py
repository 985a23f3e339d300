"""A pair of masks as text, so that a saved run holds its inputs and takes little memory."""

import base64
import bz2
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.core.pair import MAX_VOXELS, MaskPair, as_spacing


@dataclass(frozen=True, kw_only=True)
class PackedPair:
    """Both masks as `pack` gives them, and the `MaskPair.digest` that they must unpack to."""

    digest: str
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    dtypes: tuple[str, ...]
    masks: tuple[str, ...] = field(repr=False)

    def __post_init__(self) -> None:
        if not 0 < self.voxels <= MAX_VOXELS:
            raise InputError(f"masks of shape {self.shape} are outside the limit of voxels")
        as_spacing(self.spacing, self.shape)

    @staticmethod
    def of(pair: MaskPair) -> "PackedPair":
        masks = (pair.reference, pair.prediction)
        return PackedPair(
            digest=pair.digest(),
            shape=pair.reference.shape,
            spacing=pair.spacing,
            dtypes=tuple(mask.dtype.str for mask in masks),
            masks=tuple(map(pack, masks)),
        )

    @property
    def voxels(self) -> int:
        return math.prod(self.shape)

    def unpack(self) -> MaskPair:
        """Return the masks, read-only."""
        try:
            reference, prediction = map(self._mask, self.masks, self.dtypes)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"the saved masks {self.digest} are damaged: {error}") from error
        pair = MaskPair.of(reference, prediction, self.spacing)
        if pair.digest() != self.digest:
            raise InputError(f"the saved masks {self.digest} are damaged: their digest differs")
        return pair

    def _mask(self, text: str, dtype: str) -> NDArray[Any]:
        size = self.voxels * np.dtype(dtype).itemsize
        data = bz2.BZ2Decompressor().decompress(base64.b64decode(text), size)
        return np.frombuffer(data, dtype).reshape(self.shape)


def pack(mask: NDArray[Any]) -> str:
    """Return the voxels in C order, compressed with bzip2, in Base64."""
    return base64.b64encode(bz2.compress(np.ascontiguousarray(mask).data)).decode()
