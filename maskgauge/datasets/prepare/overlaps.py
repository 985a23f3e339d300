"""Where a pair's labels stand on other labels: the evidence that two numberings differ."""

import math
from collections.abc import Mapping

import numpy as np

from maskgauge.core.errors import InputError
from maskgauge.datasets.records import Moves
from maskgauge.datasets.settings import Settings
from maskgauge.reference.labels import LabelMap

Box = tuple[slice, ...]

_SLIP = 4


def renumbered(reference: LabelMap, prediction: LabelMap) -> Moves:
    """Return ``(predicted, reference)`` for each object that has an IoU over 0.5 with another
    number. A label whose two boxes mostly coincide is taken to be in place, and costs nothing.
    """
    if not prediction.rows or len({*reference.rows, *prediction.rows}) < 2:
        return ()
    first, second, moved = _boxes(reference), _boxes(prediction), []
    owners = _owners(prediction)
    for label, box in first.items():
        if label in second and _coincide(box, second[label]):
            continue
        other, shared = _beneath(reference, label, box, prediction, owners)
        if other is not None and other != label:
            sizes = _voxels(reference, label) + _voxels(prediction, other)
            moved += [(other, label)] * (3 * shared > sizes)
    return tuple(moved)


def dropped(own: LabelMap, other: LabelMap, settings: Settings) -> Moves:
    """Return ``(value, member)`` for each value of `own` that ``--labels`` leaves out, that the
    other map lacks, and that lies mostly on one of its named labels.
    """
    left_out = own.rows.keys() - other.rows.keys() - settings.named - {*settings.ignore}
    if not (settings.labels and left_out):
        return ()
    boxes, owners, found = _boxes(own), _owners(other), []
    for value in sorted(left_out):
        member, shared = _beneath(own, value, boxes[value], other, owners)
        if member in settings.named and 2 * shared > _voxels(own, value):
            found.append((value, member))
    return tuple(found)


def check_names(
    reference: Mapping[int, str], prediction: Mapping[int, str], settings: Settings
) -> None:
    """Refuse files that give one segment's name, or one palette colour, to different values."""
    values = {name: value for value, name in reference.items()}
    joined = settings.renames(predicted=False)
    told = {pair[0]: pair[1] for pair in settings.map_prediction}
    moved = {
        old: values[name]
        for old, name in prediction.items()
        if name in values
        and old not in told
        and reference.get(old) != name
        and joined.get(old, old) != joined.get(values[name], values[name])
    }
    if moved:
        old, new = next(iter(moved.items()))
        raise InputError(
            f"{prediction[old]} is label {old} in it and label {new} in the reference: pass "
            f"--map-prediction {','.join(f'{old}={new}' for old, new in (told | moved).items())}"
        )


def _boxes(found: LabelMap) -> dict[int, Box]:
    low, high = found.boxes.low.tolist(), found.boxes.high.tolist()
    return {
        label: tuple(
            slice(min(low[row][axis] for row in rows), max(high[row][axis] for row in rows))
            for axis in range(found.array.ndim)
        )
        for label, rows in found.rows.items()
    }


def _coincide(first: Box, second: Box) -> bool:
    """Whether two boxes have an IoU over 0.5, once grown so that a thin layer may slip a little."""
    both = zip(first, second, strict=True)
    shared = math.prod(max(0, min(a.stop, b.stop) - max(a.start, b.start) + _SLIP) for a, b in both)
    sizes = (math.prod(side.stop - side.start + _SLIP for side in box) for box in (first, second))
    return 3 * shared > sum(sizes)


def _voxels(found: LabelMap, label: int) -> int:
    return int(found.boxes.voxels[list(found.rows[label])].sum())


def _owners(found: LabelMap) -> dict[float, int]:
    """Return the label of each stored value."""
    stored = found.boxes.values.tolist()
    return {stored[row]: label for label, rows in found.rows.items() for row in rows}


def _beneath(
    own: LabelMap, label: int, box: Box, other: LabelMap, owners: Mapping[float, int]
) -> tuple[int | None, int]:
    """Return the other map's commonest label under one label, and how many voxels they share."""
    values, counts = np.unique(other.array[box][own.mask([label], box)], return_counts=True)
    return owners.get(values[counts.argmax()].item()), int(counts.max())
