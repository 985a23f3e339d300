"""Files as other programs write them, and their voxels as maskgauge reads them."""

import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.reading import read_frames
from maskgauge.datasets.prepare.alignment import on_one_grid
from tests.datasets.files import ORIGIN, SPACING


def pillow(path, array, mode=None, palette=None, **options):
    image = Image.fromarray(array)
    if palette is not None:
        image.putpalette(list(map(int, palette)))
    (image.convert(mode) if mode else image).save(path, **options)
    return path


def tiff(path, array, **options):
    tifffile.imwrite(path, array, **options)
    return path


def listed(path, arrays, kind="list", **fields):
    """Save volumes along a first axis, as 3D Slicer saves layers and sequences."""
    header = {
        "space": "right-anterior-superior",
        "space directions": np.vstack([[np.nan] * 3, np.diag(SPACING)]),
        "space origin": ORIGIN,
        "kinds": [kind, "domain", "domain", "domain"],
    }
    nrrd.write(str(path), np.stack(arrays), header | fields)
    return path


def aligned(reference, prediction, *, spacing_given=False, ignore_placement=False, **options):
    images = (read_frames(path, spacing_given=spacing_given) for path in (reference, prediction))
    (first,), (second,) = images
    return on_one_grid(first, second, ignore_placement=ignore_placement, **options)


def refused(cause):
    return pytest.raises(InputError, match=cause)
