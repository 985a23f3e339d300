"""Where the conventions disagree, and why."""

import math
import operator

import numpy as np

from maskgauge.core.agreement import TOLERANCES, agree
from maskgauge.core.table import Table
from maskgauge.datasets.records import Cliff, LabelScore
from maskgauge.datasets.results import Entry, Scores
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.reporting.scores.words import (
    CHOICE_NAMES,
    Finding,
    amount,
    counted,
    listed,
    metric_heading,
    names_of,
    place,
    signature,
    table_of,
)

_GAPS_A_METRIC = 5


def _widest(scores: Scores, metric: str) -> list[tuple[Entry, LabelScore]]:
    """Return the results whose gap in a metric is explained, the widest first."""
    entries = scores.every_entry()
    found = [(one, one.score) for one in entries if one.score and metric in one.score.gaps]
    return sorted(found, key=lambda one: -abs(operator.sub(*_ends(one[1], metric).values())))


def _ends(score: LabelScore, metric: str) -> dict[str, float]:
    gap = score.gaps[metric]
    return {name: score.values[name][metric] for name in (gap.start, gap.end)}


def _changes(score: LabelScore, metric: str) -> dict[str, float]:
    """Return what each choice adds on the way from one end of a gap to the other."""
    gap = score.gaps[metric]
    moves = np.diff([score.values[gap.start][metric], *(step.value for step in gap.steps)])
    return dict(zip((CHOICE_NAMES[step.field] for step in gap.steps), moves.tolist(), strict=True))


def _cliffs(score: LabelScore, metric: str) -> list[Cliff]:
    ends = _ends(score, metric)
    return [one for one in score.cliffs if one.metric == metric and one.convention in ends]


def _widest_gap(grid: Grid, metric: str) -> tuple[Entry, dict[str, float]] | None:
    """Return where the conventions differ most, and two of their values. None if they agree."""
    names = list(grid.scores.settings.conventions)
    values = grid.scores.values(grid.scores.empty)[..., list(grid.metrics).index(metric)].reshape(
        -1, len(names)
    )
    # A value that only some conventions define is the widest gap there can be.
    ordered = np.nan_to_num(values, nan=-1e300, posinf=1e300)
    gaps = np.ptp(ordered, axis=1)
    differing = np.flatnonzero(gaps)
    for at in differing[np.argsort(-gaps[differing], kind="stable")]:
        own, by_value = values[at].tolist(), np.argsort(ordered[at], kind="stable")
        if not agree(own[by_value[0]], own[by_value[-1]], TOLERANCES["float64"]):
            ends = {names[end]: own[end] for end in sorted(by_value[[0, -1]])}
            return grid.scores.every_entry()[at], ends
    return None


def gap_findings(scores: Scores, grid: Grid | None = None) -> list[Finding]:
    """Return how far the convention moves the mean, and the widest gap with its explanation.

    They tell of the first percentile that has a gap, or else of the first metric that has one.
    """
    grid = grid or Grid(scores)
    keys = [key for key, metric in grid.metrics.items() if metric.needs_convention]
    for metric in sorted(
        keys, key=lambda key: not (grid.metrics[key].kind == "hd" and grid.metrics[key].parameter)
    ):
        if widest := _widest_gap(grid, metric):
            means = _moved_mean(grid, metric)
            return [*means, _gap_finding(scores, metric, *widest, weight=2 if means else 4)]
    compared = keys and len(scores.settings.conventions) > 1 and grid.has("ok").any()
    return [Finding.of(3, "The conventions agree on every value.")] if compared else []


def _moved_mean(grid: Grid, metric: str) -> list[Finding]:
    scores, measured = grid.scores, grid.has("ok")
    if len(grid.methods) > 1 or measured.sum() < 2:
        return []
    means = {
        name: grid.sample(metric, grid.values(metric, name, "exclude")).overall().item()
        for name in scores.settings.conventions
    }
    names = sorted((name for name in means if not math.isnan(means[name])), key=means.__getitem__)
    if not names or means[names[0]] == means[names[-1]]:
        return []
    low, high = (f"{amount(scores, metric, means[names[at]])} under {names[at]}" for at in (0, -1))
    scope = "" if measured.all() else ", where both masks are present"
    return [Finding.of(4, f"The convention moves the mean {metric} from {low} to {high}{scope}.")]


