"""Weighted distances in both directions: what every distance metric is reduced from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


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

    @property
    def count(self) -> int:
        """The number of points."""
        return len(self.distances) + self.zeros

    @property
    def weight(self) -> float:
        """The weight of all the points."""
        return float(self.count if self.weights is None else self.weights.sum())

    def total(self, values: Floats | NDArray[np.bool_]) -> float:
        """Return the weighted sum of one value for each listed point."""
        return float((values if self.weights is None else values * self.weights).sum())


def pooled(first: Directed, second: Directed) -> Directed:
    """Return both lists as one."""
    weights = [side.weights for side in (first, second) if side.weights is not None]
    return Directed(
        distances=np.concatenate([first.distances, second.distances]),
        weights=np.concatenate(weights) if weights else None,
        zeros=first.zeros + second.zeros,
    )
