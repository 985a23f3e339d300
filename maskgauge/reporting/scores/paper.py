"""The scores by label: the table for a paper, its numbers in full, and the terminal's overview."""

import math
from collections.abc import Sequence

import numpy as np

from maskgauge.core.table import Cell, Column, Estimate, LazyRows, Table
from maskgauge.datasets.analysis import AVERAGES, SUMMARIES
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.comparing import Losses
from maskgauge.datasets.statistics.estimates import Estimates
from maskgauge.datasets.statistics.inference import FEWEST_FOR_MEAN, SIGNIFICANCE, Floats
from maskgauge.reporting.scores.words import (
    counted,
    extent,
    metric_heading,
    signature,
    table_of,
    unit_of,
)

_MOST_ACROSS = 6
_MOST_OVERVIEW_ROWS = 90
_MOST_ROWS_BY_CONVENTION = 12


def paper_table(grid: Grid, estimates: Sequence[Estimates]) -> Table:
    """Return methods by labels for each metric, turned where few methods have many labels.

    One method has its labels down and its metrics across.
    """
    scores, methods, labels = grid.scores, _methods(grid), _columns(estimates[0])
    metrics = [one.losses.metric for one in estimates]
    cells = [_cells(one, _digits(one), full=True) for one in estimates]
    rows: list[Sequence[Cell]]
    if len(methods) == 1:
        keys = ["label"]
        across = [Column(name=key, unit=unit_of(scores, key)) for key in metrics]
        rows = list(zip(labels, *(own[0] for own in cells), strict=True))
    else:
        turned = len(labels) > _MOST_ACROSS >= len(methods)
        if len(labels) > _MOST_ACROSS and not turned:  # The far end would be out of sight.
            labels = [labels[-1], *labels[:-1]]
            cells = [[[row[-1], *row[:-1]] for row in own] for own in cells]
        keys = ["metric", "label" if turned else "method"]
        across = [Column(name=name) for name in (methods if turned else labels)]
        rows = [
            (metric_heading(scores, metric), name, *row)
            for metric, own in zip(metrics, cells, strict=True)
            for name, row in (
                zip(labels, zip(*own, strict=True), strict=True)
                if turned
                else zip(methods, own, strict=True)
            )
        ]
    summary = SUMMARIES[grid.analysis.summary].capitalize() if len(grid.cases) > 1 else "Scores"
    given = any(not np.isnan(one.interval).all() for one in estimates)
    title = f"{summary}{' (95% confidence interval)' * given} {_scope(grid, estimates)}"
    return Table(
        label="paper",
        title=title,
        columns=[*(Column(name=key) for key in keys), *across],
        rows=[row for row in rows if any(row[len(keys) :])] or rows,
        notes=[*_marks(estimates, full=True), *_paper_notes(grid, estimates)],
        signature=signature(scores, grid.convention, average=grid.analysis.average),
        keys=len(keys),
        bold=f"the best {grid.analysis.summary}" * any(one.best.any() for one in estimates),
    )


def intervals_table(grid: Grid, estimates: Sequence[Estimates]) -> Table:
    """Return the numbers of the paper's table, one row for each of its cells."""
    labels, summary = _columns(estimates[0]), grid.analysis.summary

    def rows(one: Estimates) -> list[Sequence[Cell]]:
        heading = metric_heading(grid.scores, one.losses.metric)
        numbers = np.stack([one.centre, *one.spread, *one.interval], axis=-1).tolist()
        return [
            (
                *(heading, method, label, int(one.cases[row, at]), int(one.infinite[row, at])),
                *(None if math.isnan(number) else number for number in numbers[row][at]),
                *("yes" * bool(mark[row, at]) for mark in (one.best, one.significant)),
            )
            for row, method in enumerate(grid.methods)
            for at, label in enumerate(labels)
        ]

    spread = ("lower quartile", "upper quartile") if summary == "median" else ("sd",)
    numbers = ("cases", "infinite", summary, *spread, "95% from", "95% to", "best", "significant")
    count = len(estimates) * len(grid.methods) * len(labels)
    return table_of(
        "intervals",
        f"The numbers of the paper's table, {_scope(grid, estimates)}",
        ("metric", "method", "label", *numbers),
        LazyRows(count, lambda: (row for one in estimates for row in rows(one))),
        signature(grid.scores, grid.convention, average=grid.analysis.average),
    )


