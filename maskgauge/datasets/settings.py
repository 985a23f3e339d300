"""Everything beside the files that decides a pair's values."""

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import as_spacing
from maskgauge.datasets.io.image import parse_unit

DEFAULT_METRICS = ("dice", "hd", "hd95", "assd", "nsd@2")
DEFAULT_CONVENTIONS = ("monai", "medpy", "deepmind")

Labels = Mapping[str, int | Iterable[int]] | Iterable[int | str] | int | str
Renames = Mapping[int, int] | Iterable[str] | str


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `maskgauge.score`, checked, in a form that JSON holds.

    Attributes
    ----------
    conventions
        Each one's signature, under the name that the tables give it.
    labels
        The values whose union each name stands for. Empty for every label on its own.
    map, map_prediction
        ``[old, new]`` for each value that is renamed in every file, or in the predictions.
    """

    metrics: list[str]
    conventions: dict[str, str]
    adapters: list[str]
    labels: dict[str, list[int]]
    map: list[list[int]]
    map_prediction: list[list[int]]
    threshold: float | None
    spacing: list[float] | None
    unit: str | None
    ignore_placement: bool

    @staticmethod
    def of(
        *,
        metrics: str | Metric | Iterable[str | Metric] = DEFAULT_METRICS,
        conventions: str | Convention | Iterable[str | Convention] = DEFAULT_CONVENTIONS,
        adapters: str | Iterable[str] = (),
        labels: Labels = (),
        map: Renames = (),
        map_prediction: Renames = (),
        threshold: float | None = None,
        spacing: ArrayLike | None = None,
        unit: str | None = None,
        ignore_placement: bool = False,
    ) -> "Settings":
        """Check the arguments. Each adapter brings the convention that it declares."""
        chosen = {_name(each): Convention.parse(each).signature for each in _listed(conventions)}
        rows = []
        if _listed(adapters):
            from maskgauge.adapters.table import adapter

            rows = [adapter(name) for name in _listed(adapters)]
        chosen |= {row.name: row.convention.signature for row in rows}
        if not chosen:
            raise InputError("no convention was asked for")
        if threshold is not None and not math.isfinite(threshold):
            raise InputError(f"the threshold must be a finite number, not {threshold}")
        axes = 1 if spacing is None else int(np.size(spacing))
        if not 1 <= axes <= 3:
            raise InputError(f"the spacing has {axes} values: give one, or one for each axis")
        return Settings(
            metrics=list(
                {metric: name for name, metric in Metric.parse_all(metrics).items()}.values()
            ),
            conventions=chosen,
            adapters=list(dict.fromkeys(row.name for row in rows)),
            labels=_unions(labels),
            map=_renames(map),
            map_prediction=_renames(map_prediction),
            threshold=None if threshold is None else float(threshold),
            spacing=None if spacing is None else list(as_spacing(spacing, (2,) * axes)),
            unit=None if unit is None else parse_unit(unit),
            ignore_placement=ignore_placement,
        )

    def parsed_metrics(self) -> dict[str, Metric]:
        return Metric.parse_all(self.metrics)

    def parsed_conventions(self) -> dict[str, Convention]:
        return {name: Convention.parse(text) for name, text in self.conventions.items()}


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _name(convention: str | Convention) -> str:
    """Return a preset's name, or else the choices that are not the defaults."""
    if isinstance(convention, str) and "=" not in convention:
        return convention.lower()
    parsed = Convention.parse(convention)
    chosen = ((field, getattr(parsed, field.name)) for field in dataclasses.fields(parsed))
    return " ".join(f"{field.name}={value}" for field, value in chosen if value != field.default)


def _unions(labels: Labels) -> dict[str, list[int]]:
    """Read ``1``, ``"1,2"`` (two labels), ``"whole=1,2,4"`` (one union) or a mapping."""
    if isinstance(labels, Mapping):
        named = [(str(name), _listed(values)) for name, values in labels.items()]
    else:
        named = []
        for entry in map(str, _listed(labels)):
            for part in re.split(r",(?=[^,]*=)", entry):
                name, _, values = part.rpartition("=")
                listed = re.split(r"[,+]", values)
                named += [(name.strip(), listed)] if name else [("", [one]) for one in listed]
    unions: dict[str, list[int]] = {}
    for name, listed in named:
        numbers = sorted({_whole(value, "a label") for value in listed})
        if not numbers or 0 in numbers:
            raise InputError("0 is the background: a label is any other whole number")
        if unions.setdefault(name or str(numbers[0]), numbers) != numbers:
            raise InputError(f"the label {name!r} is defined twice")
    return unions


def _renames(renames: Renames) -> list[list[int]]:
    """Read ``"127=128,254=255"`` or a mapping."""
    pairs: list[Any] = (
        list(renames.items())
        if isinstance(renames, Mapping)
        else [part.split("=") for entry in _listed(renames) for part in str(entry).split(",")]
    )
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("a map is written OLD=NEW, as in 127=128")
    numbers = sorted([_whole(value, "a mapped value") for value in pair] for pair in pairs)
    olds = [old for old, _ in numbers]
    if 0 in olds or len(set(olds)) < len(olds):
        raise InputError("a map can rename each value once, and cannot rename the background, 0")
    return numbers


def _whole(value: object, what: str) -> int:
    try:
        return int(str(value))
    except ValueError:
        raise InputError(f"{what} must be a whole number, not {value!r}") from None
