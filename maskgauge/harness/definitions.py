"""Every known definition of a metric, and finding the one that a library's values follow."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, get_args
from weakref import WeakKeyDictionary

import numpy as np

from maskgauge.core.agreement import TOLERANCES, agree
from maskgauge.core.convention import CHOICES, PRESETS, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.kinds import kinds_of
from maskgauge.core.metric import Direction, Metric
from maskgauge.core.outcome import Outcome
from maskgauge.core.pair import MaskPair
from maskgauge.harness.runs.run import SavedCase, Series
from maskgauge.reference.measurement import Measurement

PERCENT = 100.0

_SPACINGS = ("in array order", "reversed", "ignored")
_DIRECTIONS = ("", ":from-ref", ":from-pred")
_LENGTHS = (
    *("assd", "masd", "mhd", "ahd", "asd:from-ref", "asd:from-pred"),
    *("rmse", "mse", "hd-squared", "chamfer-squared"),
)
_MEANS = ("assd", "masd", "mhd", "ahd")
_RATES = ("sensitivity", "ppv")
# What is commonly added to both sides of a ratio. Anything less is lost in rounding.
_SMOOTHINGS = (1.0, 0.1)
# For each ratio, the weights of TN, FP, FN and TP: above the line, and below it.
_RATIOS = {
    "dice": ((0, 0, 0, 2), (0, 1, 1, 2)),
    "iou": ((0, 0, 0, 1), (0, 1, 1, 1)),
    "sensitivity": ((0, 0, 0, 1), (0, 0, 1, 1)),
    "specificity": ((1, 0, 0, 0), (1, 1, 0, 0)),
    "ppv": ((0, 0, 0, 1), (0, 1, 0, 1)),
}
_SURFACES = ("mesh", "subvoxel")
# A rank, a cumulative weight or a distance this near its threshold may round to either side.
_TIE = 1e-6
# If the values leave more changes of definition open than this, they tell none.
_MOST_CHANGES = 20_000

# All the definitions of one pair share its distances, for as long as the pair lives.
_measured: WeakKeyDictionary[MaskPair, dict[tuple[Any, ...], Measurement]] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A formula under a convention.

    Attributes
    ----------
    scale
        100 for a share that is given in percent.
    spacing
        What is done with the spacing: it is ``in array order``, ``reversed`` or ``ignored``.
    slab
        Whether a 2D image is measured as a volume that is one unit thick.
    smoothing
        What is added above and below the line, in a ratio such as Dice.
    """

    metric: Metric
    convention: Convention
    scale: float = 1.0
    spacing: str = _SPACINGS[0]
    slab: bool = False
    smoothing: float = 0.0

    def value(self, pair: MaskPair) -> float:
        if self.smoothing:
            cells = 2 * (pair.reference != 0) + (pair.prediction != 0)
            counts = np.bincount(cells.ravel(), minlength=4)
            above, below = np.dot(_RATIOS[self.metric.kind], counts) + self.smoothing
            return self.scale * float(above / below)
        steps = pair.spacing
        steps = (steps, steps[::-1], (1.0,) * len(steps))[_SPACINGS.index(self.spacing)]
        known, key = _measured.setdefault(pair, {}), (steps, self.slab)
        if key not in known:
            spaced = replace(pair, spacing=steps)
            known[key] = Measurement(_as_slab(spaced) if self.slab else spaced)
        return self.scale * known[key].value(self.metric, self.convention)

    def gives(self, value: float, pair: MaskPair, tolerance: float, *, ties: bool = True) -> bool:
        """Whether `value` is right for `pair`, or is what rounding at a threshold could give."""
        if agree(value, self.value(pair), tolerance):
            return True
        number, takes = self.metric.parameter, self.metric.row.parameter
        if not ties or number is None or takes is None:
            return False
        largest = takes.high
        low, high = (
            replace(self, metric=replace(self.metric, parameter=each)).value(pair)
            for each in (number * (1 - _TIE), min(number * (1 + _TIE), largest))
        )
        ends = agree(value, low, tolerance) or agree(value, high, tolerance)
        # Each of several distances at the tolerance may fall on either side, unless all are exact.
        inexact = self.convention.points in _SURFACES or set(pair.spacing) != {1}
        interpolated = self.metric.kind == "hd" and self.convention.percentile == "linear"
        between = interpolated or (self.metric.kind == "nsd" and inexact)
        return ends or (between and low < value < high)

    @property
    def formula(self) -> str:
        smoothed = f" smoothed by {self.smoothing:g}" if self.smoothing else ""
        return f"{self.metric}{smoothed}{' in percent' if self.scale == PERCENT else ''}"

    @property
    def choices(self) -> dict[str, str]:
        """The fields of the convention on which the metric depends."""
        return {field: getattr(self.convention, field) for field in _fields(self.metric)}

    def covers(self, convention: Convention) -> bool:
        """Whether the metric has the same values under `convention`."""
        return all(getattr(convention, field) == value for field, value in self.choices.items())

    def differences(self, other: "Definition") -> list[tuple[str, str]]:
        """Return, in words, each choice of this definition and of `other` where they differ."""
        words = zip(self._words(), other._words(), strict=True)
        return [(own, others) for own, others in words if own != others]

    def _words(self) -> list[str]:
        choices = (f"{field}={getattr(self.convention, field)}" for field in CHOICES)
        return [f"`{self.formula}`", *choices, f"spacing {self.spacing}"]

    def __str__(self) -> str:
        choices = (f"{field}={value}" for field, value in self.choices.items())
        return " ".join([self.formula, *choices, *(["as a slab"] if self.slab else [])])


