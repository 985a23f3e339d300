"""Finding the known definition, if any, that a library's values follow."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from maskgauge.adapters.table import TOLERANCES
from maskgauge.core.convention import CHOICES, PRESETS, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import OVERLAP_KINDS, Metric
from maskgauge.harness.outcome import Outcome
from maskgauge.harness.run import SavedCase, Series
from maskgauge.reference.measurement import Measurement

_SPACINGS = ("in array order", "reversed", "ignored")
_MEANS = ("assd", "masd", "mhd", "ahd", "asd:from-ref", "asd:from-pred", "rmse", "mse")
_LATTICES = ("filled", "face-border", "full-border", "corner-grid")


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A formula, a convention, and what is done with the spacing."""

    metric: Metric
    convention: Convention
    spacing: str = _SPACINGS[0]

    def differences(self, other: "Definition") -> list[tuple[str, str]]:
        """Return, in words, each choice of this definition and of `other` where they differ."""
        words = zip(self._words(), other._words(), strict=True)
        return [(own, others) for own, others in words if own != others]

    def _words(self) -> list[str]:
        choices = (f"{name}={getattr(self.convention, name)}" for name in CHOICES)
        return [f"`{self.metric}`", *choices, f"spacing {self.spacing}"]


class _Oracle:
    """The reference's values of one case, under any definition."""

    def __init__(self, case: SavedCase) -> None:
        self._case = case
        spacing = case.packed.spacing
        steps = (spacing, spacing[::-1], (1.0,) * len(spacing))
        self._spacings = dict(zip(_SPACINGS, steps, strict=True))
        self._measurement = cache(lambda steps: Measurement(replace(case.pair, spacing=steps)))

    def agrees(self, series: Series, metric: str, definition: Definition) -> bool:
        """Return whether what `series` gave for `metric` is the value under `definition`."""
        measurement = self._measurement(self._spacings[definition.spacing])
        expected = Outcome(value=measurement.value(definition.metric, definition.convention))
        outcome = series.outcome(self._case.name, metric)
        return self._case.close(metric, outcome, expected, TOLERANCES[series.precision])


def declared(series: Series, metric: str) -> Definition:
    """Return the definition that `series` is said to follow."""
    return Definition(metric=Metric.parse(metric), convention=series.convention)


def followed(
    asked: Sequence[tuple[Series, str]], cases: Sequence[SavedCase]
) -> dict[tuple[Series, str], Definition | None]:
    """Return, for each series and metric, a definition that gives all its numbers on `cases`.

    Of several, it is the nearest to the declared one. Small cases should come first: they rule
    out most candidates at little cost.
    """
    standing = {
        (series, metric): _candidates(declared(series, metric))
        for series, metric in asked
        if any(series.outcome(case.name, metric).finite for case in cases)
    }
    for case in cases:
        oracle = _Oracle(case)
        for key, left in standing.items():
            if key[0].outcome(case.name, key[1]).finite:
                standing[key] = [each for each in left if oracle.agrees(*key, each)]
    return {key: next(iter(standing.get(key, ())), None) for key in asked}


def became(old: Definition, new: Definition, stated: Definition) -> str:
    """Say how two definitions differ."""
    before, after = (", ".join(words) for words in zip(*old.differences(new), strict=True))
    return f"{before} became {after}{_preset(new, stated)}"


def named(definition: Definition, stated: Definition) -> str:
    """Say how `definition` departs from the `stated` one."""
    words = [own for own, _ in definition.differences(stated)]
    return ", ".join(words) + _preset(definition, stated) if words else "the declared definition"


def _candidates(stated: Definition) -> list[Definition]:
    """Return the definitions that might pass under the name of `stated`, the nearest first."""
    if stated.metric.is_overlap:
        found = [replace(stated, metric=Metric(kind=kind)) for kind in OVERLAP_KINDS]
    else:
        found = [
            Definition(metric=other, convention=convention, spacing=spacing)
            for other in _relatives(stated.metric)
            for convention in _conventions(other, stated.convention)
            for spacing in _SPACINGS
        ]
    return sorted(found, key=lambda each: len(stated.differences(each)))


def _preset(definition: Definition, stated: Definition) -> str:
    names = [name for name, each in PRESETS.items() if each == definition.convention]
    return (
        f" (as in {', '.join(names[:3])})"
        if names and definition.convention != stated.convention
        else ""
    )


def _relatives(metric: Metric) -> list[Metric]:
    """Return `metric`, and the formulas that get confused with it."""
    if str(metric) in _MEANS:
        return list(dict.fromkeys([metric, *map(Metric.parse, _MEANS)]))
    if metric.kind not in ("hd", "nsd"):
        return [metric]
    numbers = [metric.parameter]
    if metric.kind == "hd":
        numbers += [None, 95.0, *([metric.parameter / 100] if metric.parameter else [])]
    return [
        replace(metric, parameter=number, direction=direction)
        for number in dict.fromkeys(numbers)
        for direction in dict.fromkeys([metric.direction, None, "from-ref", "from-pred"])
    ]


def _conventions(metric: Metric, stated: Convention) -> Iterator[Convention]:
    """Yield every valid convention, varying only the choices that bear on `metric`."""
    options = {name: CHOICES[name] for name in ("weights", "distance", "edge")}
    options["points"] = tuple(dict.fromkeys([stated.points, *_LATTICES]))
    if metric.kind == "hd" and metric.parameter is not None:
        options |= {name: CHOICES[name] for name in ("percentile", "directions")}
    if metric.kind == "nsd":
        options["nsd"] = CHOICES["nsd"]
    for chosen in itertools.product(*options.values()):
        with contextlib.suppress(InputError):
            yield replace(stated, **dict(zip(options, chosen, strict=True)))  # type: ignore[arg-type]
