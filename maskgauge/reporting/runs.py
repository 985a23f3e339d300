"""The tables of a run."""

import math
from collections.abc import Sequence

from maskgauge.adapters.table import REFERENCE
from maskgauge.core.table import Cell, Column, Table
from maskgauge.harness.runs.run import Reading, Run, Series, of_lesions, shown

_HEADLINE = ("hd", "hd95", "mhd", "assd", "masd", "nsd@2")
_VOXELS = "Distances are in voxels (each case's finest step); shares, such as nsd, have no unit."
_ONE_TRUTH = (
    "A percentile's truth is the larger of the two directions', so pooling counts as error."
)
_TAKEN = "n counts the cases that a library takes: compare rows of the same n. - is not offered."
_TRUTHS = "The truth is that of the filled shapes or of their boundaries, whichever a row measures."


def run_tables(run: Run) -> list[Table]:
    """Return every table that `run` has rows for. The last, ``values``, has a row for each value.

    Their labels are ``deviation``, ``errors``, ``discs``, ``contours``, ``degenerate``,
    ``libraries`` and ``values``.
    """
    tables = [
        *(deviation(run), _errors(run), discs(run), contours(run)),
        *(degenerate(run, run.metrics), _libraries(run), run.table()),
    ]
    return [table for table in tables if table.rows]


def headline(run: Run) -> list[str]:
    """Return the few metrics that a table with a column for each has room for."""
    if len(run.metrics) <= len(_HEADLINE):
        return list(run.metrics)
    return [name for name in _HEADLINE if name in run.metrics] or [*run.metrics[: len(_HEADLINE)]]


def has_truth(run: Run, metric: str) -> bool:
    return any(metric in truths for case in run.cases for truths in case.truths.values())


def held(run: Run, series: Series, metric: str) -> list[Reading]:
    """Return the readings that have a truth, and an input that the library takes."""
    readings = () if series.failure else run.readings(series, metric)
    return [each for each in readings if each.truth and each.outcome.status != "unsupported"]


def _listed(run: Run) -> list[Series]:
    """Leave out maskgauge under a library's lesion choices, which only checks that library."""
    return [it for it in run.series if not it.is_reference or it.lesions == REFERENCE.lesions]


def _lesions_note(metrics: Sequence[str]) -> list[str]:
    note = "Each row is held to the truth under its own way of matching lesions."
    return [note] * any(map(of_lesions, metrics))


def _in_voxels(readings: Sequence[Reading]) -> list[float]:
    """Return the deviations. An error counts as NaN, so that no failure drops out of a mean."""
    return [
        math.nan if each.deviation is None else each.deviation / each.case.voxel(each.metric)
        for each in readings
    ]


def _mean(numbers: Sequence[float]) -> float:
    return sum(numbers) / len(numbers)


def mean_error(readings: Sequence[Reading]) -> float:
    """Return the mean absolute deviation from the truth, in voxels."""
    return _mean(list(map(abs, _in_voxels(readings))))


def _derived_note(run: Run, metrics: Sequence[str]) -> list[str]:
    libraries = [each.label for each in run.series if set(each.derived) & set(metrics)]
    derived = [name for name in metrics if any(name in each.derived for each in run.series)]
    note = f"{', '.join(libraries)}: {' and '.join(derived)} from the library's two directed means."
    return [note] if libraries else []


def deviation(run: Run) -> Table:
    metrics = [name for name in headline(run) if has_truth(run, name)]
    rows: list[list[Cell]] = []
    for series in _listed(run):
        found = [held(run, series, metric) for metric in metrics]
        errors = [mean_error(each) if each else None for each in found]
        if any(found):
            rows.append([series.label, series.held_to, max(map(len, found)), *errors])
    return Table(
        label="deviation",
        title=f"Mean absolute deviation from the true value, {run.suite} suite",
        columns=[Column(name=name) for name in ("implementation", "truth", "n", *metrics)],
        rows=rows,
        notes=[
            _VOXELS,
            _TRUTHS,
            _TAKEN,
            _ONE_TRUTH,
            *_derived_note(run, metrics),
            *_lesions_note(metrics),
        ],
        signature=run.signature(),
    )


