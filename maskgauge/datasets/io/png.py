"""PNG, with Pillow. Its dots per inch describe a print, so they are no spacing."""

from pathlib import Path

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.colours import grey, unpaletted
from maskgauge.datasets.io.image import Image, check_shape


def read(path: Path, spacing_given: bool) -> Image:
    # Image.open would apply Pillow's own size limit, which whole-slide masks pass.
    with PngImageFile(path) as picture:
        check_shape(picture.size, len(picture.getbands()))
        if picture.n_frames > 1:
            raise InputError(f"it is an animation of {picture.n_frames} frames")
        if len(picture.getbands()) > 1 and "16" in str(picture.tile[0][3]):
            raise InputError("it has several 16-bit channels: save it as 16-bit grey")
        array = np.asarray(picture)
        palette = picture.getpalette() if picture.mode == "P" else None
    names: dict[int, str] = {}
    if palette:
        array, names = unpaletted(array, np.array(palette, np.uint8).reshape(-1, 3))
    elif array.ndim == 3:
        array = grey(array)
    elif array.dtype == bool:
        array = array.view(np.uint8) != 0  # Pillow's True is the byte 255.
    return Image(array=array, spacing=(1.0, 1.0), names=names)
