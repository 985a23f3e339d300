"""Weighted distances in both directions: what every distance metric is reduced from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Value = TypeVar("Value")


class once(Generic[Value]):
    """`cached_property` without the lock with which Python 3.11 makes all threads take turns."""

    def __init__(self, method: Callable[[Any], Value]) -> None:
        self._method = method

    def __get__(self, instance: Any, owner: type) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._method.__name__] = self._method(instance)
        return value


@dataclass(frozen=True, kw_only=True, eq=False)
class Directed:
    """The distance from each point of one set to the other set.

    Attributes
    ----------
    distances
        One for each listed point, in no particular order. All are inf if the other set is empty.
    weights
        One for each listed point, or None for unit weights.
    zeros
        How many more points, of unit weight, lie at distance 0. Filled masks leave their
        overlap unlisted.
    """

    distances: Floats
    weights: Floats | None = None
    zeros: int = 0

    @once
    def count(self) -> int:
        """The number of points."""
        return len(self.distances) + self.zeros

    @once
    def weight(self) -> float:
        """The weight of all the points."""
        return float(self.count if self.weights is None else self.weights.sum())

    @once
    def largest(self) -> float:
        """The largest distance."""
        return float(self.distances.max(initial=0.0))

    @once
    def summed(self) -> float:
        """The weighted sum of the distances."""
        return self.total(self.distances)

    @once
    def ascending(self) -> Floats:
        """The listed distances in order. np.partition is several times slower on so many ties."""
        return np.sort(self.distances)

    @once
    def cumulative(self) -> tuple[Floats, Floats]:
        """Weighted distances in order, and the weight reached at each. One stands for all zeros."""
        assert self.weights is not None
        touching = self.distances == 0
        (order,), first = (~touching).nonzero(), touching.nonzero()[0][:1]
        order = order[self.distances[order].argsort()]
        order, at_zero = np.concatenate([first, order]), self.total(touching)
        reached = self.weights[order]
        reached[: len(first)] = at_zero
        return self.distances[order], reached.cumsum(out=reached)

    def total(self, values: Floats | NDArray[np.bool_]) -> float:
        """Return the weighted sum of one value for each listed point."""
        if self.weights is None:
            return float(
                np.count_nonzero(values) if values.dtype == bool else np.add.reduce(values)
            )
        return float(np.add.reduce(values * self.weights))


def pooled(first: Directed, second: Directed) -> Directed:
    """Return both lists as one. `first` keeps it, so that it is sorted once."""
    both: Directed
    partner, both = vars(first).get("pooled", (None, first))
    if partner is not second:
        weights = [side.weights for side in (first, second) if side.weights is not None]
        both = Directed(
            distances=np.concatenate([first.distances, second.distances]),
            weights=np.concatenate(weights) if weights else None,
            zeros=first.zeros + second.zeros,
        )
        vars(first)["pooled"] = second, both
    return both
