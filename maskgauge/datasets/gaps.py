"""Why conventions disagree on a pair: one choice changed at a time, and percentiles on a cliff."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from maskgauge.core.convention import CHOICES, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.datasets.areas import area_weighted
from maskgauge.datasets.records import Cliff, Gap, PairScore, Step
from maskgauge.datasets.settings import Settings
from maskgauge.reference.distances import Directed
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.reductions import reduce

_CLIFF_POINTS = 2.0
_CLIFF_VOXELS = 3
_CLIFF_RATIO = 2
_ROUNDING = 1e-12

EXPLAINED = 5


class Widest:
    """The widest gaps of each metric so far. Only those are shown, so only those are explained."""

    def __init__(self, settings: Settings) -> None:
        metrics = settings.parsed_metrics() if len(settings.conventions) > 1 else {}
        self._keys = [key for key, metric in metrics.items() if metric.row.family == "distance"]
        self.gaps: dict[str, list[tuple[float, str, str, str, str]]] = {}

    def add(
        self,
        pair: PairScore,
        label: str,
        values: Mapping[str, Mapping[str, float]],
        *,
        every: bool = False,
    ) -> list[str]:
        """Return the metrics on which a label's gap is now among the widest, or `every` gap."""
        rows, found = list(values.values()), []
        for key in self._keys:
            # With open edges, a mask that fills the image has no border, and no gap to explain.
            own = [row[key] for row in rows if math.isfinite(row[key])]
            if own and not math.isclose(min(own), max(own), rel_tol=_ROUNDING):
                gap = (min(own) - max(own), pair.method, pair.case, pair.organ, label)
                kept = self.gaps.get(key, [])
                if wide := len(kept) < EXPLAINED or gap < kept[-1]:
                    self.gaps[key] = sorted([*kept, gap])[:EXPLAINED]
                found += [key] * (wide or every)
        return found


def explain(
    measurement: Measurement,
    metric: Metric,
    conventions: Mapping[str, Convention],
    spacing: tuple[float, ...],
) -> Gap:
    """Return the way between the two conventions that differ most, one choice at a time."""
    values = {name: measurement.value(metric, one) for name, one in conventions.items()}
    finite = [name for name in values if math.isfinite(values[name])]
    by_value = sorted(finite, key=values.__getitem__)
    ends = [name for name in finite if name in (by_value[0], by_value[-1])]
    first, last = sorted(ends, key=lambda name: conventions[name].weights != "unit")
    start, steps = conventions[first], []
    for field, reached in walk(start, conventions[last]):
        if field == "points" and (start.weights, reached.weights) == ("unit", "size"):
            weighted = reduce(metric, start, *area_weighted(measurement, start, spacing))
            steps.append(Step(field="weights", choice="size", value=weighted))
        value = measurement.value(metric, start := reached)
        steps.append(Step(field=field, choice=getattr(reached, field), value=value))
    return Gap(start=first, end=last, steps=tuple(steps))


def cliffs(
    measurement: Measurement,
    metrics: Mapping[str, Metric],
    conventions: Mapping[str, Convention],
    voxel: float,
) -> tuple[Cliff, ...]:
    """Return each percentile whose neighbours are far apart."""
    return tuple(
        Cliff(convention=name, metric=key, below=found[0], above=found[1])
        for key, metric in metrics.items()
        if (either_side := neighbours(metric))
        for name, one in conventions.items()
        if (found := _cliff(either_side, one, measurement.distances(one), _CLIFF_VOXELS * voxel))
    )


def _cliff(
    either_side: Sequence[Metric], convention: Convention, sides: Sequence[Directed], height: float
) -> tuple[float, float] | None:
    """Return the values on either side of a percentile, if they are far apart."""
    lower, upper = either_side
    # The largest distance is cheap, and rules most cliffs out.
    if not height < (largest := max(sides[0].largest, sides[1].largest)):
        return None
    below = reduce(lower, convention, *sides)
    least = max(below + height, _CLIFF_RATIO * below)
    if largest > least and (above := reduce(upper, convention, *sides)) > least:
        return below, above
    return None


@cache
def neighbours(metric: Metric) -> tuple[Metric, ...]:
    """Return the percentiles on either side of one, as hd93 and hd97 of hd95. Others have none."""
    percentile = metric.parameter
    if metric.kind != "hd" or not percentile or percentile == 100:
        return ()
    width = min(_CLIFF_POINTS, percentile / 2, (100 - percentile) / 2)
    return tuple(replace(metric, parameter=round(percentile + side, 9)) for side in (-width, width))


@cache
def walk(start: Convention, end: Convention) -> tuple[tuple[str, Convention], ...]:
    """Return each field that differs, and the convention after changing it.

    The order is that of `CHOICES`, except where a choice cannot yet be combined with the rest.
    Border voxels go to weighted points in one move, which `area_weighted` then splits in two.
    """
    moves = {field: {field: getattr(end, field)} for field in CHOICES}
    if start.points.endswith("-border"):
        moves["points"]["weights"] = end.weights
    for field, move in moves.items():
        if getattr(start, field) != getattr(end, field):
            with contextlib.suppress(InputError):
                reached = replace(start, **move)
                return ((field, reached), *walk(reached, end))
    return ()