def _errors(run: Run) -> Table:
    rows: list[list[Cell]] = []
    for metric in run.metrics:
        for series in run.series:
            if found := held(run, series, metric):
                errors = _in_voxels(found)
                sizes = [math.inf if math.isnan(error) else abs(error) for error in errors]
                worst = sizes.index(max(sizes))
                rows.append(
                    [
                        *(metric, series.label, found[0].held_to, len(found)),
                        *(_mean(errors), mean_error(found)),
                        *(errors[worst], found[worst].case.name),
                        None if series.is_reference else sum(not each.conforms for each in found),
                    ]
                )
    headings = ("metric", "implementation", "truth", "n", "bias", "mean absolute error")
    return Table(
        label="errors",
        title=f"Bias, mean absolute error and worst error, {run.suite} suite",
        columns=[
            Column(name=name) for name in (*headings, "worst error", "worst case", "departures")
        ],
        rows=rows,
        notes=[
            _VOXELS,
            _ONE_TRUTH,
            "Departures are values that differ from maskgauge's under the same convention.",
            *_derived_note(run, run.metrics),
        ],
        signature=run.signature(),
    )


def discs(run: Run) -> Table:
    metrics = headline(run)
    rows: list[list[Cell]] = []
    for case in (case for case in run.cases if case.family == "published"):
        for of, truths in case.truths.items():
            values = [truths[name].value if name in truths else None for name in metrics]
            rows.append([case.name, f"truth, {of}", *values])
            for series in (series for series in run.series if series.held_to == of):
                cells = [series.outcome(case.name, name).cell for name in metrics]
                rows.append([case.name, series.label, *cells])
    return Table(
        label="discs",
        title="The published discs",
        columns=[Column(name=name) for name in ("case", "implementation", *metrics)],
        rows=rows,
        notes=[
            "Distances are in pixels. Each row is held to the truth above it.",
            *_derived_note(run, metrics),
        ],
        signature=run.signature(),
    )


def contours(run: Run) -> Table:
    return Table(
        label="contours",
        title="Contour lengths",
        columns=[
            Column(name="shape"),
            *(Column(name=name, unit="pixels", digits=6) for name in ("truth", "corner grid")),
        ],
        rows=[[each.name, each.truth, each.length] for each in run.contours],
        signature=run.signature([]),
    )


def degenerate(run: Run, metrics: Sequence[str]) -> Table:
    listed = [
        series
        for series in _listed(run)
        if not series.is_reference or series.convention == REFERENCE.convention
    ]
    several = len(metrics) > 1
    names = ["case", *["metric"] * several, *(shown(series.adapter) for series in listed)]
    return Table(
        label="degenerate",
        title=f"{'Outcomes' if several else metrics[0]} on the degenerate cases",
        columns=[Column(name=name) for name in names],
        rows=[
            [case.name, *[metric] * several, *(s.outcome(case.name, metric).cell for s in listed)]
            for metric in metrics
            for case in run.cases
            if case.family == "degenerate"
        ],
        notes=[
            "A name is the exception that the library itself raises on such masks.",
            "maskgauge measures the face border.",
        ],
        signature=run.signature(listed),
    )


def _libraries(run: Run) -> Table:
    rows: list[list[Cell]] = []
    for adapter, library in {series.adapter: series.library for series in run.series}.items():
        ran_on = [f"{name} {version}" for name, version in sorted(library.dependencies.items())]
        beside = ", ".join([f"Python {library.python}", *ran_on])
        rows.append([shown(adapter), library.distribution, library.version, library.source, beside])
    return Table(
        label="libraries",
        title=f"The libraries that were measured, on {run.platform}",
        columns=[Column(name=name) for name in ("adapter", "library", "version", "source", "with")],
        rows=rows,
        notes=[
            *(f"{name} was left out: {reason}" for name, reason in run.missing.items()),
            *(f"{each.label} cannot run: {each.failure}" for each in run.series if each.failure),
        ],
        signature=run.signature([]),
    )
