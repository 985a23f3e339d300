"""NumPy's ``.npy``. It gives no spacing."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.image import Image, by, check_shape
from maskgauge.datasets.io.streams import read_voxels


def read(path: Path, spacing_given: bool) -> Image:
    npy: Any = np.lib.format
    with path.open("rb") as file:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
        if dtype.kind not in "biuf":
            raise InputError(f"it holds {dtype} values, not real numbers")
        check_shape(shape)
        array = read_voxels(file, shape if fortran else shape[::-1], dtype)
    array = array if fortran else array.T
    lengths = [length for length in shape if length > 1]
    if len(lengths) == 3 and not spacing_given and (what := _channels(array.reshape(lengths))):
        raise InputError(
            f"it is {by(shape)} and could be {what} or a volume: "
            "save one 2D label map, or give three steps with --spacing"
        )
    return Image(array=array, spacing=(1.0,) * array.ndim)


def _channels(array: NDArray[Any]) -> str:
    """Name the kind of 2D image that a 3D array seems to be, if any."""
    for planes in (array, np.moveaxis(array, -1, 0)):
        if len(planes) == 3 and planes[0].any() and (planes == planes[0]).all():
            return "RGB"
        # The first line of voxels settles it for most volumes.
        if all(np.allclose(part.sum(axis=0), 1, atol=0.01) for part in (planes[:, 0, 0], planes)):
            return "one channel for each class"
    return ""
