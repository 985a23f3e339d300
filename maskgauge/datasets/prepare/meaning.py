"""What a file's values mean: labels, a binary mask, or something that is no mask."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.core.voxels import LABEL_ROUNDING
from maskgauge.datasets.settings import Settings
from maskgauge.reference.labels import LabelMap, NotLabelsError

# The values in which a binary mask's foreground is stored: true, and white in 8 and 16 bits.
FOREGROUND = (1, 255, 65535)

_MANY_VALUES = 32
_FEW_GREYS = 8
_MASK_HINT = "If it is a probability map, pass --threshold"


def labels_in(array: NDArray[Any], settings: Settings, *, predicted: bool) -> LabelMap:
    """Return a file's labels, after the threshold and the maps. The errors speak of it as "it"."""
    try:
        found = LabelMap.of(array)
    except NotLabelsError as error:
        if settings.threshold is None or np.isnan(array.min()):
            raise _no_labels(array, str(error)) from error
        found = _thresholded(array, settings.threshold)
    else:
        if settings.threshold is not None and not is_binary(found):
            found = _if_shades(found, settings.threshold, predicted=predicted)
    if predicted:
        found = found.renamed(_as_dict(settings.map_prediction))
    found = found.renamed(_as_dict(settings.map))
    if not settings.labels:
        if _looks_like_intensities(found):
            raise InputError(
                f"it looks like an intensity image: {len(found.rows):,} values, from "
                f"{min(found.rows)} to {max(found.rows)}, that form no regions. {_MASK_HINT}; "
                "if they are labels, name them with --labels"
            )
        if min(found.rows, default=0) < 0:
            raise InputError(
                f"it holds negative values such as {min(found.rows)}, like an intensity image. "
                f"If that is background, pass --map={min(found.rows)}=0"
            )
    return found


def is_binary(found: LabelMap) -> bool:
    """Whether a map is empty, or holds one of the usual values for foreground and no other."""
    return len(found.rows) <= 1 and found.rows.keys() <= set(FOREGROUND)


def in_one_encoding(
    reference: LabelMap, prediction: LabelMap, settings: Settings
) -> tuple[LabelMap, LabelMap]:
    """Give two binary masks one value. Refuse values that look like two spellings of a class."""
    if is_binary(reference) and is_binary(prediction):
        asked = {value for union in settings.labels.values() for value in union}
        stored = [*reference.rows, *prediction.rows, *FOREGROUND]
        names = dict.fromkeys(FOREGROUND, next((one for one in stored if one in asked), stored[0]))
        return reference.renamed(names), prediction.renamed(names)

    theirs, own = sorted(reference.rows), sorted(prediction.rows)
    white = 255 in (*theirs, *own)
    if max(len(theirs), len(own)) <= _FEW_GREYS:
        rounded = [
            f"{old}={new}"
            for old in sorted({*own} - {*theirs})
            for new in {*theirs} - {*own}
            if abs(old - new) == 1 and min(old, new) > 50 and (white or old + new == 255)
        ]
        if rounded:
            raise _two_encodings(own, theirs, f"--map {','.join(rounded)}")
    if white and own and theirs and not (settings.map or settings.map_prediction):
        small, large = sorted([own, theirs], key=max)
        if max(small) < _MANY_VALUES <= min(large):
            pairs = zip(
                large, small if len(small) == len(large) else small[:1] * len(large), strict=True
            )
            raise _two_encodings(own, theirs, f"--map {','.join(f'{a}={b}' for a, b in pairs)}")
    return reference, prediction


def check_names(
    reference: Mapping[int, str], prediction: Mapping[int, str], settings: Settings
) -> None:
    """Refuse files that give one segment's name, or one palette colour, to different values."""
    values = {name: value for value, name in reference.items()}
    joined = _as_dict(settings.map)
    moved = {
        old: values[name]
        for old, name in prediction.items()
        if name in values
        and reference.get(old) != name
        and joined.get(old, old) != joined.get(values[name], values[name])
    }
    if moved and not settings.map_prediction:
        old, new = next(iter(moved.items()))
        raise InputError(
            f"{prediction[old]} is label {old} in it and label {new} in the reference: "
            f"pass --map-prediction {','.join(f'{old}={new}' for old, new in moved.items())}"
        )


def _as_dict(renames: list[list[int]]) -> dict[int, int]:
    return {pair[0]: pair[1] for pair in renames}


def _two_encodings(own: list[int], theirs: list[int], option: str) -> InputError:
    return InputError(
        f"its values {own} and the reference's {theirs} look like two encodings of the same "
        f"classes: say which are one class, as in {option}"
    )


def _if_shades(found: LabelMap, threshold: float, *, predicted: bool) -> LabelMap:
    """Threshold whole numbers, unless that would only merge or erase a label map's classes."""
    shades = _looks_like_intensities(found)
    if shades and 0 < threshold < 1:
        raise _off_scale(found.array, threshold)
    among = min(found.rows) <= threshold < max(found.rows)
    if shades or among or (predicted and threshold >= 1):
        return _thresholded(found.array, threshold)
    return found


def _thresholded(array: NDArray[Any], threshold: float) -> LabelMap:
    if threshold >= 1 and array.dtype.kind == "f" and 0 <= array.min() < array.max() <= 1:
        raise _off_scale(array, threshold)
    return LabelMap.of(array > threshold)


def _off_scale(array: NDArray[Any], threshold: float) -> InputError:
    return InputError(
        f"its values run from {array.min():g} to {array.max():g}: "
        f"give a threshold on that scale, not {threshold:g}"
    )


def _no_labels(array: NDArray[Any], held: str) -> InputError:
    low, high = array.min(), array.max()
    if np.isnan(low):
        return InputError("it holds NaN: replace it with 0 if it is background")
    if low >= -LABEL_ROUNDING and high <= 1 + LABEL_ROUNDING:
        return InputError(
            f"it is a probability map, with {held}: pass a threshold, as in --threshold 0.5"
        )
    return InputError(
        f"it looks like an intensity image: it holds {held}, from {low:g} to {high:g}. {_MASK_HINT}"
    )


def _looks_like_intensities(found: LabelMap) -> bool:
    """Whether the values are shades and not regions: dust, interleaved, or thin rings."""
    boxes, count = found.boxes, len(found.rows)
    up_to_white = count > 3 and max(found.rows) in FOREGROUND
    if count < _MANY_VALUES and not up_to_white:
        return False
    rows = found.rows_of(found.rows)
    voxels, volumes = boxes.voxels[rows], (boxes.high - boxes.low)[rows].prod(axis=1)
    no_background = voxels.sum() > 0.9 * found.array.size
    # A label of one voxel may be a landmark, unless it is one of the greys on a white mask's edge.
    scattered = (volumes > 2 * voxels) | no_background | up_to_white
    dust = (voxels < 1.5 * boxes.runs[rows]) & scattered
    whole = (boxes.high[rows].max(axis=0) - boxes.low[rows].min(axis=0)).prod()
    interleaved = volumes.sum() > 50 * whole and np.median(voxels / boxes.runs[rows]) < 3
    rings = volumes.mean() > whole / 5 and np.median(voxels / volumes) < 0.1
    return bool(dust.mean() > 0.5 or interleaved or rings)
