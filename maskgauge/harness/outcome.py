"""What one call to a library gave."""

import math
from dataclasses import dataclass
from typing import Literal

Status = Literal["value", "unsupported", "error"]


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
