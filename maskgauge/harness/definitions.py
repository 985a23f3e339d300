"""Finding the known definition, if any, that a library's values follow."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from maskgauge.core.convention import CHOICES, PRESETS, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import OVERLAP_KINDS, Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.outcome import Outcome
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


class Oracle:
    """The reference's value of one pair under any definition."""

    def __init__(self, pair: MaskPair) -> None:
        steps = (pair.spacing, pair.spacing[::-1], (1.0,) * len(pair.spacing))
        self._spacings = dict(zip(_SPACINGS, steps, strict=True))
        self._measurement = cache(lambda spacing: Measurement(replace(pair, spacing=spacing)))

    def __call__(self, definition: Definition) -> Outcome:
        measurement = self._measurement(self._spacings[definition.spacing])
        return Outcome(value=measurement.value(definition.metric, definition.convention))


@cache
def candidates(declared: Definition) -> tuple[Definition, ...]:
    """Return the definitions that might pass under the name of `declared`, the nearest first."""
    metric = declared.metric
    if metric.is_overlap:
        found = [replace(declared, metric=Metric(kind=kind)) for kind in OVERLAP_KINDS]
    else:
        found = [
            Definition(metric=other, convention=convention, spacing=spacing)
            for other in _relatives(metric)
            for convention in _conventions(other, declared.convention)
            for spacing in _SPACINGS
        ]
    return tuple(sorted(found, key=lambda each: len(declared.differences(each))))


def describe(declared: Definition, old: Definition | None, new: Definition | None) -> str | None:
    """Say how the definition changed. None stands for values that match no known one."""
    if old and new:
        if old == new:
            return None
        before, after = (", ".join(words) for words in zip(*old.differences(new), strict=True))
        return f"{before} became {after}{_preset(new, declared)}"
    if new:
        return f"the new values match {_named(new, declared)}; the old, no known definition"
    if old is None:
        return None
    return f"the old values match {_named(old, declared)}; the new, no known definition"


def _named(definition: Definition, declared: Definition) -> str:
    words = [own for own, _ in definition.differences(declared)]
    return ", ".join(words) + _preset(definition, declared) if words else "the declared definition"


def _preset(definition: Definition, declared: Definition) -> str:
    names = [name for name, each in PRESETS.items() if each == definition.convention]
    return (
        f" (as in {', '.join(names[:3])})"
        if names and definition.convention != declared.convention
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


def _conventions(metric: Metric, declared: Convention) -> Iterator[Convention]:
    """Yield every valid convention, varying only the choices that bear on `metric`."""
    options = {name: CHOICES[name] for name in ("weights", "distance", "edge")}
    options["points"] = tuple(dict.fromkeys([declared.points, *_LATTICES]))
    if metric.kind == "hd" and metric.parameter is not None:
        options |= {name: CHOICES[name] for name in ("percentile", "directions")}
    if metric.kind == "nsd":
        options["nsd"] = CHOICES["nsd"]
    for chosen in itertools.product(*options.values()):
        with contextlib.suppress(InputError):
            yield replace(declared, **dict(zip(options, chosen, strict=True)))  # type: ignore[arg-type]
