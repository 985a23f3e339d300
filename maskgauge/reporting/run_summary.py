"""What ``run`` and ``pin`` print: what to conclude, and then the few tables that show it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from maskgauge.adapters.faults import departure
from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.metric import Metric
from maskgauge.core.table import Cell, Column, Table
from maskgauge.harness.runs.run import Run, Series, of_lesions, short_name
from maskgauge.reporting import runs
from maskgauge.reporting.formats import to_terminal, wrapped
from maskgauge.reporting.scores.words import counted, listed

_RAISES = "no value"
_AUDITED = ("distance", "overlap")
_MOST_VALUES = 30


def run_text(run: Run) -> str:
    """Return the conclusions and the short tables."""
    scope, *conclusions = run_findings(run)
    opening = "\n".join([wrapped(scope), "", *(wrapped(each, "- ") for each in conclusions)])
    tables = [runs.discs(run), runs.contours(run)] if run.suite == "published" else []
    deviation = runs.deviation(run)
    tables.append(deviation if deviation.rows else run.table().head(_MOST_VALUES, ""))
    tables = [table for table in (*tables, _differing_on_degenerate(run)) if table.rows]
    versions = (f"{each.library.distribution} {each.library.version}" for each in run.series)
    measured = wrapped(f"Measured: {', '.join(dict.fromkeys(map(str.strip, versions)))}.")
    return "\n".join(
        [
            opening.rstrip() + "\n",
            *map(to_terminal, tables),
            measured,
            *map(wrapped, _calls(run)),
            "",
        ]
    )


def pinned_text(run: Run) -> str:
    """Return what a baseline holds, with means that its owner can hold against their own."""
    rows: list[list[Cell]] = []
    notes = _calls(run)
    for series in run.series:
        for metric in series.metrics:
            outcomes = [series.outcome(case.name, metric) for case in run.cases]
            values = [each.value for each in outcomes if each.finite]
            mean = sum(values) / len(values) if values else None
            rows.append([series.label, metric, mean, len(values), len(outcomes) - len(values)])
    if any(row[-1] for row in rows):
        notes.append("Others are NaN, inf or errors, as for empty masks. They are pinned too.")
    names = ("implementation", "metric", "mean", "numbers", "others")
    table = Table(
        label="pinned",
        title=f"Pinned the values of {counted(len(run.cases), 'pair')} of masks.",
        columns=[Column(name=name, digits=4) for name in names],
        rows=rows,
        notes=notes,
    )
    return to_terminal(table.without(others=not any(row[-1] for row in rows)))


def run_findings(run: Run) -> list[str]:
    """Return sentences: first what was measured, and then what to conclude."""
    libraries = [each for each in run.series if not (each.is_reference or each.failure)]
    known = sum(bool(case.truths) for case in run.cases)
    names = [each.label for each in libraries] or ["maskgauge"]
    scope = (
        f"{listed(names)} measured {'the same ' * (len(names) > 1)}"
        f"{len(run.cases):,} pairs of masks. "
        + (f"{known:,} are drawn from shapes whose true distances are known." if known else "")
    )
    failures = [
        f"{each.label} cannot run here, so it is not judged: {each.failure}"
        for each in run.series
        if each.failure
    ]
    found = [scope.strip(), *failures]
    if metric := _leading(run, libraries):
        found += [*_spread(run, libraries, metric), *_accuracy(run, libraries, metric)]
        found += _on_empty(run, libraries, metric)
    if known and (unknown := [name for name in run.metrics if not runs.has_truth(run, name)]):
        found.append(f"No true value is known for {listed(unknown)}: see the table `values`.")
    return found + _conformance(run, libraries)


def _calls(run: Run) -> list[str]:
    return [
        f"{series.label} gave {metric} as: {call}"
        for series in run.series
        if series.function
        for metric, call in series.function.calls.items()
    ]


def _leading(run: Run, libraries: Sequence[Series]) -> str | None:
    """Return the metric that speaks for the run: HD95, or the distance that most libraries give."""

    def offering(metric: str) -> int:
        return sum(metric in each.metrics for each in libraries)

    if "hd95" in run.metrics and offering("hd95") >= min(2, len(libraries)):
        return "hd95"
    offered = [name for name in run.metrics if offering(name) or not libraries]
    return max(
        offered,
        key=lambda name: (Metric.parse(name).row.family == "distance", offering(name)),
        default=None,
    )


def _spread(run: Run, libraries: Sequence[Series], metric: str) -> list[str]:
    gaps = {}
    for case in [case for case in run.cases if case.truths] or run.cases:
        outcomes = (each.outcome(case.name, metric) for each in libraries)
        values = [each for each in outcomes if each.finite]
        if len(values) > 1:
            low, high = min(values, key=lambda it: it.value), max(values, key=lambda it: it.value)
            same = case.close(metric, low, high, TOLERANCES["float32"])
            gaps[case.name] = 0.0 if same else (high.value - low.value) / case.voxel(metric)
    if not any(gaps.values()):
        return [f"The libraries give the same {metric} on these masks."] if gaps else []
    return [
        f"The library that you choose changes the number. On the same masks, their {metric} "
        f"differs by {_amount(sum(gaps.values()) / len(gaps), metric)} on average, and by up to "
        f"{max(gaps.values()):.3g}."
    ]


def _accuracy(run: Run, libraries: Sequence[Series], metric: str) -> list[str]:
    def errors(among: Sequence[Series]) -> list[tuple[float, Series]]:
        """Return the mean errors, least first, of those that take the most cases."""
        held = {each: runs.held(run, each, metric) for each in among}
        most = max([1, *map(len, held.values())])
        means = [(runs.mean_error(it), each) for each, it in held.items() if len(it) == most]
        return sorted((each for each in means if math.isfinite(each[0])), key=lambda it: it[0])

    theirs, ours = errors(libraries), errors([each for each in run.series if each.is_reference])
    sentences = []
    if theirs:
        ends = dict.fromkeys(f"{error:.2g} ({it.label})" for error, it in (theirs[0], theirs[-1]))
        sentences.append(
            f"On average, {metric} misses the true value by {' to '.join(ends)}{_unit(metric)}."
        )
    if (
        ours and not of_lesions(metric) and (not theirs or ours[0][0] < 0.9 * theirs[0][0])
    ):  # not a library's own, again
        error, series = ours[0]
        points = series.convention.points
        alone = sum(each.convention.points == points for _, each in ours) == 1
        sentences.append(
            f"maskgauge's {points if alone else short_name(series.convention)} convention comes "
            f"nearest, with an error of {_amount(error, metric)}."
        )
    return [" ".join(sentences)] if sentences else []


def _on_empty(run: Run, libraries: Sequence[Series], metric: str) -> list[str]:
    if all(case.name != "empty-prediction" for case in run.cases):
        return []
    by_answer: dict[str, list[str]] = {}
    for each in libraries:
        outcome = each.outcome("empty-prediction", metric)
        if outcome.status != "unsupported":
            answer = _RAISES if outcome.status == "error" else str(outcome)
            by_answer.setdefault(answer, []).append(each.label)
    if len(by_answer) < 2:
        return []
    told = "; ".join(f"{answer} from {listed(names)}" for answer, names in by_answer.items())
    return [f"An empty prediction has no agreed {metric} ({told}), so state how you score it."]


def _conformance(run: Run, libraries: Sequence[Series]) -> list[str]:
    sound, found = False, []
    for series in libraries:
        readings = [
            each
            for metric in series.metrics
            for each in run.readings(series, metric)
            if each.case.truths and each.reference and each.outcome.status != "unsupported"
            if each.reference.kind != "NaN"  # where a metric is undefined, any policy will do
        ]
        off = [each for each in readings if not each.conforms]
        sound |= bool(readings and not off)
        wrong = dict.fromkeys(each.metric for each in off if each.outcome.status == "value")
        # An audit explains distances and overlap. What it cannot is said here.
        causes: dict[str, list[str]] = {}
        for metric in list(wrong):
            known = departure(series.adapter, metric, series.library)
            if known or Metric.parse(metric).row.family not in _AUDITED:
                del wrong[metric]
                cause = known.cause if known else "The table `values` shows where."
                causes.setdefault(cause, []).append(metric)
        found += [
            f"{series.label} departs from its declared definition of {listed(names)}. {cause}"
            for cause, names in causes.items()
        ]
        parts = [f"departs from its own definition of {listed(wrong)}"] if wrong else []
        if errors := [each.outcome for each in off if each.outcome.status == "error"]:
            parts.append(f"stops with {errors[0]} on {len(errors):,} of {len(readings):,} calls")
        if parts:
            advice = f"`maskgauge audit {series.adapter}` shows why"
            found.append(f"{series.label} {', and '.join(parts)}: {advice}.")
    if sound:
        which = "Every other library" if found else "Every library"
        found.append(
            f"{which} computes exactly what it defines on these shapes, so the gaps come from the "
            "definitions and the voxel grid. Name the library and its version in your paper."
        )
    return found + [
        f"`maskgauge audit {each.adapter}` names that function's definition and looks for faults."
        for each in libraries
        if each.function and each.function.target == each.adapter
    ]


def _differing_on_degenerate(run: Run) -> Table:
    """Return the degenerate cases on which the libraries differ, with no exception's name."""
    running = replace(run, series=tuple(each for each in run.series if not each.failure))
    metric = max(runs.headline(run), key=lambda it: sum(it in each.metrics for each in run.series))
    table = runs.degenerate(running, [metric])
    rows = [
        [name, *(_RAISES if isinstance(cell, str) else cell for cell in cells)]
        for (name, *cells), texts in zip(table.rows, table.texts(), strict=True)
        if len(set(texts[1:]) - {"-"}) > 1
    ]
    note = f'"{_RAISES}": the library itself stops on such masks. Your install is not at fault.'
    return replace(
        table,
        title=f"Where they differ on empty and other degenerate masks: {metric}",
        rows=rows,
        notes=[note] if any(_RAISES in row for row in rows) else [],
    )


def _unit(metric: str) -> str:
    row = Metric.parse(metric).row
    unit = row.unit or {0: "", 1: "voxels"}.get(row.length_power, "squared voxels")
    return f" {unit}".rstrip()


def _amount(value: float, metric: str) -> str:
    return f"{value:.2g}{_unit(metric)}"
