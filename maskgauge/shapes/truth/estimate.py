"""A true value with its error."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TrueValue:
    """The value of a metric on continuous shapes.

    Attributes
    ----------
    value
        In the shapes' unit of length, its square, or a fraction, as the metric has it.
    error
        An estimate of how far `value` may be off, in the same unit. 0 for a closed form.
    """

    value: float
    error: float = 0.0


def combine(formula: Callable[..., float], *terms: TrueValue) -> TrueValue:
    """Apply `formula`, which must rise or fall with all its terms together, and carry the error."""
    value, low, high = (
        float(formula(*(max(term.value + sign * term.error, 0.0) for term in terms)))
        for sign in (0, -1, 1)
    )
    return TrueValue(value=value, error=max(abs(low - value), abs(high - value)))
