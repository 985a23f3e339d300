"""Ranking methods under every convention and empty policy, on each metric and overall."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.empty import POLICIES
from maskgauge.datasets.analysis import AVERAGES
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.comparing import Losses, PairedTests, ranks
from maskgauge.datasets.statistics.inference import Floats, resamples

ANY_CONVENTION = "any"
OVERALL = "overall"


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One method in one ranking.

    Attributes
    ----------
    mean
        The mean of its defined values or, for a signed metric, of their sizes. Overall, the
        weighted mean of its ranks.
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

    `adjusted` is `p` after Holm's correction over all pairs, and `better` is the method that it
    favours at 0.05, or None.
    """

    methods: tuple[str, str]
    cases: int
    p: float
    adjusted: float
    better: str | None


class Contest:
    """The methods on one metric, ranked by the analysis's rule."""

    def __init__(self, losses: Losses) -> None:
        self.losses, self.grid = losses, losses.grid
        self._keys: dict[tuple[str, bool], list[Floats]] = {}

    def keys(self, average: str, resampled: bool = False) -> list[Floats]:
        """Return what ranks the methods, the smallest first, each as (method, resample)."""
        if not (keys := self._keys.get((average, resampled))):
            weights, rule = (
                self.grid.resamples if resampled else None,
                self.grid.analysis.ranking,
            )
            if rule == "mean":
                keys = self.losses.by_mean(average, weights)
            elif rule == "rank-then-aggregate":
                keys = [self.losses.mean_ranks(average, weights)]
            elif weights is None:
                keys = [-self.losses.tests.beats.sum(axis=1, keepdims=True, dtype=float)]
            else:
                keys = [-self.losses.tests.resampled_wins(resamples(self.grid.subjects))]
            # Resamples are large, and only the shown policy's are asked for again.
            if not resampled or self.losses.empty == self.grid.scores.empty:
                self._keys[average, resampled] = keys
        return keys

    def means(self) -> Floats:
        losses = self.losses
        sample = self.grid.sample(losses.metric, np.abs(losses.values), empty=losses.empty)
        return np.abs(sample.overall()[:, 0])


@dataclass(frozen=True)
class Overall:
    """The methods on several metrics: the weighted mean of their ranks, and then a tie-break.

    Under rank-then-aggregate, each metric gives its mean rank and is not ranked again first.
    """

    grid: Grid
    parts: list[tuple[float, Contest]]
    tie_break: Losses | None

    def keys(self, average: str, resampled: bool = False) -> list[Floats]:
        """Return what ranks the methods, the smallest first, each as (method, resample)."""
        analysis, each = self.grid.analysis, []
        for _, contest in self.parts:
            keys = contest.keys(average, resampled)
            each.append(keys[0] if analysis.ranking == "rank-then-aggregate" else ranks(*keys))
        keys = [np.average(each, axis=0, weights=[weight for weight, _ in self.parts])]
        if self.tie_break is None:
            return keys
        weights = self.grid.resamples if resampled else np.ones((len(self.grid.cases), 1))
        if label := analysis.tie_break.partition("/")[2]:
            return keys + self.tie_break.of_label(self.grid.labels.index(label), weights)
        return keys + self.tie_break.by_mean(average, weights)

    def means(self) -> Floats:
        return self.keys(self.grid.analysis.average)[0][:, 0]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The methods on one metric, or overall, under one convention and one empty policy.

    Its parts are computed when they are first read.
    """

    metric: str
    convention: str
    empty: str
    contest: Contest | Overall = field(repr=False)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each method's rank, the best first."""
        return self._places(self.contest.grid.analysis.average)

    @property
    def winners(self) -> tuple[str, ...]:
        """The best method, or those that tie."""
        return tuple(name for name, rank in self.places.items() if rank == 1)

    @cached_property
    def winners_by_average(self) -> dict[str, tuple[str, ...]]:
        """The winners under the analysis's average, and under each other one that can differ."""
        grid, winners = self.contest.grid, {self.contest.grid.analysis.average: self.winners}
        if len(grid.cases) == 1 or grid.analysis.ranking == "significance":
            return winners
        metrics = (
            (grid.analysis.weights or grid.metrics) if self.metric == OVERALL else [self.metric]
        )
        pools = grid.analysis.ranking == "mean" and any(grid.pools(m, "pooled") for m in metrics)
        differing = [*AVERAGES][:3] if len(grid.labels) > 1 else ["labels"] * ("pooled" in winners)
        for average in [*differing, *["pooled"] * pools]:
            places = self._places(average)
            winners[average] = tuple(name for name, rank in places.items() if rank == 1)
        return winners

    @cached_property
    def standings(self) -> Mapping[str, Standing]:
        """Each method's mean and rank, and how the rank varies over resamples of the cases."""
        grid = self.contest.grid
        wins = intervals = [None] * len(grid.methods)
        if grid.subjects > 1:
            drawn = ranks(*self.contest.keys(grid.analysis.average, resampled=True))
            wins = ((drawn == 1) / (drawn == 1).sum(axis=0)).mean(axis=1).tolist()
            ends = np.quantile(drawn, [0.025, 0.975], axis=1, method="inverted_cdf")
            intervals = list(map(tuple, ends.T.tolist()))  # type: ignore[arg-type]
        parts = zip(grid.methods, self.contest.means().tolist(), wins, intervals, strict=True)
        return {
            name: Standing(mean=mean, rank=self.places[name], wins=share, ranks=interval)
            for name, mean, share, interval in parts
        }

    @property
    def paired(self) -> PairedTests | None:
        """The tests as arrays. One case has none, and neither has the overall ranking."""
        tested = isinstance(self.contest, Contest) and self.contest.grid.subjects > 1
        return self.contest.losses.tests if tested else None  # type: ignore[union-attr]

    @cached_property
    def tests(self) -> list[PairedTest]:
        """The test of each pair of methods, the winner's first."""
        if not (paired := self.paired):
            return []
        number, tests = {name: at for at, name in enumerate(self.contest.grid.methods)}, []
        cases, p, adjusted = (one.tolist() for one in (paired.cases, paired.p, paired.adjusted))
        beats = paired.beats.tolist()
        for pair in combinations(self.places, 2):
            one, other = number[pair[0]], number[pair[1]]
            better = pair[0] if beats[one][other] else pair[1] if beats[other][one] else None
            at = paired.pair(one, other)
            tests.append(
                PairedTest(
                    methods=pair, cases=cases[at], p=p[at], adjusted=adjusted[at], better=better
                )
            )
        return tests

    def _places(self, average: str) -> dict[str, int]:
        own: NDArray[np.int64] = ranks(*self.contest.keys(average))[:, 0]
        places = zip(self.contest.grid.methods, own.tolist(), strict=True)
        return dict(sorted(places, key=lambda place: place[1]))


