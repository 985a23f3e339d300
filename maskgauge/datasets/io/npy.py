"""NumPy's ``.npy``, and ``.npz`` with one array. They give no spacing."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.image import Image, check_shape
from maskgauge.datasets.io.streams import read_voxels


def read(path: Path, spacing_given: bool) -> Image:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            return _image(file)
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if len(names) != 1:
            listed = ", ".join(name.removesuffix(".npy") for name in names[:5])
            raise InputError(f"it holds {len(names)} arrays ({listed}): save the mask alone")
        with archive.open(names[0]) as member:
            return _image(member)


def _image(stream: Any) -> Image:
    npy: Any = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError("it holds object values, not real numbers")
    check_shape(shape)
    array = read_voxels(stream, shape if fortran else shape[::-1], dtype)
    return Image(array=array if fortran else array.T, spacing=(1.0,) * array.ndim)
