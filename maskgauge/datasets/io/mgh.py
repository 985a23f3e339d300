"""FreeSurfer's ``.mgz`` and ``.mgh``, with NiBabel's header."""

from pathlib import Path
from typing import Any

from nibabel.freesurfer.mghformat import DATA_OFFSET, MGHHeader

from maskgauge.datasets.io.axes import time_last
from maskgauge.datasets.io.image import Image, check_shape
from maskgauge.datasets.io.streams import opened, read_voxels


def read(path: Path, spacing_given: bool) -> Image:
    kind: Any = MGHHeader
    with opened(path) as stream:
        header = kind(stream.read(DATA_OFFSET)[: kind.template_dtype.itemsize])
        check_shape(header["dims"])
        array = read_voxels(stream, header["dims"].tolist(), header.get_data_dtype())
        stream.read()  # Reaching the end checks the gzip checksum.
    return Image(
        array=time_last(array),
        spacing=tuple(header["delta"].tolist()),
        unit="mm",
        xyz=True,
        affines=(header.get_affine()[:3].astype(float),),
    )
