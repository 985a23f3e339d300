"""A scoring as JSON, and the journal from which an interrupted job resumes."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from maskgauge.core.errors import InputError
from maskgauge.core.files import write_atomically
from maskgauge.datasets.records import Cliff, Gap, LabelScore, PairScore, RealLibrary, Source, Step
from maskgauge.datasets.scores import Scores
from maskgauge.datasets.settings import Settings

KIND = "maskgauge scores"
FORMAT = 1

_DAMAGE = (ValueError, KeyError, TypeError, AttributeError)
# JSON has no numbers for these, so they are written as text.
_NOT_FINITE = ("nan", "inf", "-inf")


def save(scores: Scores, path: Path) -> None:
    """Write strict JSON, with a line for each pair."""
    head = {
        field.name: getattr(scores, field.name) for field in fields(scores) if field.name != "pairs"
    }
    opening = json.dumps({"kind": KIND, "format": FORMAT, **_plain(head)}).removesuffix("}")
    lines = ",\n".join(json.dumps(_plain(pair)) for pair in scores.pairs)
    write_atomically(path, f'{opening}, "pairs": [\n{lines}\n]}}\n')


def load(path: Path) -> Scores:
    """Read what `save` wrote."""
    try:
        saved = json.loads(path.read_bytes())
        kind, number = saved.pop("kind"), saved.pop("format")
        if kind == KIND and number <= FORMAT:
            parts = {
                "settings": Settings(**saved["settings"]),
                "libraries": {name: RealLibrary(**one) for name, one in saved["libraries"].items()},
                "pairs": list(map(_pair, saved["pairs"])),
            }
            return Scores(**saved | parts)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is not a saved scoring, or is damaged") from error
    if kind == KIND:
        raise InputError(f"{path} has format {number}: open it with a newer maskgauge")
    raise InputError(f"{path} is not a saved scoring")


def read_journal(path: Path) -> Iterator[PairScore]:
    """Yield the pairs that a job had finished. A line that was cut short is passed over."""
    if path.is_file():
        with path.open("rb") as lines:
            for line in lines:
                with suppress(*_DAMAGE):
                    yield _pair(json.loads(line))


@contextmanager
def journal(path: Path) -> Iterator[Callable[[PairScore], None]]:
    """Yield a function that appends a pair, so that it outlives the process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("a", encoding="ascii") as file:
            # The newline comes first, to end any line that a killed job left unfinished.
            yield lambda pair: print(f"\n{json.dumps(_plain(pair))}", end="", file=file, flush=True)
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return value


def _pair(saved: dict[str, Any]) -> PairScore:
    parts: dict[str, Any] = {
        "reference": Source(**saved["reference"]),
        "prediction": saved["prediction"] and Source(**saved["prediction"]),
        "labels": {name: _label(score) for name, score in saved["labels"].items()},
    }
    return PairScore(**saved | parts)


def _label(saved: dict[str, Any]) -> LabelScore:
    parts: dict[str, Any] = {
        field: {
            name: {
                key: float(value) if value in _NOT_FINITE else value for key, value in own.items()
            }
            for name, own in saved[field].items()
        }
        for field in ("values", "libraries")
    }
    parts["cliffs"] = [Cliff(**cliff) for cliff in saved["cliffs"]]
    parts["gaps"] = {
        key: Gap(**gap | {"steps": [Step(**step) for step in gap["steps"]]})
        for key, gap in saved["gaps"].items()
    }
    return LabelScore(**saved | parts)
