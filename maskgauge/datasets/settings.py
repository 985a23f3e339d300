"""Everything beside the files that decides a pair's values."""

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError, unknown
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.pair import as_spacing
from maskgauge.core.signature import label_signature, signature
from maskgauge.datasets.io.axes import parse_axes
from maskgauge.datasets.io.image import parse_unit
from maskgauge.datasets.labels import Labels, as_list, parse_labels

DEFAULT_METRICS = ("dice", "hd", "hd95", "assd", "nsd@2")
INSTANCE_METRICS = ("dice", "pq", "lesion-f1", "lesion-dice")
DEFAULT_CONVENTIONS = ("monai", "medpy", "deepmind")
# The unit of a spacing that is given without one.
GIVEN_UNIT = "units"
MERGED = "merged"
SLICES = ("all", "reference", "reference-but-last")

Metrics = str | Metric | Iterable[str | Metric]
Renames = Mapping[int, int] | Iterable[str] | str
Numbers = Mapping[Any, float] | Iterable[str] | str
Background = int | Literal["auto", "none"] | str | None

LesionChoices = str | Lesions | Mapping[str, Any]

_OWN_TOLERANCE = "nsd"
_PER_LABEL = ("lesions", "slices")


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
    background_given
        Whether the user named the background, which settles any doubt about it.
    unscored
        The values of a protocol's labels, if only some of those were chosen.
    colours
        Whether the labels were named as colours, so that a palette's indices do not count.
    tolerances, lesions, slices
        By label. ``*`` stands for every other label.
    convention_of
        By metric, the signature that it takes under every convention's name.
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
    ignore: list[int] = field(default_factory=list)
    background: int | None = 0
    background_given: bool = False
    unscored: list[int] = field(default_factory=list)
    colours: bool = False
    axes: str | None = None
    tolerances: dict[str, float] = field(default_factory=dict)
    slices: dict[str, str] = field(default_factory=dict)
    lesions: dict[str, str] = field(default_factory=dict)
    convention_of: dict[str, str] = field(default_factory=dict)
    merged: list[str] = field(default_factory=list)
    precision: str = "float64"

    @staticmethod
    def of(
        *,
        metrics: Metrics = DEFAULT_METRICS,
        conventions: str | Convention | Iterable[str | Convention] = DEFAULT_CONVENTIONS,
        adapters: str | Iterable[str] = (),
        labels: Labels = (),
        map: Renames = (),
        map_prediction: Renames = (),
        threshold: float | None = None,
        spacing: ArrayLike | None = None,
        unit: str | None = None,
        ignore_placement: bool = False,
        ignore: int | str | Iterable[int | str] | None = None,
        background: Background = "auto",
        axes: str | None = None,
        tolerance: Numbers = (),
        lesions: LesionChoices = "",
        instances: bool = False,
        per_label: Mapping[Any, Mapping[str, Any]] | None = None,
        convention_of: Mapping[str, str | Convention] | None = None,
        merged: Metrics = (),
        precision: str = "float64",
    ) -> "Settings":
        """Check the arguments. Each adapter brings the convention that it declares."""
        chosen = {_name(each): Convention.parse(each).signature for each in as_list(conventions)}
        rows = []
        if as_list(adapters):
            from maskgauge.adapters.table import adapter

            rows = [adapter(name) for name in as_list(adapters)]
        chosen |= {row.name: row.convention.signature for row in rows}
        if not chosen:
            raise InputError("no convention was asked for")
        if threshold is not None and not math.isfinite(threshold):
            raise InputError(f"the threshold must be a finite number, not {threshold}")
        if not {ignore_placement, instances} <= {True, False}:
            raise InputError("ignore_placement and instances must be true or false")
        steps = 1 if spacing is None else int(np.size(spacing))
        if not 1 <= steps <= 3:
            raise InputError(f"the spacing has {steps} values: give one, or one for each axis")
        named, tolerances = parse_labels(labels), numbers(tolerance, "LABEL=TOLERANCE")
        asked: list[Any] = (
            metrics.replace(",", " ").split() if isinstance(metrics, str) else as_list(metrics)
        )
        if metrics is DEFAULT_METRICS and (instances or tolerances):
            asked = [*INSTANCE_METRICS] if instances else [*asked[:-1], _OWN_TOLERANCE]
        own = {str(label): one for label, one in (per_label or {}).items()}
        for key in (key for one in own.values() for key in one if key not in _PER_LABEL):
            raise unknown("option of a label", key, _PER_LABEL)
        shared = f"{_words(lesions)} {'instances' * instances}".strip()
        rules = {label: one["lesions"] for label, one in own.items() if "lesions" in one}
        rules = {"*": "", **rules} if shared or rules else {}
        voids = () if ignore is None else _split(ignore)
        word = str(background).lower()
        settings = Settings(
            metrics=_distinct([*asked, *as_list(merged)], tolerances),
            conventions=chosen,
            adapters=list(dict.fromkeys(row.name for row in rows)),
            labels=named.unions,
            map=_renames(map),
            map_prediction=_renames(map_prediction),
            threshold=None if threshold is None else float(threshold),
            spacing=None if spacing is None else list(as_spacing(spacing, (2,) * steps)),
            unit=None if unit is None else parse_unit(unit),
            ignore_placement=ignore_placement,
            ignore=sorted({*named.ignore, *(_value(one, "an ignored value") for one in voids)}),
            background={"auto": 0, "none": None}[word]
            if word in ("auto", "none")
            else _value(word, "the background"),
            background_given=word != "auto",
            colours=bool(re.search(r"#[0-9a-fA-F]{6}", str(labels))),
            axes=None if axes is None else parse_axes(axes),
            tolerances=tolerances,
            slices={label: one["slices"] for label, one in own.items() if "slices" in one},
            lesions={
                label: str(Lesions.parse(f"{shared} {_words(one)}")) for label, one in rules.items()
            },
            convention_of={
                key: Convention.parse(one).signature for key, one in (convention_of or {}).items()
            },
            precision=precision,
            merged=[str(one) for one in as_list(merged)],
        )
        settings._check()
        return settings

    def _check(self) -> None:
        for value in self.named:
            if value in self.ignore:
                raise InputError(f"{value} is ignored, so it cannot be a label")
            if value == self.background:
                raise InputError(
                    f"{value} is the background: to score it as a class, pass --background none"
                )
        if self.instances and len(self.labels) > 1 == max(map(len, self.labels.values())):
            raise InputError(
                "instances are matched within one label: name their numbers as one union, "
                "as in --labels cells=1-12"
            )
        if self.precision not in TOLERANCES:
            raise unknown("precision", self.precision, TOLERANCES)
        for rule in self.slices.values():
            if rule not in SLICES:
                raise unknown("rule for slices", rule, SLICES)
        if self.tolerances and _OWN_TOLERANCE not in self.metrics:
            raise InputError("a tolerance for each label needs nsd, with no number, in --metrics")
        for tolerance in self.tolerances.values():
            Metric(kind="nsd", parameter=tolerance)
        for label in (*self.tolerances, *self.lesions, *self.slices):
            if self.labels and label not in (*self.labels, "*"):
                raise unknown("label", label, self.labels)
        for key in self.convention_of.keys() - {*self.metrics}:
            raise unknown("metric in convention_of", key, self.metrics)

    @cached_property
    def named(self) -> set[int]:
        """The values that are known to be classes."""
        return {value for union in self.labels.values() for value in union} | {*self.unscored}

    def renames(self, *, predicted: bool) -> dict[int, int]:
        """Return the new value of each that the maps rename in one kind of file."""
        shared = {pair[0]: pair[1] for pair in self.map}
        own = self.map_prediction if predicted else []
        return shared | {old: shared.get(new, new) for old, new in own}

    def parsed_metrics(self) -> dict[str, Metric]:
        """Return each metric under its name. If the tolerance is by label, it is any one's."""
        return self._metrics

    def parsed_conventions(self) -> dict[str, Convention]:
        return self._conventions

    def metrics_of(self, label: str) -> dict[str, Metric]:
        """Return the metrics that are measured on one label."""
        if not (self.tolerances or self.merged):
            return self._metrics
        own = {key: one for key, one in self._metrics.items() if self.applies(label, key)}
        if self.tolerances and _OWN_TOLERANCE in own:
            if (tolerance := self.tolerances.get(label, self.tolerances.get("*"))) is None:
                raise InputError(
                    f"label {label} has no tolerance: add it, or its organ, to --tolerance, "
                    "or add *=T for all other labels"
                )
            own[_OWN_TOLERANCE] = replace(own[_OWN_TOLERANCE], parameter=tolerance)
        return own

    @cached_property
    def ruled(self) -> set[str]:
        """The labels that have a tolerance, lesions or slices of their own."""
        return {*self.tolerances, *self.lesions, *self.slices} - {"*"}

    def rule_for(self, organ: str, label: str) -> str:
        """Return the name under which a label of an organ's file has its own rules, if any."""
        names = (f"{organ}/{label}", organ) if organ and label != MERGED else ()
        return next((name for name in names if name in self.ruled), label)

    def lesions_of(self, label: str) -> Lesions:
        """Return how one label's masks are split into lesions, and how those are matched."""
        return _lesions(self.lesions.get(label, self.lesions.get("*")))

    @property
    def instances(self) -> bool:
        """Whether the files' values number objects, and not classes."""
        return self.lesions_of("*").values == "instances"

    def applies(self, label: str, metric: str) -> bool:
        """Return whether a metric is measured on a label. A merged one is on the union alone."""
        return not self.merged or (metric in self.merged) == (label == MERGED)

    @cached_property
    def _metrics(self) -> dict[str, Metric]:
        return {key: _metric(key, self.tolerances) for key in self.metrics}

    @cached_property
    def _conventions(self) -> dict[str, Convention]:
        return {name: Convention.parse(text) for name, text in self.conventions.items()}

    @property
    def choices(self) -> str:
        """The part of a signature that states the meaning of values, and any lesion's rules."""
        used = [one for one in self._metrics.values() if one.row.family.startswith("lesion")]
        matches = {self.lesions_of("*").signature(one) for one in used}
        lesions = matches.pop() if len(matches) == 1 else str(self.lesions_of("*")) * bool(used)
        by_label = [*self.tolerances, *self.slices, *self.convention_of, *list(self.lesions)[1:]]
        return signature(
            label_signature(self.background, self.ignore),
            lesions,
            threshold=self.threshold,
            precision=self.precision.removesuffix("float64"),
            exceptions="see-methods" * bool(by_label),
        )


