"""A run: cases, their true values, and what each implementation gave for them."""

import hashlib
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from maskgauge._version import __version__
from maskgauge.adapters.table import REFERENCE
from maskgauge.core.agreement import TOLERANCES, Precision, agree
from maskgauge.core.convention import CHOICES, Convention
from maskgauge.core.errors import unknown
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.outcome import Library, Outcome
from maskgauge.core.pair import MaskPair
from maskgauge.core.signature import parse_signature, signature
from maskgauge.core.table import Cell, Column, Table, Tabular
from maskgauge.harness.runs.packed import PackedPair
from maskgauge.shapes.truth.estimate import TrueValue

_NOT_OFFERED = Outcome(status="unsupported", reason="the library has no such metric")


class _OurColumn(Column):
    """A column that programs know by its saved name, and people by the one that is `shown`."""

    @property
    def heading(self) -> str:
        return shown(self.name)


@dataclass(frozen=True, kw_only=True, eq=False)
class SavedCase:
    """A case as a run holds it. `truths` is keyed as `truth_key` says, then by metric."""

    name: str
    family: str
    traits: Mapping[str, float]
    packed: PackedPair
    truths: Mapping[str, Mapping[str, TrueValue]] = field(default_factory=dict, repr=False)

    @property
    def pair(self) -> MaskPair:
        """The masks, unpacked anew at each use."""
        return self.packed.unpack()

    def voxel(self, metric: str) -> float:
        """Return one finest step in the unit of `metric`: 1 for a share."""
        return min(self.packed.spacing) ** Metric.parse(metric).length_power

    def close(self, metric: str, first: Outcome, second: Outcome, tolerance: float) -> bool:
        """Return whether two outcomes are of one kind and, if numbers, within `tolerance`."""
        if not (first.finite and second.finite):
            return first.kind == second.kind
        return agree(first.value, second.value, tolerance, self.voxel(metric))


