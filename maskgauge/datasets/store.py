"""A scoring on disk, and the journal from which a job resumes. docs/files.md has the format."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.jsonl import Format, number_to_json
from maskgauge.core.outcome import Library
from maskgauge.datasets.records import Cliff, Gap, LabelScore, PairScore, Source, Step
from maskgauge.datasets.results import Scores
from maskgauge.datasets.settings import Settings

SCORING = Format(kind="scoring", version=1)

_NOT_FINITE = ("NaN", "inf", "-inf")


def save(scores: Scores, path: Path) -> None:
    """Write a line for each pair, to a ``.jsonl`` file or into a folder."""
    header = {name: getattr(scores, name) for name in ("settings", "empty", "notes")}
    header["libraries"] = {
        name: vars(one) | {"tolerance": scores.tolerances[name]}
        for name, one in scores.libraries.items()
    }
    SCORING.write(path, _plain({"maskgauge": scores.version, **header}), map(_plain, scores.pairs))


def load(path: Path) -> Scores:
    """Read what `save` wrote."""
    return SCORING.read(
        path,
        lambda header, pairs: Scores(
            version=header["maskgauge"],
            settings=Settings(**header["settings"]),
            empty=header["empty"],
            tolerances={name: one.pop("tolerance") for name, one in header["libraries"].items()},
            libraries={name: Library(**one) for name, one in header["libraries"].items()},
            notes=header["notes"],
            pairs=list(map(_pair, pairs)),
        ),
    )


def read_journal(path: Path) -> Iterator[PairScore]:
    """Yield the pairs that a job had finished. A line that was cut short is passed over."""
    if path.is_file():
        with path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    yield _pair(json.loads(line))


@contextmanager
def journal(path: Path) -> Iterator[Callable[[PairScore], None]]:
    """Yield a function that appends a pair, so that it outlives the process."""
    try:
        file = path.open("a", encoding="ascii")
    except OSError as error:
        raise MaskgaugeError(f"cannot write in {path.parent}: {error.strerror}") from error
    try:
        with file:
            # The newline comes first, to end any line that a killed job left unfinished.
            yield lambda pair: print(f"\n{json.dumps(_plain(pair))}", end="", file=file, flush=True)
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return number_to_json(value)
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
        key: Gap(**gap | {"steps": list(map(_step, gap["steps"]))})
        for key, gap in saved["gaps"].items()
    }
    return LabelScore(**saved | parts)


def _step(saved: dict[str, Any]) -> Step:
    return Step(field=saved["field"], choice=saved["choice"], value=float(saved["value"]))
