"""Overlap and volume metrics, from the four voxel counts."""

import math
from typing import NamedTuple

from maskgauge.core.metric import Metric


class Counts(NamedTuple):
    """True and false positives and negatives, in voxels."""

    tp: int
    fp: int
    fn: int
    tn: int

    def fraction(self, metric: Metric) -> tuple[int, int]:
        """Return a metric's numerator and denominator. The counts may be arrays."""
        tp, fp, fn, tn = self
        return {
            "dice": (2 * tp, 2 * tp + fp + fn),
            "iou": (tp, tp + fp + fn),
            "sensitivity": (tp, tp + fn),
            "ppv": (tp, tp + fp),
            "specificity": (tn, tn + fp),
            "fpvf": (fp, tp + fn),
            "fnvf": (fn, tp + fn),
            "voe": (fp + fn, tp + fp + fn),
            "ve": (fp - fn, tp + fn),
            "reference-volume": (tp + fn, 1),
            "prediction-volume": (tp + fp, 1),
            "volume-difference": (abs(fp - fn), 1),
            "signed-volume-difference": (fp - fn, 1),
        }[metric.kind]

    def value(self, metric: Metric) -> float:
        """Return an overlap metric as a fraction, or a volume in voxels. 0/0 is NaN."""
        above, below = self.fraction(metric)
        if below:
            return above / below
        return math.inf if above else math.nan
