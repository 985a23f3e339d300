"""Which known definitions give what the subject gives."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from maskgauge.core.convention import CHOICES
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.subject import Subject
from maskgauge.harness.definitions import Definition, bounding, relatives, variants

Evidence = Sequence[tuple[MaskPair, float]]

# These have two known answers to the image's edge, so a third is a fault. For other points a
# third is one more definition.
_VOXEL_POINTS = ("filled", *(each for each in CHOICES["points"] if each.endswith("-border")))
# In 2D these are other names for the full border.
_IN_3D_ONLY = ("face-edge-border", "zyx-slice-border", "xyz-slice-border")


@dataclass(frozen=True, kw_only=True)
class Naming:
    """What the code really computes when it is asked for `metric` in `ndims` dimensions.

    Attributes
    ----------
    fits
        The definitions that give its values, all of one formula. Empty if none is known.
    nearest
        The first that fits, or the one with the least error.
    """

    metric: Metric
    ndims: tuple[int, ...]
    fits: tuple[Definition, ...]
    nearest: Definition


def name(subject: Subject, ndims: Sequence[int], dtypes: Sequence[str]) -> tuple[str, list[Naming]]:
    """Return the first of `dtypes` in which the subject follows a definition, and its namings.

    There is one naming, or one for each dimension if no definition fits them all.
    """
    tried = []
    for dtype in dtypes:
        answers = _measured(subject, (pair for n in ndims for pair in probes.plain(n)), dtype)
        if answers in tried:
            continue
        tried.append(answers)
        groups = _fits(subject, ndims, dtype)
        if any(groups.values()):
            break
    else:
        dtype, groups = dtypes[0], {tuple(ndims): []}
    return dtype, [
        Naming(
            metric=subject.metric,
            ndims=some,
            fits=tuple(fits),
            nearest=fits[0] if fits else _nearest(subject, some, dtype),
        )
        for some, fits in groups.items()
    ]


def _fits(
    subject: Subject, ndims: Sequence[int], dtype: str
) -> dict[tuple[int, ...], list[Definition]]:
    def among(definitions: Iterable[Definition], *some: int) -> list[Definition]:
        inside = _measured(subject, (pair for n in some for pair in probes.inner(n)), dtype)
        edge = _measured(subject, (pair for n in some for pair in probes.on_edge(n)), dtype)
        if 3 not in some:
            definitions = (it for it in definitions if it.convention.points not in _IN_3D_ONLY)
        found = _agreeing(definitions, inside, subject.rounding) if inside else []
        voxels = [each for each in found if each.convention.points in _VOXEL_POINTS]
        found = _agreeing(found, edge, subject.rounding) or _best(voxels, edge, subject.rounding)
        found = _agreeing(found, [*inside, *edge], subject.rounding, ties=False) or found
        if len(found) > 1:
            found = when_uneven(found, *some) or found
        return found

    def when_uneven(found: Sequence[Definition], *some: int) -> list[Definition]:
        # On whole voxels, a tolerance may take in the same points under two norms.
        if not subject.takes_spacing:
            return []
        step = (found[0].metric.parameter or 1) / 2.3 if found[0].metric.kind == "nsd" else 1
        pairs = (probes.uneven(pair, step) for n in some for pair in probes.plain(n))
        return _agreeing(found, _measured(subject, pairs, dtype), subject.rounding)

    def fitting(*some: int) -> list[Definition]:
        found = filter(None, (among(variants(each), *some) for each in relatives(subject.metric)))
        first = next(found, [])
        if first and subject.metric.kind == "nsd" and not _any_euclidean(first):
            # So may two tolerances: less than 2 in taxicab steps is at most 1 in any norm.
            rivals = [first, *found]
            return max(rivals, key=lambda it: (bool(when_uneven(it, *some)), _any_euclidean(it)))
        return first

    if (everywhere := fitting(*ndims)) or len(ndims) == 1:
        return {tuple(ndims): everywhere}
    volumes = fitting(3)
    slabs = among((replace(each, slab=True) for each in volumes), 2)
    return {(3,): volumes, (2,): slabs or fitting(2)}


def _any_euclidean(definitions: Iterable[Definition]) -> bool:
    return any(each.convention.distance == "euclidean" for each in definitions)


def _measured(subject: Subject, pairs: Iterable[MaskPair], dtype: str) -> Evidence:
    found = ((pair, subject(probes.stored(pair, dtype))) for pair in pairs)
    return [(pair, outcome.value) for pair, outcome in found if outcome.finite]


def _agreeing(
    definitions: Iterable[Definition], evidence: Evidence, tolerance: float, *, ties: bool = True
) -> list[Definition]:
    return [
        each
        for each in definitions
        if all(each.gives(value, pair, tolerance, ties=ties) for pair, value in evidence)
    ]


def _best(
    definitions: Sequence[Definition], evidence: Evidence, tolerance: float
) -> list[Definition]:
    """Return those that agree with the most of `evidence`."""
    counts = {
        each: sum(each.gives(value, pair, tolerance) for pair, value in evidence)
        for each in definitions
    }
    return [each for each, count in counts.items() if count == max(counts.values())]


def _nearest(subject: Subject, ndims: Sequence[int], dtype: str) -> Definition:
    evidence = _measured(subject, (pair for ndim in ndims for pair in probes.plain(ndim)), dtype)
    nearest, least = variants(subject.metric)[0], math.inf
    metrics = relatives(subject.metric)
    if not subject.metric.needs_convention:  # or a Dice loss would pass as nearly `voe`
        metrics = list(dict.fromkeys(each.metric for each in bounding(subject.metric)))
    for definition in (each for some in metrics for each in variants(some)):
        error = 0.0
        for pair, value in evidence:
            error += _apart(value, definition.value(pair))
            if error >= least:
                break
        if error < least:
            nearest, least = definition, error
    return nearest


def _apart(first: float, second: float) -> float:
    """A relative error whose root is taken, so that exact agreement on some inputs counts most."""
    if not math.isfinite(second):
        return 1.0
    return math.sqrt(abs(first - second) / (abs(first) + abs(second) or 1))