def overview_table(grid: Grid, estimates: Sequence[Estimates]) -> Table:
    """Return each label's scores, then those of all labels, for a first look.

    A small scoring has a row for each convention. A large one has its leading methods' labels.
    """
    scores, methods, labels = grid.scores, _methods(grid), _columns(estimates[0])
    conventions = {grid.convention: estimates}
    size = len(labels) * len(methods) * len(scores.settings.conventions)
    if size <= _MOST_ROWS_BY_CONVENTION and any(m.needs_convention for m in grid.metrics.values()):
        conventions = {
            name: [Estimates(Losses.of(grid, key, name)) for key in grid.metrics]
            for name in dict.fromkeys([grid.convention, *scores.settings.conventions])
        }
    every = [one for own in conventions.values() for one in own]
    cells = {
        name: [_cells(one, max(3, _digits(one)), full=False) for one in own]
        for name, own in conventions.items()
    }
    counts = {
        name: np.c_[own, own.sum(axis=1)][:, -len(labels) :].astype(int).tolist()
        for name, status in (("missed", "miss"), ("false positive", "false-positive"))
        if (own := grid.by_label(grid.has(status))).any()
    }
    shown = estimates[0].losses.leading(max(_MOST_OVERVIEW_ROWS // len(labels), 2))
    rows = [
        (
            label,
            *[methods[row]] * (len(methods) > 1),
            *[name] * (len(cells) > 1),
            *(metric[row][at] for metric in own),
            *(count[row][at] for count in counts.values()),
        )
        for at, label in enumerate(labels)
        for row in (range(len(methods)) if at == len(labels) - 1 else shown)
        for name, own in cells.items()
    ]
    keys = ["label", *["method"] * (len(methods) > 1), *["convention"] * (len(cells) > 1)]
    names = [*keys, *(metric_heading(scores, key) for key in grid.metrics), *counts]
    notes = _marks(every, full=False)
    if len(shown) < len(methods):
        notes.append(f"Labels: {len(shown)} of {len(methods)} methods; --details has the others.")
    what = "Scores" if len(grid.cases) == 1 else f"{grid.analysis.summary.capitalize()} scores"
    return Table(
        label="overview",
        title=f"{what} {_scope(grid, estimates, named=len(cells) == 1)}",
        columns=[Column(name=name) for name in names],
        rows=rows,
        notes=[*notes, *_overall_note(grid, estimates[0])],
        keys=len(keys),
        bold="the best" * any(one.best.any() for one in every),
    )


def _methods(grid: Grid) -> list[str]:
    """Return the methods' names. A mean that lacks some files must not pass for a whole one."""
    failed = (
        len({(one.pair.case, one.pair.organ) for one in entries if one.score is None})
        if grid.scores.errors
        else 0
        for entries in grid.scores.entries.values()
    )
    return [
        name + f" ({counted(count, 'file')} failed)" * bool(count)
        for name, count in zip(grid.methods, failed, strict=True)
    ]


def _columns(estimates: Estimates) -> list[str]:
    labels = estimates.grid.labels
    return labels if len(labels) == 1 else [*estimates.labels, "all labels"]


def _scope(grid: Grid, estimates: Sequence[Estimates], named: bool = True) -> str:
    named &= any(grid.metrics[one.losses.metric].needs_convention for one in estimates)
    under = f"the convention {grid.convention}" * named
    if name := grid.scores.protocol.get("name"):
        under = f"the protocol {name}"
    return f"of {extent(grid.scores)}{f', under {under}' * bool(under)}"


def _digits(estimates: Estimates) -> int:
    """Return the decimals that give a share three digits, and another value about as many."""
    sizes = np.abs(estimates.centre[np.isfinite(estimates.centre) & (estimates.centre != 0)])
    if estimates.grid.metrics[estimates.losses.metric].best == 1 or not sizes.size:
        return 3
    return int(np.clip(2 - math.floor(math.log10(np.median(sizes))), 1, 9))


def _cells(estimates: Estimates, digits: int, *, full: bool) -> list[list[Estimate | None]]:
    """Return (method, column) cells: the centre with its marks and, if `full`, all the rest."""
    text, unbounded = Column(name="", digits=digits).text, np.isinf(estimates.losses.values).any()

    def pair(ends: Floats, brackets: str) -> str:
        return "" if np.isnan(ends).any() else brackets.format(*map(text, ends.tolist()))

    def cell(at: tuple[int, int]) -> Estimate | None:
        value, infinite = float(estimates.centre[at]), int(estimates.infinite[at])
        if math.isnan(value) and not infinite:
            return None
        figures, interval = text(value), ""
        if math.isnan(value) and unbounded:  # There is no rest.
            value, figures = math.inf, "inf"
        if full and estimates.cases[at] > 1:
            figures += pair(estimates.spread[:, *at], " [{}, {}]" if estimates.median else " ± {}")
            interval = pair(estimates.interval[:, *at], "({}, {})")
        marks = "*" * bool(estimates.significant[at])
        marks += f"†{infinite}" * bool(infinite and math.isfinite(value))
        return Estimate.of(value, figures, interval, marks, bool(estimates.best[at]))

    methods, columns = map(range, estimates.centre.shape)
    return [[cell((row, column)) for column in columns] for row in methods]


def _marks(estimates: Sequence[Estimates], *, full: bool) -> list[str]:
    notes = []
    tests = (
        " (two-sided Wilcoxon signed-rank tests on all pairs of methods, with Holm's correction "
        f"for each label and metric, p < {SIGNIFICANCE})"
    )
    if any(one.significant.any() for one in estimates):
        notes.append(f"*: significantly better than every other method{tests * full}.")
    elif full and any(one.best.any() for one in estimates):
        notes.append(f"No method is significantly better than every other{tests}.")
    if any((one.infinite * np.isfinite(one.centre)).any() for one in estimates):
        ranked = any(one.best.any() for one in estimates)
        use = (
            "they count as the worst values"
            if estimates[0].median
            else f"shown is the mean of the rest{', and the best has the fewest' * ranked}"
        )
        notes.append(f"†n: n results have no finite value, as when one mask is empty; {use}.")
    return notes


def _overall_note(grid: Grid, estimates: Estimates) -> list[str]:
    if len(grid.labels) == 1 or len(grid.cases) == 1:
        return ["Pooled: overlap metrics come from voxel counts summed over cases."] * (
            grid.analysis.average == "pooled" and len(grid.cases) > 1
        )
    median = "the median over cases of each case's mean over labels"
    return [f"All labels: {median if estimates.median else AVERAGES[grid.analysis.average]}."]


def _undefined(grid: Grid, estimates: Estimates) -> bool:
    measured = grid.applies(estimates.losses.metric)[grid.label] & ~grid.has("error")
    return bool((np.isnan(estimates.losses.values) & measured).any())


def _paper_notes(grid: Grid, estimates: Sequence[Estimates]) -> list[str]:
    notes = _overall_note(grid, estimates[0])
    if len(grid.labels) > 1 and len(grid.cases) > 1 and not estimates[0].median:
        notes.append("Its standard deviation is that of the cases' means.")
    if any((np.isnan(one.interval[0]) & (one.cases > 1)).any() for one in estimates):
        few = 6 if estimates[0].median else f"{FEWEST_FOR_MEAN}, or all alike"
        notes.append(f"There is no confidence interval where the cases are fewer than {few}.")
    if any(one.allows_for_misses and not np.isnan(one.interval).all() for one in estimates):
        notes.append("An interval of a 0 to 1 score allows for misses too rare to be in the cases.")
    if any(_undefined(grid, one) for one in estimates):
        notes.append("Undefined values, as when both masks are empty, are left out.")
    if any(one.best.any() and grid.metrics[one.losses.metric].row.signed for one in estimates):
        notes.append("A signed metric is ranked by the size of its values.")
    if grid.subjects < len(grid.cases):
        notes.append("In intervals and tests, one file's frames count as one case.")
    if grid.scores.errors and len(grid.methods) > 1:
        notes.append("Some files could not be scored, so the methods are not ranked.")
    return notes
