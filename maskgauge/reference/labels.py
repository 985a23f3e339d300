"""Label maps: each label is found once, and measured inside its own box."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import add, index
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.lesions import Lesions
from maskgauge.core.pair import MaskPair
from maskgauge.core.signature import label_signature
from maskgauge.core.values import Values
from maskgauge.core.voxels import LABEL_ROUNDING
from maskgauge.reference.distances import once
from maskgauge.reference.jit.threads import each
from maskgauge.reference.measure import Metrics, Request, margin_for
from maskgauge.reference.measurement import Measurement, squeezed
from maskgauge.reference.regions import Context
from maskgauge.reference.voxels.label_maps import MAX_VALUES, Boxes, find_boxes

Result = TypeVar("Result")

_HEAVY_VOXELS = 30_000  # in a smaller label, threads would mostly wait for the interpreter


class NotLabelsError(InputError):
    """An array's values are not labels. The message goes after "it holds"."""


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelMap:
    """An array, and for each of its labels the rows of `boxes` that stand for it.

    A label has several rows if it is stored as both 1 and 0.9999, or was joined with another. A row
    has several labels where segments overlap. The `background` is no label, and has no rows.
    """

    array: NDArray[Any]
    boxes: Boxes
    rows: Mapping[int, Sequence[int]]
    background: int | None = 0

    @staticmethod
    def of(array: NDArray[Any], background: int | None = 0) -> "LabelMap":
        """Find the labels of a 2D or 3D array, or raise `NotLabelsError`."""
        boxes = find_boxes(array)
        if boxes is None:
            raise NotLabelsError(f"more than {MAX_VALUES:,} different values")
        if background != 0 and boxes.voxels.sum() < array.size:
            boxes = _with_zeros(boxes, array)
        rows: dict[int | None, list[int]] = {}
        for row, value in enumerate(boxes.values.tolist()):
            if not math.isfinite(value):
                raise NotLabelsError("NaN" if math.isnan(value) else "inf")
            if abs(value - round(value)) > LABEL_ROUNDING:
                raise NotLabelsError(f"fractions such as {value:.3g}")
            rows.setdefault(round(value), []).append(row)
        return LabelMap(array=array, boxes=boxes, rows={}, background=background)._with(rows)

    def renamed(self, names: Mapping[int, int | None]) -> "LabelMap":
        """Return the map with some labels changed or joined. None names the background too."""
        rows: dict[int | None, list[int]] = {}
        for label, own in self.rows.items():
            rows.setdefault(names.get(label, label), []).extend(own)
        return self._with(rows)

    def _with(self, rows: Mapping[int | None, list[int]]) -> "LabelMap":
        labels = sorted(label for label in rows if label is not None and label != self.background)
        return replace(self, rows={label: sorted({*rows[label]}) for label in labels})

    @once
    def corners(self) -> list[tuple[list[int], list[int]]]:
        """The low and high corners of each row of `boxes`."""
        return list(zip(self.boxes.low.tolist(), self.boxes.high.tolist(), strict=True))

    def rows_of(self, labels: Iterable[int]) -> list[int]:
        """Return the rows of `boxes` for the union of `labels`."""
        return sorted({row for label in labels for row in self.rows.get(label, ())})

    def mask(self, labels: Iterable[int], box: tuple[slice, ...] = ()) -> NDArray[np.bool_]:
        """Return the union of `labels`, in the whole array or inside `box`."""
        part, stored = self.array[box], [self.boxes.values[row] for row in self.rows_of(labels)]
        if not stored:
            return np.zeros(part.shape, bool)
        if len(stored) > 8:
            return np.isin(part, stored)
        mask: NDArray[np.bool_] = part == stored[0]
        for value in stored[1:]:
            mask |= part == value
        return mask

    def instances(self, labels: Sequence[int], box: tuple[slice, ...]) -> NDArray[Any]:
        """Return, inside `box`, each voxel's place in `labels`, from 1, and 0 for any other."""
        part, values = self.array[box], self.boxes.values
        numbers = np.zeros(len(values) + 1, np.uint32)
        for number, label in enumerate(labels, 1):
            for row in self.rows.get(label, ()):
                numbers[row] = number
        if not len(values):
            return np.zeros(part.shape, np.uint32)
        order = np.argsort(values)
        rows = order[np.searchsorted(values[order[:-1]], part)]
        return np.asarray(numbers[rows] * (values[rows] == part))


