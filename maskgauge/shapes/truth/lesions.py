"""True volumes and lesion metrics. Each connected part of a shape is one lesion."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.shapes.charts import Of
from maskgauge.shapes.geometry import Union
from maskgauge.shapes.shape import Shape
from maskgauge.shapes.truth.estimate import TrueValue, combine
from maskgauge.shapes.truth.values import Truth

_IOU = Metric.parse("iou")
_CUBIC_MM_AN_ML = 1000


class LesionTruth:
    """The true values of two shapes in an image of area or volume `image`, worked out on demand.

    Volumes take the shapes' unit for mm.
    """

    def __init__(self, shapes: tuple[Shape, Shape], *, voxel: float, image: float) -> None:
        self._shapes, self._voxel, self._image = shapes, voxel, image
        self._reference, self._prediction = (shape.parts for shape in shapes)

    def value(self, metric: Metric, of: Of, lesions: Lesions, *, pooled: bool) -> TrueValue | None:
        """Return None where there is no finite value, or where it depends on the voxel grid."""
        if metric.row.unit == "ml" and self._shapes[0].ndim != 3:
            return None
        if metric.row.family == "volume":
            return TrueValue(value=_volume(metric, *(shape.volume for shape in self._shapes)))
        if lesions.dilation or lesions.dust or lesions.bridges or lesions.values != "mask":
            return None
        matched = self._matched(lesions.for_metric(metric))
        if matched is None:
            return None
        pairs = [
            (part, [self._prediction[index] for index in np.flatnonzero(row)])
            for part, row in zip(self._reference, matched, strict=True)
            if part.volume > lesions.small
        ]
        found = [(part, _joined(partners)) for part, partners in pairs if partners]
        missed = [part.volume for part, partners in pairs if not partners]
        false = [self._prediction[index].volume for index in np.flatnonzero(~matched.any(axis=0))]
        if metric.row.family == "lesion":
            truth = self._counted(metric, found, missed, false)
        elif (inner := metric.per_lesion).row.family in ("distance", "overlap"):
            terms = [self._truth(*pair).value(inner, of, pooled=pooled) for pair in found]
            if lesions.penalty != "exclude":
                terms += [TrueValue(value=_unmatched(inner, lesions))] * len(missed + false)
            values, errors = [it.value for it in terms], [it.error for it in terms]
            truth = TrueValue(value=fmean(values or [math.nan]), error=fmean(errors or [0]))
        else:
            return None
        return truth if math.isfinite(truth.value) else None

    def _truth(self, first: Shape, second: Shape) -> Truth:
        return Truth((first, second), voxel=self._voxel, image=self._image)

    @cached_property
    def _ious(self) -> list[list[TrueValue]]:
        def iou(first: Shape, second: Shape) -> TrueValue:
            (low, high), (other_low, other_high) = first.bounds, second.bounds
            if (low > other_high).any() or (other_low > high).any():
                return TrueValue(value=0.0)
            return self._truth(first, second).value(_IOU, "filled")

        return [[iou(first, second) for second in self._prediction] for first in self._reference]

    def _matched(self, lesions: Lesions) -> NDArray[np.bool_] | None:
        """Return which parts match which, or None if an IoU is too near the threshold to tell."""
        least = 0 if lesions.match == "overlap" else lesions.iou
        if any(it.value and abs(it.value - least) <= it.error for r in self._ious for it in r):
            return None
        ious: NDArray[np.float64] = np.array([[it.value for it in row] for row in self._ious])
        ious[ious <= least] = 0
        if lesions.match == "overlap":
            return np.array(ious, np.bool_)
        matched = np.zeros(ious.shape, bool)
        if lesions.match == "optimal":
            from scipy.optimize import linear_sum_assignment  # slow to import

            matched[linear_sum_assignment(ious, maximize=True)] = True
            return np.asarray(matched & (ious > 0))
        while ious.any():
            row, column = np.unravel_index(ious.argmax(), ious.shape)
            matched[row, column] = True
            ious[row] = ious[:, column] = 0
        return matched

    def _counted(
        self,
        metric: Metric,
        found: Sequence[tuple[Shape, Shape]],
        missed: Sequence[float],
        false: Sequence[float],
    ) -> TrueValue:
        hits, lesions, predicted = len(found), len(found) + len(missed), len(self._prediction)
        f1 = _share(2 * hits, hits + lesions + len(false))
        if metric.kind in ("sq", "pq"):
            ious = [self._truth(*pair).value(_IOU, "filled") for pair in found]
            scale = f1 if metric.kind == "pq" else 1
            return combine(lambda *each: scale * fmean(each or [0]), *ious)
        values = {
            "reference-count": lesions,
            "prediction-count": predicted,
            "count-difference": abs(predicted - lesions),
            "lesion-f1": f1,
            "rq": f1,
            "lesion-precision": _share(hits, hits + len(false)),
            "lesion-recall": _share(hits, lesions),
            "false-volume": sum(false) / _CUBIC_MM_AN_ML,
            "missed-volume": sum(missed) / _CUBIC_MM_AN_ML,
        }
        return TrueValue(value=float(values[metric.kind]))


def _unmatched(metric: Metric, lesions: Lesions) -> float:
    """Return what any missed or false lesion scores, or NaN if that is not one number."""
    if metric.row.penalties and not isinstance(lesions.penalty, str):
        return metric.penalised(lesions.penalty)
    return 0.0 if metric.kind in ("dice", "iou", "nsd") else math.nan


def _joined(parts: Sequence[Shape]) -> Shape:
    return parts[0] if len(parts) == 1 else Union(members=parts)


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan


def _volume(metric: Metric, reference: float, prediction: float) -> float:
    volumes = {
        "reference-volume": reference,
        "prediction-volume": prediction,
        "volume-difference": abs(prediction - reference),
        "signed-volume-difference": prediction - reference,
    }
    return volumes[metric.kind] / _CUBIC_MM_AN_ML
