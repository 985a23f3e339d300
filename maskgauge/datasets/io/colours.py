"""Label values from pixels that are stored as colours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError


def grey(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return the one channel of a grey image whose last axis is LA, RGB or RGBA."""
    channels = pixels.shape[-1]
    if channels > 4:
        raise InputError(f"it has {channels} channels: save one label map, or one file for each")
    values = np.ascontiguousarray(pixels[..., 0])
    if channels > 2 and any((pixels[..., other] != values).any() for other in (1, 2)):
        raise InputError("it is a colour image: save the labels as grey values or palette indices")
    if channels in (2, 4):
        alpha = pixels[..., -1]
        opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 1
        if values.min() == values.max() and alpha.min() < opaque and values.max() > 0:
            return np.ascontiguousarray(alpha)
        if values[alpha != opaque].any() or (not values.any() and alpha.min() < alpha.max()):
            raise InputError("its transparency and its grey values differ: save it without alpha")
        if channels == 2 and alpha.max() < opaque and alpha.any():
            raise InputError("it has 2 channels: save one label map, or one file for each")
    return values


def unpaletted(
    indices: NDArray[Any], palette: NDArray[np.uint8]
) -> tuple[NDArray[Any], dict[int, str]]:
    """Return the values of an image with an (n, 3) palette, and the names of those values.

    A grey palette is a way to store grey values. A coloured one decorates label indices.
    """
    used = np.flatnonzero(np.bincount(indices.ravel()))
    greys = (palette == palette[:, :1]).all(axis=1)
    if np.array_equal(palette[:, 0], np.arange(255, -1, -1)) and greys.all():
        return indices, {}  # ImageJ's inverting table shows a 0/255 mask as black on white.
    black = np.asarray(palette.max(axis=1) == 0)
    if greys.all() or (black[0] and (palette[used[used > 0]] == 255).all()):
        return palette[:, 0][indices], {}
    if not black[0] and black[used].any():
        raise InputError("its palette puts black after index 0, so the background is unclear")
    return indices, {int(index): f"#{palette[index].tobytes().hex()}" for index in used if index}
