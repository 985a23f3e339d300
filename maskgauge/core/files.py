"""Writing files so that a reader sees the old content or the new, never a part."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import maskgauge
from maskgauge.core.errors import MaskgaugeError

PACKAGE = Path(maskgauge.__path__[0])


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file at `path`, making its folders. Text is written as UTF-8."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if path.is_char_device() or path.is_fifo():  # /dev/stdout must not be replaced
            path.write_bytes(data)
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