def _with_zeros(boxes: Boxes, array: NDArray[Any]) -> Boxes:
    """Add the row that `find_boxes` leaves out. A float's -0.0 already has its own."""
    zeros = find_boxes((array == 0) & ~np.signbit(array) if array.dtype.kind == "f" else array == 0)
    columns = vars(zeros) | {"values": np.zeros(1, boxes.values.dtype)}
    return Boxes(**{key: np.concatenate([columns[key], own]) for key, own in vars(boxes).items()})


def label_masks(
    reference: LabelMap,
    prediction: LabelMap,
    labels: Sequence[int],
    *,
    ignore: Sequence[int] = (),
    box: tuple[slice, ...] = (),
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return each map's union of `labels`, less the voxels where the reference has `ignore`."""
    first, second = reference.mask(labels, box), prediction.mask(labels, box)
    if ignore and reference.rows_of(ignore):
        counted = ~reference.mask(ignore, box)
        first &= counted
        second &= counted
    return first, second


def label_measurement(
    reference: LabelMap,
    prediction: LabelMap,
    labels: Sequence[int],
    spacing: tuple[float, ...],
    *,
    ignore: Sequence[int] = (),
    lesions: Lesions | None = None,
    axes: str | None = None,
    millimetres: float = 1.0,
) -> Measurement:
    """Return the measurement of `label_masks`, cropped to the two maps' joint box.

    An ignored voxel is background in both masks, so a mask that is cut there has a border there.
    It is no true negative. If `lesions` says that values are instances, each of `labels` is one.
    The last three arguments are those of `Context`.
    """
    context = Context(Lesions.parse(lesions), axes, millimetres)
    return LabelMaps(reference, prediction, spacing, context, ignore).measurement(labels)


class LabelMaps(NamedTuple):
    """A reference and a prediction. The `context` says if they are a box of a larger image."""

    reference: LabelMap
    prediction: LabelMap
    spacing: tuple[float, ...]
    context: Context
    ignore: Sequence[int]

    @staticmethod
    def of(
        pair: MaskPair, context: Context, ignore: Sequence[int], background: int | None
    ) -> "LabelMaps":
        if context.lesions.values == "instances":
            raise InputError("instances are matched whatever their labels: use measure")
        if pair.reference.ndim > 3:
            pair, context = squeezed(pair, context)
        # An ignored background needs its rows.
        first = _labels_of(
            pair.reference, "reference", None if background in ignore else background
        )
        second = _labels_of(pair.prediction, "prediction", background)
        return LabelMaps(first, second, pair.spacing, context, ignore)

    @property
    def present(self) -> list[int]:
        """The labels that occur in either map, and are not ignored."""
        return sorted({*self.reference.rows, *self.prediction.rows} - {*self.ignore})

    def each(
        self, function: Callable[[Measurement], Result], unions: Sequence[Sequence[int]]
    ) -> list[Result]:
        """Apply `function` to the measurement of each union of labels."""
        if self.ignore and (both := {*self.ignore}.intersection(chain(*unions))):
            raise InputError(f"label {min(both)} is ignored, so it cannot be measured")
        least = _HEAVY_VOXELS * len(unions)
        heavy = self.reference.array.size > least and self.reference.boxes.voxels.sum() > least
        return each(lambda union: function(self.measurement(union)), unions, heavy=heavy)

    def measurement(self, labels: Sequence[int]) -> Measurement:
        """Return the measurement of one union of labels, inside its box."""
        reference, prediction, spacing, context, ignore = self
        lesions, margin = context.lesions, margin_for(context.lesions)
        bridges = [bridge.label for bridge in lesions.bridges]
        wanted = [*labels, *bridges]
        found = [one.corners[row] for one in (reference, prediction) for row in one.rows_of(wanted)]
        lows, highs = zip(*found or [([0] * len(spacing), [1] * len(spacing))], strict=True)
        corner = [max(0, min(low) - margin) for low in zip(*lows, strict=True)]
        box = tuple(map(slice, corner, [max(high) + margin for high in zip(*highs, strict=True)]))
        masks = partial(label_masks, reference, prediction, ignore=ignore, box=box)
        if lesions.values == "instances":
            counted = ~reference.mask(ignore, box)
            first, second = (
                one.instances(labels, box) * counted for one in (reference, prediction)
            )
        else:
            first, second = masks(labels)
        context = context._replace(
            image=context.image or reference.array.shape,
            corner=tuple(map(add, corner, context.corner) if context.corner else corner),
            ignored=int(reference.boxes.voxels[reference.rows_of(ignore)].sum()) if ignore else 0,
            bridges=[masks([label]) for label in bridges],
        )
        return Measurement(MaskPair(reference=first, prediction=second, spacing=spacing), context)


def measure_labels(
    reference: ArrayLike,
    prediction: ArrayLike,
    metrics: Metrics,
    *,
    convention: str | Convention | None = None,
    spacing: ArrayLike | None = None,
    empty: str | float = "inf",
    labels: Iterable[int] | None = None,
    ignore: int | Iterable[int] | None = None,
    background: int | Literal["none"] | None = 0,
    lesions: str | Lesions | None = None,
    axes: str | None = None,
) -> dict[int, Values]:
    """Measure every label of two label maps.

    Parameters
    ----------
    reference, prediction : array_like
        2D or 3D arrays of whole numbers, of any dtype.
    metrics, convention, spacing, empty, lesions, axes
        As in `measure`.
    labels : iterable of int, optional
        The labels to measure. By default, those that occur in either map.
    ignore : int or iterable of int, optional
        Where the reference has one of these values, voxels do not count. They are background in
        both masks, so a mask that is cut there has a border there, and they are no true negatives.
    background : int or None
        The value that is no label. With None or ``"none"``, every value is a label, 0 included.

    Returns
    -------
    dict of int to Values
        For each label, what `measure` gives for ``reference == label, prediction == label``.

    Examples
    --------
    >>> reference, prediction = [[1, 1, 0, 2, 0, 0]], [[1, 0, 0, 0, 0, 2]]
    >>> measure_labels(reference, prediction, "hd", convention="monai", spacing=(1, 0.5))
    {1: Values({'hd': 0.5}), 2: Values({'hd': 1.0})}
    """
    request = Request.of(metrics, convention, spacing, empty, lesions, axes)
    ignored = [] if ignore is None else whole_numbers(ignore, "ignore")
    behind = None if background in (None, "none") else whole_numbers([background], "background")[0]
    pair = request.pair(reference, prediction, spacing, cut=behind == 0 and 0 not in ignored)
    maps = LabelMaps.of(*pair, ignored, behind)
    listed = maps.present if labels is None else whole_numbers(labels, "labels")
    if behind in listed and behind not in ignored:
        raise InputError(f"label {behind} is the background: to measure it, pass background=None")
    values = partial(request.values, labels=label_signature(behind, ignored))
    return dict(zip(listed, maps.each(values, [[label] for label in listed]), strict=True))


def whole_numbers(given: Any, argument: str) -> list[int]:
    """Return one label or several as a list."""
    try:
        return [index(one) for one in (given if np.iterable(given) else [given])]
    except TypeError:
        raise InputError(f"{argument} takes whole numbers, not {given!r}") from None


def _labels_of(array: NDArray[Any], role: str, background: int | None) -> LabelMap:
    try:
        return LabelMap.of(array, background)
    except NotLabelsError as error:
        raise InputError(f"the {role} is not a label map: it holds {error}") from error
