"""Every definition that an audit knows: a formula under a convention."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from maskgauge.core.convention import CHOICES, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import OVERLAP_KINDS, Metric
from maskgauge.core.pair import MaskPair
from maskgauge.reference.measurement import Measurement

PERCENT = 100.0

_DIRECTIONS = ("", ":from-ref", ":from-pred")
_LENGTHS = (
    *("assd", "masd", "mhd", "ahd", "asd:from-ref", "asd:from-pred"),
    *("rmse", "mse", "hd-squared", "chamfer-squared"),
)
# A rank, a cumulative weight or a distance this near its threshold may round to either side.
_TIE = 1e-6


@dataclass(frozen=True, kw_only=True)
class Definition:
    """`metric` under `convention`, times `scale`, which is 100 for a share given in percent."""

    metric: Metric
    convention: Convention
    scale: float = 1.0

    def value(self, pair: MaskPair) -> float:
        return self.scale * _measured(pair).value(self.metric, self.convention)

    def gives(self, value: float, pair: MaskPair, tolerance: float, *, ties: bool = True) -> bool:
        """Whether `value` is right for `pair`, or is what rounding at a threshold could give."""
        if close(value, self.value(pair), tolerance):
            return True
        number = self.metric.parameter
        if not ties or number is None:
            return False
        largest = {"hd": PERCENT, "phd": 1.0}.get(self.metric.kind, math.inf)
        low, high = (
            replace(self, metric=replace(self.metric, parameter=each)).value(pair)
            for each in (number * (1 - _TIE), min(number * (1 + _TIE), largest))
        )
        ends = close(value, low, tolerance) or close(value, high, tolerance)
        # Each of several distances at the tolerance may fall on either side.
        return ends or (self.metric.kind == "nsd" and low < value < high)

    @property
    def choices(self) -> dict[str, str]:
        """The fields of the convention on which the metric depends."""
        return {field: getattr(self.convention, field) for field in _fields(self.metric)}

    def covers(self, convention: Convention) -> bool:
        return all(getattr(convention, field) == value for field, value in self.choices.items())

    def __str__(self) -> str:
        name = f"{self.metric} in percent" if self.scale == PERCENT else str(self.metric)
        return " ".join([name, *(f"{field}={value}" for field, value in self.choices.items())])


def close(first: float, second: float, tolerance: float) -> bool:
    """Whether two values agree, relatively above 1 and absolutely below. NaN agrees with NaN."""
    both_nan = math.isnan(first) and math.isnan(second)
    return both_nan or math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance)


@cache
def conventions() -> tuple[Convention, ...]:
    """Return every valid convention, the plainer ones first."""
    valid = []
    for chosen in itertools.product(*CHOICES.values()):
        fields: dict[str, Any] = dict(zip(CHOICES, chosen, strict=True))
        try:
            valid.append(Convention(**fields))
        except InputError:
            continue
    return tuple(valid)


@cache
def under_every_convention(metric: Metric) -> tuple[Definition, ...]:
    """Return one definition of `metric` for each set of choices that it depends on."""
    distinct: dict[tuple[str, ...], Convention] = {}
    for each in conventions():
        distinct.setdefault(tuple(getattr(each, field) for field in _fields(metric)), each)
    scales = (1.0,) if metric.length_power else (1.0, PERCENT)
    return tuple(
        Definition(metric=metric, convention=each, scale=scale)
        for scale in scales
        for each in distinct.values()
    )


def relatives(asked: Metric) -> list[Metric]:
    """Return `asked`, then each formula that a function of its name may really compute."""
    if asked.is_overlap:
        names = list(OVERLAP_KINDS)
    else:
        stems = [str(replace(asked, direction=None))] if asked.parameter is not None else []
        stems += ["nsd@1", "nsd@2", "nsd@3"] if asked.kind == "nsd" else ["hd", "hd95"]
        names = [stem + direction for stem in stems for direction in _DIRECTIONS]
        names += _LENGTHS if asked.length_power else ()
    slip = fraction_slip(asked)
    return list(dict.fromkeys([asked, *map(Metric.parse, names), *([slip] if slip else [])]))


def fraction_slip(asked: Metric) -> Metric | None:
    """Return what a percentile becomes if it is handed over as a fraction: hd0.95 for hd95."""
    if asked.kind == "hd" and asked.parameter:
        return replace(asked, parameter=round(asked.parameter / PERCENT, 10))
    return None


def agreed(choices: Iterable[Mapping[str, str]]) -> dict[str, str | None]:
    """Return each field's value, or None where `choices` differ or do not state it."""
    listed = list(choices)
    found = {field: {each.get(field) for each in listed} for field in CHOICES}
    return {field: values.pop() if len(values) == 1 else None for field, values in found.items()}


@cache
def _fields(metric: Metric) -> tuple[str, ...]:
    if metric.is_overlap:
        return ()
    percentile = metric.kind == "hd" and metric.parameter is not None
    used = {
        "weights": percentile or metric.kind not in ("hd", "hd-squared"),
        "percentile": percentile,
        "directions": percentile and not metric.direction,
        "nsd": metric.kind == "nsd" and not metric.direction,
    }
    return tuple(field for field in CHOICES if used.get(field, True))


@lru_cache(maxsize=256)
def _measured(pair: MaskPair) -> Measurement:
    return Measurement(pair)
