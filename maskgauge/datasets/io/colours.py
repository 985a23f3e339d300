"""Label values from pixels that are stored as colours."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.axes import ONE_EACH
from maskgauge.datasets.io.image import Image

_GREY = 0x010101
_RAMP = np.arange(256) * _GREY
_WEB_STEP, _WEB_COLOURS = 51, 216


def merged(image: Image) -> Image:
    """Return an image whose last axis was LA, RGB or RGBA, as greys if it can be or as colours."""
    pixels = image.array
    channels = pixels.shape[-1]
    values = pixels[..., 0].copy(order="K")
    coloured = channels > 2 and any((pixels[..., other] != values).any() for other in (1, 2))
    opaque = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
    if (
        channels > 4
        or (channels == 2 and 0 < pixels[..., 1].max() < opaque)
        or (coloured and (pixels.dtype != np.uint8 or pixels[..., :3].max() == 1))
    ):
        raise InputError(f"it has {channels} channels: {ONE_EACH}")
    if coloured:
        values = _packed(pixels)
    if channels in (2, 4) and pixels[..., -1].min() < opaque:
        values = _on_black(values, pixels[..., -1], opaque, coloured=coloured)
    return replace(image, array=values, coloured=coloured)


def unpaletted(image: Image, palette: NDArray[np.uint8]) -> Image:
    """Return the values of an image whose indices point into rows of RGBA.

    A palette that someone chose decorates label indices, whichever of them a file uses. One that
    a writer made up only stores the pixels: a grey one, the web's, or one that lists the colours
    as it met them, with the background after index 0.
    """
    colours, clear = _packed(palette), palette[:, 3] == 0
    # ImageJ's inverting table shows 0/255 as black on white. A missing table reads as all black.
    as_stored = (0 * colours, _RAMP[: len(colours)], _RAMP[::-1])
    if palette[:, 3].min() == 255 and any(np.array_equal(colours, it) for it in as_stored):
        return image
    counts = np.bincount(image.array.ravel())
    used, whole = np.flatnonzero(counts[: len(palette)]), len(counts) <= len(palette)
    grey = (palette[:, :3] == palette[:, :1]).all()
    web = len(set(colours[(palette[:, :3] % _WEB_STEP == 0).all(axis=1)].tolist())) == _WEB_COLOURS
    blank = clear | (colours == 0)
    all_used = whole and counts.all() and blank[len(counts) :].all()
    as_met = all_used and not blank[0] and blank[used].any()
    if grey or web or as_met or (clear[used].any() and not clear[0]):
        if not whole or (grey and len(set(map(bytes, palette[used]))) < len(used)):
            raise InputError("its palette does not tell its indices apart: save it with no palette")
        entries = merged(replace(image, array=palette[used]))
        values = np.zeros(len(palette), entries.array.dtype)
        values[used] = entries.array
        return replace(entries, array=values[image.array])
    named = [index for index in used.tolist() if index or not blank[0]]
    return replace(image, names={index: f"#{colours[index]:06x}" for index in named})


def _packed(pixels: NDArray[np.uint8]) -> NDArray[np.uint32]:
    colours = pixels[..., 0].astype(np.uint32)
    for channel in (1, 2):
        colours <<= 8
        colours |= pixels[..., channel]
    return colours


def _on_black(
    values: NDArray[Any], alpha: NDArray[Any], opaque: int, *, coloured: bool
) -> NDArray[Any]:
    """Make what is transparent the background, unless something else may be."""
    one_paint = values.min() == values.max()
    if one_paint and values.any() and not coloured:
        return alpha.copy(order="K")
    shown = alpha > 0
    sharp = ((alpha == alpha.max()) | ~shown).all()
    if sharp and values[shown].all() and (one_paint or shown.any()):
        return np.where(shown, values, 0)
    if not (coloured or one_paint or values[alpha < opaque].any()):
        return values
    raise InputError("its transparency and its colours show different masks: save it without alpha")
