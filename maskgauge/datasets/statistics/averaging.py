"""Means over cases and labels, in each order that benchmarks use, for any weighting of cases."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.results import Entry, Scores
from maskgauge.datasets.statistics.inference import Floats, ratio, resamples
from maskgauge.reference.overlap import Counts

Entries = NDArray[np.intp] | slice


@dataclass(frozen=True, kw_only=True)
class Means:
    """One method's means of one metric. A miss with no finite value makes a mean infinite."""

    overall: float
    by_label: dict[str, float]


class Grid:
    """A scoring's values as arrays, with the case and the label of each entry.

    Attributes
    ----------
    case, label
        For each entry, its index in `cases` and in `labels`.
    subjects, subject
        How many independent subjects there are, and each case's. The frames of one file are cases
        of one subject, which is what tests compare and the bootstrap draws.
    members
        For each label, its entries, in the order of their cases.
    convention
        The one whose scores are shown first.
    """

    def __init__(self, scores: Scores, analysis: Analysis | None = None) -> None:
        self.scores, self.analysis = scores, analysis or scores.analysis
        self.methods, self.metrics = list(scores.entries), scores.settings.parsed_metrics()
        self.convention = self.analysis.convention or next(iter(scores.settings.conventions))
        entries = scores.entries[self.methods[0]]
        self.labels, self.label = _numbered([entry.label for entry in entries])
        self.cases, self.case = _numbered([entry.pair.case for entry in entries])
        subjects = {entry.pair.case: entry.pair.subject for entry in entries}
        self.subject = _numbered(list(subjects.values()))[1]
        self.subjects = int(self.subject.max()) + 1
        self.analysis.check(self.metrics, scores.settings.conventions, self.labels)
        ends = np.cumsum(np.bincount(self.label))[:-1]
        self.members = np.split(np.lexsort((self.case, self.label)), ends)
        self._by_case, self._by_label = _runs(self.case), _runs(self.label)
        self._on_empty: dict[str, Floats] = {}
        self._statuses: dict[str, NDArray[np.bool_]] = {}

    def has(self, status: str) -> NDArray[np.bool_]:
        """Return which results have a status, as (method, entry)."""
        if status not in self._statuses:
            self._statuses[status] = self.scores.statuses == status
        return self._statuses[status]

    def applies(self, metric: str) -> NDArray[np.bool_]:
        """Return which labels a metric is measured on."""
        return np.array([self.scores.settings.applies(label, metric) for label in self.labels])

    def entries(self, chosen: NDArray[np.bool_]) -> list[Entry]:
        """Return the entries that an array of (method, entry) marks."""
        every = list(self.scores.entries.values())
        return [every[method][at] for method, at in np.argwhere(chosen).tolist()]

    def values(self, metric: str, convention: str = "", empty: str = "") -> Floats:
        """Return one metric's values, as (method, entry), by default under the shown choices."""
        scores = self.scores
        column = list(scores.settings.conventions).index(convention or self.convention)
        at = (column, list(self.metrics).index(metric))
        values = scores.values(scores.empty)[:, :, *at].copy()
        if empty not in ("", scores.empty):
            # Policies differ only where a mask is empty, so no more of the others is kept.
            if empty not in self._on_empty:
                self._on_empty[empty] = scores.values(empty)[~self.has("ok")]
            values[~self.has("ok")] = self._on_empty[empty][:, *at]
        return values

    def by_case(self, values: NDArray[Any]) -> Floats:
        """Sum (..., entry) to (..., case)."""
        return _sums(values, *self._by_case)

    def by_subject(self, values: NDArray[Any], entries: Entries = slice(None)) -> Floats:
        """Sum (..., entry), of all entries or of some, to (..., subject)."""
        return _sums(values, *_runs(self.subject[self.case[entries]]))

    def subject_means(self, values: Floats) -> Floats:
        """Average (..., case) to (..., subject), leaving out NaN."""
        if self.subjects == len(self.cases):
            return values
        parts = Sample.of(self, values, "values").parts
        return ratio(*_sums(parts, *_runs(self.subject)))

    @cached_property
    def resamples(self) -> Floats:
        """How often each bootstrap resample draws each case, as (case, resample)."""
        drawn = resamples(self.subjects)
        return drawn if self.subjects == len(self.cases) else drawn[self.subject]

    def by_label(self, values: NDArray[Any]) -> Floats:
        """Sum (..., entry) to (..., label)."""
        return _sums(values, *self._by_label)

    def spread_out(self, values: Floats) -> Floats:
        """Turn (..., entry) into (..., label, case), with NaN where a case lacks a label."""
        full = np.full((*values.shape[:-1], len(self.labels), len(self.cases)), np.nan)
        full[..., self.label, self.case] = values
        return full

    def pools(self, metric: str, average: str) -> bool:
        """Return whether voxel counts are summed. Under ``pooled``, the rest take labels first."""
        return average == "pooled" and self.metrics[metric].row.family == "overlap"

    def sample(self, metric: str, values: Floats, average: str = "", empty: str = "") -> "Sample":
        """Return a metric's `values`, ready to be averaged."""
        average, parsed = average or self.analysis.average, self.metrics[metric]
        if not self.pools(metric, average):
            return Sample.of(self, values, average)
        left_out = ~self.has("ok") if (empty or self.scores.empty) == "exclude" else False
        parts = np.where(left_out | ~self.applies(metric)[self.label], 0, self._counts)
        return Sample(self, parts, lambda sums: ratio(*Counts(*sums).fraction(parsed)), "labels")

    @cached_property
    def _counts(self) -> Floats:
        """True and false positives, false and true negatives, as (4, method, entry)."""
        counts = []
        for entry in self.scores.every_entry():
            one, voxels = entry.score, math.prod(entry.pair.shape) - entry.pair.ignored_voxels
            sizes = (one.shared_voxels, one.prediction_voxels, one.reference_voxels) if one else ()
            counts.append((*sizes, voxels) if sizes else (0, 0, 0, 0))
        tp, given, wanted, size = np.array(counts, float).T.reshape(4, len(self.methods), -1)
        return np.array([tp, given - tp, wanted - tp, size - given - wanted + tp])


