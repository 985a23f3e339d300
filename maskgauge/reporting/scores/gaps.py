"""Where the conventions disagree, and why."""

import math
from dataclasses import dataclass

import numpy as np

from maskgauge.core.metric import Metric
from maskgauge.core.table import Column, Table
from maskgauge.datasets.gaps import neighbours
from maskgauge.datasets.records import Cliff
from maskgauge.datasets.results import Entry, Scores
from maskgauge.reporting.scores.means import without_columns
from maskgauge.reporting.scores.words import (
    CHOICE_NAMES,
    amount,
    counted,
    listed,
    metric_heading,
    place,
    signature,
)

_GAPS_A_METRIC = 5


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """The widest gap between two conventions on one value, split by the choices that make it."""

    entry: Entry
    metric: str
    values: dict[str, float]
    changes: dict[str, float]
    cliffs: list[Cliff]

    @property
    def size(self) -> float:
        return max(self.values.values()) - min(self.values.values())

    @property
    def cause(self) -> str:
        """The choice that moves the value furthest towards the other convention's."""
        direction = math.copysign(1, sum(self.changes.values()))
        return max(self.changes, key=lambda choice: direction * self.changes[choice])


def disagreements(scores: Scores, metric: str) -> list[Disagreement]:
    """Return a metric's gaps, the widest first."""
    found = []
    for entry in scores.every_entry():
        if entry.score and (gap := entry.score.gaps.get(metric)):
            values = {name: entry.score.values[name][metric] for name in (gap.start, gap.end)}
            moves = np.diff([values[gap.start], *(step.value for step in gap.steps)]).tolist()
            found.append(
                Disagreement(
                    entry=entry,
                    metric=metric,
                    values=values,
                    changes={
                        CHOICE_NAMES[step.field]: move
                        for step, move in zip(gap.steps, moves, strict=True)
                    },
                    cliffs=[
                        one
                        for one in entry.score.cliffs
                        if one.metric == metric and one.convention in values
                    ],
                )
            )
    return sorted(found, key=lambda one: -one.size)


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
    widest = disagreements(scores, metric)[0]
    values = listed(
        f"{amount(scores, metric, value)} under {name}" for name, value in widest.values.items()
    )
    text = (
        f"The widest gap in {metric} is {place(scores, widest.entry)}: {values}. "
        f"It comes from the {widest.cause}"
    )
    moves = {choice: change for choice, change in widest.changes.items() if change}
    if len(moves) > 1:
        steps = ", ".join(f"{choice} {change:+.3g}" for choice, change in moves.items())
        text += f" (one choice at a time: {steps})"
    if widest.cliffs:
        text += f", and sits on a cliff: {_cliff_text(scores, widest.cliffs[0])}"
    return [*findings, f"{text}."]


def cliff_findings(scores: Scores) -> list[str]:
    """Return how many percentiles sit on a cliff, unless the widest gap has told of them all."""
    metric = headline_metric(scores)
    told = [one.entry for one in disagreements(scores, metric)[:1] if one.cliffs] if metric else []
    found = [
        (entry, entry.score.cliffs[0])
        for entry in scores.every_entry()
        if entry.score and entry.score.cliffs and not any(entry is one for one in told)
    ]
    if not found:
        return []
    entry, cliff = max(found, key=lambda one: one[1].above - one[1].below)
    more = "more " * bool(told)
    count = counted(len(found), f"{more}result sits", f"{more}results sit")
    return [
        f"{count} on a cliff, where a few points can move the percentile far. For "
        f"{place(scores, entry)}, {_cliff_text(scores, cliff)}."
    ]


def _cliff_text(scores: Scores, cliff: Cliff) -> str:
    lower, upper = neighbours(Metric.parse(cliff.metric))
    below, above = (amount(scores, cliff.metric, value) for value in (cliff.below, cliff.above))
    return f"under {cliff.convention}, {lower} is {below} and {upper} is {above}"


def gaps_table(scores: Scores) -> Table:
    """Return each metric's widest gaps, with what each choice adds."""
    found = [
        one
        for key in scores.settings.metrics
        for one in disagreements(scores, key)[:_GAPS_A_METRIC]
    ]
    choices = [name for name in CHOICE_NAMES.values() if any(name in one.changes for one in found)]
    names = ("method", "case", "label", "metric", "from", "start", *choices, "end", "to", "cliff")
    table = Table(
        label="gaps",
        title="Where the conventions disagree most",
        columns=[Column(name=name) for name in names],
        rows=[
            (
                *(one.entry.pair.method, one.entry.pair.case, one.entry.label),
                metric_heading(scores, one.metric),
                *next(iter(one.values.items())),
                *map(one.changes.get, choices),
                *list(one.values.items())[1][::-1],
                "yes" if one.cliffs else "",
            )
            for one in found
        ],
        notes=["Each choice's column is what changing it adds, one at a time, from start to end."],
        signature=signature(scores),
    )
    return without_columns(table, method=len(scores.entries) == 1, case=len(scores.cases) == 1)


def cliffs_table(scores: Scores) -> Table:
    """Return every percentile that sits on a cliff, the highest cliff first."""
    rows = [
        (
            *(entry.pair.method, entry.pair.case, entry.label, cliff.convention),
            metric_heading(scores, cliff.metric),
            *(cliff.below, entry.score.values[cliff.convention][cliff.metric], cliff.above),
        )
        for entry in scores.every_entry()
        if entry.score
        for cliff in entry.score.cliffs
    ]
    names = ("method", "case", "label", "convention", "metric", "just below", "value", "just above")
    table = Table(
        label="cliffs",
        title="Percentiles on a cliff",
        columns=[Column(name=name) for name in names],
        rows=sorted(rows, key=lambda row: row[5] - row[7]),
        notes=["Just below and just above hd95 are hd93 and hd97."],
        signature=signature(scores),
    )
    return without_columns(table, method=len(scores.entries) == 1, case=len(scores.cases) == 1)
