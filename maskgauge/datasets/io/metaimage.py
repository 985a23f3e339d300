"""MetaImage, with SimpleITK."""

import itertools
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
from zlib_ng import zlib_ng

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.axes import time_last
from maskgauge.datasets.io.colours import merged
from maskgauge.datasets.io.image import PIXELS, Image, affine_of, check_shape
from maskgauge.datasets.io.streams import beside

_MOST_FIELDS = 10_000
_PIECE = 2**12


def data_files(path: Path) -> list[Path]:
    """Return the file that holds the voxels, if it is another."""
    name = _fields(path)[0]["ElementDataFile"]
    return [] if name.upper() == "LOCAL" else [beside(path, name)]


def read(path: Path, spacing_given: bool) -> Image:
    fields, header_size = _fields(path)
    shape = [int(length) for length in fields["DimSize"].split()]
    channels = int(fields.get("ElementNumberOfChannels", 1))
    check_shape(shape, channels)

    sitk: Any = SimpleITK
    reader = sitk.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    if fields.get("BinaryData", "True").lower() == "true":
        item_size = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        detached = data_files(path)
        _check_data(
            detached[0] if detached else path,
            start=max(int(fields.get("HeaderSize", 0)), 0 if detached else header_size),
            size=math.prod(shape) * channels * item_size,
            compressed=fields.get("CompressedData", "").lower() == "true",
        )
    image = reader.Execute()
    planes = sitk.GetArrayFromImage(image).reshape(*shape[::-1], channels).T
    count = len(shape)
    to_ras = np.eye(count, 3) * (-1, -1, 1)
    steps = (np.reshape(image.GetDirection(), (count, count)) * image.GetSpacing()).T[:3] @ to_ras
    spaced = "ElementSpacing" in fields or "ElementSize" in fields
    found = Image(
        array=np.moveaxis(planes, 0, -1) if channels > 1 else planes[0],
        spacing=image.GetSpacing()[:3],
        unit="mm" if spaced else PIXELS,
        unit_assumed=spaced,
        xyz=True,
        affines=(affine_of(steps, image.GetOrigin() @ to_ras),) if spaced else (),
    )
    found = merged(found) if channels > 1 else found
    return replace(found, array=time_last(found.array))


def _fields(path: Path) -> tuple[dict[str, str], int]:
    """Return the header's fields, and its length in bytes."""
    fields = {}
    with path.open("rb") as file:
        for line in itertools.islice(iter(lambda: file.readline(2**16), b""), _MOST_FIELDS):
            name, _, value = line.decode(errors="replace").partition("=")
            fields[name.strip()] = value.strip()
            if "ElementDataFile" in fields:
                return fields, file.tell()
    raise InputError("it is truncated or is not MetaImage: it has no whole header")


def _check_data(path: Path, *, start: int, size: int, compressed: bool) -> None:
    """Refuse damaged data. SimpleITK returns stray values for it, or fails with no cause."""
    held, whole = path.stat().st_size - start, True
    if compressed:
        held, inflater = 0, zlib_ng.decompressobj(32 + zlib_ng.MAX_WBITS)
        with path.open("rb") as file:
            file.seek(start)
            while held <= size and (piece := file.read(_PIECE)):
                held += len(inflater.decompress(piece))
        whole = inflater.eof and held == size
    if held < size or not whole:
        raise InputError(f"it is truncated or damaged: {held:,} bytes of data for {size:,}")