def numbers(given: Numbers, form: str) -> dict[str, float]:
    """Read a mapping, or text such as ``liver=5,aorta=2``."""
    try:
        return {str(name).strip(): float(number) for name, number in _pairs(given, form)}
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"{given!r} is not of the form {form}, with a number") from None


def _words(lesions: LesionChoices) -> str:
    """Return choices as words, so that later ones can override them."""
    text = signature(**lesions) if isinstance(lesions, Mapping) else str(lesions)
    return str(Lesions.parse(text)).replace("lesion_", "") if "lesion_" in text else text


_lesions = cache(Lesions.parse)


def _split(given: Any) -> list[str]:
    return [part for entry in as_list(given) for part in str(entry).split(",")]


def _pairs(given: Any, form: str) -> list[Any]:
    pairs = given.items() if isinstance(given, Mapping) else [p.split("=") for p in _split(given)]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{','.join(_split(given))!r} is not of the form {form}")
    return list(pairs)


def _metric(name: str | Metric, tolerances: Mapping[str, float]) -> Metric:
    if tolerances and name == _OWN_TOLERANCE:
        return Metric(kind="nsd", parameter=abs(next(iter(tolerances.values()))))
    return Metric.parse(name)


def _distinct(asked: list[str | Metric], tolerances: Mapping[str, float]) -> list[str]:
    """Return one name for each metric."""
    if not asked:
        raise InputError("no metric was asked for")
    names = {(_metric(one, tolerances), one == _OWN_TOLERANCE): str(one) for one in asked}
    return list(names.values())


def _name(convention: str | Convention) -> str:
    """Return a preset's name, or else the choices that are not the defaults."""
    if isinstance(convention, str) and "=" not in convention:
        return convention.lower()
    parsed = Convention.parse(convention)
    chosen = ((one, getattr(parsed, one.name)) for one in dataclasses.fields(parsed))
    return signature(**{one.name: value for one, value in chosen if value != one.default})


def _renames(renames: Renames) -> list[list[int]]:
    """Read ``"127=128,254=255"`` or a mapping."""
    pairs = _pairs(renames, "OLD=NEW")
    found = sorted([_value(value, "a mapped value") for value in pair] for pair in pairs)
    if len({old for old, _ in found}) < len(found):
        raise InputError("a map can rename each value once")
    return found


def _value(value: object, what: str) -> int:
    text = str(value).strip()
    try:
        return int(text[1:], 16) if re.fullmatch(r"#\w{6}", text) else int(text)
    except ValueError:
        raise InputError(f"{what} must be a whole number or a colour, not {value!r}") from None