@cache
def conventions() -> tuple[Convention, ...]:
    """Return every valid convention, the plainer ones first."""
    valid = []
    for chosen in itertools.product(*CHOICES.values()):
        fields: dict[str, Any] = dict(zip(CHOICES, chosen, strict=True))
        with contextlib.suppress(InputError):
            valid.append(Convention(**fields))
    return tuple(valid)


@cache
def variants(metric: Metric, near: Convention = PRESETS["monai"]) -> tuple[Definition, ...]:
    """Return a definition for each set of choices that `metric` depends on, the nearest first.

    The other choices are those of `near`, wherever that is valid.
    """

    def changes(convention: Convention) -> int:
        return sum(getattr(convention, field) != getattr(near, field) for field in CHOICES)

    distinct: dict[tuple[str, ...], Convention] = {}
    for each in sorted(conventions(), key=changes):
        distinct.setdefault(tuple(getattr(each, field) for field in _fields(metric)), each)
    return tuple(
        Definition(metric=metric, convention=each, scale=scale, smoothing=smoothing)
        for smoothing in (0.0, *_SMOOTHINGS * (metric.kind in _RATIOS))
        for scale in ((1.0,) if metric.length_power else (1.0, PERCENT))
        for each in distinct.values()
    )


@cache
def bounding(asked: Metric, *, loosely: bool = True) -> tuple[Definition, ...]:
    """Return definitions among which are the least and the greatest that `asked` can be.

    `loosely` takes in what else goes by its name: the other means, and the other direction.
    """
    names = [asked]
    if loosely and asked.kind in _MEANS:
        names += map(Metric.parse, _MEANS)
    if loosely and asked.direction:
        names += [replace(asked, direction=each) for each in get_args(Direction)]
    if loosely and asked.kind in _RATES:
        names += map(Metric.parse, _RATES)
    return tuple(
        each
        for metric in dict.fromkeys(names)
        for each in variants(metric)
        if each.formula == str(metric) and (chosen := each.convention).points != "subvoxel"
        # The other norm lies between two, and so do the other rules for a rank.
        if chosen.distance != "euclidean" or chosen.points == "mesh" or not each.choices
        if "percentile" not in each.choices
        or chosen.weights != "unit"
        or chosen.percentile in ("floor-rank", "next-rank")
    )


