"""Writing files: never in part, and never over anything but maskgauge's own unedited output.

An output is known by its *seal*, the SHA-256 of what was written. The seal is a comment inside the
file or, where the format has no room for one (CSV, NPY, JSON), the hidden file ``.NAME.maskgauge``
beside it. It holds no path and no date, so it survives a copy, a move and git.
"""

import hashlib
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import maskgauge
from maskgauge.core.errors import InputError, MaskgaugeError

PACKAGE = Path(maskgauge.__path__[0])

Proof = Callable[[bytes], bool]

_COMMENTS = {
    **dict.fromkeys((".html", ".htm", ".md", ".svg"), b"<!-- %s -->"),
    **dict.fromkeys((".pdf", ".tex", ".bib"), b"%% %s"),
    ".png": b"tEXtComment\0%s",
}
_PNG_END = 12  # the length of the chunk that ends a PNG file


def check_output(path: Path, proof: Proof | None = None) -> None:
    """Raise the error that `write_output` would, so that it comes before any work.

    `proof` is given the bytes of a file that no seal vouches for, and says whether they are
    maskgauge's, unedited.
    """
    if is_stream(path):
        return
    target = Path(os.path.realpath(path)) if path.is_symlink() else path.absolute()
    nearest = next(folder for folder in target.parents if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise MaskgaugeError(f"cannot write {path}: {nearest} is no writable folder")
    if not target.exists():
        return
    if target.is_dir() or not os.access(target, os.R_OK | os.W_OK):
        raise InputError(f"cannot write {path}: it is a folder or is write-protected")
    data = target.read_bytes()
    if data and not (_is_sealed(path, data) or (proof and proof(data))):
        raise InputError(
            f"{path} exists, and it has been edited or maskgauge did not write it, so it is not "
            "replaced: choose another name, or move or delete the file"
        )


def write_output(path: Path, content: str | bytes, proof: Proof | None = None) -> None:
    """Write and seal a file that the user named, if `check_output` allows it."""
    check_output(path, proof)
    data, suffix = _encoded(content), path.suffix.lower()
    if is_stream(path):
        write_atomically(path, data)
    elif suffix in _COMMENTS:
        if suffix == ".png":
            at = len(data) - _PNG_END
        elif suffix == ".pdf":  # after every object, so that no offset moves
            at = data.rindex(b"\nstartxref")
        else:
            data = data.rstrip(b"\n") + b"\n\n\n"
            at = len(data) - 1
        write_atomically(path, data[:at] + _comment(suffix, _digest(data)) + data[at:])
    else:
        # Whenever the writing stops, the seal vouches for the file that is there.
        old = _digest(path.read_bytes()) + b"\n" if path.exists() else b""
        write_atomically(_hidden(path), old + _digest(data) + b"\n")
        write_atomically(path, data)
        if old:
            write_atomically(_hidden(path), _digest(data) + b"\n")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file at `path`, whatever it holds, making its folders. Text becomes UTF-8."""
    data = _encoded(content)
    try:
        if is_stream(path):
            with path.open("ab") as file:
                file.write(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as file:
                with suppress(OSError):  # no old file, or a disk without permissions
                    shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MaskgaugeError(f"cannot write {path}: {error.strerror}") from error


def is_stream(path: Path) -> bool:
    """Return whether `path` is a device, a pipe, or a descriptor such as ``/dev/stdout``."""
    descriptor = re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)", str(path))
    return bool(descriptor) or path.is_char_device() or path.is_fifo()


def _is_sealed(path: Path, data: bytes) -> bool:
    suffix = path.suffix.lower()
    if suffix not in _COMMENTS:
        return _hidden(path).is_file() and _digest(data) in _hidden(path).read_bytes().split()
    return any(
        _digest(data.replace(_comment(suffix, digest), b"", 1)) == digest
        for digest in re.findall(rb"maskgauge sha256:([0-9a-f]{64})", data)[-1:]
    )


def _comment(suffix: str, digest: bytes) -> bytes:
    comment = _COMMENTS[suffix] % (b"maskgauge sha256:" + digest)
    if suffix == ".png":  # a chunk: its length without its type, itself, and its checksum
        return (len(comment) - 4).to_bytes(4) + comment + zlib.crc32(comment).to_bytes(4)
    return comment


def _hidden(path: Path) -> Path:
    target = path.resolve()
    return target.with_name(f".{target.name}.maskgauge")


def _digest(data: bytes) -> bytes:
    """Git may change the ends of lines, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest().encode()


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content
