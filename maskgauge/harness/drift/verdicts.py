"""Comparing two runs, outcome by outcome."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from maskgauge.adapters.table import Adapter, adapters
from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.errors import InputError, MaskgaugeError
from maskgauge.core.outcome import Outcome
from maskgauge.harness.drift.causes import causes
from maskgauge.harness.drift.comparison import Change, Comparison, Step, Verdict
from maskgauge.harness.runs.choosing import Adapters, Choice, by_name, saved_jobs
from maskgauge.harness.runs.making import measured
from maskgauge.harness.runs.pool import Progress
from maskgauge.harness.runs.run import Run, SavedCase, Series, shown
from maskgauge.harness.runs.store import load_run
from maskgauge.shapes.suites import SUITES

Labelled = tuple[Run, str]  # a run, and what a report calls it


def check(
    baseline: str | Path | Run,
    *,
    adapters: Adapters | None = None,
    call: str | None = None,
    python: str | Path | None = None,
    tolerance: float | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Measure the masks of a saved run again, and compare.

    Parameters
    ----------
    baseline : str, Path or Run
        A run or its folder, from `pin` or ``maskgauge run``.
    adapters : str, Adapter, callable or an iterable of them, optional
        By default, all of the run's, with each function read afresh from its file. One that is
        missing here raises `MaskgaugeError`. Name a function if it has moved or been renamed.
    call : str, optional
        How to call the one function, as for `audit`. By default, as it was called then.
    python : str or Path, optional
        The interpreter whose libraries to measure.
    tolerance : float, optional
        The relative difference that counts as rounding. By default 1e-9, or 1e-5 for a library
        that computes in float32.
    progress : callable, optional
        Called with how many steps are done, and how many there are.

    Returns
    -------
    Comparison
        From the saved values to today's.

    Examples
    --------
    >>> import maskgauge as mg
    >>> check(mg.run_suite("published", adapters="scipy", metrics="hd"), adapters="scipy").drifted
    False
    """
    check_tolerance(tolerance)
    old, label = _opened(baseline, "saved")
    given = None if adapters is None else list(by_name(adapters).values())
    jobs = saved_jobs(old, given, call=call, python=python)
    new, here = measured(old, jobs, progress), str(python or "here")
    if not call and any(it.function and it.failure.startswith("TypeError") for it in new.series):
        with suppress(MaskgaugeError):  # a new signature is no drift, if a call can be found
            jobs = saved_jobs(old, given, python=python, by_trial=True)
            new = measured(old, jobs, progress)
            calls = (it for job in jobs if job.function for it in job.function.calls.values())
            here += f", now called as {' and '.join(dict.fromkeys(calls))}"
    chosen = {job.adapter.name: job.adapter for job in jobs}
    return compare_runs((old, label), (new, here), chosen, tolerance)


def diff(
    old: str | Path | Run,
    new: str | Path | Run,
    *,
    adapters: Adapters | None = None,
    tolerance: float | None = None,
) -> Comparison:
    """Compare two runs, outcome by outcome.

    Parameters
    ----------
    old, new : str, Path or Run
        The runs or their folders.
    adapters, tolerance : optional
        As for `check`.

    Returns
    -------
    Comparison
        From `old` to `new`. A library that only one of them has is in `not_compared`.
    """
    check_tolerance(tolerance)
    return compare_runs(_opened(old, "old"), _opened(new, "new"), by_name(adapters), tolerance)


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 <= tolerance < 1:
        raise InputError(f"the tolerance is relative, from 0 to below 1, not {tolerance}")


def verdict(case: SavedCase, metric: str, old: Outcome, new: Outcome, tolerance: float) -> Verdict:
    """Judge one outcome. Two errors are one kind of outcome, whatever they say."""
    if old.kind != new.kind:
        if old.status == "unsupported":
            return "now supported"
        return "no longer supported" if new.status == "unsupported" else "kind changed"
    if not old.finite or old.value == new.value:
        return "unchanged"
    return "rounding only" if case.close(metric, old, new, tolerance) else "value changed"


def compare_runs(
    first: Labelled, second: Labelled, chosen: Mapping[str, Choice], tolerance: float | None
) -> Comparison:
    """Compare the series of the `chosen` adapters, or all that either run has."""
    (old, old_label), (new, new_label) = runs = first, second
    known = adapters() | {name: it for name, it in chosen.items() if isinstance(it, Adapter)}
    present = dict.fromkeys(series.adapter for run, _ in runs for series in run.series)
    wanted = list(chosen or present)
    not_compared = {
        name: f"{label} lacks it" + (f" ({run.missing[name]})" if name in run.missing else "")
        for name in wanted
        for run, label in runs
        if all(series.adapter != name for series in run.series)
    }
    later = {series.name: series for series in new.series}
    steps = []
    for before in old.series:
        if before.adapter in wanted and (after := later.get(before.name)):
            row = known.get(before.adapter)
            step = _step(old, new, before, after, row, tolerance)
            if step:
                steps.append(replace(step, old=old_label, new=new_label))
            elif not before.is_reference:
                not_compared[before.name] = (
                    f"it cannot run on either side: {after.failure}"
                    if before.failure and after.failure
                    else "no case and metric in common gave it a value"
                )
    if not steps:
        reasons = "; ".join(f"{shown(name)}: {reason}" for name, reason in not_compared.items())
        raise InputError(f"there is nothing to compare: {reasons or 'no case is in both runs'}")
    suite = old.suite if old.suite == new.suite else f"{old.suite}+{new.suite}"
    return Comparison(suite=suite, steps=tuple(steps), not_compared=not_compared)


def _step(
    old: Run, new: Run, before: Series, after: Series, row: Adapter | None, tolerance: float | None
) -> Step | None:
    """Return None if not one value can be compared."""
    if tolerance is None:
        tolerance = max(TOLERANCES[before.precision], TOLERANCES[after.precision])
    digests = {case.name: case.packed.digest for case in new.cases}
    cases = [case for case in old.cases if digests.get(case.name) == case.packed.digest]
    all_names = dict.fromkeys(case.name for case in (*old.cases, *new.cases))
    offered = dict.fromkeys((*before.metrics, *after.metrics))
    metrics = [name for name in offered if name in old.metrics and name in new.metrics]

    counts: Counter[Verdict] = Counter()
    counts["not comparable"] = len(all_names) * len(offered) - len(cases) * len(metrics)
    changes, any_value = [], False
    for case in cases:
        for metric in metrics:
            first, second = before.outcome(case.name, metric), after.outcome(case.name, metric)
            if first.status == second.status == "unsupported":
                continue
            found = verdict(case, metric, first, second, tolerance)
            counts[found] += 1
            any_value |= found != "now supported" and "value" in (first.status, second.status)
            if found not in ("unchanged", "rounding only"):
                changes.append(
                    Change(case=case.name, metric=metric, verdict=found, old=first, new=second)
                )
    if not any_value:
        return None
    compared = {case.name for case in cases}
    return Step(
        name=before.name,
        adapter=before.adapter,
        distribution=before.library.distribution,
        old="old",
        new="new",
        old_library=before.library,
        new_library=after.library,
        tolerance=tolerance,
        counts={each: counts[each] for each in get_args(Verdict)},
        causes=causes(changes, cases, before, after, row, private=old.suite not in SUITES),
        incomparable=tuple(name for name in all_names if name not in compared),
    )


def _opened(run: str | Path | Run, label: str) -> Labelled:
    return (run, label) if isinstance(run, Run) else (load_run(run), str(run))
