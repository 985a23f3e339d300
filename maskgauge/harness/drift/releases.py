"""Installing releases on the side, and comparing each with the one before."""

import importlib.metadata
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from maskgauge.adapters import table
from maskgauge.adapters.table import REFERENCE, Adapter
from maskgauge.core.errors import InputError, MaskgaugeError
from maskgauge.harness.drift.comparison import Comparison, Step
from maskgauge.harness.drift.verdicts import check_tolerance, compare_runs
from maskgauge.harness.runs.choosing import (
    Adapters,
    Choice,
    by_name,
    dimension,
    listed,
    new_jobs,
    saved_jobs,
)
from maskgauge.harness.runs.making import measured, saved_cases
from maskgauge.harness.runs.pool import Job
from maskgauge.harness.runs.run import Run
from maskgauge.harness.workers import installs
from maskgauge.harness.workers.client import Worker
from maskgauge.shapes import suites

INSTALLED = "installed"


def drift(
    releases: Sequence[str | Path],
    *,
    cases: str | Run = "quick",
    adapters: Adapters | None = None,
    beside: str | Sequence[str] = (),
    first: bool = False,
    tolerance: float | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> Comparison:
    """Compare releases of a library, or of a dependency under a fixed library, in order.

    Parameters
    ----------
    releases : sequence of str or Path
        Each is ``name==version``, a range such as ``name>=1.3,<1.6`` or ``name==1.3..1.6``, a bare
        name for the newest, a local path, a ``git+`` URL, or ``installed`` for this environment's.
    cases : str or Run
        A suite's name, or a run whose masks and metrics to use.
    adapters : str, Adapter, callable or an iterable of them, optional
        By default, all of a run's if it has a function of your own. Otherwise those whose library
        is named or, failing that, the installed ones that use it.
    beside : str or sequence of str
        Requirements to install with every release.
    first : bool
        Stop at the first release that drifts.
    tolerance : float, optional
        As for `check`.
    announce : callable, optional
        Called with a line of news before each slow step.

    Returns
    -------
    Comparison
        A step for each adapter, from each release to the next.

    Examples
    --------
    ``drift(["installed", "monai"]).drifted`` says whether the newest MONAI would change a value.
    """
    check_tolerance(tolerance)
    blank = cases if isinstance(cases, Run) else _suite(cases)
    given = list(by_name(adapters).values())
    beside = listed(beside)
    asked = [each for release in listed(releases) for each in _expanded(str(release))]
    if len(asked) < 2:
        raise InputError(
            f"drift compares two releases or more, but got {len(asked)}: "
            f"the word '{INSTALLED}' stands for this environment's"
        )
    sides = _Sides(announce)
    varied = {sides.name(release): release for release in asked if release != INSTALLED}
    if len(varied) > 1:
        raise InputError(
            f"drift compares releases of one package, but got {' and '.join(varied.values())}: "
            "write each as NAME==VERSION, and fix another package's release with --with"
        )
    chosen = {
        job.adapter.name: job for job in _jobs(blank, given, {*varied, *map(sides.name, beside)})
    }
    rows = {name: job.adapter for name, job in chosen.items()}

    def jobs(release: str) -> list[Job]:
        wanted = [*([] if release == INSTALLED else [release]), *beside]
        return [replace(job, side=sides.side(job.adapter, wanted)) for job in chosen.values()]

    # A release that does not exist should fail before anything is measured.
    ready = map(jobs, asked) if first else list(map(jobs, asked))
    steps: list[Step] = []
    not_compared: dict[str, str] = {}
    previous = None
    for release, each in zip(map(installs.without_credentials, asked), ready, strict=True):
        announce(f"Measuring {release}")
        try:
            run = measured(blank, each)
        except MaskgaugeError as error:
            raise type(error)(f"cannot measure {release}: {error}") from error
        if previous:
            found = compare_runs(previous, (run, release), rows, tolerance)
            steps += found.steps
            # An entry point that neither release has is no gap, unless it was asked for.
            seen = {step.distribution for step in found.steps} if adapters is None else set()
            not_compared |= {
                row.name: found.not_compared[row.name]
                for row in rows.values()
                if row.name in found.not_compared and row.distribution not in seen
            }
            if first and found.drifted:
                break
        previous = run, release
    return Comparison(suite=blank.suite, steps=tuple(steps), not_compared=not_compared)


def _suite(name: str) -> Run:
    suite = suites.suite(name)
    return Run(suite=name, cases=saved_cases(suite.cases), metrics=tuple(map(str, suite.metrics)))


def _expanded(release: str) -> list[str]:
    """Return every release in a range, or `release` itself."""
    name, _, versions = release.partition("==")
    low, dots, high = versions.partition("..")
    if dots and installs.requirement(name):
        bounds = [f"{sign}{end}" for sign, end in ((">=", low), ("<=", high)) if end]
        release = name + ",".join(bounds)
    named = installs.requirement(release)
    if named and named.specifier and not installs.is_pinned(release):
        return installs.releases(release)
    return [release]


def _jobs(run: Run, given: Sequence[Choice], varied: set[str]) -> list[Job]:
    """Return what to measure. A function needs what it imports, in versions that fit together."""
    functions = {series.adapter for series in run.series if series.function}
    if functions and (not given or functions & by_name(given).keys()):
        jobs = [job for job in saved_jobs(run, given or None) if job.adapter != REFERENCE]
    else:
        jobs = new_jobs(given or _adapters(varied), run.metrics, ndim=dimension(run))
    return [replace(job, adapter=_with_needs(job.adapter)) if job.function else job for job in jobs]


def _with_needs(row: Adapter) -> Adapter:
    with Worker(row) as worker:
        imported = {"scipy", *worker.library.dependencies}  # SciPy may come in on first use
    owners = importlib.metadata.packages_distributions().items()
    names = {name for module, some in owners if module.lower() in imported for name in some}
    # What came from a folder or a URL is on no index, and this environment goes on supplying it.
    local = {it for it in names if importlib.metadata.distribution(it).read_text("direct_url.json")}
    return replace(row, needs=tuple(sorted(names - local)))


def _adapters(names: set[str]) -> list[Adapter]:
    libraries = [row for row in table.adapters().values() if row != REFERENCE]
    if named := [row for row in libraries if canonicalize_name(row.distribution) in names]:
        if programs := [row.name for row in named if not row.import_name]:
            raise InputError(
                f"{programs[0]} is a program, which is never installed on the side: save a run "
                f"with `--adapters {programs[0]}`, change the release on PATH, and `check` it"
            )
        return named
    here = installs.installed()
    if users := [
        row
        for row in libraries
        if not row.side_install and canonicalize_name(row.distribution) in here
        if names & {"numpy", *(canonicalize_name(Requirement(each).name) for each in row.needs)}
    ]:
        return users
    known = ", ".join(dict.fromkeys(row.distribution for row in libraries))
    raise InputError(
        f"no adapter measures {', '.join(sorted(names)) or INSTALLED}: name one with --adapters "
        f"if it is a dependency, or choose from {known}"
    )


class _Sides:
    """The side installs of one comparison. A branch or a folder is not built anew for each row."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        once = cache(announce)

        @cache
        def install(asked: tuple[str, ...], needs: tuple[str, ...]) -> installs.SideInstall:
            if not installs.cached(asked, needs=needs):
                once(installs.without_credentials(f"Installing {' '.join(asked)}"))
            return installs.install(asked, needs=needs, announce=once)

        self._install = install

    def name(self, text: str) -> str:
        """Return the distribution that is asked for. A path or a URL must be installed to tell."""
        if named := installs.requirement(text):
            return canonicalize_name(named.name)
        (name,) = self._install((text,), ()).asked
        return name

    def side(self, row: Adapter, asked: Sequence[str]) -> installs.SideInstall | None:
        """Install what is asked for, and whatever else `row` needs that it does not replace."""
        if not asked:
            return None
        names = set(map(self.name, asked))
        own = [text for text in row.side_install if self.name(text) not in names]
        fixed = not row.side_install and canonicalize_name(row.distribution) not in names
        needs = tuple(text for text in row.needs if self.name(text) not in names)
        needs += tuple(_requirements(row.distribution) if fixed else [])
        return self._install((*asked, *own), needs)


def _requirements(distribution: str) -> list[str]:
    """Return what this environment's copy of a library requires, apart from its extras."""
    try:
        stated = map(Requirement, importlib.metadata.requires(distribution) or [])
    except importlib.metadata.PackageNotFoundError:
        return []  # its worker says how to install it
    return [str(each) for each in stated if not each.marker or each.marker.evaluate({"extra": ""})]
