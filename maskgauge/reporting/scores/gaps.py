"""Where the conventions disagree, and why."""

import math

import numpy as np

from maskgauge.core.table import Table
from maskgauge.datasets.gaps import neighbours
from maskgauge.datasets.records import Cliff, LabelScore
from maskgauge.datasets.results import Entry, Scores
from maskgauge.reporting.scores.words import (
    CHOICE_NAMES,
    amount,
    counted,
    listed,
    metric_heading,
    names_of,
    place,
    table_of,
)

_GAPS_A_METRIC = 5


def _widest(scores: Scores, metric: str) -> list[tuple[Entry, LabelScore]]:
    """Return the results whose gap in a metric is explained, the widest first."""
    found = [(one, one.score) for one in scores.every_entry() if one.score]
    found = [one for one in found if metric in one[1].gaps]
    return sorted(found, key=lambda one: -abs(sum(_changes(one[1], metric).values())))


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


def headline_metric(scores: Scores) -> str | None:
    """Return the metric to tell of: the first percentile, or else the first that has a gap."""
    metrics = scores.settings.parsed_metrics()
    differing = {key for entry in scores.every_entry() if entry.score for key in entry.score.gaps}
    by_interest = sorted(metrics, key=lambda key: not neighbours(metrics[key]))
    return next((key for key in by_interest if key in differing), None)


def gap_findings(scores: Scores) -> list[str]:
    """Return how far the convention moves the mean, and the widest gap with its explanation."""
    settings, metric = scores.settings, headline_metric(scores)
    measured = scores.statuses == "ok"
    if metric is None:
        distances = any(one.needs_convention for one in settings.parsed_metrics().values())
        agree = distances and len(settings.conventions) > 1 and measured.any()
        return ["The conventions agree on every value."] if agree else []
    findings = []
    if measured.sum() > 1 and len(scores.entries) == 1:
        means = scores.values("exclude")[measured][..., settings.metrics.index(metric)].mean(axis=0)
        names = list(settings.conventions)
        low, high = (
            f"{amount(scores, metric, means[index])} under {names[index]}"
            for index in (means.argmin(), means.argmax())
        )
        scope = "" if measured.all() else ", where both masks are present"
        findings.append(f"The convention moves the mean {metric} from {low} to {high}{scope}.")
    entry, score = _widest(scores, metric)[0]
    values = listed(
        f"{amount(scores, metric, value)} under {name}"
        for name, value in _ends(score, metric).items()
    )
    moves = {choice: change for choice, change in _changes(score, metric).items() if change}
    cause = max(moves, key=lambda choice: math.copysign(1, sum(moves.values())) * moves[choice])
    text = f"The widest gap in {metric} is {place(scores, entry)}: {values}. "
    text += f"It comes from the {cause}"
    if len(moves) > 1:
        steps = ", ".join(f"{choice} {change:+.3g}" for choice, change in moves.items())
        text += f" (one choice at a time: {steps})"
    for cliff in _cliffs(score, metric)[:1]:
        text += f", and sits on a cliff: {_cliff_text(scores, cliff)}"
    return [*findings, f"{text}."]


def cliff_findings(scores: Scores) -> list[str]:
    """Return how many percentiles sit on a cliff, with the highest."""
    entries = scores.every_entry()
    found = [(one, one.score.cliffs[0]) for one in entries if one.score and one.score.cliffs]
    if not found:
        return []
    entry, cliff = max(found, key=lambda one: one[1].above - one[1].below)
    return [
        f"{counted(len(found), 'result sits', 'results sit')} on a cliff, where a few points can "
        f"move the percentile far. For {place(scores, entry)}, {_cliff_text(scores, cliff)}."
    ]


def _cliff_text(scores: Scores, cliff: Cliff) -> str:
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
    table = table_of(scores, "gaps", "Where the conventions disagree most", names, rows, note)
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
    table = table_of(scores, "cliffs", "Percentiles on a cliff", names, rows, note)
    return table.without(method=len(scores.entries) == 1, case=len(scores.cases) == 1)
