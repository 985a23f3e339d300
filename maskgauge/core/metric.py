"""Metrics: the formulas, as hashable values whose printed names parse back."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal, cast

from maskgauge.core.errors import InputError, unknown

Direction = Literal["from-ref", "from-pred"]

DISTANCE_KINDS = {
    "hd": "the largest distance; hd95, hd99.5, ... are percentiles",
    "phd": "phd@F, the partial distance: the K-th smallest, K = ceil(F x n)",
    "mhd": "the larger of the two directed means",
    "masd": "the mean of the two directed means",
    "assd": "the mean of both lists together",
    "ahd": "the sum of the two directed means",
    "asd": "one directed mean: asd:from-ref or asd:from-pred",
    "mse": "the mean squared distance of both lists together",
    "rmse": "the root of mse",
    "nsd": "nsd@T, the share of points within T",
    "hd-squared": "the square of hd",
    "chamfer-squared": "the sum of the two directed mean squared distances",
}
OVERLAP_KINDS = {
    "dice": "2TP / (2TP + FP + FN)",
    "iou": "TP / (TP + FP + FN)",
    "sensitivity": "TP / (TP + FN)",
    "ppv": "TP / (TP + FP)",
    "specificity": "TN / (TN + FP), over the whole image",
    "fpvf": "FP / (TP + FN)",
    "fnvf": "FN / (TP + FN)",
    "voe": "1 - iou",
    "ve": "(|P| - |R|) / |R|",
}
ALIASES = {"jaccard": "iou", "recall": "sensitivity", "precision": "ppv"}

_DIRECTABLE = {"hd", "phd", "asd", "mse", "rmse", "nsd", "hd-squared"}
_SQUARED = {"mse", "hd-squared", "chamfer-squared"}
_BEST_AT_ONE = {"nsd", "dice", "iou", "sensitivity", "ppv", "specificity"}
_SUGGESTED = ["hd95", "nsd@2", "phd@0.8", *DISTANCE_KINDS, *OVERLAP_KINDS, *ALIASES]
_NAME = re.compile(
    r"(?:hd(?P<percentile>\d+(?:\.\d+)?)|(?P<kind>[a-z-]+)(?:@(?P<at>-?\d*\.?\d+(?:e-?\d+)?))?)"
    r"(?::(?P<direction>from-ref|from-pred))?"
)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A formula, apart from the convention that supplies its points.

    Attributes
    ----------
    kind
        A key of `DISTANCE_KINDS` or `OVERLAP_KINDS`.
    parameter
        The percentile of ``hd``, the fraction of ``phd`` or the tolerance of ``nsd``.
    direction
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
        if kind not in DISTANCE_KINDS and kind not in OVERLAP_KINDS:
            raise unknown("metric", kind, _SUGGESTED)
        if kind == "hd" and number is not None and not 0 <= number <= 100:
            raise InputError(f"the percentile of hd must be from 0 to 100, not {number:g}")
        if kind == "phd" and (number is None or not 0 < number <= 1):
            raise InputError("phd needs a fraction in (0, 1], as in 'phd@0.8'")
        if kind == "nsd" and (number is None or not 0 <= number < math.inf):
            raise InputError("nsd needs a finite tolerance of 0 or more, as in 'nsd@2'")
        if kind not in ("hd", "phd", "nsd") and number is not None:
            raise InputError(f"{kind} takes no number")
        if kind == "asd" and self.direction is None:
            raise InputError(
                "'asd' means several things: use 'asd:from-ref', 'asd:from-pred', 'assd' or 'masd'"
            )
        if self.direction and kind not in _DIRECTABLE:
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
        if isinstance(names, str):
            return {names: _parse(names)}
        listed = names if isinstance(names, Iterable) else [names]
        metrics = {str(name): Metric.parse(name) for name in listed}
        if not metrics:
            raise InputError("no metric was asked for")
        return metrics

    @property
    def is_overlap(self) -> bool:
        """Whether voxel counts decide the value, so that it needs no convention."""
        return self.kind in OVERLAP_KINDS

    @property
    def length_power(self) -> int:
        """The power of the spacing's unit in the value: 0 for shares, 1 for mm, 2 for mm²."""
        if self.is_overlap or self.kind == "nsd":
            return 0
        return 2 if self.kind in _SQUARED else 1

    @property
    def best(self) -> float:
        """The value of a perfect prediction. Nearer to it is better."""
        return 1.0 if self.kind in _BEST_AT_ONE else 0.0

    def __str__(self) -> str:
        name = self.kind
        if self.parameter is not None:
            number = format(Decimal(repr(float(self.parameter))).normalize(), "f")
            name += number if self.kind == "hd" else f"@{number}"
        return f"{name}:{self.direction}" if self.direction else name


@lru_cache(maxsize=1024)
def _parse(name: str) -> Metric:
    found = _NAME.fullmatch(name.strip().lower())
    if not found or (found["kind"] == "hd" and found["at"]):
        raise unknown("metric", name, _SUGGESTED)
    kind = found["kind"] or "hd"
    number = found["percentile"] or found["at"]
    return Metric(
        kind=ALIASES.get(kind, kind),
        parameter=float(number) if number else None,
        direction=cast(Direction | None, found["direction"]),
    )