def rank_methods(grid: Grid) -> list[Ranking]:
    """Return each metric's rankings, under the scoring's policy and the shown convention first.

    There are none for one method, and none while a file has failed: its method would be spared
    that case, and leaving the case out for all would spare it too.
    """
    scores = grid.scores
    if len(grid.methods) < 2 or scores.errors:
        return []
    policies = dict.fromkeys([scores.empty, *(() if grid.has("ok").all() else POLICIES)])
    conventions = dict.fromkeys([grid.convention, *scores.settings.conventions])
    rankings = []
    for key, metric in grid.metrics.items():
        contests: dict[bytes, Contest] = {}  # Policies often give the same values.
        for policy in policies:
            for convention in conventions if metric.needs_convention else [ANY_CONVENTION]:
                losses = Losses.of(grid, key, convention * metric.needs_convention, policy)
                if not (np.isnan(losses.values).all() or np.isnan(metric.best)):
                    same = losses.values.tobytes() + bytes(policy == "exclude")
                    contest = contests.setdefault(same, Contest(losses))
                    rankings.append(
                        Ranking(metric=key, convention=convention, empty=policy, contest=contest)
                    )
    return rankings


def rank_overall(grid: Grid, rankings: list[Ranking]) -> list[Ranking]:
    """Return the rankings over the analysis's weighted metrics, in the order of `rank_methods`.

    One metric with no weight or tie-break has none.
    """
    analysis = grid.analysis
    weights = analysis.weights or dict.fromkeys((one.metric for one in rankings), 1.0)
    if len(weights) < 2 and not (analysis.weights or analysis.tie_break):
        return []
    tie_break = analysis.tie_break.partition("/")[0]
    used = [one for one in rankings if one.metric in (*weights, tie_break)]
    named = dict.fromkeys(one.convention for one in used if one.convention != ANY_CONVENTION)
    overall = []
    for policy in dict.fromkeys(one.empty for one in used):
        for convention in named or [ANY_CONVENTION]:
            contests = {
                one.metric: one.contest
                for one in used
                if one.empty == policy and one.convention in (convention, ANY_CONVENTION)
                if isinstance(one.contest, Contest)
            }
            if parts := [(weights[key], contests[key]) for key in weights if key in contests]:
                settles = contests[tie_break].losses if tie_break in contests else None
                contest = Overall(grid, parts, settles)
                overall.append(
                    Ranking(metric=OVERALL, convention=convention, empty=policy, contest=contest)
                )
    return overall
