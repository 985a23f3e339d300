"""What ``maskgauge run --shapes`` prints: each library's bias and error on the user's anatomy."""

import math
from collections.abc import Sequence
from statistics import fmean

from maskgauge.core.convention import PRESETS
from maskgauge.core.metric import Metric
from maskgauge.core.table import Cell, Column, Table
from maskgauge.harness.runs.run import Run, Series
from maskgauge.reporting.formats import to_terminal, wrapped
from maskgauge.reporting.runs import headline, held
from maskgauge.reporting.scores.words import listed

_MOST_NAMED = 4


def anatomy_text(run: Run, notes: Sequence[str]) -> str:
    """Return the answer, the tables, and `notes` on how the cases were made."""
    shapes = list(dict.fromkeys(case.family for case in run.cases))
    metric = "hd95" if "hd95" in run.metrics else run.metrics[0]
    grid = " x ".join(f"{step:g}" for step in run.cases[0].packed.spacing)
    what = listed(shapes) if len(shapes) <= _MOST_NAMED else f"these {len(shapes)} shapes"
    errors = {each: found[1] for each in _shown(run) if (found := _errors(run, each, metric))}
    ranked = sorted((each for each in errors if errors[each] < math.inf), key=errors.__getitem__)
    libraries = [each for each in ranked if not each.is_reference] or ranked
    answer = []
    if libraries:
        unit = f" {_unit(metric)}".rstrip()
        ends = (f"{errors[it]:.2g}{unit} ({_label(it)})" for it in (libraries[0], libraries[-1]))
        answer.append(
            f"On {what} at {grid} mm, {metric} misses its true value by "
            f"{' to '.join(dict.fromkeys(ends))} on average."
        )
        if errors[ranked[0]] < 0.9 * errors[libraries[0]]:
            answer.append(f"{_label(ranked[0])} comes nearer, at {errors[ranked[0]]:.2g}{unit}.")
    tables = [_by_library(run), *[_by_shape(run, shapes, metric, ranked)] * (len(shapes) > 1)]
    blocks = [wrapped(" ".join(answer)) + "\n", *map(to_terminal, tables), *map(wrapped, notes)]
    return "\n".join(blocks) + "\n"


def _shown(run: Run) -> list[Series]:
    """Return the libraries, and maskgauge under the conventions that none of them has."""
    taken = {each.convention for each in run.series if not each.is_reference}
    return [each for each in run.series if not (each.is_reference and each.convention in taken)]


def _label(series: Series) -> str:
    presets = (name for name, each in PRESETS.items() if each == series.convention)
    return (
        next(map("maskgauge's {}".format, presets), series.label)
        if series.is_reference
        else series.label
    )


def _errors(run: Run, series: Series, metric: str, shape: str = "") -> tuple[float, float] | None:
    """Return the bias and the mean absolute error. Shapes count alike, and a failure as NaN."""
    shapes: dict[str, list[float]] = {}
    for each in held(run, series, metric):
        if shape in ("", each.case.family):
            deviation = math.nan if each.deviation is None else each.deviation
            shapes.setdefault(each.case.family, []).append(deviation)
    if not shapes:
        return None
    means = [(sum(own) / len(own), sum(map(abs, own)) / len(own)) for own in shapes.values()]
    return sum(bias for bias, _ in means) / len(means), fmean(error for _, error in means)


def _unit(metric: str) -> str:
    power = Metric.parse(metric).length_power
    return {0: "", 1: "mm"}.get(power, f"mm^{power}")


def _by_library(run: Run) -> Table:
    metrics = headline(run)
    rows: list[list[Cell]] = [
        [_label(each), *(cell for pair in found for cell in pair or (None, None))]
        for each in _shown(run)
        if any(found := [_errors(run, each, metric) for metric in metrics])
    ]
    return Table(
        label="anatomy",
        title=f"Bias and mean absolute error, with distances in mm (pairs: {len(run.cases):,})",
        columns=[
            Column(name="implementation"),
            *(Column(name=name) for metric in metrics for name in (f"{metric} bias", "error")),
        ],
        rows=rows,
        notes=[
            "Bias is the value less the truth. - is not offered.",
            "Libraries that measure filled masks are held to the filled shapes' truth.",
            "A percentile's truth is the larger direction's, so pooling counts as error.",
        ],
    )


def _by_shape(run: Run, shapes: Sequence[str], metric: str, ranked: Sequence[Series]) -> Table:
    shown = [each for each in ranked if not each.is_reference or each is ranked[0]]
    return Table(
        label="anatomy-shapes",
        title=f"Mean absolute error of {metric} by shape",
        columns=[Column(name="shape"), *(Column(name=_label(each)) for each in shown)],
        rows=[
            [shape, *((_errors(run, each, metric, shape) or (None, None))[1] for each in shown)]
            for shape in shapes
        ],
    )
