"""What a measurement returns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from maskgauge._version import __version__
from maskgauge.core.errors import InputError
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.signature import signature
from maskgauge.core.table import Column, Table, Tabular

Point = tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Farthest:
    """The pair of points that attains ``hd``, in the spacing's unit and the array's axis order."""

    reference: Point
    prediction: Point
    distance: float


class Values(Mapping[str, float], Tabular):
    """Floats under the names they were asked by, each with a signature.

    Any other name of the same metric finds the value too.

    Examples
    --------
    >>> Values({"jaccard": 0.5}, choices="")["iou"]
    0.5
    """

    def __init__(
        self,
        values: Mapping[str, float],
        *,
        choices: str,
        empty: str = "inf",
        labels: str = "",
        lesions: Lesions | None = None,
        axes: str | None = None,
        farthest: Callable[[], Farthest | None] | None = None,
    ) -> None:
        self._values = dict(values)
        self._choices = choices
        self._empty = empty
        self._labels, self._lesions, self._axes = labels, lesions, axes
        self._farthest = farthest

    @cached_property
    def farthest(self) -> Farthest | None:
        """The pair of points that attains ``hd``, or None if a set is empty."""
        return self._farthest() if self._farthest else None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "farthest": self.farthest, "_farthest": None}

    def signature(self, name: str | Metric) -> str:
        """Return the text that says exactly how one value was measured."""
        metric = Metric.parse(self._key(name))
        return signature(
            signature(metric=metric),
            self._choices if metric.needs_convention else "",
            self._lesions.signature(metric) if self._lesions else "",
            self._labels,
            axes=self._axes if metric.per_lesion.kind in ("cldice", "apl") else None,
            empty=self._empty,
            maskgauge=__version__,
        )

    @property
    def signatures(self) -> dict[str, str]:
        """The signature of every value."""
        return {name: self.signature(name) for name in self}

    def table(self) -> Table:
        return Table(
            label="values",
            title="Measured values",
            columns=[Column(name="metric"), Column(name="value"), Column(name="signature")],
            rows=[(name, value, self.signature(name)) for name, value in self.items()],
        )

    def _key(self, name: str | Metric) -> str:
        if name in self._values:
            return str(name)
        try:
            return {Metric.parse(key): key for key in self._values}[Metric.parse(name)]
        except (InputError, KeyError):
            raise KeyError(name) from None

    def __getitem__(self, name: str | Metric) -> float:
        return self._values[self._key(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Values({self._values})"
