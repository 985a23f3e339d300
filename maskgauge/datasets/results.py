"""A scored dataset, and its values as one grid of methods, cases and labels."""

import itertools
import math
import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from maskgauge._version import __version__
from maskgauge.core.agreement import agree
from maskgauge.core.empty import EmptyPolicy
from maskgauge.core.groups import grouped
from maskgauge.core.outcome import Library
from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.prepare.alignment import STEP_ROUNDING
from maskgauge.datasets.prepare.pairing import natural_order
from maskgauge.datasets.records import FOREGROUND, Effect, LabelScore, PairScore, Record
from maskgauge.datasets.settings import MERGED, Settings

Status = Literal["ok", "miss", "false-positive", "both-empty", "error"]

# More labels than this number instances, so one case's labels say nothing of another's.
_MOST_CLASSES = 256
_MOST_METHODS = 2


class Entry(Record, frozen=True):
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
        if not self.score.reference_voxels:
            return "false-positive"
        return "ok" if self.score.prediction_voxels else "miss"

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
    absent
        The score of a label that is in neither file.
    empty, when
        The policy for empty masks, and the values that stand in on a condition. `pairs` hold the
        values as they were measured.
    libraries, tolerances
        What ran behind each adapter, and how far, relatively, rounding can move its values.
    notes
        Sentences on files that were left out, or paired under another name.
    protocol, effects
        The protocol's ``name``, ``source`` and ``quirks``, and what each quirk did to the means.
    """

    settings: Settings
    pairs: Sequence[PairScore]
    absent: LabelScore
    analysis: Analysis = field(default_factory=Analysis)
    empty: str = "inf"
    when: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    libraries: Mapping[str, Library] = field(default_factory=dict)
    tolerances: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()
    protocol: Mapping[str, Any] = field(default_factory=dict)
    effects: Sequence[Effect] = ()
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
        by_organ = grouped(pairs, operator.attrgetter("organ"))
        names = {
            organ: _label_names(own, self.settings, alone=len(by_organ) == 1)
            for organ, own in by_organ.items()
        }
        in_case: dict[tuple[str, str], frozenset[str]] = {}
        for organ, own in by_organ.items():
            held = {key for pair in own for key, one in pair.labels.items() if one.reference_voxels}
            classes = frozenset(held if len(held) <= _MOST_CLASSES else ())
            for pair in own:
                at = pair.case, organ
                in_case[at] = in_case.get(at, classes).union(pair.labels)

        @cache
        def listed(organ: str, keys: frozenset[str]) -> list[str]:
            name = names[organ]
            return [*{name[key]: 0 for key in name if key in keys}] or [next(iter(name.values()))]

        entries: dict[str, list[Entry]] = {pair.method: [] for pair in pairs}
        for pair in pairs:
            name, absent = names[pair.organ], None if pair.error else self.absent
            found = {name[key]: score for key, score in pair.labels.items()}
            entries[pair.method] += [
                Entry(pair=pair, label=label, score=found.get(label, absent))
                for label in listed(pair.organ, in_case[pair.case, pair.organ])
            ]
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
        return list(itertools.chain.from_iterable(self.entries.values()))

    @cached_property
    def statuses(self) -> NDArray[np.str_]:
        """Each entry's status, as (method, entry)."""
        return np.array([[entry.status for entry in own] for own in self.entries.values()])

    def values(self, empty: str) -> NDArray[np.float64]:
        """Return the values under a policy, as (method, entry, convention, metric). Read-only."""
        return self._own_values if empty == self.empty else self._values(empty)

    @property
    def protocol_notes(self) -> list[str]:
        """What each of the protocol's quirks did to this result, beside the sound value."""
        notes = []
        for quirk, says in self.protocol.get("quirks", {}).items():
            own = [one for one in self.effects if one.quirk == quirk]
            methods = list(dict.fromkeys(one.method for one in own))
            changes = [
                f"the mean {one.metric}{f' of {one.method}' * (len(self.entries) > 1)} is "
                + _apart(one.sound, one.official)
                for one in own
                if one.method in methods[:_MOST_METHODS]
            ]
            if len(methods) > _MOST_METHODS:
                changes.append(f"{len(methods) - _MOST_METHODS} more methods' means change")
            outcome = (
                f"without that, {', and '.join(changes)}" if own else "here it changes no mean"
            )
            notes.append(f"{says.rstrip('.')}; {outcome}.")
        return notes

    def agrees(self, entry: Entry, adapter: str, metric: str) -> bool:
        """Return whether a real library's number is ours, but for rounding."""
        assert entry.score
        given, ours = entry.score.libraries[adapter][metric], entry.score.held_to(adapter, metric)
        voxel = min(entry.pair.spacing) ** self.settings.parsed_metrics()[metric].length_power
        tied = metric in entry.score.ties.get(adapter, ())
        return tied or agree(float(given), ours, self.tolerances[adapter], voxel)

    @cached_property
    def _own_values(self) -> NDArray[np.float64]:
        return self._values(self.empty)

    def _values(self, empty: str) -> NDArray[np.float64]:
        values = self._measured.copy()
        self._apply_policy(values, empty)
        self._apply_conditions(values, own_policy=empty == self.empty)
        values.flags.writeable = False
        return values.reshape(len(self.entries), -1, *values.shape[1:])

    @cached_property
    def _measured(self) -> NDArray[np.float64]:
        """The default policy's values, as (entry of any method, convention, metric)."""
        conventions, metrics = self.settings.conventions, self.settings.metrics
        failed = dict.fromkeys(conventions, dict.fromkeys(metrics, math.nan))
        tables = [entry.score.values if entry.score else failed for entry in self.every_entry()]
        rows = map(
            operator.itemgetter(*metrics), (own[name] for own in tables for name in conventions)
        )
        values = itertools.chain.from_iterable(rows) if len(metrics) > 1 else rows
        return np.fromiter(values, float).reshape(-1, len(conventions), len(metrics))

    def _apply_policy(self, values: NDArray[np.float64], empty: str) -> None:
        policy, metrics = EmptyPolicy.parse(empty), self.settings.parsed_metrics().values()
        entries, statuses = self.every_entry(), self.statuses.ravel()
        rows = cache(
            lambda row, empties, diagonal: [
                policy.apply(metric, value, empty_masks=empties, diagonal=diagonal)
                for metric, value in zip(metrics, np.frombuffer(row).tolist(), strict=True)
            ]
        )
        for index in np.flatnonzero((statuses != "ok") & (statuses != "error")).tolist():
            score, pair = entries[index].score, entries[index].pair
            assert score
            # A file that was never handed in must not pass for a perfect match of two empty masks.
            if score.empty_masks == 2 and pair.prediction is None:
                values[index] = np.nan
            elif empty != "inf":
                diagonal = math.hypot(*map(operator.mul, pair.shape, pair.spacing))
                own = values[index]
                own[...] = [rows(row.tobytes(), score.empty_masks, diagonal) for row in own]

    def _apply_conditions(self, values: NDArray[np.float64], *, own_policy: bool) -> None:
        """What `when` says of empty masks belongs to the scoring's own policy."""
        settings, statuses, entries = self.settings, self.statuses.ravel(), self.every_entry()
        sent = np.array([one.pair.prediction is not None for one in entries] if self.when else [])
        for condition, given in self.when.items():
            metric, _, limit = condition.partition("<")
            where = (statuses == ("ok" if limit else condition)) & bool(limit or own_policy)
            if limit:
                where &= self._measured[:, 0, settings.metrics.index(metric)] < float(limit)
            elif condition == "miss":  # A missing file with nothing to find stays undefined.
                where &= [bool(one.score and one.score.reference_voxels) for one in entries]
            elif condition == "both-empty" and not settings.labels:
                strangers = where & ~np.array(self._belongs())
                values[strangers], where = np.nan, where & ~strangers
            for key, value in given.items():
                # No script's quirk may reward a file that was never handed in.
                earned = sent if value == settings.parsed_metrics()[key].best else True
                values[where & earned, :, settings.metrics.index(key)] = value
        for index, key in enumerate(settings.metrics if settings.merged else ()):
            values[[not settings.applies(one.label, key) for one in entries], :, index] = np.nan

    def _belongs(self) -> list[bool]:
        """Whether each entry's label is in a reference of its folder, as a video's objects are."""
        entries = self.every_entry()
        places = [(one.pair.case.rpartition("/")[0], one.label) for one in entries]
        held = {at for at, one in zip(places, entries, strict=True) if one.status in ("ok", "miss")}
        return [place in held for place in places]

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
                known = pair.spacing if pair.unit == self.unit else (math.inf,) * len(pair.shape)
                return pair.replace(spacing=given[0] if given else known)
            if pair.unit != self.unit:
                cause = (
                    f"its lengths are in {pair.unit}, and other pairs' in {self.unit}: "
                    "pass --unit to convert them, or --spacing"
                )
            elif not np.allclose(given, given[0], rtol=STEP_ROUNDING, atol=0):
                cause = "it has no spacing, and its predictions disagree on one: pass --spacing"
            else:
                return pair
            return pair.replace(error=f"{pair.reference.path}: {cause}", labels={})

        return list(map(checked, self.pairs))


def _label_names(pairs: Sequence[PairScore], settings: Settings, *, alone: bool) -> dict[str, str]:
    """Return the name of each label in the files of one organ, or of all label maps, in order.

    Only the whole dataset shows whether 255 is a binary mask's foreground or one class of several.
    """
    organ, found = pairs[0].organ, {key for pair in pairs for key in pair.labels}
    keys = [*settings.labels, *[MERGED] * bool(settings.merged)] if settings.labels else []
    keys = keys or sorted(found, key=natural_order) or ["1"]
    one_class = set(keys) <= set(map(str, FOREGROUND)) or (organ and len(keys) == 1)
    if one_class and not settings.labels and all(len(pair.labels) <= 1 for pair in pairs):
        return dict.fromkeys(keys, organ or "1")
    return {key: key if alone else f"{organ}/{key}" for key in keys}


def _apart(sound: float, official: float) -> str:
    """Give two values with enough digits to differ."""
    digits = next((n for n in range(4, 17) if f"{sound:.{n}g}" != f"{official:.{n}g}"), 17)
    return f"{sound:.{digits}g}, not {official:.{digits}g}"
