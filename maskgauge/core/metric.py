"""Metrics: the formulas, as hashable values whose printed names parse back."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal, cast

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.kinds import ALIASES, KINDS, LESION_WISE, Kind

Direction = Literal["from-ref", "from-pred"]

_ROWS = KINDS | LESION_WISE
_EXAMPLES = [row.parameter.example for row in KINDS.values() if row.parameter]
_SUGGESTED = [*_EXAMPLES, *KINDS, *ALIASES, "lesion-dice", "lesion-hd95"]
# In papers these names mostly count lesions, so the means over lesions are written in full.
_AMBIGUOUS = {"lesion-sensitivity": "lesion-recall", "lesion-ppv": "lesion-precision"}
_NAME = re.compile(
    r"(?P<each>lesion-?wise-|lesion-(?!f1|precision|recall))?"
    r"(?:hd(?P<percentile>\d+(?:\.\d+)?)|(?P<kind>[a-z-]+1?)(?:@(?P<at>-?\d*\.?\d+(?:e-?\d+)?))?)"
    r"(?::(?P<direction>from-ref|from-pred))?"
)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A formula, apart from the convention that supplies its points.

    Parameters
    ----------
    kind : str
        The name without its number or direction.
    parameter : float, optional
        The percentile of ``hd``, or the number after ``@``, such as the tolerance of ``nsd``.
    direction : {"from-ref", "from-pred"}, optional
        The one list of distances to use, or None for both.

    Examples
    --------
    >>> str(Metric.parse("HD95.0:from-ref"))
    'hd95:from-ref'
    """

    kind: str
    parameter: float | None = None
    direction: Direction | None = None

    def __post_init__(self) -> None:
        kind, number = self.kind, self.parameter
        if kind not in _ROWS:
            raise unknown("metric", kind, _SUGGESTED)
        if not (takes := self.row.parameter):
            if number is not None:
                raise InputError(f"{kind} takes no number")
        elif not (takes.optional if number is None else takes.low <= number <= takes.high):
            raise InputError(f"{kind} needs a {takes.name} {takes.span}, as in '{takes.example}'")
        if kind in ("asd", "lesion-asd") and self.direction is None:
            raise InputError(
                "'asd' means several things: use 'asd:from-ref', 'asd:from-pred', 'assd' or 'masd'"
            )
        if self.direction and not self.row.directed:
            raise InputError(f"{kind} has no directed form; the directed mean is 'asd:from-ref'")

    @staticmethod
    def parse(name: "str | Metric") -> "Metric":
        """Return the metric that `name` stands for."""
        if isinstance(name, Metric):
            return name
        if not isinstance(name, str):
            raise unknown("metric", name, _SUGGESTED)
        return _parse(name)

    @staticmethod
    def parse_all(names: "str | Metric | Iterable[str | Metric]") -> "dict[str, Metric]":
        """Return one metric or several, each under the name it was asked by."""
        listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
        metrics = {str(name): Metric.parse(name) for name in listed}
        if not metrics:
            raise InputError("no metric was asked for")
        return metrics

    @cached_property
    def row(self) -> Kind:
        """What the table of metrics says of its kind."""
        return _ROWS[self.kind]

    @cached_property
    def needs_convention(self) -> bool:
        """Whether the value depends on the choice of points and weights."""
        return self.per_lesion.row.family == "distance"

    @property
    def per_lesion(self) -> "Metric":
        """The metric of which a lesion-wise one is the mean. Any other is its own."""
        wise = self.kind in LESION_WISE
        return replace(self, kind=self.kind.removeprefix("lesion-")) if wise else self

    @property
    def length_power(self) -> int:
        """The power of the spacing's unit in the value: 0 for shares, 1 for mm, 2 for mm²."""
        return self.row.length_power

    @property
    def best(self) -> float:
        """The value of a perfect prediction. Nearer to it is better."""
        return self.row.best

    def unit(self, length: str) -> str:
        """Return the value's unit, given the spacing's. A share or a count has none."""
        return self.row.unit or ["", length, f"{length}^2"][self.length_power]

    def penalised(self, distance: float) -> float:
        """Return a distance metric's value if every point lay `distance` away."""
        return float(distance**self.length_power * self.row.penalties)

    def __str__(self) -> str:
        name = self.kind.replace("-", "wise-") if self.kind in _AMBIGUOUS else self.kind
        if self.parameter is not None:
            number = format(Decimal(repr(float(self.parameter))).normalize(), "f")
            name += number if self.kind in ("hd", "lesion-hd") else f"@{number}"
        return f"{name}:{self.direction}" if self.direction else name


@lru_cache(maxsize=1024)
def _parse(name: str) -> Metric:
    found = _NAME.fullmatch(name.strip().lower())
    if not found or (found["kind"] == "hd" and found["at"]):
        raise unknown("metric", name, _SUGGESTED)
    kind = found["kind"] or "hd"
    kind = ALIASES.get(kind, kind)
    if found["each"]:
        kind = f"lesion-{kind}"
        if kind in _AMBIGUOUS and "wise" not in found["each"]:
            raise InputError(
                f"{name!r} means two things: use {_AMBIGUOUS[kind]!r} to count lesions, or "
                f"'{Metric(kind=kind)}' for the mean over them"
            )
    number = found["percentile"] or found["at"]
    return Metric(
        kind=kind,
        parameter=float(number) if number else None,
        direction=cast(Direction | None, found["direction"]),
    )
