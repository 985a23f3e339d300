"""Methods side by side on one metric: what each loses, and the paired tests between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.datasets.statistics.averaging import Grid, Sample
from maskgauge.datasets.statistics.inference import (
    SIGNIFICANCE,
    Floats,
    holm,
    normal_p,
    ratio,
    resampled_signed_ranks,
    signed_rank_tests,
)

Bools = NDArray[np.bool_]

# Means this close, relatively, are tied: the order of a sum must not pick a winner.
_ROUNDING = 1e-12
# What a miss weighs in a paired difference: more than any finite distance.
_MISS = 1e12


def ranks(*keys: Floats) -> NDArray[np.int64]:
    """Rank the first axis by each key in turn, the smallest first and NaN last.

    Tied methods share the better rank.
    """
    ahead, tied = np.False_, np.True_
    for key in keys:
        key = np.nan_to_num(key, nan=1e308, posinf=1e307)
        less = key[None] < (key - _ROUNDING * np.abs(key))[:, None]
        ahead, tied = ahead | (tied & less), tied & ~less & ~less.swapaxes(0, 1)
    return np.asarray(1 + ahead.sum(axis=1))


class PairedTests:
    """Two-sided Wilcoxon signed-rank tests between all pairs of methods, with Holm's correction.

    Attributes
    ----------
    first, second
        The methods of each pair.
    leads
        How much less the first loses than the second, as (pair, case). NaN if they share no value.
    """

    def __init__(self, methods: int, leads: Floats) -> None:
        self.methods, self.leads = methods, leads.astype(np.float32)
        self.first, self.second = np.triu_indices(methods, 1)
        self.cases = (~np.isnan(leads)).sum(axis=1)
        self.p, self._first_ahead = signed_rank_tests(leads)
        self.adjusted = holm(self.p)

    @cached_property
    def beats(self) -> Bools:
        """Whether each row's method is significantly better than each column's."""
        return self._beats(self.adjusted, self._first_ahead)

    def pair(self, one: int, other: int) -> int:
        """Return the index of two methods' pair."""
        low, high = sorted((one, other))
        return low * (2 * self.methods - low - 3) // 2 + high - 1

    def resampled_wins(self, weights: Floats) -> Floats:
        """Return how many others each method beats, as (method, resample), by the normal limit."""
        z = np.array([resampled_signed_ranks(lead, weights) for lead in self.leads])
        return np.asarray(self._beats(holm(normal_p(z.T)).T, z > 0).sum(axis=1), float)

    def _beats(self, adjusted: Floats, first_ahead: Bools) -> Bools:
        beats = np.zeros((self.methods, self.methods, *adjusted.shape[1:]), bool)
        beats[self.first, self.second] = (adjusted < SIGNIFICANCE) & first_ahead
        beats[self.second, self.first] = (adjusted < SIGNIFICANCE) & ~first_ahead
        return beats


