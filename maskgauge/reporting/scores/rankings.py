"""The tables of a scoring's rankings: winners, ranks and paired tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from maskgauge.core.groups import grouped
from maskgauge.core.table import Cell, LazyRows, Table
from maskgauge.datasets.analysis import RANKINGS
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.inference import RESAMPLES, SIGNIFICANCE
from maskgauge.datasets.statistics.ranking import ANY_CONVENTION, Ranking
from maskgauge.reporting.scores.words import (
    listed,
    metric_heading,
    signature,
    table_of,
)

MISSES_FIRST = (
    "Where a miss or a false positive has no finite value, fewer of them rank first and the rest "
    "break ties."
)
_RESAMPLED = f"The last two columns are over {RESAMPLES:,} resamples of the cases."


def winners_table(grid: Grid, rankings: Sequence[Ranking]) -> Table:
    """Return the winner under each convention. Policies with the same winners share a row."""
    scores, conventions = grid.scores, grid.scores.settings.conventions
    rows: list[list[Cell]] = []
    for metric, own in grouped(rankings, lambda one: one.metric).items():
        by_policy = grouped(own, lambda one: one.empty).values()
        for same in grouped(by_policy, lambda some: tuple(one.winners for one in some)).values():
            cells = {one.convention: _winner_cell(grid, one) for one in same[0]}
            policies = (
                "any" if len(same) == len(by_policy) else ", ".join(some[0].empty for some in same)
            )
            shared = cells.get(ANY_CONVENTION)
            rows.append([metric, policies, *(cells.get(name, shared) for name in conventions)])
    notes = _notes(grid)
    if grid.subjects > 1:
        notes.append(f"In brackets, its share of {RESAMPLES:,} resamples of the cases.")
    if scores.errors and len(grid.methods) > 1:
        rows = [[metric, "any", *["not ranked"] * len(conventions)] for metric in grid.metrics]
        notes = ["No method is ranked while a file cannot be scored."]
    names, title = ("metric", "empty", *conventions), "The winner under each convention"
    return table_of("winners", title, names, rows, _signature(grid), *notes)


def _winner_cell(grid: Grid, ranking: Ranking) -> str:
    winner, *others = ranking.winners
    if others:
        return f"{len(ranking.winners)} tie"
    wins = ranking.standings[winner].wins if ranking.empty == grid.scores.empty else None
    return winner + ("" if wins is None else f" ({wins:.0%})")


def ranks_table(grid: Grid, rankings: Sequence[Ranking]) -> Table:
    """Return every method's place in every ranking."""

    def rows() -> Iterator[Sequence[Cell]]:
        for one in rankings:
            heading = metric_heading(grid.scores, one.metric)
            for method in one.places:
                yield heading, one.empty, one.convention, *_standing(one, method)

    names = ("metric", "empty", "convention", "method", "mean", "rank", "95% of ranks", "wins")
    every = LazyRows(len(rankings) * len(grid.methods), rows)
    return table_of("ranks", "Ranks", names, every, _signature(grid), *_notes(grid), _RESAMPLED)


def overall_table(grid: Grid, rankings: Sequence[Ranking], overall: Sequence[Ranking]) -> Table:
    """Return the ranking over the weighted metrics, with each method's rank on each of them."""
    weights = grid.analysis.weights
    parts = {
        metric: own[0].places
        for metric, own in grouped(rankings, lambda one: one.metric).items()
        if own[0].empty == grid.scores.empty and (metric in weights or not weights)
    }
    rows = [
        (name, *(places[name] for places in parts.values()), *_standing(first, name)[1:])
        for first in overall[:1]
        for name in first.places
    ]
    names = ("method", *parts, "mean rank", "rank", "95% of ranks", "wins")
    signed = _signature(grid, grid.convention)
    notes = (*_notes(grid), overall_rule(grid), _RESAMPLED)
    return table_of("overall", "The overall ranking", names, rows, signed, *notes)


def overall_rule(grid: Grid) -> str:
    """Return the sentence that says how the ranks on several metrics become one."""
    weights, (metric, _, label) = grid.analysis.weights, grid.analysis.tie_break.partition("/")
    named = [f"{key} (weight {weight:g})" for key, weight in weights.items()] or ["all metrics"]
    tie = f", and the mean {metric}{f' of {label}' * bool(label)} breaks ties" * bool(metric)
    return f"The overall ranking is by the mean of the ranks on {listed(named)}{tie}."


def _standing(ranking: Ranking, method: str) -> tuple[Cell, ...]:
    own = ranking.standings[method]
    return method, own.mean, own.rank, own.ranks and "{} to {}".format(*own.ranks), own.wins


def tests_table(grid: Grid, rankings: Sequence[Ranking]) -> Table:
    """Return every paired test."""

    def rows() -> Iterator[Sequence[Cell]]:
        for one in rankings:
            for test in one.tests:
                numbers = (test.cases, test.p, test.adjusted)
                yield one.metric, one.empty, one.convention, *test.methods, *numbers, test.better

    pairs = len(grid.methods) * (len(grid.methods) - 1) // 2 * (grid.subjects > 1)
    table = table_of(
        "tests",
        "Paired tests",
        ("metric", "empty", "convention", "method", "against", "cases", "p", "adjusted", "better"),
        LazyRows(len(rankings) * pairs, rows),
        signature(grid.scores, empty=False),
        "Two-sided Wilcoxon signed-rank tests on each case's mean. A method is better if p, "
        f"adjusted by Holm's method over all pairs of methods, is under {SIGNIFICANCE}.",
    )
    return replace(table, columns=[replace(column, digits=4) for column in table.columns])


def _notes(grid: Grid) -> list[str]:
    infinite = (
        grid.analysis.ranking == "mean" and not (grid.has("ok") | grid.has("both-empty")).all()
    )
    rule = f"On each metric, methods are ranked by {RANKINGS[grid.analysis.ranking]}."
    return [rule, *[MISSES_FIRST] * infinite]


def _signature(grid: Grid, only: str = "") -> list[str]:
    average, ranking = grid.analysis.average, grid.analysis.ranking
    return signature(grid.scores, only, empty=bool(only), average=average, ranking=ranking)
