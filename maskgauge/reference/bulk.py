"""A batch of small images, measured in a few calls to the kernels and not in several a label."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import as_mask, as_spacing
from maskgauge.reference.distances import Directed
from maskgauge.reference.jit.threads import each, in_parts
from maskgauge.reference.labels import LabelMap
from maskgauge.reference.measure import Request
from maskgauge.reference.overlap import Counts
from maskgauge.reference.reductions import reduce
from maskgauge.reference.regions import Context
from maskgauge.reference.voxels.borders import OUTLINES
from maskgauge.reference.voxels.marching import WEIGHTS
from maskgauge.reference.voxels.nearest import near_rows
from maskgauge.reference.voxels.stacks import Found, Stack, measure_stack

Rows = list[list[dict[str, float]]]  # for each item and label, the values

_LARGE_VOXELS = 500_000  # on a smaller item, threads would mostly wait for the interpreter
_LEAST_ITEMS = 4  # fewer are not worth a thread


class Batch(NamedTuple):
    """Items of one shape, perhaps cut to a box, and each one's spacing as `measure` takes it."""

    reference: NDArray[Any]
    prediction: NDArray[Any]
    spacings: Sequence[Any]
    context: Context
    one_hot: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return self.reference.shape[1 + self.one_hot :]

    @property
    def large(self) -> bool:
        return math.prod(self.shape) >= _LARGE_VOXELS


class _Label(NamedTuple):
    counts: Counts
    sides: Sequence[Directed]
    image: tuple[int, ...]
    spacing: tuple[float, ...]

    @property
    def empty_masks(self) -> int:
        tp, fp, fn, _ = self.counts
        return (not tp + fn) + (not tp + fp)

    @property
    def diagonal(self) -> float:
        return math.hypot(*np.multiply(self.image, self.spacing))

    def value(self, metric: Metric, convention: Convention) -> float:
        if metric.row.family == "overlap":
            return self.counts.value(metric)
        return reduce(metric, convention, *self.sides)


def in_bulk(
    batch: Batch, unions: list[list[int]], request: Request
) -> tuple[list[int], Rows] | None:
    """Return the labels that occur and each item's values, or None if the job is not a plain one.

    Bad input is not plain: the caller goes through the items, and says which is bad.
    """
    shape = batch.shape[batch.shape[0] == 1 :]
    if batch.large or len(shape) < 2 or 1 in shape or (kind := _kind(request)) is None:
        return None
    arrays = batch.reference, batch.prediction
    if not all(one.flags.c_contiguous and one.itemsize <= 8 and one.size >= 64 for one in arrays):
        return None
    try:
        spacings = [as_spacing(own, batch.shape)[-len(shape) :] for own in batch.spacings]
        planes = [as_mask(one.reshape(-1, *shape[-2:]), "batch") for one in arrays]
        first, second = each(LabelMap.of, planes, heavy=True)
    except InputError:
        return None
    present = sorted({*first.rows, *second.rows})
    unions, items = unions or [[label] for label in present], np.arange(len(spacings))
    if not unions or (
        batch.one_hot and any(len(n) > 1 for n in (*unions, first.rows, second.rows))
    ):
        return None
    jobs = []
    for union in unions:
        images = items * batch.reference.shape[1] + union[0] if batch.one_hot else items
        labels = present if batch.one_hot else union
        jobs.append((_stack(first, labels), _stack(second, labels), images))

    steps = [(own[0], own[-2], own[-1]) for own in spacings]
    tables = zip(*(near_rows(own, len(shape)) for own in steps), strict=True)
    offsets, rows, columns = map(np.array, tables)
    weights = request.convention.weights
    volume, sized = (shape[0] if len(shape) == 3 else 1, shape[-2], shape[-1]), weights != "unit"
    image = (batch.context.image or shape)[-len(shape) :]

    def search(start: int, stop: int) -> list[Found]:
        part = slice(start, stop)
        near, own = (offsets[part], rows[part], columns[part]), np.array(steps[part])
        return [measure_stack(a, b, volume, at[part], kind, sized, near, own) for a, b, at in jobs]

    def label(found: Found, n: int, spacing: tuple[float, ...]) -> _Label:
        counts, distances, codes = found
        tp, fp, fn = counts[n].tolist()
        sides = [
            Directed(
                distances=distances[side],
                weights=WEIGHTS[weights](spacing)[codes[side]] if sized else None,
            )
            for side in ((2 * n, 2 * n + 1) if distances else ())
        ]
        return _Label(Counts(tp, fp, fn, math.prod(image) - tp - fp - fn), sides, image, spacing)

    values: Rows = []
    for part in in_parts(search, len(items), _LEAST_ITEMS):
        for n in range(len(part[0][0])):
            spacing = spacings[len(values)]
            values.append([request.numbers(label(found, n, spacing)) for found in part])
    return present, values


def _kind(request: Request) -> int | None:
    """Return the outline that the metrics need, -1 for none, or None if they need more."""
    convention, families = request.convention, {m.row.family for m in request.metrics.values()}
    if families - {"overlap", "distance"} or request.context.lesions != Context().lesions:
        return None
    if "distance" not in families:
        return -1
    plain = convention.search[1:] == ("border", "euclidean", "same")
    return OUTLINES.get(convention.points) if plain and convention.points != "filled" else None


def _stack(planes: LabelMap, labels: Sequence[int]) -> Stack:
    rows, unsigned = planes.rows_of(labels), f"u{planes.array.itemsize}"
    top, left = planes.boxes.low[rows, 1:].min(axis=0, initial=2**62).tolist()
    bottom, right = planes.boxes.high[rows, 1:].max(axis=0, initial=0).tolist()
    values = planes.array.reshape(-1).view(unsigned)
    values.flags.writeable = False  # one compiled signature, whether or not the input is
    return values, planes.boxes.values[rows].view(unsigned), (top, left, bottom, right)
