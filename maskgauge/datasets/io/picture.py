"""PNG, BMP, GIF and JPEG, with Pillow. Dots per inch describe a print, so they are no spacing."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.axes import upright
from maskgauge.datasets.io.colours import merged, unpaletted
from maskgauge.datasets.io.image import Image, check_shape

# By their first two bytes, since pictures are often misnamed. `PIL.Image.open` would also apply
# Pillow's own size limit, which whole-slide masks pass.
_KINDS: dict[bytes, Any] = {
    b"\x89P": PngImageFile,
    b"\xff\xd8": JpegImageFile,
    b"GI": GifImageFile,
    b"BM": BmpImageFile,
}
_ORIENTATION = 274
_BLOCK = 8
# How far JPEG may move a black or white pixel: this many of the file's mean quantisation steps,
# within bounds that allow for a second saving and that keep clear of the middle grey.
_NOISE_STEPS, _LEAST_NOISE, _MOST_NOISE = 2.2, 64, 111


def read(path: Path, spacing_given: bool) -> Image:
    with path.open("rb") as file:
        if not (kind := _KINDS.get(file.read(2))):
            raise InputError("it is damaged, or is not PNG, BMP, GIF or JPEG")
        file.seek(0)
        picture: Any = kind(file)
        check_shape(picture.size, len(picture.getbands()))
        if getattr(picture, "n_frames", 1) > 1:
            raise InputError(f"it is an animation of {picture.n_frames} frames: save one for each")
        if kind is JpegImageFile:
            image = Image(array=_without_noise(picture), spacing=(1.0, 1.0))
        else:
            image = _lossless(_bmp(picture, file) if kind is BmpImageFile else picture)
        if "exif" in picture.info:
            return upright(image, picture.getexif().get(_ORIENTATION, 1))
    return image


def _lossless(picture: Any) -> Image:
    if picture.format == "PNG" and len(picture.getbands()) > 1 and "16" in picture.tile[0][3]:
        raise InputError("it has several 16-bit channels: save it as 16-bit grey")
    if picture.mode in ("1", "L", "RGB") and picture.info.get("transparency"):
        picture = picture.convert("RGBA")
    array = np.asarray(picture)
    if array.dtype == bool:
        array = array.view(np.uint8) != 0  # Pillow's True is the byte 255.
    image = Image(array=array, spacing=(1.0, 1.0))
    if picture.mode == "P" and (entries := picture.getpalette("RGBA")):
        palette = np.array(entries, np.uint8).reshape(-1, 4)
        alpha = picture.info.get("transparency", b"")
        alpha = b"\xff" * alpha + b"\0" if isinstance(alpha, int) else alpha
        palette[: len(alpha), 3] = list(alpha[: len(palette)])
        return unpaletted(replace(image, renumbered=picture.format == "GIF"), palette)
    return merged(image) if array.ndim == 3 else image


def _bmp(picture: Any, file: BinaryIO) -> Any:
    """Read at the header's depth. Pillow takes it from a grey palette's length, and reads noise."""
    codec, _, offset, (_, *layout) = picture.tile[0]
    if codec != "raw" or picture.mode not in ("1", "L"):
        return picture
    file.seek(14)
    header_size, old_bits, bits = struct.unpack("<I6xH2xH", file.read(16))
    bits = old_bits if header_size == 12 else bits
    file.seek(offset)
    depth = "P" if bits == 8 else f"P;{bits}"
    indices = PIL.Image.frombytes("P", picture.size, file.read(), "raw", depth, *layout)
    white_or_ramp = [0, 255] if picture.mode == "1" else range(256)
    indices.putpalette(np.repeat(white_or_ramp, 3).tolist())
    return indices


def _without_noise(picture: Any) -> NDArray[np.uint8]:
    """Return 0 and 255, if the file differs from that by no more than compression explains.

    Its noise swings about the true value within each block of 8 x 8 pixels. A third shade does not.
    """
    picture.draft("L", None)
    greys = np.asarray(picture.convert("L"))
    errors = np.minimum(greys, 255 - greys)
    noise = np.clip(_NOISE_STEPS * np.mean(picture.quantization[0]), _LEAST_NOISE, _MOST_NOISE)
    block_means = np.asarray(PIL.Image.fromarray(errors).reduce(_BLOCK))
    whole_blocks = block_means[: len(errors) // _BLOCK, : errors.shape[1] // _BLOCK]
    too_dark = greys.min() < greys.max() < 128
    if too_dark or errors.max() > noise or whole_blocks.max(initial=0) > noise / _BLOCK:
        raise InputError(
            "it is a JPEG with more than black and white, or compressed so hard that its edges are "
            "lost. JPEG does not keep labels: save the mask as PNG from its source"
        )
    return (greys >= 128) * np.uint8(255)
