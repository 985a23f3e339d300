"""NumPy's ``.npy``. It gives no spacing."""

from pathlib import Path
from typing import Any

import numpy as np

from maskgauge.core.errors import InputError
from maskgauge.datasets.image import Image, by, check_shape
from maskgauge.datasets.readers.streams import read_voxels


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
    could_be_rgb = shape[2:] == (3,) and not spacing_given
    if could_be_rgb and array.any() and np.all(array == array[..., :1]):
        raise InputError(
            f"it is {by(shape)} with three equal planes, so it could be RGB or a volume: "
            "save one plane, or give three steps with --spacing"
        )
    return Image(array=array, spacing=(1.0,) * array.ndim)