@dataclass(frozen=True, kw_only=True)
class OwnFunction:
    """How to find and call the user's function again.

    Attributes
    ----------
    target
        ``FILE.py:name`` or ``module:name``, or nothing for a function that lies in no file.
    file
        Where that file lies. It is saved as seen from the run's folder, so the two can move.
    calls
        For each metric, the expression that gave it.
    """

    target: str
    file: Path | None
    calls: Mapping[str, str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Series:
    """One library, or maskgauge under one convention, on every case of a run.

    Attributes
    ----------
    metrics
        Those of the run's that it offers.
    derived
        Those that its adapter combines from the library's two directed means.
    lesions
        The choices that its lesion metrics follow, if it has any.
    outcomes
        Keyed by case, then by metric.
    function
        Set for the user's own code. It declares no convention, so `convention` then means nothing.
    """

    adapter: str
    library: Library
    convention: Convention
    precision: Precision
    metrics: tuple[str, ...]
    derived: tuple[str, ...] = ()
    lesions: Lesions = field(default_factory=Lesions)
    outcomes: Mapping[str, Mapping[str, Outcome]] = field(repr=False)
    function: OwnFunction | None = None

    @property
    def is_reference(self) -> bool:
        """Whether the values are maskgauge's own."""
        return self.adapter == REFERENCE.name

    @cached_property
    def name(self) -> str:
        """Unique in its run, and the same in every version. People read `label`."""
        ours = signature(self.adapter, short_name(self.convention), short_lesions(self.lesions))
        return ours if self.is_reference else self.adapter

    @property
    def label(self) -> str:
        return shown(self.name)

    @cached_property
    def failure(self) -> str:
        """Why it cannot run, if every call that it took ended in an error."""
        given = [each for case in self.outcomes.values() for each in case.values()]
        if any(each.status == "value" for each in given):
            return ""
        return next((each.reason for each in given if each.status == "error"), "")

    @property
    def held_to(self) -> str:
        """Which truth its distances estimate: ``filled`` or ``boundary``."""
        return "filled" if self.convention.points == "filled" else "boundary"

    @property
    def signature(self) -> str:
        convention = "" if self.function else str(self.convention)
        counted = not self.function and any(of_lesions(name) for name in self.metrics)
        stated = (self.library.signature, convention, str(self.lesions) * counted)
        return signature(signature(adapter=self.adapter), *stated)

    def outcome(self, case: str, metric: str) -> Outcome:
        return self.outcomes[case].get(metric, _NOT_OFFERED)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The three numbers of one call: the truth, maskgauge's (`reference`) and the library's."""

    case: SavedCase
    metric: str
    series: Series
    reference: Outcome | None
    outcome: Outcome

    @property
    def held_to(self) -> str:
        """Which truth it estimates: ``filled`` or ``boundary``."""
        return "filled" if not Metric.parse(self.metric).needs_convention else self.series.held_to

    @cached_property
    def truth(self) -> TrueValue | None:
        """The value of the continuous shapes, if the case has any. Their distance is Euclidean."""
        overlap = not Metric.parse(self.metric).needs_convention
        if not overlap and self.series.convention.distance != "euclidean":
            return None
        key = truth_key(self.held_to, self.metric, self.series.lesions)
        return self.case.truths.get(key, {}).get(self.metric)

    @property
    def deviation(self) -> float | None:
        """The value less the truth, in the spacing's unit."""
        if self.truth is None or self.outcome.status != "value":
            return None
        return self.outcome.value - self.truth.value

    @property
    def conforms(self) -> bool:
        """Whether the value is maskgauge's, to the library's precision, or there is none."""
        if self.reference is None or self.outcome.status == "unsupported":
            return True
        tolerance = TOLERANCES[self.series.precision]
        return self.case.close(self.metric, self.outcome, self.reference, tolerance)


@dataclass(frozen=True, kw_only=True)
class Contour:
    """The length of a shape's outline, and of its mask's on the corner grid, in pixels."""

    name: str
    truth: float
    length: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Run(Tabular):
    """Everything that one measurement of a suite gave. `save_run` and `load_run` keep it whole.

    Attributes
    ----------
    suite : str
        A suite's name, ``own`` for your cases, or ``pinned`` for a baseline.
    cases : tuple of SavedCase
        The masks, and any true values.
    series : tuple of Series
        The outcomes of each library, and then of maskgauge under each convention.
    missing : mapping of str to str
        Why each default adapter that is not among the `series` was left out.

    Examples
    --------
    >>> import maskgauge as mg
    >>> run = mg.run_suite("published", adapters="skimage", metrics="hd", conventions=[])
    >>> print(run.series[0].outcome("P2", "hd"))
    11
    """

    suite: str
    maskgauge: str = __version__
    platform: str = f"{platform.system()}-{platform.machine()}"
    metrics: tuple[str, ...]
    cases: tuple[SavedCase, ...]
    series: tuple[Series, ...] = ()
    contours: tuple[Contour, ...] = ()
    missing: Mapping[str, str] = field(default_factory=dict)

    def case(self, name: str) -> SavedCase:
        """Return the case of a name."""
        cases = {case.name: case for case in self.cases}
        if name not in cases:
            raise unknown("case", name, cases)
        return cases[name]

    @cached_property
    def digest(self) -> str:
        """A hash of the masks, the truths and the outcomes."""
        digest = hashlib.sha256()
        for case in self.cases:
            truths = [each.value for of in case.truths.values() for each in of.values()]
            outcomes = [
                (series.name, metric, outcome.status, outcome.value)
                for series in self.series
                for metric, outcome in series.outcomes[case.name].items()
            ]
            digest.update(ascii((case.name, case.packed.digest, truths, outcomes)).encode())
        return digest.hexdigest()[:16]

    def signature(self, series: Sequence[Series] | None = None) -> list[str]:
        """Return a table's signature: a line for the run, and one for each of `series`."""
        first = signature(suite=self.suite, run=self.digest, maskgauge=self.maskgauge)
        return [first, *(each.signature for each in (self.series if series is None else series))]

    def readings(self, series: Series, metric: str) -> Iterator[Reading]:
        """Yield one reading for each case."""
        # Overlap depends on no convention, so one of maskgauge's series holds it for all.
        overlap = not Metric.parse(metric).needs_convention
        references = [
            each
            for each in self.series
            if each.is_reference and metric in each.metrics and not series.function
            if overlap or each.convention == series.convention
            if each.lesions == series.lesions or not of_lesions(metric)
        ]
        for case in self.cases:
            yield Reading(
                case=case,
                metric=metric,
                series=series,
                reference=references[0].outcome(case.name, metric) if references else None,
                outcome=series.outcome(case.name, metric),
            )

    def table(self) -> Table:
        """Return one row for each case, metric and implementation that offers it."""
        by_case = zip(
            *(
                self.readings(series, metric)
                for metric in self.metrics
                for series in self.series
                if metric in series.metrics
            ),
            strict=True,
        )
        return Table(
            label="values",
            title="Every value, with the truth and maskgauge's value under the same convention",
            columns=[
                *(Column(name=name) for name in ("case", "metric", "implementation", "held to")),
                *(Column(name="truth"), _OurColumn(name="reference")),
                *(Column(name=name) for name in ("value", "deviation", "status")),
            ],
            rows=[_row(reading) for readings in by_case for reading in readings],
            notes=["Distances are in the case's unit of spacing. Deviation is value less truth."],
            signature=self.signature(),
        )

    def __repr__(self) -> str:
        names = ", ".join(dict.fromkeys(shown(series.adapter) for series in self.series))
        return f"<Run {self.digest} of {self.suite}: {len(self.cases)} cases with {names}>"


def shown(name: str) -> str:
    """Return the name of an adapter or a series as people read it: ours is saved as "reference"."""
    return re.sub(rf"^{REFERENCE.name}(?= |$)", "maskgauge", name)


def short_name(convention: Convention) -> str:
    """Return the points, and each choice that is not the default: ``face-border pooled``."""
    plain = Convention(points=convention.points)
    chosen = {name: getattr(convention, name) for name in CHOICES}
    words = [
        f"{name}={choice}" if name in ("edge", "nsd", "target") else choice
        for name, choice in chosen.items()
        if name == "points" or choice != getattr(plain, name)
    ]
    return " ".join(words)


def short_lesions(lesions: Lesions) -> str:
    """Return each lesion choice that is not the default: ``match=iou penalty=exclude``."""
    plain = parse_signature(str(Lesions(match="iou")))
    return " ".join(
        f"{key.removeprefix('lesion_')}={value}"
        for key, value in parse_signature(str(lesions))
        if key == "lesion_match" or (key, value) not in plain
    )


def of_lesions(metric: str) -> bool:
    """Return whether a metric depends on the lesion choices."""
    return Metric.parse(metric).row.family.startswith("lesion")


def truth_key(of: str, metric: str, lesions: Lesions) -> str:
    """Return ``filled`` or ``boundary``, with any lesion choices on which the truth depends."""
    return signature(of, short_lesions(lesions)) if of_lesions(metric) else of


def _row(reading: Reading) -> list[Cell]:
    outcome, truth = reading.outcome, reading.truth
    status = "ok" if reading.conforms else "differs from maskgauge"
    return [
        *(reading.case.name, reading.metric, reading.series.label),
        *((reading.held_to, truth.value) if truth else (None, None)),
        *(it.value if it and it.status == "value" else None for it in (reading.reference, outcome)),
        reading.deviation,
        status if outcome.status == "value" else f"{outcome.status}: {outcome.reason}",
    ]
