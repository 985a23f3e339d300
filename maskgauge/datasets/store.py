"""A scoring on disk, and the journal from which a job resumes. docs/saved.md has the format."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import MISSING, fields
from functools import cache
from pathlib import Path
from typing import Any

from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.jsonl import Format, number_to_json
from maskgauge.core.outcome import Library
from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.records import (
    Cliff,
    Contents,
    Effect,
    Gap,
    LabelScore,
    PairScore,
    Reading,
    Source,
    Step,
    Survey,
)
from maskgauge.datasets.results import Scores
from maskgauge.datasets.settings import Settings

SCORING = Format(kind="scoring", version=2)

_NOT_FINITE = ("NaN", "inf", "-inf")


def save(scores: Scores, path: Path) -> None:
    """Write a line for each pair, to a ``.jsonl`` file or into a folder."""
    header = _every_field(scores)
    pairs, version = header.pop("pairs"), header.pop("version")
    header |= {"settings": _every_field(scores.settings), "analysis": _every_field(scores.analysis)}
    SCORING.write(path, _plain({"maskgauge": version, **header}), map(_plain, pairs))


def load(path: Path) -> Scores:
    """Read what `save` wrote, in any version."""
    return SCORING.read(path, _scores)


def _scores(header: dict[str, Any], pairs: Iterable[Any]) -> Scores:
    if header["version"] == 1:
        header = _from_version_1(header)
    return Scores(
        version=header["maskgauge"],
        settings=Settings(**header["settings"]),
        analysis=Analysis(**header["analysis"]),
        empty=header["empty"],
        when={key: _numbers(own) for key, own in header["when"].items()},
        protocol=header["protocol"],
        effects=[Effect(**_numbers(one, "official", "sound")) for one in header["effects"]],
        libraries={name: Library(**one) for name, one in header["libraries"].items()},
        tolerances=header["tolerances"],
        notes=header["notes"],
        absent=_label(header["absent"]),
        pairs=list(map(_pair, pairs)),
    )


def _from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """Version 1 took one mean over all values, and knew only distances and overlap."""
    settings = Settings(**header["settings"])
    values = {
        key: 1.0 if metric.kind == "specificity" else math.nan
        for key, metric in settings.parsed_metrics().items()
    }
    counts = dict.fromkeys(["reference_voxels", "prediction_voxels", "shared_voxels"], 0)
    return header | {
        **{"analysis": {"average": "values"}, "when": {}},
        **{"protocol": {}, "effects": []},
        "tolerances": {name: one.pop("tolerance") for name, one in header["libraries"].items()},
        "absent": counts | {"values": dict.fromkeys(settings.conventions, values)},
    }


def read_journal(path: Path) -> Iterator[list[PairScore]]:
    """Yield the frames of each pair that a job had finished, passing over a line cut short."""
    if path.is_file():
        with path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    first, *others = map(_pair, json.loads(line))
                    yield [first, *others]


@contextmanager
def journal(path: Path) -> Iterator[Callable[[Sequence[PairScore]], None]]:
    """Yield a function that appends a pair's frames, so that they outlive the process."""
    try:
        file = path.open("a", encoding="ascii")
    except OSError as error:
        raise MaskgaugeError(f"cannot write in {path.parent}: {error.strerror}") from error

    def append(frames: Sequence[PairScore]) -> None:
        # The newline comes first, to end any line that a killed job left unfinished.
        print(f"\n{json.dumps(frames, default=_stated)}", end="", file=file, flush=True)

    try:
        with file:
            yield append
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()


def _every_field(record: Any) -> dict[str, Any]:
    """Return every field of a dataclass."""
    return {one.name: getattr(record, one.name) for one in fields(record)}


def _stated(record: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that differ from their defaults."""
    return {
        name: value
        for name, default in _defaults(record.__class__)
        if (value := getattr(record, name)) != default and not (default == () and not value)
    }


@cache
def _defaults(kind: Any) -> list[tuple[str, Any]]:
    return [
        (one.name, one.default if one.default_factory is MISSING else one.default_factory())
        for one in fields(kind)
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else number_to_json(value)
    if isinstance(value, dict):
        if all(type(item) is float and -math.inf < item < math.inf for item in value.values()):
            return value
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | None) else _plain(_stated(value))


def _pair(saved: dict[str, Any]) -> PairScore:
    saved["reference"] = Source(**saved["reference"])
    saved["prediction"] = saved["prediction"] and Source(**saved["prediction"])
    saved["reading"] = Reading(**saved.get("reading", {}))
    saved["labels"] = {name: _label(score) for name, score in saved.get("labels", {}).items()}
    if survey := saved.get("survey"):
        files = {side: survey[side] for side in ("reference", "prediction") if side in survey}
        saved["survey"] = Survey(**survey | {side: Contents(**one) for side, one in files.items()})
    return PairScore(**saved)


def _label(saved: dict[str, Any]) -> LabelScore:
    for field in ("values", "libraries", "expected", "without"):
        for own in saved[field].values() if field in saved else ():
            if str in map(type, own.values()):
                own.update(_numbers(own))
    if saved.get("cliffs"):
        saved["cliffs"] = [Cliff(**cliff) for cliff in saved["cliffs"]]
    for key, gap in saved["gaps"].items() if "gaps" in saved else ():
        steps = [Step(**_numbers(step, "value")) for step in gap["steps"]]
        saved["gaps"][key] = Gap(**gap | {"steps": steps})
    return LabelScore(**saved)


def _numbers(saved: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Read the spelled-out numbers under `keys`, or under any key."""
    return saved | {key: float(saved[key]) for key in keys or saved if saved[key] in _NOT_FINITE}
