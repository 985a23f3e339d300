"""Which metrics a comparison changed."""

from collections import Counter

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maskgauge.harness.drift.comparison import Comparison
from maskgauge.reporting.figures.style import new_figure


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
