"""Whether the winner, or a paired test's verdict, survives a change of convention or policy."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.ranking import ANY_CONVENTION, RESAMPLES, SIGNIFICANCE, Ranking
from maskgauge.datasets.results import Scores
from maskgauge.reporting.scores.words import counted, listed, metric_heading, signature

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# With fewer cases, a two-sided signed-rank test cannot reach 0.05.
_FEWEST_CASES = 6
_MOST_EXAMPLES = 3
MISSES_FIRST = "Where a miss has no finite value, fewer misses rank first and the rest break ties."


def ranking_findings(scores: Scores, rankings: Sequence[Ranking]) -> list[str]:
    """Return what changes the winner, and then what changes a test's verdict."""
    if not rankings:
        return []
    by_metric = _grouped(rankings, lambda one: one.metric)
    changes = _grouped(by_metric, lambda key: _change(by_metric[key], _winner))
    stable = _grouped(changes.pop("", []), lambda key: _winner(by_metric[key][0]))
    findings = [
        f"The winner on {listed(keys)} changes with {text}." for text, keys in changes.items()
    ]
    varied = ["convention"] * (len({one.convention for one in rankings} - {ANY_CONVENTION}) > 1)
    varied += ["empty policy"] * (len({one.empty for one in rankings}) > 1)
    if stable:
        winners = "; ".join(f"{winner} on {listed(keys)}" for winner, keys in stable.items())
        same = f" the same under every {listed(varied)}:" if varied else ""
        findings.append(f"The winner is{same} {winners}.")

    cases = max((test.cases for one in rankings for test in one.tests), default=1)
    if cases < _FEWEST_CASES:
        return [
            *findings,
            f"With {counted(cases, 'case')}, no paired test can tell the methods apart.",
        ]
    verdicts = [
        f"The paired test of {listed(test.methods)} on {key} changes its verdict with {text}."
        for key, own in by_metric.items()
        for index, test in enumerate(own[0].tests)
        if (text := _change(own, _verdict(index)))
    ]
    if len(verdicts) > _MOST_EXAMPLES:
        more = counted(
            len(verdicts) - _MOST_EXAMPLES, "more verdict changes", "more verdicts change"
        )
        verdicts[_MOST_EXAMPLES:] = [f"{more}."]
    if varied and not verdicts:
        verdicts = [f"No paired test's verdict changes with the {' or the '.join(varied)}."]
    return findings + verdicts


def _winner(ranking: Ranking) -> str:
    winners = ranking.winners
    return winners[0] if len(winners) == 1 else f"a tie of {listed(winners)}"


def _verdict(index: int) -> Callable[[Ranking], str]:
    def verdict(ranking: Ranking) -> str:
        better = ranking.tests[index].better
        return "no significant difference" if better is None else f"{better} is better"

    return verdict


def _change(rankings: Sequence[Ranking], outcome: Callable[[Ranking], str]) -> str:
    """Say which choices change an outcome, each with one example. Empty if none does."""

    def example(
        fixed: Callable[[Ranking], str], varied: Callable[[Ranking], str]
    ) -> tuple[str, str]:
        for held, own in _grouped(rankings, fixed).items():
            if len(outcomes := _grouped(own, outcome)) > 1:
                parts = (
                    f"{text} under {listed(map(varied, some))}" for text, some in outcomes.items()
                )
                return held, "; ".join(parts)
        return "", ""

    policy, by_convention = example(lambda one: one.empty, lambda one: one.convention)
    convention, by_policy = example(lambda one: one.convention, lambda one: one.empty)
    texts = []
    if by_convention:
        held = "" if policy == rankings[0].empty else f" if empty={policy}"
        texts.append(f"the convention{held}: {by_convention}")
    if by_policy:
        held = "" if convention == rankings[0].convention else f" of {convention}"
        texts.append(f"the empty policy{held}: {by_policy}")
    return ". It also changes with ".join(texts)


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def winners_table(scores: Scores, rankings: Sequence[Ranking]) -> Table:
    """Return the winner under each convention. Policies with the same winners share a row."""
    conventions = scores.settings.conventions
    rows: list[list[Cell]] = []
    for metric, own in _grouped(rankings, lambda one: one.metric).items():
        by_policy = _grouped(own, lambda one: one.empty).values()
        for same in _grouped(by_policy, lambda some: tuple(map(_winner, some))).values():
            cells = {one.convention: _winner_cell(one) for one in same[0]}
            policies = (
                "any" if len(same) == len(by_policy) else ", ".join(some[0].empty for some in same)
            )
            shared = cells.get(ANY_CONVENTION)
            rows.append([metric, policies, *(cells.get(name, shared) for name in conventions)])
    notes = [
        f"In brackets, its share of {RESAMPLES:,} resamples of the cases (the row's first policy)."
    ]
    return Table(
        label="winners",
        title="The winner under each convention",
        columns=[Column(name=name) for name in ("metric", "empty", *conventions)],
        rows=rows,
        notes=notes * any(one.tests for one in rankings) + _ranking_notes(scores),
        signature=signature(scores, empty=False),
    )


def _winner_cell(ranking: Ranking) -> str:
    if len(ranking.winners) > 1:
        return f"{len(ranking.winners)} tie"
    wins = ranking.standings[ranking.winners[0]].wins
    return ranking.winners[0] + ("" if wins is None else f" ({wins:.0%})")


def _ranking_notes(scores: Scores) -> list[str]:
    notes = [MISSES_FIRST] if (scores.statuses == "miss").any() else []
    if left_out := int((scores.statuses == "error").any(axis=0).sum()):
        notes.append(f"Left out for every method, after an error: {counted(left_out, 'result')}.")
    return notes


def ranks_table(scores: Scores, rankings: Sequence[Ranking]) -> Table:
    """Return every method's place in every ranking."""
    names = ("metric", "empty", "convention", "method", "mean", "rank", "95% of ranks", "wins")
    return Table(
        label="ranks",
        title="Ranks",
        columns=[Column(name=name) for name in names],
        rows=[
            (
                *(metric_heading(scores, one.metric), one.empty, one.convention, method),
                *(own.mean, own.rank, own.ranks and "{} to {}".format(*own.ranks), own.wins),
            )
            for one in rankings
            for method, own in sorted(one.standings.items(), key=lambda item: item[1].rank)
        ],
        notes=[
            f"The last two columns are over {RESAMPLES:,} resamples of the cases.",
            *_ranking_notes(scores),
        ],
        signature=signature(scores, empty=False),
    )


def tests_table(scores: Scores, rankings: Sequence[Ranking]) -> Table:
    """Return every paired test."""
    names = ("metric", "empty", "convention", "method", "against", "cases", "p", "better")
    return Table(
        label="tests",
        title="Paired tests",
        columns=[Column(name=name, digits=4) for name in names],
        rows=[
            (one.metric, one.empty, one.convention, *test.methods, test.cases, test.p, test.better)
            for one in rankings
            for test in one.tests
        ],
        notes=[
            f"Two-sided Wilcoxon signed-rank tests on each case's mean, at {SIGNIFICANCE}, "
            "not adjusted for their number."
        ],
        signature=signature(scores, empty=False),
    )
