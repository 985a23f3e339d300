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
from maskgauge.reference.voxels.stacks import Stack, measure_stack

_LEAST_ITEMS = 4  # fewer are not worth a thread


class _Label(NamedTuple):
    counts: Counts
    sides: Sequence[Directed]
    empty_masks: int
    diagonal: float

    def value(self, metric: Metric, convention: Convention) -> float:
        if metric.row.family == "overlap":
            return self.counts.value(metric)
        return reduce(metric, convention, *self.sides)


def in_bulk(
    reference: NDArray[Any],
    prediction: NDArray[Any],
    spacings: Sequence[Any],
    unions: list[list[int]] | None,
    request: Request,
    context: Context,
    one_hot: bool,
) -> tuple[list[int], list[list[dict[str, float]]]] | None:
    """Return the labels that occur and each item's values, or None if the job is not a plain one.

    Bad input is not plain: the caller goes through the items, and says which is bad.
    """
    convention, families = request.convention, {m.row.family for m in request.metrics.values()}
    kind = OUTLINES.get(convention.points) if "distance" in families else -1
    given = reference.shape[1 + one_hot :]
    shape = given[given[0] == 1 :]
    plain = convention.search[1:] == ("border", "euclidean", "same")
    if "distance" in families and (convention.points == "filled" or not plain):
        return None
    if kind is None or families - {"overlap", "distance"} or context.lesions != Context().lesions:
        return None
    if len(shape) < 2 or 1 in shape or reference.size < 64:
        return None
    if not all(one.flags.c_contiguous and one.itemsize <= 8 for one in (reference, prediction)):
        return None
    try:
        steps = [as_spacing(spacing, given)[-len(shape) :] for spacing in spacings]
        planes = (as_mask(one.reshape(-1, *shape[-2:]), "") for one in (reference, prediction))
        maps = each(LabelMap.of, list(planes), heavy=True)
    except InputError:
        return None
    present = sorted({*maps[0].rows, *maps[1].rows})
    unions = unions or [[label] for label in present]
    if one_hot and max(map(len, [*unions, maps[0].rows, maps[1].rows])) > 1:
        return None

    three = [(own[0], own[-2], own[-1]) for own in steps]
    near = [np.array(rows) for rows in zip(*(near_rows(s, len(shape)) for s in three), strict=True)]
    items = np.arange(len(steps))
    jobs = [
        (*(_stack(one, present) for one in maps), items * reference.shape[1] + union[0])
        if one_hot
        else (*(_stack(one, union) for one in maps), items)
        for union in unions
    ]
    sized, volume = convention.weights != "unit", (1, *shape)[-3:]

    def measure(start: int, stop: int) -> list[Any]:
        tables = tuple(rows[start:stop] for rows in near), np.array(three[start:stop])
        return [
            measure_stack(first, second, volume, images[start:stop], kind, sized, *tables)
            for first, second, images in jobs
        ]

    image = (context.image or given)[-len(shape) :]
    voxels, rows = math.prod(image), []
    for part in in_parts(measure, len(steps), _LEAST_ITEMS):
        columns = [(counts.tolist(), distances, codes) for counts, distances, codes in part]
        for n in range(len(part[0][0]) if part else 0):
            spacing, row = steps[len(rows)], []
            diagonal = math.hypot(*(a * b for a, b in zip(image, spacing, strict=True)))
            for counts, distances, codes in columns:
                tp, fp, fn = counts[n]
                sides = [
                    Directed(
                        distances=distances[side],
                        weights=WEIGHTS[convention.weights](spacing)[codes[side]]
                        if sized
                        else None,
                    )
                    for side in ((2 * n, 2 * n + 1) if distances else ())
                ]
                whole = Counts(tp, fp, fn, voxels - tp - fp - fn)
                row.append(
                    request.numbers(_Label(whole, sides, (not tp + fn) + (not tp + fp), diagonal))
                )
            rows.append(row)
    return (present, rows) if rows else None


def _stack(planes: LabelMap, labels: Sequence[int]) -> Stack:
    rows, unsigned = planes.rows_of(labels), f"u{planes.array.itemsize}"
    top, left = planes.boxes.low[rows, 1:].min(axis=0, initial=2**62).tolist()
    bottom, right = planes.boxes.high[rows, 1:].max(axis=0, initial=0).tolist()
    values = planes.array.reshape(-1).view(unsigned)
    values.flags.writeable = False  # one compiled signature, whether or not the input is
    return values, planes.boxes.values[rows].view(unsigned), (top, left, bottom, right)
