"""Which known definitions give what the subject gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.definitions import Definition, relatives, under_every_convention
from maskgauge.harness.audit.subject import Subject

Evidence = Sequence[tuple[MaskPair, float]]

# Only these say what the image's edge does to them. For other points it is one more definition.
_VOXEL_POINTS = ("filled", "face-border", "full-border")


@dataclass(frozen=True, kw_only=True)
class Naming:
    """The definitions that fit, all of one formula.

    Attributes
    ----------
    fits
        Those that fit in every dimension or, failing that, in the highest where any does.
    by_ndim
        Those that fit in each dimension that the subject takes.
    nearest
        The first that fits, or the one with the least mean relative error.
    """

    fits: Sequence[Definition]
    by_ndim: Mapping[int, Sequence[Definition]]
    nearest: Definition
    evidence: Evidence


def name(subject: Subject, ndims: Sequence[int], dtype: str) -> Naming:
    """Measure the plain probes, stored as `dtype`, and keep the definitions that agree."""

    def measured(pairs: Sequence[MaskPair]) -> Evidence:
        found = [(pair, subject(probes.stored(pair, dtype))) for pair in pairs]
        return [(pair, outcome.value) for pair, outcome in found if outcome.finite]

    def fitting(some: Sequence[int]) -> Sequence[Definition]:
        inside = [each for ndim in some for each in inner[ndim]]
        edge = [each for ndim in some for each in on_edge[ndim]]
        for metric in relatives(subject.metric) if inside else ():
            found = _agreeing(under_every_convention(metric), inside, subject.rounding)
            if found := _agreeing(found, edge, subject.rounding) or [
                each for each in found if each.convention.points in _VOXEL_POINTS
            ]:
                exact = _agreeing(found, [*inside, *edge], subject.rounding, ties=False)
                return exact or found
        return []

    inner = {ndim: measured(probes.inner(ndim)) for ndim in ndims}
    on_edge = {ndim: measured(probes.on_edge(ndim)) for ndim in ndims}
    evidence = [each for ndim in ndims for each in (*inner[ndim], *on_edge[ndim])]
    fits = fitting(ndims)
    by_ndim = {ndim: fits or (fitting([ndim]) if len(ndims) > 1 else []) for ndim in ndims}
    fits = next(filter(None, reversed(by_ndim.values())), [])
    nearest = fits[0] if fits else _nearest(subject, evidence)
    return Naming(fits=fits, by_ndim=by_ndim, nearest=nearest, evidence=evidence)


def _agreeing(
    definitions: Sequence[Definition], evidence: Evidence, tolerance: float, *, ties: bool = True
) -> list[Definition]:
    return [
        each
        for each in definitions
        if all(each.gives(value, pair, tolerance, ties=ties) for pair, value in evidence)
    ]


def _nearest(subject: Subject, evidence: Evidence) -> Definition:
    def error(definition: Definition) -> float:
        return sum(_apart(value, definition.value(pair)) for pair, value in evidence)

    known = (each for some in relatives(subject.metric) for each in under_every_convention(some))
    return min(known, key=error)


def _apart(first: float, second: float) -> float:
    """A relative error whose root is taken, so that exact agreement on some inputs counts most."""
    if not math.isfinite(second):
        return 1.0
    return math.sqrt(abs(first - second) / (abs(first) + abs(second) or 1))
