"""One metric's estimates for each method and label: centre, spread, interval and the best."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.metric import Metric
from maskgauge.datasets.statistics.averaging import Sample
from maskgauge.datasets.statistics.comparing import Bools, Losses, ranks
from maskgauge.datasets.statistics.inference import (
    FEWEST_FOR_MEAN,
    Floats,
    mean_intervals,
    median_intervals,
    quantiles,
    ratio,
    with_unseen_misses,
)

# More labels than this are instances, or at any rate more than a reader's table holds.
MOST_LABELS = 256
_JACKKNIFE_GROUPS = 100


def is_score(metric: Metric) -> bool:
    """Whether it runs from 0 to 1, with a miss at one end. A miss leaves specificity at 1."""
    return (metric.best == 1 and metric.kind != "specificity") or metric.kind in ("voe", "fnvf")


class Estimates:
    """Arrays of (method, column), with a column for each of `labels` and a last one for them all.

    A mean, its spread and its interval are those of the finite values, and `infinite` counts the
    rest. A median takes infinite values in. Each array is computed when it is first read.
    """

    def __init__(self, losses: Losses) -> None:
        self.losses, self.grid = losses, losses.grid
        self.median = self.grid.analysis.summary == "median"
        self.pooled = not self.median and self.grid.pools(losses.metric, self.grid.analysis.average)
        self.labels = self.grid.labels if 1 < len(self.grid.labels) <= MOST_LABELS else []
        self.allows_for_misses = is_score(self.grid.metrics[losses.metric]) and not self.median
        self._values = np.where(np.isinf(losses.values) & (not self.median), np.nan, losses.values)
        self._sample = self.grid.sample(losses.metric, self._values)

    @cached_property
    def centre(self) -> Floats:
        """The mean or the median. Over all labels, the median is that of the cases' means."""
        if self.median:
            return np.asarray(self._quartiles[1])
        return self._joined(self._sample.by_label(), self._sample.overall())

    @cached_property
    def infinite(self) -> Floats:
        """How many misses and false positives have no finite value."""
        counts = self.grid.by_label(np.isinf(self.losses.losses) & (not self.pooled))
        return self._joined(counts, counts.sum(axis=1, keepdims=True))

    @cached_property
    def cases(self) -> NDArray[np.int64]:
        """How many cases have a value."""
        return np.asarray((~np.isnan(self._rows)).sum(axis=-1))

    @cached_property
    def spread(self) -> Floats:
        """The standard deviation as (1, ...), or the quartiles as (2, ...). Pooling leaves none."""
        if self.median:
            return self._quartiles[::2]
        centred = self._rows - ratio(np.nansum(self._rows, axis=-1), self.cases)[..., None]
        known = (self.cases > 1) & (not self.pooled)
        variance = ratio(np.nansum(centred**2, axis=-1), self.cases - 1)
        return np.array([np.sqrt(np.where(known, variance, np.nan))])

    @cached_property
    def interval(self) -> Floats:
        """The centre's 95% confidence interval over cases, as (2, ...). NaN if it is withheld."""
        grid = self.grid
        rows, framed = grid.subject_means(self._rows), grid.subjects < len(grid.cases)
        if self.median:  # Order statistics need independent cases.
            return np.stack(list(map(median_intervals, rows * [1, np.nan][framed])), axis=1)
        sizes = (~np.isnan(rows)).sum(axis=-1)
        enough = sizes >= FEWEST_FOR_MEAN
        if not enough.any():
            return np.full((2, *enough.shape), np.nan)
        plain = 0 if framed or self.pooled else len(self.labels) or int(len(grid.labels) == 1)
        parts = [rows[:, :plain], self._pseudo_values(range(plain, rows.shape[1]))]
        ends = np.concatenate(
            [np.stack(list(map(mean_intervals, part)), axis=1) for part in parts], axis=-1
        )
        ends[:, ~enough] = np.nan
        row = self.grid.metrics[self.losses.metric].row
        if self.allows_for_misses:
            ends = with_unseen_misses(ends, self.centre, sizes, miss=1 - row.best)
        bounded = self.allows_for_misses or row.best == 1
        return np.clip(ends, -np.inf if row.signed else 0, 1 if bounded else np.inf)

    @cached_property
    def best(self) -> Bools:
        """Which methods have a column's best centre. None has while a file failed, or if all do."""
        losses, grid = self.losses, self.grid
        if len(grid.methods) == 1 or grid.scores.errors:
            return np.zeros(self.centre.shape, bool)
        if self.median:
            rows = self._by_column(losses.losses)
            keys = [np.array([quantiles(own, (0.5,))[0] for own in rows])]
        else:
            keys = list(map(self._joined, losses.by_label(), losses.by_mean(grid.analysis.average)))
        first = ranks(*keys) == 1
        return np.asarray(first & ~first.all(axis=0))

    @cached_property
    def significant(self) -> Bools:
        """Which of the best beat every other method in the paired tests."""
        best = self.best
        if not best.any() or self.grid.subjects == 1:
            return np.zeros_like(best)
        leaders = best.argmax(axis=0)
        by_label = [*self.losses.leads_significantly(leaders[:-1])] if self.labels else []
        overall = self.losses.tests.beats[leaders[-1]].sum() == len(best) - 1
        return np.asarray((np.arange(len(best))[:, None] == leaders) & best & [*by_label, overall])

    def _joined(self, by_label: Floats, overall: Floats) -> Floats:
        return np.concatenate([by_label, overall], axis=1) if self.labels else overall

    @cached_property
    def _rows(self) -> Floats:
        return self._by_column(self._values)

    def _by_column(self, values: Floats) -> Floats:
        """Return (method, column, case). The last column holds each case's mean over labels."""
        means = ratio(*self.grid.by_case(Sample.of(self.grid, values, "cases").parts))[:, None]
        return self._joined(self.grid.spread_out(values), means) if self.labels else means

    @cached_property
    def _quartiles(self) -> Floats:
        return np.stack([quantiles(own, (0.25, 0.5, 0.75)) for own in self._rows], axis=1)

    def _pseudo_values(self, columns: range) -> Floats:
        """Return the jackknife's stand-ins for the subjects, for centres that are no plain mean.

        Leaving out a subject, or a group of them, shows how far it pulls the centre.
        """
        sample, count = self._sample, min(self.grid.subjects, _JACKKNIFE_GROUPS)
        kept = 1.0 * (self.grid.subject[:, None] % count != np.arange(count))
        pulls = np.zeros((len(self.grid.methods), len(columns), count))
        for at, column in enumerate(columns):
            of_label = column < len(self.labels)
            pulls[:, at] = sample.of_label(column, kept) if of_label else sample.overall(kept)
        pulls -= pulls.mean(axis=-1, keepdims=True)
        return np.asarray(self.centre[:, columns, None] - (count - 1) * pulls)