def _gap_finding(
    scores: Scores, metric: str, entry: Entry, ends: dict[str, float], weight: int
) -> Finding:
    score, detail = entry.score, ""
    if score and metric in score.gaps and all(map(math.isfinite, ends.values())):
        ends = _ends(score, metric)
        moves = {choice: change for choice, change in _changes(score, metric).items() if change}
        direction = math.copysign(1, sum(moves.values()))
        detail = f"It comes from the {max(moves, key=lambda choice: direction * moves[choice])}"
        if len(moves) > 1:
            steps = ", ".join(f"{choice} {change:+.3g}" for choice, change in moves.items())
            detail += f" (one choice at a time: {steps})"
        for cliff in _cliffs(score, metric)[:1]:
            detail += f", and sits on a cliff: {_cliff_text(scores, cliff)}"
    values = listed(f"{amount(scores, metric, value)} under {name}" for name, value in ends.items())
    gist = f"The conventions differ most on the {metric} of {place(scores, entry)}: {values}."
    return Finding.of(weight, gist, detail and f"{detail}.")


def cliff_findings(scores: Scores) -> list[Finding]:
    """Return how many percentiles sit on a cliff, with the highest."""
    entries = scores.every_entry()
    found = [(one, one.score.cliffs[0]) for one in entries if one.score and one.score.cliffs]
    if not found:
        return []
    entry, cliff = max(found, key=lambda one: one[1].above - one[1].below)
    count = counted(len(found), "result sits", "results sit")
    gist = f"{count} on a cliff, where a few points can move the percentile far."
    return [Finding.of(0, gist, f"For {place(scores, entry)}, {_cliff_text(scores, cliff)}.")]


def _cliff_text(scores: Scores, cliff: Cliff) -> str:
    from maskgauge.datasets.gaps import neighbours  # which imports the kernels

    lower, upper = neighbours(scores.settings.parsed_metrics()[cliff.metric])
    below, above = (amount(scores, cliff.metric, value) for value in (cliff.below, cliff.above))
    return f"under {cliff.convention}, {lower} is {below} and {upper} is {above}"


def gaps_table(scores: Scores) -> Table:
    """Return each metric's widest gaps, with what each choice adds."""
    rows, used = [], set[str]()
    for metric in scores.settings.metrics:
        for entry, score in _widest(scores, metric)[:_GAPS_A_METRIC]:
            (start, end), changes = _ends(score, metric).items(), _changes(score, metric)
            used.update(changes)
            way = (*start, *map(changes.get, CHOICE_NAMES.values()), *end[::-1])
            cliff = "yes" if _cliffs(score, metric) else ""
            rows.append((*names_of(entry), metric_heading(scores, metric), *way, cliff))
    choices = CHOICE_NAMES.values()
    names = ("method", "case", "label", "metric", "from", "start", *choices, "end", "to", "cliff")
    note = "Each choice's column is what changing it adds, one at a time, from start to end."
    title = "Where the conventions disagree most"
    table = table_of("gaps", title, names, rows, signature(scores), note)
    idle = {choice: choice not in used for choice in choices}
    return table.without(method=len(scores.entries) == 1, case=len(scores.cases) == 1, **idle)


def cliffs_table(scores: Scores) -> Table:
    """Return every percentile that sits on a cliff, the highest cliff first."""
    headings = {key: metric_heading(scores, key) for key in scores.settings.metrics}
    rows = [
        (
            *(*names_of(entry), cliff.convention, headings[cliff.metric]),
            *(cliff.below, entry.score.values[cliff.convention][cliff.metric], cliff.above),
        )
        for entry in scores.every_entry()
        if entry.score
        for cliff in entry.score.cliffs
    ]
    rows.sort(key=lambda row: row[5] - row[7])
    names = ("method", "case", "label", "convention", "metric", "just below", "value", "just above")
    note = "Just below and just above hd95 are hd93 and hd97."
    table = table_of("cliffs", "Percentiles on a cliff", names, rows, signature(scores), note)
    return table.without(method=len(scores.entries) == 1, case=len(scores.cases) == 1)
