"""Making runs: a suite against its truths, the user's own masks, or a saved run over again."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from maskgauge.adapters import table
from maskgauge.adapters.table import REFERENCE, Adapter
from maskgauge.core.convention import CHOICES, PRESETS, Convention
from maskgauge.core.errors import InputError, MaskgaugeError, unknown
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.core.voxels import foreground
from maskgauge.harness.runs.packed import PackedPair
from maskgauge.harness.runs.pool import Job, Progress, measure_all
from maskgauge.harness.runs.run import Contour, Run, SavedCase, shown
from maskgauge.harness.runs.store import RUN, save_run
from maskgauge.shapes import suites
from maskgauge.shapes.case import Case
from maskgauge.shapes.charts import Of
from maskgauge.shapes.geometry import Ball
from maskgauge.shapes.suites import Suite
from maskgauge.shapes.truth.estimate import TrueValue

Adapters = str | Adapter | Iterable[str | Adapter]
Metrics = str | Metric | Iterable[str | Metric]

_EACH_KIND = (
    *(Convention(points=points) for points in ("filled", "face-border", "full-border")),
    *(PRESETS[name] for name in ("deepmind", "meshmetrics", "subvoxel")),
)
_EACH_PERCENTILE = tuple(
    Convention(points=points, percentile=percentile)
    for points in ("face-border", "full-border", "corner-grid")
    for percentile in ("linear", "inverse-cdf")
)
_PINNED_METRICS = ("hd", "hd95", "assd", "masd", "nsd@2", "dice", "iou")


def run_suite(
    suite: str | Suite | Iterable[Case] = "quick",
    *,
    adapters: Adapters | None = None,
    metrics: Metrics | None = None,
    conventions: str | Convention | Iterable[str | Convention] | None = None,
    python: str | Path | None = None,
    progress: Progress | None = None,
) -> Run:
    """Measure cases with the real libraries and with maskgauge, beside their true values.

    Parameters
    ----------
    suite : str, Suite or iterable of Case
        A suite or its name, or your own cases.
    adapters : str, Adapter or an iterable of them, optional
        By default, the first of each library that needs no side install. Those that are absent go
        in `Run.missing`.
    metrics : str or iterable of str, optional
        By default, the suite's.
    conventions : str, Convention or an iterable of them, optional
        For maskgauge, beside each library's own. By default, each kind of points, and in the
        ``published`` and ``full`` suites each percentile rule too.
    python : str or Path, optional
        The interpreter whose libraries to measure. maskgauge always runs in this one.
    progress : callable, optional
        Called with how many steps are done, and how many there are.

    Returns
    -------
    Run
        The masks, their true values and every outcome.

    Examples
    --------
    >>> run = run_suite("published", adapters="skimage", conventions=[])
    >>> [round(each.deviation, 3) for each in run.readings(run.series[0], "hd")]
    [0.033, 0.0, 0.123]
    """
    if isinstance(suite, str):
        suite = suites.suite(suite)
    elif not isinstance(suite, Suite):
        suite = Suite(name="own", cases=tuple(suite))
    cases, names = suite.cases, _names(suite.metrics if metrics is None else metrics)
    libraries = [job for job in _jobs(adapters, python) if job.adapter != REFERENCE]
    usual = (*_EACH_KIND, *(_EACH_PERCENTILE if suite.name in ("published", "full") else ()))
    further = usual if conventions is None else listed(conventions)
    declared = (job.adapter.convention for job in libraries)
    wanted = [REFERENCE.convention, *map(Convention.parse, further), *declared]
    wanted.sort(key=lambda each: [CHOICES[key].index(getattr(each, key)) for key in CHOICES])
    reference = Job(adapter=REFERENCE, conventions=list(dict.fromkeys(wanted)))
    saved = saved_cases(cases)
    with_truths: list[SavedCase] = []

    def find_truths(case: Case, packed: SavedCase) -> None:
        with_truths.append(replace(packed, truths=_truths(case, names)))

    truths = [partial(find_truths, *each) for each in zip(cases, saved, strict=True)]
    # Our own worker starts first, as it may have to compile, and is listed last.
    series, missing = measure_all([reference, *libraries], saved, names, progress, truths)
    if libraries and len(missing) == len(libraries):
        raise MaskgaugeError(f"no library can be measured: {next(iter(missing.values()))}")
    return Run(
        suite=suite.name,
        metrics=names,
        cases=tuple(with_truths),
        series=tuple(sorted(series, key=lambda each: each.is_reference)),
        contours=_contours() if any(case.family == "published" for case in cases) else (),
        missing=missing,
    )


def pin(
    path: str | Path,
    cases: Iterable[Case],
    *,
    adapters: Adapters,
    metrics: Metrics | None = None,
) -> Run:
    """Save what libraries give for your own masks, as a baseline for `check`.

    The baseline holds the masks themselves, so keep it as private as they are.

    Parameters
    ----------
    path : str or Path
        A folder. An unedited baseline in it is replaced, and nothing else is touched.
    cases : iterable of Case
        From `Case.from_masks`. They are read one at a time, so a generator saves memory.
    adapters : str, Adapter or an iterable of them
        The libraries whose values you report.
    metrics : str or iterable of str, optional
        Each must be offered by one of them. By default, those that they offer of hd, hd95, assd,
        masd, nsd@2, dice and iou.

    Returns
    -------
    Run
        What was saved.

    Examples
    --------
    >>> import tempfile
    >>> case = Case.from_masks("dots", [[1, 0, 0]], [[0, 0, 1]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     print(pin(folder, [case], adapters="skimage").series[0].outcome("dots", "hd"))
    2
    """
    RUN.writable(path)
    names, jobs = _names(_PINNED_METRICS if metrics is None else metrics), _jobs(adapters, None)
    for name in () if metrics is None else names:
        if not any(job.adapter.call(Metric.parse(name)) for job in jobs):
            chosen = " or ".join(job.adapter.name for job in jobs)
            raise InputError(f"{name} cannot be pinned: it is no metric of {chosen}")
    run = measured(Run(suite="pinned", metrics=names, cases=saved_cases(cases)), jobs)
    for series in run.series:
        given = [outcome for each in series.outcomes.values() for outcome in each.values()]
        if not any(outcome.status == "value" for outcome in given):
            reason = given[0].reason if given else f"it offers none of {', '.join(names)}"
            raise InputError(f"{series.name} gives no value to pin: {reason}")
    save_run(run, path)
    return run


def run_again(
    run: Run, chosen: Sequence[Adapter], python: str | Path | None, progress: Progress | None
) -> Run:
    """Measure the masks of `run` with today's libraries. The truths are kept, not found again."""
    saved = list(dict.fromkeys(series.adapter for series in run.series))
    ours = [series.convention for series in run.series if series.is_reference]
    jobs = []
    for row in chosen or rows(saved):
        if row.name not in saved:
            raise unknown("adapter of this run", shown(row.name), map(shown, saved))
        own = row == REFERENCE
        jobs.append(Job(adapter=row, conventions=ours) if own else Job(adapter=row, python=python))
    return measured(run, jobs, progress)


def measured(run: Run, jobs: Sequence[Job], progress: Progress | None = None) -> Run:
    """Return the cases and metrics of `run`, with what `jobs` give for them here."""
    series, _ = measure_all(jobs, run.cases, run.metrics, progress)
    kept = {name: getattr(run, name) for name in ("suite", "metrics", "cases", "contours")}
    return Run(series=series, **kept)


def saved_cases(cases: Iterable[Case]) -> tuple[SavedCase, ...]:
    """Pack the masks of each case, without its truths."""
    saved = [
        SavedCase(
            name=case.name, family=case.family, traits=case.traits, packed=PackedPair.of(case.pair)
        )
        for case in map(_checked, cases)
    ]
    if not saved:
        raise InputError("there is no case to measure")
    name, count = Counter(case.name for case in saved).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} cases are named {name!r}: each needs its own name")
    return tuple(saved)


def listed(given: Any) -> list[Any]:
    """Return an argument that may be none, one or several as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def rows(adapters: Adapters | None) -> list[Adapter]:
    """Return the rows of one adapter or several, each once. None, for no choice, has no rows."""
    found = {row.name: row for row in map(table.adapter, listed(adapters))}
    if not found and adapters is not None:
        raise InputError("no adapter was asked for")
    return list(found.values())


def _jobs(adapters: Adapters | None, python: str | Path | None) -> list[Job]:
    if adapters is not None:
        return [Job(adapter=row, python=python) for row in rows(adapters)]
    usual: dict[str, Adapter] = {}
    for row in table.adapters().values():
        if not row.side_install:
            usual.setdefault(row.distribution, row)
    return [Job(adapter=row, python=python, optional=True) for row in usual.values()]


def _names(metrics: Metrics) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, Metric.parse_all(metrics).values())))


def _checked(case: Case) -> Case:
    if not isinstance(case, Case):
        raise InputError(f"a case comes from Case.from_masks, but this is a {type(case).__name__}")
    foreground(case.pair.reference, f"reference of {case.name!r}")
    foreground(case.pair.prediction, f"prediction of {case.name!r}")
    return case


def _truths(case: Case, metrics: Sequence[str]) -> dict[str, dict[str, TrueValue]]:
    truths: dict[str, dict[str, TrueValue]] = {}
    for name in metrics:
        for of in get_args(Of):
            repeated = of == "boundary" and not Metric.parse(name).needs_convention
            if not repeated and (truth := case.truth(name, of)):
                error = float(f"{truth.error:.2g}")  # an estimate has no more digits than that
                truths.setdefault(of, {})[name] = TrueValue(value=float(truth.value), error=error)
    return truths


def _contours() -> tuple[Contour, ...]:
    from maskgauge.reference.measurement import Measurement  # Numba is slow to import

    disc = Ball(centre=(64, 64), radius=40).rasterize((128, 128), (1.0, 1.0))
    shapes = {
        "square of 10 by 10": (np.ones((10, 10), bool), 40.0),
        "disc of radius 40": (disc, 80 * math.pi),
    }
    return tuple(
        Contour(
            name=name,
            truth=truth,
            length=Measurement(MaskPair.of(mask, mask)).distances(PRESETS["deepmind"])[0].weight,
        )
        for name, (mask, truth) in shapes.items()
    )
