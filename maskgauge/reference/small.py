"""Overlap alone on small 0/1 masks, where packing them would take longer than counting."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge.core.metric import OVERLAP_KINDS, Metric
from maskgauge.core.pair import as_spacing
from maskgauge.reference.compiled import kernel
from maskgauge.reference.instructions import count_ones, equal_bits
from maskgauge.reference.overlap import Counts

_MOST_VOXELS = 2**18
_BYTES = (np.dtype(bool), np.dtype(np.uint8))


def small_overlap(
    reference: ArrayLike, prediction: ArrayLike, asked: dict[str, Metric], spacing: ArrayLike | None
) -> dict[str, float] | None:
    """Return the values, or None to leave the job, and any error in it, to a `Measurement`."""
    for metric in asked.values():
        if metric.kind not in OVERLAP_KINDS:
            return None
    if type(reference) is not np.ndarray or type(prediction) is not np.ndarray:
        return None
    shape, dtype = reference.shape, reference.dtype
    if shape != prediction.shape or dtype is not prediction.dtype or dtype not in _BYTES:
        return None
    if not (1 < len(shape) < 4 and 64 <= reference.size <= _MOST_VOXELS):
        return None
    tp, fp, fn, tn = _count(reference.ravel(), prediction.ravel())
    if not (tp + fp and tp + fn):
        return None
    as_spacing(spacing, shape)
    counts = Counts(tp, fp, fn, tn)
    return {name: counts.value(metric) for name, metric in asked.items()}


@kernel
def _count(reference: NDArray[Any], prediction: NDArray[Any]) -> tuple[int, int, int, int]:
    """Return the four counts, or zeros if a byte is neither 0 nor 1."""
    first, second = reference.view(np.uint8), prediction.view(np.uint8)
    tp = fp = fn = 0
    for start in range(0, len(first), 64):
        # At the end, read the last 64 bytes and shift the surplus out.
        at = min(start, len(first) - 64)
        one, other = equal_bits(first, at, 1), equal_bits(second, at, 1)
        if ~((one | equal_bits(first, at, 0)) & (other | equal_bits(second, at, 0))):
            return 0, 0, 0, 0
        surplus = np.uint64(start - at)
        tp += count_ones((one & other) >> surplus)
        fp += count_ones((other & ~one) >> surplus)
        fn += count_ones((one & ~other) >> surplus)
    return tp, fp, fn, len(first) - tp - fp - fn
