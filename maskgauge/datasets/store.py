"""A scoring on disk, and the journal from which a job resumes. docs/saved.md has the format."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.jsonl import Format
from maskgauge.core.outcome import Library
from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.records import Effect, LabelScore, PairScore
from maskgauge.datasets.results import Scores
from maskgauge.datasets.settings import Settings

SCORING = Format(kind="scoring", version=2)

_NOT_FINITE = ("NaN", "inf", "-inf")

_plain = partial(msgspec.to_builtins, enc_hook=np.generic.item)


def save(scores: Scores, path: Path) -> None:
    """Write a line for each pair, to a ``.jsonl`` file or into a folder."""
    header = {one.name: getattr(scores, one.name) for one in fields(scores)}
    pairs, version = header.pop("pairs"), header.pop("version")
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
        when=msgspec.convert(header["when"], dict[str, dict[str, float]], strict=False),
        protocol=header["protocol"],
        effects=msgspec.convert(header["effects"], list[Effect], strict=False),
        libraries={name: Library(**one) for name, one in header["libraries"].items()},
        tolerances=header["tolerances"],
        notes=header["notes"],
        absent=msgspec.convert(header["absent"], LabelScore, strict=False),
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
        print(f"\n{json.dumps(_plain(frames))}", end="", file=file, flush=True)

    try:
        with file:
            yield append
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()


def _pair(saved: Any) -> PairScore:
    pair = msgspec.convert(saved, PairScore, strict=False)
    for score in pair.labels.values():
        for own in score.libraries.values():  # A reason is text, as a spelled-out number is.
            own |= {key: float(given) for key, given in own.items() if given in _NOT_FINITE}
    return pair
