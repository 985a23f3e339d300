"""Why conventions disagree on a pair: one choice changed at a time, and percentiles on a cliff."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

from maskgauge.core.convention import CHOICES, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.datasets.areas import area_weighted
from maskgauge.datasets.records import Cliff, Gap, LabelScore, Step
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.reductions import reduce

_CLIFF_POINTS = 2.0
_CLIFF_VOXELS = 3
_CLIFF_RATIO = 2
_ROUNDING = 1e-12


def score_label(
    measurement: Measurement,
    metrics: Mapping[str, Metric],
    conventions: Mapping[str, Convention],
    spacing: tuple[float, ...],
) -> LabelScore:
    """Measure one label, with what explains its values."""
    value = cache(measurement.value)
    by_area = cache(lambda convention: area_weighted(measurement, convention, spacing))
    values = {
        name: {key: value(metric, convention) for key, metric in metrics.items()}
        for name, convention in conventions.items()
    }

    def steps(metric: Metric, start: Convention, end: Convention) -> Iterator[Step]:
        for field, reached in walk(start, end):
            if field == "points" and reached.weights != start.weights:
                weighted = reduce(metric, start, *by_area(start))
                yield Step(field="weights", choice="size", value=weighted)
            yield Step(field=field, choice=getattr(reached, field), value=value(metric, reached))
            start = reached

    gaps, cliffs = {}, []
    for key, metric in () if measurement.empty_masks else metrics.items():
        # With open edges, a mask that fills the image has no border, and no gap to explain.
        own = {name: values[name][key] for name in conventions if math.isfinite(values[name][key])}
        by_value = sorted(own, key=own.__getitem__)
        if own and not math.isclose(own[by_value[0]], own[by_value[-1]], rel_tol=_ROUNDING):
            ends = [name for name in own if name in (by_value[0], by_value[-1])]
            start, end = sorted(ends, key=lambda name: conventions[name].weights == "size")
            way = list(steps(metric, conventions[start], conventions[end]))
            gaps[key] = Gap(start=start, end=end, steps=way)
        for name in own:
            if found := _cliff(metric, partial(value, convention=conventions[name]), max(spacing)):
                cliffs.append(Cliff(convention=name, metric=key, below=found[0], above=found[1]))
    counts = measurement.counts
    return LabelScore(
        reference_voxels=counts.tp + counts.fn,
        prediction_voxels=counts.tp + counts.fp,
        shared_voxels=counts.tp,
        values=values,
        gaps=gaps,
        cliffs=cliffs,
    )


def _cliff(
    metric: Metric, value: Callable[[Metric], float], voxel: float
) -> tuple[float, float] | None:
    """Return the values on either side of a percentile, if they are far apart."""
    height = _CLIFF_VOXELS * voxel
    # The largest distance is cheap, and rules most cliffs out.
    if not neighbours(metric) or value(replace(metric, parameter=None)) <= height:
        return None
    lower, upper = neighbours(metric)
    if (above := value(upper)) <= height:
        return None
    below = value(lower)
    return (below, above) if above - below > height and above > _CLIFF_RATIO * below else None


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
