"""Which predicted lesions stand for which reference lesions, and the metrics that follow."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.reference.components.assignment import one_to_one
from maskgauge.reference.components.labelling import Components, Mask, overlaps
from maskgauge.reference.overlap import Counts


def split(
    array: NDArray[Any],
    lesions: Lesions,
    bridges: Sequence[Mask],
    order: Sequence[int],
    *,
    predicted: bool,
) -> Components:
    """Return one side's lesions.

    `bridges` holds that side's mask of each bridging label, whose lesions are ranked as they come
    in the array that is transposed by `order`.
    """
    grouped = not predicted or lesions.group == "both"

    def of_mask(mask: Mask, dilation: int, dust: int) -> Components:
        found = Components.of_mask(mask, lesions.connectivity, dilation * grouped)
        return found.without_dust(dust * predicted)

    if lesions.values == "instances":
        return Components.of_instances(array).without_dust(lesions.dust * predicted)
    found = of_mask(array, lesions.dilation, lesions.dust)
    for bridge, mask in zip(lesions.bridges, bridges, strict=True):
        if found.count > 1:
            found = found.bridged(of_mask(mask, bridge.dilation, bridge.dust), order)
    return found


class Matches:
    """Two sets of lesions under one matching rule.

    Parameters
    ----------
    voxel
        A voxel's volume, or a pixel's area, in the spacing's unit.

    Attributes
    ----------
    found, missed
        The numbers of the reference lesions that count, with a match and without.
    false
        The numbers of the predicted lesions that match none.
    """

    def __init__(
        self, reference: Components, prediction: Components, lesions: Lesions, voxel: float
    ) -> None:
        self.reference, self.prediction, self.lesions = reference, prediction, lesions
        first, second, shared = overlaps(reference.numbers, prediction.numbers)
        if lesions.match != "overlap":
            iou = shared / (reference.voxels[first] + prediction.voxels[second] - shared)
            near = np.flatnonzero(
                iou >= lesions.iou if lesions.ties == "matched" else iou > lesions.iou
            )
            optimal = lesions.match == "optimal"
            kept = near[one_to_one(first[near], second[near], iou[near], optimal=optimal)]
            first, second, shared = first[kept], second[kept], shared[kept]
        self._shared = np.bincount(first, shared, reference.count + 1)
        if lesions.match == "overlap" and lesions.dilation:
            first, second, _ = overlaps(reference.zones, prediction.numbers)
        self._matched = np.bincount(first, prediction.voxels[second], reference.count + 1)
        self._partners = second
        self._starts = np.searchsorted(first, np.arange(reference.count + 2))
        counted = reference.voxels * voxel > lesions.small
        self.found = np.flatnonzero(counted & (self._matched > 0))
        self.missed = np.flatnonzero(counted & (self._matched == 0))
        self.false = np.flatnonzero(np.bincount(second, minlength=prediction.count + 1) == 0)[1:]

    def value(self, metric: Metric) -> float:
        """Return a metric of the family ``lesion``, with volumes in voxels."""
        tp, fn, fp = len(self.found), len(self.missed), len(self.false)
        match metric.kind:
            case "reference-count":
                return tp + fn
            case "prediction-count":
                return self.prediction.count
            case "count-difference":
                return abs(self.prediction.count - tp - fn)
            case "false-volume":
                return int(self.prediction.voxels[self.false].sum())
            case "missed-volume":
                return int(self.reference.voxels[self.missed].sum())
        if not tp + fn + fp:
            return self._of_nothing(metric)
        both = self._shared[self.found]
        ious = math.fsum(both / ((self.reference.voxels + self._matched)[self.found] - both))
        above, below = {
            "lesion-f1": (tp, tp + (fp + fn) / 2),
            "lesion-precision": (tp, tp + fp),
            "lesion-recall": (tp, tp + fn),
            "pq": (ious, tp + (fp + fn) / 2),
            "sq": (ious, tp or 1),  # with no match it is 0, as in its authors' code
            "rq": (tp, tp + (fp + fn) / 2),
        }[metric.kind]
        return above / below if below else math.nan

    def mean(self, metric: Metric, value: Callable[[int, int], float]) -> float:
        """Return the mean of `value` over the lesions for which it is defined.

        It is given a reference lesion's number and 0, or 0 and a false lesion's number.
        """
        if not len(self.found) + len(self.missed) + len(self.false):
            return self._of_nothing(metric)
        values = [value(number, 0) for number in self.found.tolist()]
        if self.lesions.penalty != "exclude":
            values += [value(number, 0) for number in self.missed.tolist()]
            values += [value(0, number) for number in self.false.tolist()]
        defined = [one for one in values if not math.isnan(one)]
        return math.fsum(defined) / len(defined) if defined else math.nan

    def counts(self, lesion: int, false: int, voxels: int) -> Counts:
        """Return the voxel counts of one lesion and its match, in an image of so many voxels."""
        tp = int(self._shared[lesion])
        fp = int(self._matched[lesion] + self.prediction.voxels[false]) - tp
        fn = int(self.reference.voxels[lesion]) - tp
        return Counts(tp=tp, fp=fp, fn=fn, tn=voxels - tp - fp - fn)

    def masks(self, lesion: int, false: int) -> tuple[Mask, Mask]:
        """Return one lesion and its match in their box, with a margin where the image has one."""
        partners = [false] if false else self._partners[slice(*self._starts[lesion : lesion + 2])]
        low, high = self._boxes
        rows = [lesion, *(self.reference.count + 1 + one for one in partners)]
        starts, stops = low[rows].min(axis=0).tolist(), high[rows].max(axis=0).tolist()
        box = tuple(map(slice, starts, stops))
        own, theirs = self.reference.numbers[box], self.prediction.numbers[box]
        return (
            own == lesion if lesion else np.zeros(own.shape, bool),
            theirs == int(partners[0]) if len(partners) == 1 else np.isin(theirs, partners),
        )

    @cached_property
    def _boxes(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The boxes of the reference's lesions and then the prediction's, with their margins."""
        low, high = map(
            np.concatenate, zip(self.reference.boxes, self.prediction.boxes, strict=True)
        )
        return np.maximum(low - 1, 0), high + 1

    def _of_nothing(self, metric: Metric) -> float:
        return metric.best if self.lesions.nothing == "perfect" else math.nan
