"""What the files' values mean, decided once for a dataset.

To read each file once, a pair is first read as if it were the whole dataset. The few pairs that
the whole dataset then reads otherwise are measured again.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.core.voxels import LABEL_ROUNDING
from maskgauge.datasets.io.image import Image
from maskgauge.datasets.prepare.shades import SHORTEST_SCALE, has_shades
from maskgauge.datasets.records import FOREGROUND, Contents, PairScore, Reading, Survey
from maskgauge.datasets.settings import Settings
from maskgauge.reference.labels import LabelMap, NotLabelsError

Item = TypeVar("Item")

_EDGE_SHARE = 0.85
_MOST_LISTED = 4096
_GREY_AS_COLOUR = 0x010101


class Stored:
    """One image's values as its file holds them. The errors speak of it as "it"."""

    def __init__(self, image: Image, settings: Settings, *, predicted: bool) -> None:
        self.image, self._settings, self._predicted = image, settings, predicted
        self._renames = settings.renames(predicted=predicted)
        self._labels: dict[tuple[bool, bool], tuple[LabelMap | None, Contents]] = {}

    def labels(self, *, thresholded: bool, colours: bool) -> tuple[LabelMap | None, Contents]:
        """Return the labels after the threshold and the maps, or None if it holds fractions."""
        if (key := (thresholded, colours)) not in self._labels:
            self._labels[key] = self._read(*key)
        return self._labels[key]

    def _scanned(self, array: NDArray[Any]) -> LabelMap:
        settings = self._settings
        plain = settings.background == 0 and 0 not in {
            *self._renames,
            *settings.ignore,
            *self.image.names,
        }
        return LabelMap.of(array, 0 if plain else None)

    @cached_property
    def _found(self) -> tuple[LabelMap | None, Contents]:
        array, contents = self.image.array, Contents(coloured=self.image.coloured)
        try:
            found = self._scanned(array)
        except NotLabelsError as error:
            low, high = float(array.min()), float(array.max())
            if np.isnan(low):
                raise InputError("it holds NaN: replace it with 0 if it is background") from error
            return None, replace(contents, soft=f"holds {error}", span=[low, high])
        if segments := self.image.segments:
            rows = {label: found.rows_of(values) for label, values in segments.items()}
            found = replace(found, rows={label: own for label, own in rows.items() if own})
        void = () if self._predicted else self._settings.ignore
        values = [value for value in found.rows if value and value not in void]
        soft = f"has {len(values):,} shades that form no regions" if has_shades(found) else ""
        # A threshold meant for the predictions must not make a mask of a reference's void.
        classes = [value for value in values if 0 < value < SHORTEST_SCALE]
        if classes and not (soft or self._predicted) and len(values) == len(classes) + 1:
            values = classes if min(values) < 0 or max(values) in FOREGROUND else values
        return found, replace(
            contents, soft=soft, span=[min(values), max(values)] if values else []
        )

    def _read(self, thresholded: bool, colours: bool) -> tuple[LabelMap | None, Contents]:
        (found, contents), settings = self._found, self._settings
        if thresholded:
            found = self._scanned(self._thresholded())
        if found is None:
            return None, contents
        names: dict[int, int | None] = {**self._renames}
        if colours and not self.image.coloured:
            names = {value: self._colour(value) for value in found.rows} | names
        edge = _edge_value(found)
        edge = edge if edge is None else names.get(edge, edge)
        found = found.renamed(names) if names else found
        void = () if self._predicted else settings.ignore
        if (behind := settings.background) is not None and behind in found.rows.keys() - {*void}:
            found = found.renamed({behind: None})
        values = [value for value in found.rows if value not in void]
        listed = values[:_MOST_LISTED] if contents.soft else values
        titles = {name: self._renames.get(old, old) for old, name in self.image.names.items()}
        return found, replace(
            contents,
            values=listed,
            names={name: value for name, value in titles.items() if value in found.rows},
            edge=None if edge in void else edge,
        )

    def _colour(self, value: int) -> int:
        """Return the colour of a palette's index, or of a grey."""
        name = self.image.names.get(value, "")
        return int(name[1:], 16) if name.startswith("#") else value * _GREY_AS_COLOUR

    def _thresholded(self) -> NDArray[Any]:
        array, threshold, (found, contents) = (
            self.image.array,
            self._settings.threshold,
            self._found,
        )
        assert threshold is not None
        low, high = contents.span
        if contents.coloured:
            raise InputError("it is in colour, which has no threshold: save the map as grey")
        fractions = found is None and low >= 0 and high <= 1
        if (fractions and threshold >= 1) or (found and contents.soft and 0 < threshold < 1):
            raise InputError(
                f"its values run from {array.min():g} to {high:g}: "
                f"give a threshold on that scale, not {threshold:g}"
            )
        if void := [] if self._predicted else self._settings.ignore:
            return np.where(np.isin(array, void), array, array > threshold)
        return array > threshold


