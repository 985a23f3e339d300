"""Reading a user's file, whatever its format."""

import hashlib
import importlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.axes import frames
from maskgauge.datasets.io.image import Image
from maskgauge.datasets.io.streams import namesake

# Each ending, before any that it ends in, and its module here.
FORMATS = {
    **dict.fromkeys([".png", ".bmp", ".gif", ".jpg", ".jpeg"], "picture"),
    **dict.fromkeys([".nii.gz", ".nii", ".hdr.gz", ".hdr"], "nifti"),
    **dict.fromkeys([".seg.nrrd", ".seq.nrrd", ".nrrd", ".seg.nhdr", ".nhdr"], "nrrd"),
    **dict.fromkeys([".mha", ".mhd"], "metaimage"),
    **dict.fromkeys([".mgz", ".mgh"], "mgh"),
    **dict.fromkeys([".ome.tiff", ".ome.tif", ".tiff", ".tif"], "tiff"),
    **dict.fromkeys([".npy", ".npz"], "npy"),
}

_DICOM = (
    "Convert a DICOM SEG with dcmqi: segimage2itkimage --inputDICOM SEG.dcm --outputDirectory . "
    "--mergeSegments. Convert an RTSTRUCT with: plastimatch convert --input RTSTRUCT.dcm "
    "--referenced-ct SCAN_FOLDER --output-prefix OUT --prefix-format nrrd"
)
_ARRAYS = ".mat .h5 .hdf5 .hdf .he5 .pt .pth .pkl .pickle .safetensors .b2nd .zarr .n5"
_PACKED = ".nii.bz2 .nii.zst .nii.xz .nii.zip .nrrd.gz .mha.gz .npy.gz .tif.gz .tiff.gz .ppm.gz"
_IMAGES = (
    ".mnc .mnc.gz .gipl .gipl.gz .vtk .vti .mrc .rec .par .head .brik .brik.gz .czi .lif .lsm .nd2 "
    ".ims .svs .ndpi .psd .xcf .ora .exr .heic .heif .avif .jxl .jp2 .j2k .webp .pbm .pgm .ppm "
    ".pnm .tga .jfif"
)
# Images and arrays that must not be passed over in silence, and what to do with each.
_UNREADABLE = {
    **dict.fromkeys([".dcm", ".dicom", ".ima"], _DICOM),
    **dict.fromkeys(_ARRAYS.split(), "Load the mask, and save it with numpy.save or as NIfTI"),
    **dict.fromkeys(_PACKED.split(), "Unpack it"),
    **dict.fromkeys(_IMAGES.split(), "Save the mask as NIfTI, NRRD, TIFF or PNG"),
    **dict.fromkeys(
        [".stl", ".ply", ".vtp", ".svg", ".roi"], "Fill its outlines on the scan's grid"
    ),
}


def ending(name: str) -> str:
    """Return the key of `FORMATS` that a file's name ends in, in any case, or ``""``."""
    return next(filter(name.lower().endswith, FORMATS), "")


def unreadable_ending(name: str) -> str:
    """Return the ending of an image or array format that maskgauge does not read, or ``""``."""
    return next(filter(name.lower().endswith, _UNREADABLE), "")


def is_sidecar(path: Path) -> bool:
    """Whether a file is the voxels, or SPM's placement, of a header that is a file of its own."""
    name = path.name.lower().removesuffix(".gz")
    if name.endswith(".mat"):
        return namesake(path, ".hdr") is not None
    return name.endswith((".img", ".raw", ".zraw"))


def read_frames(path: str | os.PathLike[str], *, spacing_given: bool = False) -> list[Image]:
    """Read a file of any of the `FORMATS`.

    Parameters
    ----------
    path
        The file. Its ending names the format.
    spacing_given
        Whether the caller knows the spacing of every axis. That settles a header that gives two
        spacings, and an axis that could hold slices or channels.

    Returns
    -------
    list of Image
        The file's one image, or one for each time point. An image may have a `doubt`, which
        `on_one_grid` settles or raises.

    Raises
    ------
    InputError
        With the file's name and the cause.
    """
    with _reader(Path(path)) as (reader, header):
        return frames(reader.read(header, spacing_given), spacing_given)


def read(path: str | os.PathLike[str], *, spacing_given: bool = False) -> Image:
    """Read a file as `read_frames` does, and refuse it unless it is one image beyond doubt."""
    first, *later = read_frames(path, spacing_given=spacing_given)
    if later:
        raise InputError(f"{path}: it has {len(later) + 1} time points: save one file for each")
    if first.doubt:
        raise InputError(f"{path}: {first.doubt}")
    return first


def digest(path: Path) -> str:
    """Return the SHA-256 of a file, followed by its data files if it is a detached header."""
    with _reader(path) as (reader, header):
        sha = hashlib.sha256()
        for part in [header, *(reader.data_files(header) if hasattr(reader, "data_files") else ())]:
            with part.open("rb", buffering=0) as file:
                while piece := file.read(2**16):
                    sha.update(piece)
        return sha.hexdigest()


@contextmanager
def _reader(path: Path) -> Iterator[tuple[ModuleType, Path]]:
    """Yield the format's module and the file with the header. Name the file in any error."""
    try:
        found = path.stat()
        header = path if ending(path.name) else _header_of(path)
        if not stat.S_ISREG(found.st_mode):
            raise InputError("it is not a file")
        if not found.st_size:
            raise InputError("it is truncated to 0 bytes")
    except (InputError, OSError) as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else error.args[-1]
        raise InputError(f"{path}: {cause}") from error
    module = importlib.import_module(f"{__package__}.{FORMATS[ending(header.name)]}")
    try:
        yield module, header
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except MemoryError as error:
        raise InputError(f"{path}: there is not enough memory to read it") from error
    except Exception as error:  # The libraries raise a dozen types for a damaged file.
        cause = (str(error).strip() or type(error).__name__).splitlines()[-1]
        raise InputError(f"{path}: it is truncated or damaged ({cause})") from error


def _header_of(path: Path) -> Path:
    """Return the ``.hdr`` of an ``.img``. For any other file of no known format, say what to do."""
    if other := unreadable_ending(path.name):
        raise InputError(f"maskgauge does not read {other} files. {_UNREADABLE[other]}")
    if not is_sidecar(path):
        raise InputError(f"it is not named as a format that maskgauge reads: {' '.join(FORMATS)}")
    if not (header := namesake(path, ".hdr")):
        raise InputError("it holds voxels with no header: give the .hdr, .mhd or .nhdr beside it")
    return header