@dataclass(frozen=True)
class Sample:
    """Values that are averaged by summing `parts`, (part, ..., entry), and then calling `value`.

    A plain mean's parts are the values and their count, and a pooled one's are voxel counts.
    """

    grid: Grid
    parts: Floats
    value: Callable[[Floats], Floats]
    average: str

    @staticmethod
    def of(grid: Grid, values: Floats, average: str) -> "Sample":
        """Return plain means of (..., entry). They leave out NaN."""
        defined = ~np.isnan(values)
        parts = np.array([np.where(defined, values, 0), defined])
        return Sample(grid, parts, lambda sums: ratio(sums[0], sums[1]), average)

    def by_label(self) -> Floats:
        """Return each label's mean over cases, as (..., label)."""
        return self.value(self.grid.by_label(self.parts))

    def overall(self, weights: Floats | None = None) -> Floats:
        """Return the mean, as (..., 1), or one for each column of `weights`, (case, column).

        With `weights`, the values must be finite.
        """
        if self.average in ("cases", "values"):
            parts = self.grid.by_case(self.parts)
            if self.average == "cases":
                parts = parts / np.maximum(parts[-1], 1)
            return self.value(parts.sum(-1, keepdims=True) if weights is None else parts @ weights)
        if weights is None:
            return defined_mean(self.by_label())[..., None]
        total, count = np.zeros((2, *self.parts.shape[1:-1], weights.shape[1]))
        for label in range(len(self.grid.labels)):
            means = self.of_label(label, weights)
            defined = ~np.isnan(means)
            np.add(total, means, out=total, where=defined)
            count += defined
        return ratio(total, count)

    def of_label(self, label: int, weights: Floats) -> Floats:
        """Return one label's mean under each column of `weights`, as (..., column)."""
        members = self.grid.members[label]
        parts = self.parts[..., members]
        if len(members) < len(weights):
            weights = weights[self.grid.case[members]]
        sums = parts.reshape(-1, len(members)) @ weights
        return self.value(sums.reshape(*parts.shape[:-1], -1))


def method_means(
    scores: Scores, metric: str, *, convention: str = "", analysis: Analysis | None = None
) -> dict[str, Means]:
    """Return each method's means, by default under the scoring's own analysis."""
    grid = Grid(scores, analysis)
    sample = grid.sample(metric, grid.values(metric, convention))
    means = zip(grid.methods, sample.overall().tolist(), sample.by_label().tolist(), strict=True)
    return {
        method: Means(overall=overall, by_label=dict(zip(grid.labels, by_label, strict=True)))
        for method, (overall,), by_label in means
    }


def defined_mean(values: Floats) -> Floats:
    """Return the mean along the last axis of what is not NaN. Infinity makes it infinite."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=-1), defined.sum(axis=-1))


def _numbered(names: list[str]) -> tuple[list[str], NDArray[np.intp]]:
    index = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return list(index), np.array([index[name] for name in names])


def _runs(group: NDArray[np.intp]) -> tuple[Entries, NDArray[np.intp]]:
    """Return the order that brings each group together, and where each then starts."""
    order = slice(None) if (np.diff(group) >= 0).all() else np.argsort(group, kind="stable")
    return order, np.flatnonzero(np.diff(group[order], prepend=-1))


def _sums(values: NDArray[Any], order: Entries, starts: NDArray[np.intp]) -> Floats:
    return np.add.reduceat(values[..., order], starts, axis=-1, dtype=float)