def _edge_value(found: LabelMap) -> int | None:
    """Return the value that fills most of every edge of an image that holds others too."""
    array, voxels = found.array, found.boxes.voxels
    if min(array.shape) < 3 or not len(voxels) or voxels[0] == array.size:
        return None
    sides = [side for axis in range(array.ndim) for side in ((axis, 0), (axis, -1))]
    if found.boxes.low.min() > 0 and (found.boxes.high < array.shape).all():
        return 0
    faces = [array[(slice(None),) * axis + (end,)] for axis, end in sides]
    smallest = min(faces, key=np.size).ravel()
    value = np.partition(smallest, len(smallest) // 2)[len(smallest) // 2]
    shares = [np.count_nonzero(face == value) / face.size for face in faces]
    fills = min(shares) > 0.5 and sum(shares) > _EDGE_SHARE * len(shares)
    return round(float(value)) if fills else None


def readings(
    pairs: Sequence[PairScore], surveys: Sequence[Survey], settings: Settings
) -> list[Reading]:
    """Return how to read each pair, given what all of them hold.

    A field is set only where it changes the pair's values, so that no other is measured again.
    """
    references = [survey.reference for survey in surveys]
    known = {value for one in references if not one.soft for value in one.values} | settings.named
    thresholded = {
        method: _is_thresholded([one.prediction for one in own if one.prediction], settings, True)
        for method, own in grouped(pairs, lambda pair: pair.method, surveys).items()
    }
    soft_references = _is_thresholded(references, settings, False)
    binary = {
        organ: _is_binary([file for one in own for file in one.files], settings)
        for organ, own in grouped(pairs, lambda pair: pair.organ, surveys).items()
    }
    colours = settings.colours or any(file.coloured for one in surveys for file in one.files)
    foreground = binary_label(settings)

    found = []
    for pair, survey in zip(pairs, surveys, strict=True):
        own = survey.prediction
        cut = soft_references and bool(survey.reference.span)
        cut_own = thresholded[pair.method] and bool(own and own.span)
        shaded = [
            file for file, done in zip(survey.files, (cut, cut_own), strict=False) if not done
        ]
        found.append(
            Reading(
                threshold_reference=cut,
                threshold_prediction=cut_own,
                colours=colours and any(file.span for file in survey.files),
                binary=binary[pair.organ]
                and not colours
                and any(value != foreground for file in survey.files for value in file.values),
                soft=any(file.soft and not are_labels(file, known) for file in shaded),
            )
        )
    return found


def are_labels(file: Contents, known: set[int]) -> bool:
    """Return whether a file's values are all classes of the dataset, however noisy it is."""
    return bool(file.values) and known.issuperset(file.values)


def binary_label(settings: Settings) -> int:
    """Return the one value that the foreground of binary masks gets."""
    return next((value for value in FOREGROUND if value in settings.named), 1)


def grouped(
    pairs: Iterable[PairScore], key: Callable[[PairScore], Hashable], items: Iterable[Item]
) -> dict[Any, list[Item]]:
    """Return each pair's item, under the pair's key."""
    groups: dict[Any, list[Item]] = {}
    for pair, item in zip(pairs, items, strict=True):
        groups.setdefault(key(pair), []).append(item)
    return groups


def _is_binary(files: Iterable[Contents], settings: Settings) -> bool:
    return len(settings.named.intersection(FOREGROUND)) < 2 and all(
        len(file.values) < 2 and set(FOREGROUND).issuperset(file.values)
        for file in files
        if len(file.values) < 2 or not file.soft
    )


def _is_thresholded(files: Sequence[Contents], settings: Settings, predicted: bool) -> bool:
    """Return whether the threshold applies to one folder: it does to all its files, or to none."""
    threshold, spans = settings.threshold, [file.span for file in files if file.span]
    if threshold is None or all(low == high and low in FOREGROUND for low, high in spans):
        return False
    among = any(low <= threshold < high for low, high in spans)
    return among or (predicted and threshold >= 1) or any(file.soft for file in files)


def softness(file: Contents) -> str:
    """Say why a file is no mask, and what to do."""
    low, high = file.span
    if file.coloured:
        return f"it looks like a photograph or a smoothed mask: it {file.soft}. Save flat colours"
    if low >= -LABEL_ROUNDING and high <= 1 + LABEL_ROUNDING:
        return f"it is a probability map, and {file.soft}: pass a threshold, as in --threshold 0.5"
    named = "; if each value is a label, name them all with --labels" * bool(file.values)
    return (
        f"it looks like an intensity image: it {file.soft}, from {low:g} to {high:g}. "
        f"If it is a probability map, pass --threshold{named}"
    )
