"""Measuring one label of a prepared pair, as the settings ask for that label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.io.image import MILLIMETRES
from maskgauge.datasets.prepare.sources import Prepared, axis_order, lengths
from maskgauge.datasets.records import LabelScore
from maskgauge.datasets.settings import Settings
from maskgauge.reference.labels import LabelMap, label_masks, label_measurement
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.regions import Context


def how_measured(settings: Settings, label: str) -> object:
    """Return all that may differ between a protocol's variants, for one label."""
    shared = [settings.spacing, settings.conventions, settings.convention_of, settings.precision]
    own = [
        settings.metrics_of(label),
        settings.lesions_of(label),
        settings.slices.get(label, "all"),
    ]
    return shared, own


def label_score(
    ready: Prepared, label: str, values: list[int], settings: Settings
) -> tuple[LabelScore, Measurement]:
    """Return one label's values, and the measurement that can explain them."""
    assert ready.maps
    (spacing, unit), lesions = lengths(ready.grid, settings), settings.lesions_of(label)
    for key, metric in settings.metrics_of(label).items():
        if metric.row.unit == "ml" and unit not in MILLIMETRES:
            raise InputError(f"{key} is in ml, which needs a spacing: pass --spacing and --unit")
    axes, millimetres = axis_order(ready.grid, settings), MILLIMETRES.get(unit, 1.0)
    maps = ready.maps
    if (rule := settings.slices.get(label, "all")) != "all":
        maps, values = _within_slices(maps, values, settings.ignore, last=rule == "reference"), [1]
    measurement = label_measurement(
        *maps,
        values,
        spacing,
        ignore=settings.ignore,
        lesions=lesions,
        axes=axes,
        millimetres=millimetres,
    )
    return _measured(measurement, label, settings, spacing), measurement


def _within_slices(
    maps: tuple[LabelMap, LabelMap], values: list[int], ignore: list[int], *, last: bool
) -> tuple[LabelMap, LabelMap]:
    """Return one label's masks, cleared beyond the reference's slices along the last axis."""
    first, second = label_masks(*maps, values, ignore=ignore)
    if len(held := np.flatnonzero(first.any(axis=tuple(range(first.ndim - 1))))):
        for mask in (first, second):
            mask[..., : held[0]] = mask[..., held[-1] + last :] = False
    return LabelMap.of(first), LabelMap.of(second)


def _measured(
    measurement: Measurement, label: str, settings: Settings, spacing: Sequence[float] = ()
) -> LabelScore:
    """Return one label's values. A metric that does not apply to it is NaN."""
    metrics, counts = settings.metrics_of(label), measurement.counts
    values: dict[str, dict[str, float]] = {}
    for name, convention in settings.parsed_conventions().items():
        first = next(iter(values.values()), None)
        own = values[name] = dict(first or dict.fromkeys(settings.metrics, np.nan))
        for key, metric in metrics.items():
            if first is None or metric.needs_convention:
                named = settings.convention_of.get(key)
                chosen = Convention.parse(named) if named else convention
                own[key] = measurement.value(metric, chosen)
                rounded = (
                    settings.precision == "float32"
                    and chosen.points.endswith("-border")
                    and chosen.target == "same"
                )
                if rounded and metric.row.family == "distance" and not measurement.empty_masks:
                    own[key] = _in_float32(measurement, metric, chosen, spacing)
    return LabelScore(
        reference_voxels=counts.tp + counts.fn,
        prediction_voxels=counts.tp + counts.fp,
        shared_voxels=counts.tp,
        values=values,
    )


def _in_float32(
    measurement: Measurement, metric: Metric, convention: Convention, spacing: Sequence[float]
) -> float:
    """Return a distance between points whose coordinates were rounded to single precision.

    ITK's distance map rounds so. Voxels count from 1, as in an image that was padded for it.
    """
    from maskgauge.reference.points.point_sets import measure_points

    steps = np.array(spacing, np.float32)
    places = (
        np.rint(one / spacing + 1).astype(np.float32) for one in measurement.points(convention)
    )
    first, second = (one * steps for one in places)
    rules = {
        key: getattr(convention, key) for key in ("percentile", "directions", "distance", "nsd")
    }
    return measure_points(first, second, metric, **rules)[metric]


def absent(settings: Settings) -> LabelScore:
    """Return the score of a label that is in neither file."""
    nothing = MaskPair.of(*np.zeros((2, 2, 2, 2), bool))
    context = Context(lesions=replace(settings.lesions_of("*"), bridges=()), axes="xyz")
    plain = replace(settings, tolerances={"*": 1.0} if settings.tolerances else {}, merged=[])
    return _measured(Measurement(nothing, context=context), "", plain)
