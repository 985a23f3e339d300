"""Each ranking against a plain restatement of its rule, on every resample too."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from maskgauge.datasets.statistics.inference import resamples
from tests.datasets.statistics.scorings import rows_of, scoring


def values(seed, cases=16):
    random = np.random.default_rng(seed)
    hd = random.lognormal(np.array([0, 0.1, 0.5, 1.2])[:, None, None], 0.5, (4, cases, 3))
    dice = random.beta(np.array([9, 12, 9, 4])[:, None, None], 2, hd.shape)
    hd[:, ::3, 2] = dice[:, ::3, 2] = np.nan
    return hd, dice


def places(losses):
    return stats.rankdata(np.round(losses, 12), "min")


def labels_first(grid):
    return np.nanmean(np.nanmean(grid, axis=1), axis=1)


def beats(by_case):
    """Return who beats whom by Holm's procedure, as he states it."""
    pairs = list(combinations(range(len(by_case)), 2))
    p = {(a, b): stats.wilcoxon(by_case[a], by_case[b], nan_policy="omit").pvalue for a, b in pairs}
    found = np.zeros((len(by_case),) * 2, bool)
    for done, (a, b) in enumerate(sorted(pairs, key=p.get)):
        if p[a, b] >= 0.05 / (len(pairs) - done):
            break
        less = stats.wilcoxon(by_case[a], by_case[b], alternative="less", nan_policy="omit").pvalue
        found[(a, b) if less < 0.5 else (b, a)] = True
    return found


RULES = {
    "mean": labels_first,
    "rank-then-aggregate": lambda losses: labels_first(stats.rankdata(losses, "min", axis=0)),
    "significance": lambda losses: -beats(np.nanmean(losses, axis=2)).sum(axis=1),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_each_rule_alone_and_over_weighted_metrics(rule, seed):
    hd, dice = values(seed)
    result = scoring(hd=hd, dice=dice, ranking=rule, weights="hd=1,dice=3")
    merits = {"hd": RULES[rule](hd), "dice": RULES[rule](1 - dice)}
    for ranking in (one for one in result.rankings if one.empty == "inf"):
        ranks = [standing.rank for standing in ranking.standings.values()]
        assert ranks == places(merits[ranking.metric]).tolist()
    parts = [own if rule == "rank-then-aggregate" else places(own) for own in merits.values()]
    overall = result.overall[0].standings.values()
    assert [one.mean for one in overall] == pytest.approx((parts[0] + 3 * parts[1]) / 4)
    assert [one.rank for one in overall] == places(parts[0] + 3 * parts[1]).tolist()
    assert all(one.ranks[0] <= one.rank <= one.ranks[1] for one in overall)
    assert [one.ranks for one in overall][-1][1] == 4


@pytest.mark.parametrize("rule", ["mean", "rank-then-aggregate"])
def test_the_ranks_interval_is_that_of_ranking_each_resample(rule):
    hd, _ = values(4)
    drawn = [np.repeat(np.arange(16), own.astype(int)) for own in resamples(16).T]
    ranks = np.sort([places(RULES[rule](hd[:, cases])) for cases in drawn], axis=0)
    standings = scoring(hd=hd, ranking=rule).rankings[0].standings.values()
    assert [one.ranks for one in standings] == list(zip(ranks[24], ranks[974], strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_the_papers_marks_follow_all_pairs_tests_on_each_label(seed):
    hd, _ = values(seed, cases=24)
    hd[0] *= 0.65
    rows = rows_of(scoring(hd=hd), "intervals")
    columns = [*np.moveaxis(hd, 2, 0), np.nanmean(hd, axis=2)]
    means = np.c_[np.nanmean(hd, axis=1), labels_first(hd)]
    for at, column in enumerate(columns):
        own, best = rows[at::4], int(means[:, at].argmin())
        assert [row["mean"] for row in own] == pytest.approx(means[:, at])
        assert [row["sd"] for row in own] == pytest.approx(np.nanstd(column, axis=1, ddof=1))
        assert [row["best"] for row in own] == ["yes" * (n == best) for n in range(4)]
        wins = int(beats(column)[best].sum()) == 3
        assert [row["significant"] for row in own] == [
            "yes" * (n == best and wins) for n in range(4)
        ]


def test_one_labels_metric_breaks_a_tie_of_ranks():
    hd, dice = [[[1, 1]], [[2, 2]]], [[[0.5, 0.7]], [[0.9, 0.6]]]

    def winners(tie_break):
        return scoring(hd=hd, dice=dice, weights="hd,dice", tie_break=tie_break).overall[0].winners

    assert (winners(""), winners("dice"), winners("dice/2")) == (("m0", "m1"), ("m1",), ("m0",))
    result = scoring(hd=hd, dice=dice, tie_break="dice")
    assert "The overall ranking, best first, is m1, m0." in result.summary


def test_fewer_misses_rank_first_under_every_rule_and_the_rest_stay_readable():
    hd = np.array([[1.0] * 8, [2.0] * 8])[..., None]
    hd[0, :7] = np.inf
    for rule in RULES:
        assert scoring(hd=hd, ranking=rule).rankings[0].winners == ("m1",)
    assert [row[2] for row in scoring(hd=hd).makers()["paper"]().rows] == ["1.00†7", "2.00 ± 0.00*"]
