"""`audit`: naming each metric, applying the rules, and shrinking what they find."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from packaging.utils import canonicalize_name

from maskgauge.adapters import table
from maskgauge.adapters.faults import KNOWN_FAULTS
from maskgauge.adapters.table import ANY_METRIC, Adapter
from maskgauge.core.errors import InputError, MaskgaugeError, unknown
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.naming import Naming, name
from maskgauge.harness.audit.result import KINDS, Audit, Finding
from maskgauge.harness.audit.rules import lost, rules
from maskgauge.harness.audit.shrinking import shrink
from maskgauge.harness.audit.subject import Subject
from maskgauge.harness.audit.trial import Breach, Check, Trial, Verdict
from maskgauge.harness.definitions import variants
from maskgauge.harness.functions import rows
from maskgauge.harness.functions.settling import DTYPES, claimed, settle
from maskgauge.harness.runs.pool import ONE_THREAD
from maskgauge.harness.snippet import sliced
from maskgauge.harness.workers.client import Worker
from maskgauge.harness.workers.installs import is_pinned

TIMEOUT = 20.0
_USUAL = ("hd", "hdN", "assd", "masd", "mhd", "nsd@N", "dice", "iou")
_FAMILIES = ("distance", "overlap")


@dataclass(frozen=True, kw_only=True)
class _Sighting:
    """A breach, and how to look for it on a smaller pair."""

    breach: Breach
    trial: Trial
    check: Check | None = None
    pair: MaskPair | None = None


def audit(
    target: str | Adapter | Callable[..., Any],
    metric: str | Metric | Iterable[str | Metric] | None = None,
    *,
    call: str | None = None,
    ndim: int | None = None,
    dtypes: str | Sequence[str] | None = None,
    timeout: float = TIMEOUT,
    python: str | Path | None = None,
) -> Audit:
    """Name an implementation's convention from its behaviour, and find its faults.

    The code runs in a process of its own, on small masks. Its values are compared with
    maskgauge's under every convention, and then held to rules that need no convention.

    Parameters
    ----------
    target : str, Adapter or callable
        An adapter, its name, or ``"NAME==VERSION"``. Or your own code: a callable,
        ``"FILE.py:function"``, ``"FILE.py:Class.method"`` or ``"module:function"``.
    metric : str or sequence of str, optional
        What the code claims to compute. By default, all that an adapter offers, or what a
        function's name and the names of its values say.
    call : str, optional
        How to call your code, with ``reference``, ``prediction`` and ``spacing``. By default it
        is worked out from the signature and by trial.
    ndim : {2, 3}, optional
        For code that is meant for only one. By default, each that it takes.
    dtypes : sequence of str, optional
        Those that its documentation allows. A wrong value in another is a trap, not a fault.
    timeout : float
        Seconds after which a call on small masks has hung.
    python : str or Path, optional
        The interpreter of another environment, which need not have maskgauge.

    Returns
    -------
    Audit
        The convention, the faults, and what is odd but no fault.

    Raises
    ------
    MaskgaugeError
        If the code cannot be imported or called.

    Examples
    --------
    >>> found = audit("skimage", "hd")
    >>> found.convention["points"], found.faults
    ('filled', [])
    """
    if ndim not in (None, 2, 3):
        raise InputError(f"ndim must be 2 or 3, not {ndim}")
    if not 0 < timeout < 86_400:
        raise InputError(f"the timeout must be some seconds, and less than a day, not {timeout}")
    dtypes = [dtypes] if isinstance(dtypes, str) else dtypes
    for dtype in dtypes or ():
        if dtype not in probes.DTYPES:
            raise unknown("dtype", dtype, probes.DTYPES)
    row = _row(target, call)
    row = replace(row, dtypes=tuple(dtypes or row.dtypes))
    if python and isinstance(target, str) and "==" in target:
        raise InputError("name a release or another interpreter, not both")
    metrics = [] if metric is None else list(dict.fromkeys(Metric.parse_all(metric).values()))
    ndims: Sequence[int] = [ndim] if ndim else [2, 3]
    unsettled = rows.is_function(row) and not row.metrics
    for each in metrics:
        if each.row.family not in _FAMILIES:
            raise InputError(
                f"an audit knows surface distances and overlaps, and {each} is neither: "
                "compare it with maskgauge's value by `maskgauge run`"
            )
        if not (unsettled or row.call(each)):
            raise InputError(f"{row.name} has no {each}: it offers {', '.join(row.metrics)}")
    with Worker(row, python=python, variables=ONE_THREAD) as worker:
        if unsettled:
            named = claimed(worker, metrics, ndims, call)
            if unnamed := [str(each) for each in metrics if each not in named]:
                raise InputError(f"{row.name} returns nothing named {unnamed[0]}: audit that alone")
            calls = {str(it): settle(worker, it, ndims, call, 3 * timeout) for it in named}
            ndims = [ndim for ndim in ndims if any(ndim in it.ndims for it in calls.values())]
            worker.adapter = rows.with_calls(worker, {name: it.code for name, it in calls.items()})
        return audit_in(worker, metrics, ndims, timeout)


def audit_in(
    worker: Worker,
    metrics: Sequence[Metric] = (),
    ndims: Sequence[int] = (2, 3),
    timeout: float = TIMEOUT,
) -> Audit:
    """Audit a worker that has been started. By default, in each metric that it offers."""
    row = worker.adapter
    # What an adapter derives is our arithmetic, not the library's.
    metrics = metrics or [each for each in offered(row) if str(each) not in row.derived]
    namings: list[Naming] = []
    groups: dict[tuple[Verdict, str], list[_Sighting]] = {}
    failures = []
    for metric in metrics:
        subject = Subject(worker=worker, metric=metric, timeout=timeout)
        found, sightings = _examined(subject, ndims)
        namings += found
        if not found:
            failures.append(f"{metric}: {sightings[0].breach.got.reason}")
        # What a miss gets is no policy if another miss scores well.
        lucky = any(each.breach.kind == "miss" for each in sightings)
        for each in sightings:
            if not (lucky and each.breach.kind == "penalty"):
                groups.setdefault((each.breach.verdict, each.breach.kind), []).append(each)
    if not namings:
        raise MaskgaugeError(f"{row.name} gives no value on plain masks, for {failures[0]}")

    # Shrinking a hang may use up the subject's patience, so that comes last.
    findings = [
        _finding(some) for some in sorted(groups.values(), key=lambda it: it[0].check is lost)
    ]
    order = {key: rank for rank, key in enumerate([*get_args(Verdict), *KINDS])}
    findings.sort(key=lambda each: (order[each.verdict], order.get(each.kind, math.inf), each.kind))

    library = worker.library
    versions = {**library.dependencies, canonicalize_name(row.distribution): library.version}
    listed = {each.kind: each for each in KNOWN_FAULTS if each.adapter == row.name}
    known = {kind: each for kind, each in listed.items() if each.applies(versions)}
    faults = [replace(it, known=known.get(it.kind)) for it in findings if it.verdict == "fault"]
    return Audit(
        adapter=row,
        is_function=rows.is_function(row),
        library=library,
        namings=namings,
        faults=faults,
        notes=[each for each in findings if each.verdict != "fault"],
        gone=[
            each
            for kind, each in listed.items()
            if len(ndims) == 2 and set(each.metrics) & set(map(str, metrics))
            if kind not in {fault.kind for fault in faults}
        ],
    )


def offered(row: Adapter, percentile: float = 95, tolerance: float = 2) -> list[Metric]:
    """Return each metric of a row that an audit knows, with these numbers wherever it takes any."""
    names = _USUAL if ANY_METRIC in row.metrics else row.metrics
    numbered = (it.replace("hdN", f"hd{percentile}").replace("@N", f"@{tolerance}") for it in names)
    return [each for each in map(Metric.parse, numbered) if each.row.family in _FAMILIES]


def _row(target: str | Adapter | Callable[..., Any], call: str | None) -> Adapter:
    if not isinstance(target, Adapter) and rows.names_function(target):
        return rows.unsettled(target, [call] if call else [])
    if call:
        raise InputError("a call is for your own code: name it as FILE.py or FILE.py:FUNCTION")
    if isinstance(target, Adapter):
        return target
    if not isinstance(target, str):
        raise InputError(f"an audit takes an adapter or a function, not {target!r:.60}")
    named, pinned, version = target.partition("==")
    row = table.adapter(named)
    if pinned and not is_pinned(f"{row.distribution}=={version}"):
        raise InputError(f"{target!r} names no one release: write it as medpy==0.5.2")
    release = (f"{row.distribution}=={version}", *row.side_install[1:])
    return replace(row, side_install=release) if pinned else row


def _examined(subject: Subject, wanted: Sequence[int]) -> tuple[list[Naming], list[_Sighting]]:
    """Return no naming if it fails on the plainest masks: we may be calling it wrongly."""
    taken = _taken(subject, wanted)
    ndims = [ndim for ndim in wanted if any(ndim in each for each in taken.values())]
    dtypes = [dtype for dtype, each in taken.items() if each == ndims] or list(taken)
    unnamed = Naming(
        metric=subject.metric, ndims=tuple(wanted), fits=(), nearest=variants(subject.metric)[0]
    )
    dtype, namings = name(subject, ndims, dtypes) if ndims else (dtypes[0], [])
    sightings = [
        each
        for naming in namings
        for ndim in naming.ndims
        for each in _sightings(Trial(subject=subject, naming=naming, ndim=ndim, dtype=dtype))
    ]
    for ndim in sorted({*wanted} - {*ndims}):
        trial = Trial(subject=subject, naming=unnamed, ndim=ndim, dtype=dtype)
        pair = trial.stored(probes.nested(ndim))
        if breach := lost(trial, pair):
            namings = namings or [unnamed]
        else:  # code for one dimension need not explain itself in the other
            breach = trial.breach("refusal", f"{ndim}D", pair, "a value")
        sightings.append(_Sighting(breach=breach, trial=trial))
    return namings, sightings


def _taken(subject: Subject, wanted: Sequence[int]) -> dict[str, list[int]]:
    """Return the dimensions that each dtype works in, on boxes or else on balls."""
    allowed = subject.worker.adapter.dtypes or DTYPES
    taken: dict[str, list[int]] = {dtype: [] for dtype in allowed}
    for ndim in wanted:
        for dtype in allowed:
            pairs = [probes.stored(it, dtype) for it in (probes.nested(ndim), *probes.balls(ndim))]
            if subject.is_lost(pairs[0]):
                break
            if any(subject(pair).status == "value" for pair in pairs[:2]):
                taken[dtype].append(ndim)
    return taken


def _sightings(trial: Trial) -> Iterator[_Sighting]:
    for rule in rules(trial):
        losses = trial.subject.losses
        for pair in rule.pairs:
            if breach := rule.check(trial, pair):
                if breach.verdict == "refusal" and rule.check is not lost:
                    breach = replace(breach, kind=rule.about)
                yield _Sighting(breach=breach, trial=trial, check=rule.check, pair=pair)
            if trial.subject.losses > losses:
                break  # more of the same input would only hang again


def _finding(sightings: Sequence[_Sighting]) -> Finding:
    """Return the first of some sightings of one kind, shrunk if it is a counterexample."""
    first = sightings[0]
    breach, trial, check = first.breach, first.trial, first.check
    trials = [each.trial for each in sightings]

    def shows(pair: MaskPair) -> bool:
        nonlocal breach
        seen = check and check(trial, pair)
        if not seen or _sort(seen) != _sort(breach):
            return False
        breach = seen
        return True

    def described(breach: Breach, trial: Trial) -> Finding:
        expected = breach.expected
        return Finding(
            verdict=breach.verdict,
            kind=breach.kind,
            metrics=tuple(dict.fromkeys(str(it.subject.metric) for it in [trial, *trials])),
            pair=breach.pair,
            got=breach.got,
            expected=_span(*expected) if isinstance(expected, tuple) else expected,
            snippet=trial.subject.script(breach.pair, watching=breach.kind == "mutation"),
        )

    if not (first.pair and (breach.verdict == "fault" or breach.kind in ("unknown", "formula"))):
        return described(breach, trial)
    shrink(first.pair, shows)
    # The smallest example is the easiest to follow, and may look harmless.
    seen = [(each.breach, each.trial) for each in sightings]
    if check and breach.harm and breach.kind != "unrepeatable":
        more = (check(trial, trial.stored(pair)) for pair in probes.telling(trial.ndim))
        seen += [(each, trial) for each in more if each and _sort(each) == _sort(breach)]
    worse = [each for each in seen if each[0].harm > 2 * breach.harm > 0]
    worse.sort(key=lambda each: -each[0].harm)
    large = next((described(*each) for each in worse if sliced(each[0].pair)), None)
    return replace(described(breach, trial), large=large)


def _span(low: float, high: float) -> float | str:
    return low if low == high else f"from {low:.4g} to {high:.4g}"


def _sort(breach: Breach) -> tuple[str, ...]:
    got = breach.got
    return breach.verdict, breach.kind, str(got) if got.status == "error" else got.kind