@dataclass(frozen=True)
class Losses:
    """One metric's values, as (method, entry), and how far each lies from the best possible."""

    grid: Grid
    metric: str
    convention: str
    empty: str

    @staticmethod
    def of(grid: Grid, metric: str, convention: str = "", empty: str = "") -> "Losses":
        """Return the losses under a convention and an empty policy, by default the shown ones."""
        return Losses(grid, metric, convention, empty or grid.scores.empty)

    @property
    def values(self) -> Floats:
        """The values. Like the rest they are large and quick to find, so they are not kept."""
        return self.grid.values(self.metric, self.convention, self.empty)

    @property
    def losses(self) -> Floats:
        """The distances from the best value."""
        losses = np.abs(self.values - self.grid.metrics[self.metric].best)
        # Some metrics are 0/0 for a miss, as ppv is. That must not spare a method a hard case.
        # Nor must a file that it left out where the others have a false positive.
        contested = (self.grid.has("ok") | ~(self.grid.has("miss") | np.isnan(losses))).any(axis=0)
        losses[self._undefined("miss") & contested] = np.inf
        return losses

    @property
    def rightly_empty(self) -> Bools:
        """Finding nothing where there is nothing has no value, but it beats a false positive."""
        return self._undefined("both-empty")

    def _undefined(self, status: str) -> Bools:
        grid = self.grid
        counts = self.empty != "exclude" and not np.isnan(grid.metrics[self.metric].best)
        measured = grid.applies(self.metric)[grid.label] & counts
        return np.asarray(grid.has(status) & measured & np.isnan(self.values))

    def by_mean(self, average: str, weights: Floats | None = None) -> list[Floats]:
        """Return the keys that rank the means, each as (method, column of `weights`)."""
        return self._keys(self._sample(average).overall(weights))

    def by_label(self) -> list[Floats]:
        """Return the keys that rank each label's means, each as (method, label)."""
        return self._keys(self._sample(self.grid.analysis.average).by_label())

    def of_label(self, label: int, weights: Floats) -> list[Floats]:
        """Return the keys that rank one label's means, each as (method, column of `weights`)."""
        return self._keys(self._sample(self.grid.analysis.average).of_label(label, weights))

    def leading(self, count: int) -> list[int]:
        """Return the methods with the best means, in their own order. After an error, the first."""
        keys = [] if self.grid.scores.errors else self.by_mean(self.grid.analysis.average)
        order = np.lexsort(
            [np.arange(len(self.grid.methods)), *(key[:, 0] for key in reversed(keys))]
        )
        return sorted(order[:count].tolist())

    def mean_ranks(self, average: str, weights: Floats | None = None) -> Floats:
        """Rank the methods on each entry that all have a value for, and average those ranks."""
        return Sample.of(self.grid, self._entry_ranks, average).overall(weights)

    @cached_property
    def tests(self) -> PairedTests:
        """The tests on each case's mean over the labels that both methods have a value for."""
        return _all_pairs(self._sides(), self.grid.by_subject)

    def leads_significantly(self, leaders: NDArray[np.intp]) -> Bools:
        """Return whether each label's leader beats every other method on that label."""
        grid, sides, count = self.grid, self._sides(), len(self.grid.methods)
        own = sides[:, leaders[grid.label], np.arange(len(grid.label))]
        leads = grid.subject_means(grid.spread_out(_leads(own, sides, np.asarray)))
        p, ahead = signed_rank_tests(leads.reshape(-1, grid.subjects))
        p = np.where(ahead, p, 1).reshape(count, -1)
        p[leaders, np.arange(len(leaders))] = 0
        # Holm's factor lies between 1 and the number of pairs. Only in between do the rest matter.
        significant: Bools = p.max(axis=0) * count * (count - 1) / 2 < SIGNIFICANCE
        for label in np.flatnonzero(~significant & (p.max(axis=0) < SIGNIFICANCE)):
            members = grid.members[label]
            beats = _all_pairs(sides[..., members], partial(grid.by_subject, entries=members)).beats
            significant[label] = beats[leaders[label]].sum() == count - 1
        return significant

    def _sample(self, average: str) -> Sample:
        """Return the share of infinite losses and the mean of the rest, to be averaged alike.

        Ranking by one and then the other is the limit of an ever larger penalty.
        """
        if self.grid.pools(self.metric, average):
            return self.grid.sample(self.metric, self.values, average, self.empty)
        losses = self.losses
        infinite = np.isinf(losses)
        parts = [np.where(np.isnan(losses), np.nan, infinite)] if infinite.any() else []
        return Sample.of(self.grid, np.array([*parts, np.where(infinite, 0, losses)]), average)

    def _keys(self, means: Floats) -> list[Floats]:
        pooled = means.ndim == 2
        return [np.abs(means - self.grid.metrics[self.metric].best)] if pooled else list(means)

    @cached_property
    def _entry_ranks(self) -> Floats:
        losses = np.where(self.rightly_empty, 0, self.losses).astype(np.float32)
        losses[:, self.rightly_empty.all(axis=0)] = np.nan
        better = sum(other < losses for other in losses)
        return np.where(np.isnan(losses).any(axis=0), np.nan, 1.0 + better)

    def _sides(self) -> Floats:
        """Return each finite loss, and whether it is infinite, known or rightly empty."""
        losses, empty = self.losses, self.rightly_empty
        finite = np.where(np.isfinite(losses), losses, 0)
        return np.array([finite, np.isinf(losses), ~np.isnan(losses) | empty, empty])


def _all_pairs(sides: Floats, by_case: Callable[[Any], Floats]) -> PairedTests:
    count = sides.shape[1]
    leads = [_leads(sides[:, one], sides[:, one + 1 :], by_case) for one in range(count - 1)]
    return PairedTests(count, np.vstack(leads))


def _leads(one: Floats, others: Floats, by_case: Callable[[Any], Floats]) -> Floats:
    """Return how much less one method loses than each other, on the entries that both know."""
    paired = one[2] * others[2] - one[3] * others[3]
    lead = by_case((others[0] - one[0]) * paired)
    lead[np.abs(lead) <= _ROUNDING * by_case(one[0])] = 0
    return ratio(lead + _MISS * by_case((others[1] - one[1]) * paired), by_case(paired))
