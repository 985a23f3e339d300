"""Ranking methods under every convention and empty policy, with a bootstrap and paired tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.empty import POLICIES
from maskgauge.datasets.results import Scores

RESAMPLES = 1000
SIGNIFICANCE = 0.05
ANY_CONVENTION = "any"

Floats = NDArray[np.float64]

# Means this close, relatively, are tied: the order of a sum must not pick a winner.
_ROUNDING = 1e-12
# What a miss weighs in a paired difference: more than any finite distance.
_MISS = 1e12


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One method in one ranking.

    Attributes
    ----------
    mean
        The mean of its defined values. For a signed metric, of their sizes.
    rank
        1 for the best. Tied methods share the better rank.
    wins, ranks
        The share of bootstrap resamples that it wins, and their central 95% of ranks. With one
        case there are none.
    """

    mean: float
    rank: int
    wins: float | None
    ranks: tuple[int, int] | None


@dataclass(frozen=True, kw_only=True)
class PairedTest:
    """A two-sided Wilcoxon signed-rank test on two methods' means for each case.

    `better` is the method that it favours at `SIGNIFICANCE`, or None.
    """

    methods: tuple[str, str]
    cases: int
    p: float
    better: str | None


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The methods on one metric, under one convention and one empty policy."""

    metric: str
    convention: str
    empty: str
    standings: Mapping[str, Standing]
    tests: Sequence[PairedTest]

    @property
    def winners(self) -> tuple[str, ...]:
        return tuple(name for name, standing in self.standings.items() if standing.rank == 1)


def rank_methods(scores: Scores) -> list[Ranking]:
    """Return every ranking, the scoring's own policy first. One method has none.

    An entry that is an error for any method is left out for all. Each metric's paired tests set
    the winner of its first ranking against every other method.
    """
    methods, statuses = list(scores.entries), scores.statuses
    usable = (statuses != "error").all(axis=0)
    if len(methods) < 2 or not usable.any():
        return []
    cases = np.unique(
        [entry.pair.case for entry in scores.entries[methods[0]]], return_inverse=True
    )[1]
    cases = np.unique(cases[usable], return_inverse=True)[1]
    count = int(cases.max()) + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), draws]) if count > 1 else np.ones((1, 1))
    some_empty = (statuses[:, usable] != "ok").any()
    policies = dict.fromkeys([scores.empty, *(POLICIES if some_empty else ())])
    # Some metrics are 0/0 for a miss, as ppv is. That must not spare a method a hard case.
    failed = ((statuses == "miss") & (statuses == "ok").any(axis=0))[:, usable]
    both_empty = (statuses == "both-empty")[:, usable]
    values = {policy: scores.values(policy)[:, usable] for policy in policies}

    rankings = []
    for index, (key, metric) in enumerate(scores.settings.parsed_metrics().items()):
        conventions = (
            list(scores.settings.conventions) if metric.needs_convention else [ANY_CONVENTION]
        )
        leader = None
        for policy in policies:
            for column, convention in enumerate(conventions):
                own = np.abs(values[policy][:, :, column, index])
                if np.isnan(own).all():
                    continue
                losses, counted = np.abs(own - metric.best), np.isnan(own) & (policy != "exclude")
                losses[counted & failed] = np.inf
                ranks = _ranks(*_means(_by_case(losses, cases) @ weights.T))
                leader = int(ranks[:, 0].argmin()) if leader is None else leader
                tests = _tests(methods, leader, losses, counted & both_empty, cases)
                rankings.append(
                    Ranking(
                        metric=key,
                        convention=convention,
                        empty=policy,
                        standings=dict(zip(methods, _standings(own, ranks), strict=True)),
                        tests=list(tests) if count > 1 else [],
                    )
                )
    return rankings


def defined_mean(values: Floats) -> float:
    """Return the mean of the values that are not NaN. An infinite one makes it infinite."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan


def _by_case(losses: Floats, cases: NDArray[np.intp]) -> Floats:
    """Return the infinite count, finite sum and defined count, as (3, method, case)."""
    parts = [np.isinf(losses), np.where(np.isfinite(losses), losses, 0), ~np.isnan(losses)]
    return np.array([[np.bincount(cases, own) for own in part] for part in parts])


def _means(totals: NDArray[Any]) -> tuple[Floats, Floats]:
    """Return the share of infinite losses and the mean of the rest, NaN where none is defined."""
    defined = np.where(totals[2], totals[2], np.nan)
    return totals[0] / defined, totals[1] / defined


def _ranks(misses: Floats, losses: Floats) -> NDArray[np.int64]:
    """Rank (method, resample) by misses, then by loss: the limit of an ever larger penalty."""
    misses = np.nan_to_num(misses, nan=2)  # A method with no defined value comes last.
    beaten = (misses[None] < misses[:, None]) | (
        (misses[None] == misses[:, None]) & (losses[None] < losses[:, None] * (1 - _ROUNDING))
    )
    ranks: NDArray[np.int64] = 1 + beaten.sum(axis=1)
    return ranks


def _standings(values: Floats, ranks: NDArray[np.int64]) -> list[Standing]:
    resampled = ranks[:, 1:]
    shares = (resampled == 1) / (resampled == 1).sum(axis=0)
    standings = []
    for own, rank, drawn, share in zip(values, ranks[:, 0], resampled, shares, strict=True):
        wins = interval = None
        if drawn.size:
            low, high = np.quantile(drawn, [0.025, 0.975], method="inverted_cdf")
            wins, interval = float(share.mean()), (int(low), int(high))
        standings.append(
            Standing(mean=defined_mean(own), rank=int(rank), wins=wins, ranks=interval)
        )
    return standings


def _tests(
    methods: list[str],
    leader: int,
    losses: Floats,
    rightly_empty: NDArray[np.bool_],
    cases: NDArray[np.intp],
) -> Iterator[PairedTest]:
    """Test the leader against each other method, on the entries that both have a value for.

    Finding nothing where there is nothing has no value, but it beats a false positive.
    """
    for other, name in enumerate(methods):
        if other == leader:
            continue
        both = losses[[leader, other]]
        unpaired = np.isnan(both).all(axis=0)
        both[rightly_empty[[leader, other]]] = 0
        both[:, unpaired | np.isnan(both).any(axis=0)] = np.nan
        misses, means = _means(_by_case(both, cases))
        finite = means[1] - means[0]
        finite[np.abs(finite) <= _ROUNDING * means[0]] = 0
        lead = (misses[1] - misses[0]) * _MISS + finite
        lead = lead[~np.isnan(lead)]
        p, ahead = _signed_rank_test(lead[lead != 0])
        better = (methods[leader] if ahead else name) if p < SIGNIFICANCE else None
        yield PairedTest(methods=(methods[leader], name), cases=len(lead), p=p, better=better)


def _signed_rank_test(differences: Floats) -> tuple[float, bool]:
    """Return the p-value, and whether the positive differences outrank the negative ones."""
    from scipy.stats import rankdata

    # Equal but for rounding is tied. Only the signed ranks matter, and rankings share many.
    sizes = np.abs(differences).astype(np.float32)
    signed = np.sort(rankdata(sizes) * np.sign(differences))
    return _p_value(tuple(signed.tolist())), bool(signed.sum() > 0)


@lru_cache(maxsize=256)
def _p_value(signed_ranks: tuple[float, ...]) -> float:
    from scipy.stats import wilcoxon

    return float(wilcoxon(signed_ranks).pvalue) if len(signed_ranks) > 1 else 1.0
