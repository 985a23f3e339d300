"""Label maps: each label is found once, and measured inside its own box."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge.core.convention import Convention
from maskgauge.core.empty import EmptyPolicy
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.core.values import Farthest, Values
from maskgauge.core.voxels import LABEL_ROUNDING
from maskgauge.reference.jit.threads import each
from maskgauge.reference.measure import Metrics, _values, required_convention
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.voxels.label_maps import MAX_VALUES, Boxes, find_boxes

_HEAVY_VOXELS = 1_000_000


class NotLabelsError(InputError):
    """An array's values are not labels. The message goes after "it holds"."""


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelMap:
    """An array, and for each of its labels the rows of `boxes` that stand for it.

    A label has several rows if it is stored as both 1 and 0.9999, or was joined with another.
    """

    array: NDArray[Any]
    boxes: Boxes
    rows: Mapping[int, Sequence[int]]

    @staticmethod
    def of(array: NDArray[Any]) -> "LabelMap":
        """Find the labels of a 2D or 3D array, or raise `NotLabelsError`."""
        boxes = find_boxes(array)
        if boxes is None:
            raise NotLabelsError(f"more than {MAX_VALUES:,} different values")
        rows: dict[int, list[int]] = {}
        for row, value in enumerate(boxes.values.tolist()):
            if not np.isfinite(value):
                raise NotLabelsError("NaN" if np.isnan(value) else "inf")
            if abs(value - round(value)) > LABEL_ROUNDING:
                raise NotLabelsError(f"fractions such as {value:.3g}")
            rows.setdefault(round(value), []).append(row)
        rows.pop(0, None)
        return LabelMap(array=array, boxes=boxes, rows=dict(sorted(rows.items())))

    def renamed(self, names: Mapping[int, int]) -> "LabelMap":
        """Return the map with some labels changed, joined, or sent to the background as 0."""
        rows: dict[int, list[int]] = {}
        for label, own in self.rows.items():
            rows.setdefault(names.get(label, label), []).extend(own)
        rows.pop(0, None)
        return LabelMap(array=self.array, boxes=self.boxes, rows=dict(sorted(rows.items())))

    def rows_of(self, labels: Iterable[int]) -> list[int]:
        """Return the rows of `boxes` for the union of `labels`."""
        return [row for label in labels for row in self.rows.get(label, ())]

    def mask(self, labels: Iterable[int], box: tuple[slice, ...] = ()) -> NDArray[np.bool_]:
        """Return the union of `labels`, in the whole array or inside `box`."""
        part, stored = self.array[box], self.boxes.values[self.rows_of(labels)]
        if not len(stored):
            return np.zeros(part.shape, bool)
        if len(stored) > 8:
            return np.isin(part, stored)
        mask: NDArray[np.bool_] = part == stored[0]
        for value in stored[1:]:
            mask |= part == value
        return mask


class _Cropped(Measurement):
    """A measurement inside a box, which gives places in the whole array."""

    def __init__(self, pair: MaskPair, *, surrounding: int, corner: Sequence[int]) -> None:
        super().__init__(pair, surrounding=surrounding)
        self._shift = np.multiply(corner, pair.spacing)

    def farthest(self, convention: Convention) -> Farthest | None:
        found = super().farthest(convention)
        return found and replace(
            found,
            reference=tuple((found.reference + self._shift).tolist()),
            prediction=tuple((found.prediction + self._shift).tolist()),
        )


def label_measurement(
    reference: LabelMap, prediction: LabelMap, labels: Sequence[int], spacing: tuple[float, ...]
) -> Measurement:
    """Return the measurement of the union of `labels`, cropped to the two maps' joint box."""
    shape = reference.array.shape
    found = [(one.boxes, one.rows_of(labels)) for one in (reference, prediction)]
    lows = [corner for boxes, rows in found for corner in boxes.low[rows].tolist()]
    highs = [corner for boxes, rows in found for corner in boxes.high[rows].tolist()]
    # The margin keeps the crop's edge apart from the image's, which some conventions leave open.
    box = tuple(
        slice(
            max(0, min((low[axis] for low in lows), default=0) - 1),
            max((high[axis] for high in highs), default=1) + 1,
        )
        for axis in range(len(shape))
    )
    pair = MaskPair(
        reference=reference.mask(labels, box),
        prediction=prediction.mask(labels, box),
        spacing=spacing,
    )
    surrounding = reference.array.size - pair.reference.size
    return _Cropped(pair, surrounding=surrounding, corner=[side.start for side in box])


def measure_labels(
    reference: ArrayLike,
    prediction: ArrayLike,
    metrics: Metrics,
    *,
    convention: str | Convention | None = None,
    spacing: ArrayLike | None = None,
    empty: str | float = "inf",
    labels: Iterable[int] | None = None,
) -> dict[int, Values]:
    """Measure every label of two label maps. The other arguments are those of `measure`.

    Parameters
    ----------
    reference, prediction
        2D or 3D arrays of whole numbers, of any dtype, with 0 for the background.
    labels
        The labels to measure. By default, those that occur in either map.

    Returns
    -------
    dict
        For each label, what `measure` gives for ``reference == label, prediction == label``.

    Examples
    --------
    >>> reference, prediction = [[1, 1, 0, 2, 0, 0]], [[1, 0, 0, 0, 0, 2]]
    >>> measure_labels(reference, prediction, "hd", convention="monai", spacing=(1, 0.5))
    {1: Values({'hd': 0.5}), 2: Values({'hd': 1.0})}
    """
    asked = Metric.parse_all(metrics)
    chosen = required_convention(convention, asked.values())
    policy = EmptyPolicy.parse(empty)
    pair = MaskPair.of(reference, prediction, spacing).squeezed()
    first, second = (
        _labels_of(pair.reference, "reference"),
        _labels_of(pair.prediction, "prediction"),
    )
    listed = sorted({*first.rows, *second.rows}) if labels is None else list(labels)
    for label in listed:
        if not isinstance(label, int | np.integer) or label == 0:
            raise InputError(f"a label is a whole number other than 0, not {label!r}")

    def measure(label: int) -> Values:
        measurement = label_measurement(first, second, [label], pair.spacing)
        return _values(measurement, pair, asked, chosen, policy)

    measured = each(measure, listed, heavy=pair.reference.size > _HEAVY_VOXELS)
    return dict(zip(listed, measured, strict=True))


def _labels_of(array: NDArray[Any], role: str) -> LabelMap:
    try:
        return LabelMap.of(array)
    except NotLabelsError as error:
        raise InputError(f"the {role} is not a label map: it holds {error}") from error
