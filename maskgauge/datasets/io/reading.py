"""Reading a user's file, whatever its format."""

import hashlib
import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.image import Image

# Each ending, before any that it ends in, and its module here.
FORMATS = {
    ".nii.gz": "nifti",
    ".nii": "nifti",
    ".seg.nrrd": "nrrd",
    ".nrrd": "nrrd",
    ".seg.nhdr": "nrrd",
    ".nhdr": "nrrd",
    ".mha": "metaimage",
    ".mhd": "metaimage",
    ".png": "png",
    ".ome.tiff": "tiff",
    ".ome.tif": "tiff",
    ".tiff": "tiff",
    ".tif": "tiff",
    ".npy": "npy",
}
# Images and arrays that must not be passed over in silence.
_UNREADABLE = (
    ".dcm .dicom .ima .mat .h5 .hdf5 .hdf .he5 .pt .pth .pkl .pickle .safetensors .b2nd .zarr .n5 "
    ".mnc .mnc.gz .gipl .gipl.gz .vtk .vti .vtp .stl .ply .mrc .rec .par .head .brik .brik.gz "
    ".czi .lif .lsm .nd2 .ims .svs .ndpi .psd .xcf .ora .svg .exr .heic .heif .avif .jxl .jp2 .j2k "
    ".nii.bz2 .nii.zst .nii.xz .nrrd.gz .mha.gz .npy.gz .tif.gz .webp .pbm .pgm .ppm .pnm .tga "
    ".bmp .gif .jpg .jpeg .mgz .mgh .hdr .npz"
).split()


def ending(name: str) -> str:
    """Return the key of `FORMATS` that a file's name ends in, in any case, or ``""``."""
    return next((known for known in FORMATS if name.lower().endswith(known)), "")


def unreadable_ending(name: str) -> str:
    """Return the ending of an image or array format that maskgauge does not read, or ``""``."""
    return next((other for other in _UNREADABLE if name.lower().endswith(other)), "")


def is_sidecar(path: Path) -> bool:
    """Whether a file holds the voxels of a header that is a file of its own."""
    return path.name.lower().removesuffix(".gz").endswith((".img", ".raw", ".zraw"))


def read_frames(path: str | os.PathLike[str], *, spacing_given: bool = False) -> list[Image]:
    """Return a file's one image, or one for each of its time points."""
    return [read(path, spacing_given=spacing_given)]


def read(path: str | os.PathLike[str], *, spacing_given: bool = False) -> Image:
    """Read a NIfTI, NRRD, MetaImage, PNG, TIFF or ``.npy`` file.

    Parameters
    ----------
    path
        The file. Its ending names the format.
    spacing_given
        Whether the caller knows the spacing of every axis. That settles a header that gives two
        spacings, and an axis that could hold slices or channels.

    Returns
    -------
    Image
        The values as stored, with `array`, `spacing` in the array's axis order, and `unit`.

    Raises
    ------
    InputError
        With the file's name and the cause.
    """
    with _reader(Path(path)) as reader:
        image: Image = reader.read(Path(path), spacing_given)
        return image.checked()


def digest(path: Path) -> str:
    """Return the SHA-256 of a file, followed by its data file if it is a detached header."""
    with _reader(path) as reader:
        detached = reader.data_file(path) if hasattr(reader, "data_file") else None
        sha = hashlib.sha256()
        for part in [path, detached] if detached else [path]:
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: sha)
        return sha.hexdigest()


@contextmanager
def _reader(path: Path) -> Iterator[ModuleType]:
    """Yield the format's module, and put the file's name on whatever goes wrong."""
    if not path.is_file():
        raise InputError(f"{path}: {'it is not a file' if path.exists() else 'no such file'}")
    if not ending(path.name):
        raise InputError(f"{path}: it is not named as NIfTI, NRRD, MetaImage, PNG, TIFF or .npy")
    if not path.stat().st_size:
        raise InputError(f"{path}: it is truncated to 0 bytes")
    module = importlib.import_module(f"{__package__}.{FORMATS[ending(path.name)]}")
    try:
        yield module
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except MemoryError as error:
        raise InputError(f"{path}: there is not enough memory to read it") from error
    except Exception as error:  # The libraries raise a dozen types for a damaged file.
        cause = (str(error).strip() or type(error).__name__).splitlines()[-1]
        raise InputError(f"{path}: it is truncated or damaged ({cause})") from error
