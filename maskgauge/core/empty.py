"""Named policies for pairs in which a mask is empty."""

import math
from dataclasses import dataclass

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.metric import Metric

POLICIES = {
    "inf": "a miss is infinitely far; two empty masks are undefined",
    "diagonal": "a miss lies one image diagonal away; two empty masks are undefined",
    "brats": "a miss lies 374 away; two empty masks are a perfect match",
    "exclude": "any pair with an empty mask is undefined, and counted",
}
_BRATS_PENALTY = 374.0


@dataclass(frozen=True, kw_only=True)
class EmptyPolicy:
    """A key of `POLICIES`, or a fixed penalty named by its number."""

    name: str

    @staticmethod
    def parse(policy: "str | float | EmptyPolicy") -> "EmptyPolicy":
        """Return the policy of a name, or of a penalty in the spacing's unit."""
        if str(policy) in POLICIES or isinstance(policy, EmptyPolicy):
            return EmptyPolicy(name=str(policy))
        try:
            penalty = float(policy)
        except (TypeError, ValueError):
            raise unknown("empty policy", policy, POLICIES) from None
        if not penalty > 0:
            raise InputError(f"the penalty for a miss must be positive, not {policy}")
        return EmptyPolicy(name=repr(penalty).removesuffix(".0"))

    def apply(self, metric: Metric, value: float, *, empty_masks: int, diagonal: float) -> float:
        """Return what stands for the default `value` when `empty_masks` of the two are empty."""
        if empty_masks == 0 or self.name == "inf":
            return value
        if self.name == "exclude":
            return math.nan
        if empty_masks == 2:
            return metric.best if self.name == "brats" and math.isnan(value) else value
        if not metric.row.penalties:
            return value
        named = {"diagonal": diagonal, "brats": _BRATS_PENALTY}
        return metric.penalised(float(named.get(self.name, self.name)))

    def __str__(self) -> str:
        return self.name