def relatives(asked: Metric) -> list[Metric]:
    """Return `asked`, then each formula that a function of its name may really compute."""
    if asked.row.family != "distance":
        names = kinds_of("overlap") if asked.row.family == "overlap" else []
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


def declared(series: Series, metric: str) -> Definition:
    """Return the definition that `series` is said to follow."""
    return Definition(metric=Metric.parse(metric), convention=series.convention)


def followed(
    asked: Sequence[tuple[Series, str]], cases: Sequence[SavedCase]
) -> dict[tuple[Series, str], Definition | None]:
    """Return, for each series and metric, a definition that gives all its numbers on `cases`.

    Of several, it is the nearest to the declared one. A function declares none, so its two
    versions get the two that differ least. Small cases should come first: they rule out most
    candidates at little cost.
    """
    standing = {
        (series, metric): _candidates(declared(series, metric))
        for series, metric in asked
        if any(series.outcome(case.name, metric).finite for case in cases)
    }
    for case in cases:
        pair = case.pair
        for (series, metric), left in standing.items():
            if (got := series.outcome(case.name, metric)).finite:
                tolerance = TOLERANCES[series.precision]
                left[:] = [
                    each
                    for each in left
                    if case.close(metric, got, Outcome(value=each.value(pair)), tolerance)
                ]
    for metric in {metric for series, metric in standing if series.function}:
        sides = [left for (_, each), left in standing.items() if each == metric]
        if len(sides) == 2:
            sides[0][:], sides[1][:] = _least_change(*sides)
    return {key: next(iter(standing.get(key, ())), None) for key in asked}


def _least_change(
    old: Sequence[Definition], new: Sequence[Definition]
) -> tuple[list[Definition], list[Definition]]:
    """Return the one of each that differ least, or none if as small a change could be another."""
    if not 0 < len(old) * len(new) <= _MOST_CHANGES:
        return [], []
    changes = {tuple(it[0].differences(it[1])): it for it in itertools.product(old, new)}
    first, *others = sorted(changes, key=len)
    if others and len(others[0]) == len(first):
        return [], []
    return [changes[first][0]], [changes[first][1]]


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
    found = [
        replace(each, spacing=spacing)
        for metric in relatives(stated.metric)
        for each in variants(metric, stated.convention)
        # Meshing a user's large masks is slow, and no release has yet begun to.
        if each.convention.points not in _SURFACES
        or each.convention.points == stated.convention.points
        for spacing in (_SPACINGS[:1] if not metric.needs_convention else _SPACINGS)
    ]
    return sorted(found, key=lambda each: len(stated.differences(each)))


def _preset(definition: Definition, stated: Definition) -> str:
    names = [name for name, each in PRESETS.items() if each == definition.convention]
    return (
        f" (as in {', '.join(names[:3])})"
        if names and definition.convention != stated.convention
        else ""
    )


@cache
def _fields(metric: Metric) -> tuple[str, ...]:
    if not metric.needs_convention:
        return ()
    metric = metric.per_lesion
    percentile = metric.kind == "hd" and metric.parameter is not None
    used = {
        "weights": percentile or metric.kind not in ("hd", "hd-squared"),
        "percentile": percentile,
        "directions": percentile and not metric.direction,
        "nsd": metric.kind == "nsd" and not metric.direction,
    }
    return tuple(field for field in CHOICES if used.get(field, True))


def _as_slab(pair: MaskPair) -> MaskPair:
    """Put an empty slice on each side, or maskgauge would take the volume for an image."""
    masks = np.pad(np.stack([pair.reference, pair.prediction])[..., None], [(0, 0)] * 3 + [(1, 1)])
    return MaskPair.of(masks[0], masks[1], (*pair.spacing, 1.0))
