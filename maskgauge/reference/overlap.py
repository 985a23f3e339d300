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

    def value(self, metric: Metric) -> float:
        """Return an overlap metric as a fraction. 0/0 is NaN."""
        tp, fp, fn, tn = self
        above, below = {
            "dice": (2 * tp, 2 * tp + fp + fn),
            "iou": (tp, tp + fp + fn),
            "sensitivity": (tp, tp + fn),
            "ppv": (tp, tp + fp),
            "specificity": (tn, tn + fp),
            "fpvf": (fp, tp + fn),
            "fnvf": (fn, tp + fn),
            "voe": (fp + fn, tp + fp + fn),
            "ve": (fp - fn, tp + fn),
        }[metric.kind]
        if below:
            return above / below
        return math.inf if above else math.nan
