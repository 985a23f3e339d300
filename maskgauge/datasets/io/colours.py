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
    if palette[:, 3].min() == 255 and (
        not colours.any() or any(np.array_equal(colours, ramp) for ramp in (_RAMP, _RAMP[::-1]))
    ):
        return image
    used = np.flatnonzero(np.bincount(image.array.ravel()))
    if used[-1] >= len(palette):
        raise InputError(f"its palette has no colour for index {used[-1]}: save it as grey")
    grey = (palette[:, :3] == palette[:, :1]).all()
    if grey and len(set(map(bytes, palette[used]))) < len(used):
        raise InputError("its palette gives two indices one grey: save it with no palette")
    web = len(set(colours[(palette[:, :3] % _WEB_STEP == 0).all(axis=1)].tolist())) == _WEB_COLOURS
    blank = clear | (colours == 0)
    as_met = not blank[0] and blank[used].any() and used[-1] == len(used) - 1
    if grey or web or as_met or (clear[used].any() and not clear[0]):
        entries = merged(replace(image, array=palette[used]))
        values = np.zeros(len(palette), entries.array.dtype)
        values[used] = entries.array
        return replace(entries, array=values[image.array])
    named = [index for index in used.tolist() if index or not blank[0]]
    return replace(image, names={index: f"#{colours[index]:06x}" for index in named})


def in_colours(image: Image) -> Image:
    """Return a grey or palette picture as 0xRRGGBB, to stand beside colour-coded ones.

    A colour-coded file that happens to hold only black, white and greys is read as grey.
    """
    if image.coloured:
        return image
    if image.array.dtype not in (bool, np.uint8) or any(
        not name.startswith("#") for name in image.names.values()
    ):
        raise InputError("it holds numbers, and other files hold colours: save all in one way")
    colours = (_RAMP[[0, 255]] if image.array.dtype == bool else _RAMP).astype(np.uint32)
    colours[list(image.names)] = [int(name[1:], 16) for name in image.names.values()]
    return replace(image, array=colours[image.array.view(np.uint8)], coloured=True, names={})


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
