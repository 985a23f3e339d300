"""Saved results as lines of JSON, under a format version and over a checksum."""

import hashlib
import json
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from maskgauge.core.errors import InputError, MaskgaugeError
from maskgauge.core.files import check_output, is_stream, write_atomically
from maskgauge.core.outcome import Outcome

Result = TypeVar("Result")

_SUFFIX = ".jsonl"
_encoded = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


@dataclass(frozen=True, kw_only=True)
class Format:
    """One kind of saved result. A folder holds it as ``KIND.jsonl``, beside anything else."""

    kind: str
    version: int

    def file(self, path: str | Path) -> Path:
        """Return the file that `path`, a folder or the file itself, stands for."""
        path = Path(path)
        named = path.is_file() or is_stream(path) or (path.suffix == _SUFFIX and not path.is_dir())
        return path if named else path / f"{self.kind}{_SUFFIX}"

    def holds(self, path: str | Path) -> bool:
        """Return whether a result of this kind, sound or not, is at `path`."""
        if not self.file(path).is_file():
            return False
        with self.file(path).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(100).startswith(f'{{"format":"maskgauge-{self.kind}"')

    def writable(self, path: str | Path) -> Path:
        """Return the file to write, if it is new or holds an unedited result of this kind."""
        file = self.file(path)
        check_output(file, lambda _: self.holds(file) and not _damage(file))
        return file

    def reserve(self, path: str | Path) -> None:
        """Check as `writable` does, and make the folder for other files to go in first."""
        self.writable(path).parent.mkdir(parents=True, exist_ok=True)

    def write(self, path: str | Path, header: dict[str, Any], records: Iterable[Any]) -> Path:
        file = self.writable(path)
        first = {"format": f"maskgauge-{self.kind}", "version": self.version, **header}
        lines = list(map(_line, [first, *records]))
        write_atomically(file, "\n".join([*lines, _checksum(lines), ""]))
        return file

    def read(self, path: str | Path, build: Callable[[Any, Iterator[Any]], Result]) -> Result:
        """Return ``build(header, records)``, or raise the error that says what is wrong.

        The records are parsed as they are asked for, so that a large file is never held whole.
        """
        file = self.file(path)
        if not file.is_file():
            raise InputError(f"there is no saved {self.kind} at {path}: {file} is missing")
        if not self.holds(file):
            raise InputError(f"{file} is not a saved {self.kind}, or its start is damaged")
        try:
            records = (json.loads(line) for line, _ in pairwise(_lines(file)))
            header = next(records, None) or json.loads(next(_lines(file)))
            if header["version"] > self.version:
                raise MaskgaugeError(
                    f"{file} has format version {header['version']}, but this maskgauge reads up "
                    f"to {self.version}: upgrade maskgauge"
                )
            if damage := _damage(file):
                raise ValueError(damage)
            return build(header, records)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{file} is damaged or truncated: {error}") from error


def outcome_to_json(outcome: Outcome) -> Any:
    """Return a number, or ``{STATUS: REASON}``."""
    if outcome.status != "value":
        return {outcome.status: outcome.reason}
    return float(outcome.value)


def outcome_from_json(saved: Any) -> Outcome:
    if isinstance(saved, dict):
        ((status, reason),) = saved.items()
        return Outcome(status=status, reason=reason)
    return Outcome(value=float(saved))


def _line(record: Any) -> str:
    try:
        return _encoded(record)
    except ValueError:  # Few lines have such a number, and looking for one is the slow part.
        return _encoded(spelled(record))


def spelled(value: Any) -> Any:
    """Spell NaN and inf as strings, which `float` reads back: JSON has no such numbers."""
    if isinstance(value, dict):
        return {key: spelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(spelled, value))
    if isinstance(value, float) and not math.isfinite(value):
        return Outcome(value=value).kind
    return value


def _lines(file: Path) -> Iterator[str]:
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        yield from filter(None, map(str.strip, lines))


def _damage(file: Path) -> str:
    """Say why the last line is not the checksum of the others, if it is not."""
    (last,) = deque(_lines(file), maxlen=1)
    if last == _checksum(line for line, _ in pairwise(_lines(file))):
        return ""
    edited = last.startswith('{"sha256":') and last.endswith("}")
    return "it has changed since it was saved" if edited else "it ends early"


def _checksum(lines: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for number, line in enumerate(lines):
        digest.update(b"\n" * (number > 0) + line.encode())
    return _line({"sha256": digest.hexdigest()})
