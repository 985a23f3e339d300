"""A scored dataset, and its values as one grid of methods, cases and labels."""

import math
import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from maskgauge._version import __version__
from maskgauge.core.empty import EmptyPolicy
from maskgauge.core.outcome import Library
from maskgauge.datasets.prepare.alignment import STEP_ROUNDING
from maskgauge.datasets.prepare.meaning import FOREGROUND
from maskgauge.datasets.prepare.pairing import natural_order
from maskgauge.datasets.records import LabelScore, PairScore
from maskgauge.datasets.settings import Settings
from maskgauge.reference.overlap import Counts

Status = Literal["ok", "miss", "both-empty", "error"]

# More labels than this number instances, so one case's labels say nothing of another's.
_MOST_CLASSES = 256


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """One method's result for one label of one case. `score` is None after an error."""

    pair: PairScore
    label: str
    score: LabelScore | None

    @property
    def status(self) -> Status:
        if self.score is None:
            return "error"
        if self.score.empty_masks == 2:
            # A missing file is a miss even where there was nothing to find.
            told = self.pair.prediction or any(
                one.reference_voxels for one in self.pair.labels.values()
            )
            return "both-empty" if told else "miss"
        return "miss" if self.score.empty_masks else "ok"

    @property
    def cause(self) -> str:
        """Why the status is not ``ok``."""
        if self.score is None:
            return self.pair.error
        if self.pair.prediction is None:
            return "no prediction file"
        if self.score.empty_masks != 1:
            return ""
        return f"not in the {'prediction' if self.score.reference_voxels else 'reference'}"


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Everything that scoring found. It is what a saved scoring holds.

    Attributes
    ----------
    empty
        The name of the policy for empty masks. `pairs` hold the default policy's values.
    libraries, tolerances
        What ran behind each adapter, and how far, relatively, rounding can move its values.
    notes
        Sentences on files that were left out, or paired under another name.
    """

    settings: Settings
    empty: str
    libraries: Mapping[str, Library]
    tolerances: Mapping[str, float]
    notes: Sequence[str]
    pairs: Sequence[PairScore]
    version: str = __version__

    @cached_property
    def unit(self) -> str:
        """The unit of most pairs. A pair in another is an error, for it cannot join their mean."""
        units = Counter(pair.unit for pair in self.pairs if pair.prediction and not pair.error)
        return max(units, key=units.__getitem__, default="")

    @cached_property
    def entries(self) -> dict[str, list[Entry]]:
        """Each method's entries. Every method has the same cases and labels, in the same order."""
        pairs = self._comparable_pairs()
        by_organ: dict[str, list[PairScore]] = {}
        for pair in pairs:
            by_organ.setdefault(pair.organ, []).append(pair)
        names = {
            organ: _label_names(own, self.settings, alone=len(by_organ) == 1)
            for organ, own in by_organ.items()
        }
        in_case: dict[tuple[str, str], set[str]] = {}
        classes: dict[str, set[str]] = {organ: set() for organ in by_organ}
        for pair in pairs:
            name = names[pair.organ]
            in_case.setdefault((pair.case, pair.organ), set()).update(
                map(name.__getitem__, pair.labels)
            )
            classes[pair.organ].update(
                name[key] for key, one in pair.labels.items() if one.reference_voxels
            )

        entries: dict[str, list[Entry]] = {}
        for pair in pairs:
            name, shared = names[pair.organ], classes[pair.organ]
            listed = in_case[pair.case, pair.organ] | (
                shared if len(shared) <= _MOST_CLASSES else set()
            )
            ordered = [label for label in dict.fromkeys(name.values()) if label in listed]
            found = {name[key]: score for key, score in pair.labels.items()}
            absent = None if pair.error else self._absent
            entries.setdefault(pair.method, []).extend(
                Entry(pair=pair, label=label, score=found.get(label, absent))
                for label in ordered or [next(iter(name.values()))]
            )
        return entries

    @cached_property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(pair.case for pair in self.pairs))

    @cached_property
    def errors(self) -> list[str]:
        """Each distinct message for a pair that could not be scored."""
        found = (entry.pair.error for entry in self.every_entry())
        return list(dict.fromkeys(filter(None, found)))

    def every_entry(self) -> list[Entry]:
        return [entry for entries in self.entries.values() for entry in entries]

    @cached_property
    def statuses(self) -> NDArray[np.str_]:
        """Each entry's status, as (method, entry)."""
        return np.array([[entry.status for entry in own] for own in self.entries.values()])

    def values(self, empty: str) -> NDArray[np.float64]:
        """Return the values under a policy, as (method, entry, convention, metric)."""
        policy, metrics = EmptyPolicy.parse(empty), self.settings.parsed_metrics().values()
        values = self._measured.copy()
        for own, entry in zip(values, self.every_entry(), strict=True):
            score, pair = entry.score, entry.pair
            if score is None or not score.empty_masks:
                continue
            # A file that was never handed in must not pass for a perfect match of two empty masks.
            if score.empty_masks == 2 and pair.prediction is None:
                own[...] = np.nan
                continue
            diagonal = math.hypot(*map(operator.mul, pair.shape, pair.spacing))
            apply = partial(policy.apply, empty_masks=score.empty_masks, diagonal=diagonal)
            own[...] = [list(map(apply, metrics, row)) for row in own.tolist()]
        return values.reshape(len(self.entries), -1, *values.shape[1:])

    @cached_property
    def _measured(self) -> NDArray[np.float64]:
        """The default policy's values, as (entry of any method, convention, metric)."""
        conventions, metrics = self.settings.conventions, self.settings.metrics
        values = np.full((len(self.every_entry()), len(conventions), len(metrics)), np.nan)
        for own, entry in zip(values, self.every_entry(), strict=True):
            if score := entry.score:
                own[...] = [[score.values[name][key] for key in metrics] for name in conventions]
        return values

    @cached_property
    def _absent(self) -> LabelScore:
        """The score of a label that is in neither file."""
        counts = Counts(tp=0, fp=0, fn=0, tn=1)
        values = {
            key: counts.value(metric) if metric.row.family == "overlap" else math.nan
            for key, metric in self.settings.parsed_metrics().items()
        }
        by_convention = dict.fromkeys(self.settings.conventions, values)
        return LabelScore(
            reference_voxels=0, prediction_voxels=0, shared_voxels=0, values=by_convention
        )

    def _comparable_pairs(self) -> list[PairScore]:
        """Turn into errors the pairs whose lengths cannot be set beside the others'.

        A reference with no spacing takes each prediction's, and those can differ.
        """
        spacings: dict[tuple[str, str], list[Sequence[float]]] = {}
        for pair in self.pairs:
            if pair.prediction and not pair.error and pair.unit == self.unit:
                spacings.setdefault((pair.case, pair.organ), []).append(pair.spacing)

        def checked(pair: PairScore) -> PairScore:
            given = spacings.get((pair.case, pair.organ), [])
            if pair.error or (pair.unit == self.unit and len(given) < 2):
                return pair
            if pair.prediction is None:  # Still a miss. An unknown diagonal is an infinite one.
                known = pair.spacing if pair.unit == self.unit else [math.inf] * len(pair.shape)
                return replace(pair, spacing=given[0] if given else known)
            if pair.unit != self.unit:
                cause = (
                    f"its lengths are in {pair.unit}, and other pairs' in {self.unit}: "
                    "pass --unit to convert them, or --spacing"
                )
            elif not np.allclose(given, given[0], rtol=STEP_ROUNDING, atol=0):
                cause = "it has no spacing, and its predictions disagree on one: pass --spacing"
            else:
                return pair
            return replace(pair, error=f"{pair.reference.path}: {cause}", labels={})

        return list(map(checked, self.pairs))


def _label_names(pairs: Sequence[PairScore], settings: Settings, *, alone: bool) -> dict[str, str]:
    """Return the name of each label in the files of one organ, or of all label maps, in order.

    Only the whole dataset shows whether 255 is a binary mask's foreground or one class of several.
    """
    organ, found = pairs[0].organ, {key for pair in pairs for key in pair.labels}
    keys = list(settings.labels) or sorted(found, key=natural_order) or ["1"]
    one_class = set(keys) <= set(map(str, FOREGROUND)) or (organ and len(keys) == 1)
    if one_class and not settings.labels and all(len(pair.labels) <= 1 for pair in pairs):
        return dict.fromkeys(keys, organ or "1")
    return {key: key if alone else f"{organ}/{key}" for key in keys}
