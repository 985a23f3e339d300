"""What the files' values mean, decided once for a dataset.

To read each file once, a pair is first read as if it were the whole dataset. The few pairs that
the whole dataset then reads otherwise are measured again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from operator import lt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.errors import InputError
from maskgauge.core.groups import grouped
from maskgauge.core.voxels import LABEL_ROUNDING
from maskgauge.datasets.io.image import Image
from maskgauge.datasets.prepare.shades import SHORTEST_SCALE, shading
from maskgauge.datasets.records import FOREGROUND, WHITES, Contents, PairScore, Reading, Survey
from maskgauge.datasets.settings import Settings
from maskgauge.reference.labels import LabelMap, NotLabelsError

_EDGE_SHARE = 0.85
_MOST_LISTED = 4096
_GREY_AS_COLOUR = 0x010101
_reading = lru_cache(Reading)  # A dataset has few, and its pairs share them.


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
            return None, contents.replace(soft=f"holds {error}", span=(low, high))
        if segments := self.image.segments:
            rows = {label: found.rows_of(values) for label, values in segments.items()}
            found = replace(found, rows={label: own for label, own in rows.items() if own})
        void = () if self._predicted else self._settings.ignore
        values = [value for value in found.rows if value and value not in void]
        shades = "none" if self.image.segments else shading(found, predicted=self._predicted)
        if not self._predicted and shades == "none":
            # A threshold meant for the predictions must not make a mask of a reference's void.
            values = [new for value in values if (new := self._renames.get(value, value))]
            classes = [value for value in values if 0 < value < SHORTEST_SCALE]
            values = classes if 1 in classes and len(values) <= len(classes) + 1 else values
        return found, contents.replace(
            soft=f"has {len(values):,} shades that form no regions" * (shades != "none"),
            unsure=shades == "possible",
            span=(float(min(values)), float(max(values))) if values else (),
        )

    def _read(self, thresholded: bool, colours: bool) -> tuple[LabelMap | None, Contents]:
        (found, contents), settings = self._found, self._settings
        if thresholded:
            found = self._scanned(self._thresholded())
        if found is None:
            return None, contents
        names: dict[int, int | None] = {**self._renames}
        if colours and not self.image.coloured:
            self._check_void_index(found)
            as_colours = {value: self._colour(value) for value in found.rows}
            names = {old: names.get(new, new) for old, new in as_colours.items()} | names
        uniform = found.boxes.voxels.tolist() in ([], [found.array.size])
        edge = None if uniform else _edge_value(found)
        edge = edge if edge is None else names.get(edge, edge)
        found = found.renamed(names) if names else found
        void = () if self._predicted else settings.ignore
        if (behind := settings.background) is not None and behind in found.rows.keys() - {*void}:
            found = found.renamed({behind: None})
        values = [value for value in found.rows if value not in void]
        listed = values[:_MOST_LISTED] if contents.soft else values
        titles = {name: self._renames.get(old, old) for old, name in self.image.names.items()}
        return found, contents.replace(
            values=tuple(listed),
            names={name: value for name, value in titles.items() if value in found.rows},
            edge=None if edge in void else edge,
            uniform=uniform,
        )

    def _check_void_index(self, found: LabelMap) -> None:
        """An index or a grey that marks void would turn into a colour like any other."""
        settings = self._settings
        voids = {*settings.ignore, *({*WHITES} & self.image.names.keys())} - self._renames.keys()
        for value in () if self._predicted else voids & found.rows.keys():
            if (colour := self._colour(value)) not in (*settings.ignore, *settings.named):
                raise InputError(
                    f"other files are in colour, so the reference's {value} is read as "
                    f"#{colour:06x}. If it is void, pass --ignore '#{colour:06x}'; if it is a "
                    "class, name the colours with --labels"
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
    array = found.array
    if min(array.shape) < 3:
        return None
    if all(min(low) > 0 and all(map(lt, high, array.shape)) for low, high in found.corners):
        return 0
    faces = [array[(slice(None),) * axis + (end,)] for axis in range(array.ndim) for end in (0, -1)]
    smallest = min(faces, key=np.size).ravel()
    value = np.partition(smallest, len(smallest) // 2)[len(smallest) // 2]
    shares = [np.count_nonzero(face == value) / face.size for face in faces]
    fills = min(shares) > 0.5 and sum(shares) > _EDGE_SHARE * len(shares)
    return round(float(value)) if fills else None


def readings(pairs: Sequence[PairScore], settings: Settings) -> list[Reading]:
    """Return how to read each surveyed pair, given what all of them hold.

    A field is set only where it changes the pair's values, so that no other is measured again.
    """
    surveys = _surveys(pairs)
    known = settings.named.union(*(s.reference.values for s in surveys if not s.reference.soft))
    colours = settings.colours or any(file.coloured for one in surveys for file in one.files)
    thresholded = {
        folder: _is_thresholded(
            [one.prediction for one in _surveys(own) if one.prediction], settings, predicted=True
        )
        for folder, own in grouped(pairs, lambda pair: (pair.method, pair.organ)).items()
    }
    soft_references, binary = {}, {}
    for organ, of_organ in grouped(pairs, lambda pair: pair.organ).items():
        own = _surveys(of_organ)
        soft_references[organ] = _is_thresholded(
            [one.reference for one in own], settings, predicted=False
        )
        one_class = bool(organ) or any(cut for key, cut in thresholded.items() if key[1] == organ)
        binary[organ] = 0 if colours else _binary_label(own, settings, one_class=one_class)

    found = []
    for pair, survey in zip(pairs, surveys, strict=True):
        files, label = survey.files, binary[pair.organ]
        cut = soft_references[pair.organ] and bool(files[0].span)
        cut_own = thresholded[pair.method, pair.organ] and bool(files[1:] and files[1].span)
        uncut = [file for file, done in zip(files, (cut, cut_own), strict=False) if not done]
        found.append(
            _reading(
                threshold_reference=cut,
                threshold_prediction=cut_own,
                colours=colours and any(file.span for file in files),
                binary=label * any(value != label for file in files for value in file.values),
                soft=any(is_soft(file, known, settings) for file in uncut),
            )
        )
    return found


def _surveys(pairs: Iterable[PairScore]) -> list[Survey]:
    return [pair.survey for pair in pairs if pair.survey]


def are_labels(file: Contents, known: set[int]) -> bool:
    """Return whether a file's values are all classes of the dataset, however noisy it is."""
    return bool(file.values) and known.issuperset(file.values)


