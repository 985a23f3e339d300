"""How a scored dataset's values spread, and which metrics a comparison changed."""

from collections import Counter

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maskgauge.datasets.results import Scores
from maskgauge.harness.drift.comparison import Comparison
from maskgauge.reporting.figures.style import COLOURS, COLUMN, MARKERS, new_figure
from maskgauge.reporting.formats import printable
from maskgauge.reporting.scores.words import metric_heading

_LONGEST_NAME = 30


def value_spreads(scores: Scores, metric: str) -> Figure:
    """Draw the median and quartiles of each method's values, where neither mask is empty."""
    methods, conventions = list(scores.entries), list(scores.settings.conventions)
    values = scores.values("exclude")[..., list(scores.settings.metrics).index(metric)]
    figure = new_figure(min(0.9 + 0.13 * len(methods) * len(conventions), 40), 1.1 * COLUMN)
    axes = figure.subplots()
    for index, name in enumerate(conventions):
        colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
        axes.plot([], [], marker=marker, color=colour, label=_short(name))
        for row, own in enumerate(values[..., index]):
            if len(finite := own[np.isfinite(own)]):
                height = row + 0.8 * ((index + 0.5) / len(conventions) - 0.5)
                quartiles = np.percentile(finite, [25, 50, 75])
                axes.plot(quartiles, [height] * 3, marker=marker, color=colour, markevery=[1])
    axes.set_yticks(range(len(methods)), list(map(_short, methods)))
    axes.set(xlabel=metric_heading(scores, metric), ylim=(len(methods) - 0.5, -0.5))
    figure.legend(loc="outside right upper")
    return figure


def changed_metrics(comparison: Comparison) -> Figure:
    """Draw how many outcomes of each metric drifted."""
    causes = (cause for step in comparison.steps for cause in step.causes if cause.drifted)
    counts = dict(Counter(each.metric for cause in causes for each in cause.changes).most_common())
    figure = new_figure(0.6 + 0.16 * len(counts))
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(counts), list(counts.values())), padding=2)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("Outcomes that drifted")
    return figure


def _short(name: str) -> str:
    return printable(name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}")
