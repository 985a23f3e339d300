"""Making runs: a suite against its truths, the user's own masks, or a saved run over again."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import get_args

import numpy as np

from maskgauge.adapters.table import REFERENCE
from maskgauge.core.convention import CHOICES, PRESETS, Convention
from maskgauge.core.errors import InputError, MaskgaugeError
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.core.voxels import foreground
from maskgauge.harness.runs.choosing import Adapters, listed, new_jobs
from maskgauge.harness.runs.packed import PackedPair
from maskgauge.harness.runs.pool import Job, Progress, measure_all
from maskgauge.harness.runs.run import Contour, Run, SavedCase, of_lesions, truth_key
from maskgauge.harness.runs.store import RUN, save_run
from maskgauge.shapes import suites
from maskgauge.shapes.case import Case
from maskgauge.shapes.charts import Of
from maskgauge.shapes.geometry import Ball
from maskgauge.shapes.suites import Suite
from maskgauge.shapes.truth.estimate import TrueValue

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
    call: str | None = None,
    python: str | Path | None = None,
    progress: Progress | None = None,
) -> Run:
    """Measure cases with the real libraries and with maskgauge, beside their true values.

    Parameters
    ----------
    suite : str, Suite or iterable of Case
        A suite or its name, or your own cases.
    adapters : str, Adapter, callable or an iterable of them, optional
        Libraries, and your own functions, also as ``FILE.py:name``.
        By default, the first of each library that needs no side install. Those that are absent go
        in `Run.missing`.
    metrics : str or iterable of str, optional
        By default, the suite's.
    conventions : str, Convention or an iterable of them, optional
        For maskgauge, beside each library's own. By default, each kind of points, and in the
        ``published`` and ``full`` suites each percentile rule too. In ``lesions``, none.
    call : str, optional
        How to call the one function among `adapters`, as for `audit`. By default, found by trial.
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
    jobs = new_jobs(adapters, names, call=call, python=python)
    libraries = [job for job in jobs if job.adapter != REFERENCE]
    usual: Sequence[Convention] = (
        *_EACH_KIND,
        *(_EACH_PERCENTILE if suite.name in ("published", "full") else ()),
    )
    usual = () if suite.name == "lesions" else usual
    further = usual if conventions is None else listed(conventions)
    declared = (job.adapter.convention for job in libraries if not job.function)
    wanted = [REFERENCE.convention, *map(Convention.parse, further), *declared]
    wanted.sort(key=lambda each: [CHOICES[key].index(getattr(each, key)) for key in CHOICES])
    counted = [Metric.parse(name) for name in names if of_lesions(name)]
    own = dict.fromkeys(
        (row.convention, row.lesions)
        for row in (job.adapter for job in libraries)
        if row.lesions != REFERENCE.lesions and any(map(row.call, counted))
    )
    choices = list(dict.fromkeys([REFERENCE.lesions, *(lesions for _, lesions in own)]))
    reference = Job(adapter=REFERENCE, conventions=list(dict.fromkeys(wanted)), lesions=list(own))
    saved = saved_cases(cases)
    with_truths: list[SavedCase] = []

    def find_truths(case: Case, packed: SavedCase) -> None:
        with_truths.append(replace(packed, truths=_truths(case, names, choices)))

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
    call: str | None = None,
    python: str | Path | None = None,
    progress: Progress | None = None,
) -> Run:
    """Save what libraries or your code give for your own masks, as a baseline for `check`.

    The baseline holds the masks themselves, so keep it as private as they are.

    Parameters
    ----------
    path : str or Path
        A folder. An unedited baseline in it is replaced, and nothing else is touched.
    cases : iterable of Case
        From `Case.from_masks`. They are read one at a time, so a generator saves memory.
    adapters : str, Adapter, callable or an iterable of them
        The libraries whose values you report, or your own functions, also as ``FILE.py:name``.
    metrics : str or iterable of str, optional
        Each must be offered by one of them. By default, those that they offer of hd, hd95, assd,
        masd, nsd@2, dice and iou, and whatever a function returns.
    call, python, progress : optional
        As for `run_suite`.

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
    asked, left = None if metrics is None else _names(metrics), map(_checked, cases)
    first = list(islice(left, 1))  # so that a wrong adapter is refused before the rest are read
    ndim = first[0].pair.reference.ndim if first else None
    dtype = first[0].pair.reference.dtype.name if first else None
    jobs = new_jobs(listed(adapters), asked, call=call, python=python, ndim=ndim, dtype=dtype)
    for name in asked or ():
        if not any(job.adapter.call(Metric.parse(name)) for job in jobs):
            chosen = " or ".join(job.adapter.name for job in jobs)
            raise InputError(f"{name} cannot be pinned: it is no metric of {chosen}")
    usual = (job.adapter.metrics if job.function else _PINNED_METRICS for job in jobs)
    names = asked or tuple(dict.fromkeys(chain(*usual)))
    blank = Run(suite="pinned", metrics=names, cases=saved_cases(chain(first, left)))
    run = measured(blank, jobs, progress)
    for series in run.series:
        given = [outcome for each in series.outcomes.values() for outcome in each.values()]
        if not any(outcome.status == "value" for outcome in given):
            reason = given[0].reason if given else f"it offers none of {', '.join(names)}"
            raise InputError(f"{series.name} gives no value to pin: {reason}")
    save_run(run, path)
    return run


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


def _names(metrics: Metrics) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, Metric.parse_all(metrics).values())))


def _checked(case: Case) -> Case:
    if not isinstance(case, Case):
        raise InputError(f"a case comes from Case.from_masks, but this is a {type(case).__name__}")
    foreground(case.pair.reference, f"reference of {case.name!r}")
    foreground(case.pair.prediction, f"prediction of {case.name!r}")
    return case


def _truths(
    case: Case, metrics: Sequence[str], choices: Sequence[Lesions]
) -> dict[str, dict[str, TrueValue]]:
    truths: dict[str, dict[str, TrueValue]] = {}
    for name in metrics:
        for lesions, of in product(choices if of_lesions(name) else choices[:1], get_args(Of)):
            repeated = of == "boundary" and not Metric.parse(name).needs_convention
            if not repeated and (truth := case.truth(name, of, lesions=lesions)):
                error = float(f"{truth.error:.2g}")  # an estimate has no more digits than that
                found = truths.setdefault(truth_key(of, name, lesions), {})
                found[name] = TrueValue(value=float(truth.value), error=error)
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
