"""A library, and what one call to it gave."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from maskgauge.core.signature import signature

Status = Literal["value", "unsupported", "error"]


@dataclass(frozen=True, kw_only=True)
class Library:
    """The code that a worker really imported, and the versions that it ran on."""

    distribution: str
    version: str
    source: str
    python: str = ""
    dependencies: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def signature(self) -> str:
        return signature(library=self.distribution, version=self.version, source=self.source)

    def to_json(self) -> dict[str, Any]:
        """Return all but the distribution, which saved files give beside it."""
        return {key: value for key, value in vars(self).items() if key != "distribution"}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A value (NaN and inf are values), a refusal, or an error.

    Attributes
    ----------
    value
        NaN unless the status is ``value``.
    reason
        Why there is no value. An error's starts with its exception's name, ``Crash`` or ``Hang``.
    """

    status: Status = "value"
    value: float = math.nan
    reason: str = ""

    @property
    def finite(self) -> bool:
        return math.isfinite(self.value)

    @property
    def kind(self) -> str:
        """One of ``number``, ``NaN``, ``inf``, ``-inf``, ``error`` and ``unsupported``."""
        if self.status != "value":
            return self.status
        if self.finite:
            return "number"
        return "NaN" if math.isnan(self.value) else str(self.value)

    @property
    def cell(self) -> float | str | None:
        """For a table: the value, an error's name, or nothing."""
        if self.status == "unsupported":
            return None
        return self.value if self.status == "value" else str(self)

    def __str__(self) -> str:
        if self.status == "error":
            return self.reason.partition(":")[0]
        return f"{self.value:.7g}" if self.finite else self.kind