def is_soft(file: Contents, known: set[int], settings: Settings) -> bool:
    """Return whether a file is no mask, given the values that the references' labels have."""
    if file.unsure:
        return not settings.instances and 4 * len(known.intersection(file.values)) <= len(
            file.values
        )
    return bool(file.soft) and not are_labels(file, known)


def _binary_label(surveys: Sequence[Survey], settings: Settings, *, one_class: bool) -> int:
    """Return the one label of binary masks, or 0 if the values are classes.

    With `one_class`, as in one organ's files, the foreground may have any value.
    """
    files = [file for one in surveys for file in one.files if len(file.values) < 2 or not file.soft]
    if any(len(file.values) > 1 for file in files):
        return 0
    values = {value for file in files for value in file.values}
    named = settings.named & (values | {*FOREGROUND})
    theirs = {value for one in surveys for value in one.reference.values}
    usual = values.issubset(FOREGROUND) or (one_class and len(theirs) == 1 < len(values))
    return min(named, default=1) if usual and len(named) < 2 and min(values, default=1) > 0 else 0


def _is_thresholded(files: Sequence[Contents], settings: Settings, *, predicted: bool) -> bool:
    """Return whether the threshold applies to one folder: it does to all its files, or to none."""
    threshold, spans = settings.threshold, [file.span for file in files if file.span]
    if threshold is None or all(low == high and low in FOREGROUND for low, high in spans):
        return False
    among = any(low <= threshold < high for low, high in spans)
    soft = any(file.soft and not file.unsure for file in files)
    return among or soft or (predicted and threshold >= 1)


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
