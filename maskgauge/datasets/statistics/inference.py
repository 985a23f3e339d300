"""Paired tests and confidence intervals, for many samples at once: one in each row.

Importing `scipy.stats` takes longer than all of this does, so only the tests use it.
"""

import itertools
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RESAMPLES = 1000
SIGNIFICANCE = 0.05
FEWEST_FOR_MEAN = 10

# SciPy's own limits: it enumerates the signs of tied samples up to the first size, and has the
# exact distribution of untied ones up to the second.
_ENUMERATED, _EXACT = 13, 50
_MOST_RESAMPLED = 5000  # with more cases, the bootstrap adds nothing to Student's interval


def ratio(above: Any, below: Any) -> Floats:
    """Divide, with 0/0 as NaN and no warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(above, below))


@lru_cache(maxsize=2)
def resamples(cases: int) -> Floats:
    """Return how often each bootstrap resample draws each case, as (case, resample)."""
    draws = np.random.default_rng(0).multinomial(cases, np.full(cases, 1 / cases), RESAMPLES)
    return np.array(draws.T, float, order="C")


def signed_rank_tests(differences: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each row's two-sided Wilcoxon p-value, and whether its positive ranks weigh more.

    Each p-value is that of ``scipy.stats.wilcoxon`` on the row without its zeros and NaNs.
    """
    # Equal but for rounding is tied.
    rows = np.nan_to_num(differences).astype(np.float32)
    rows = np.take_along_axis(rows, np.abs(rows).argsort(), axis=1)
    sizes, starts = np.count_nonzero(rows, axis=1), _run_starts(np.abs(rows))
    # Twice the mean rank of a run of ties is whole. The zeros come first, and get none.
    doubled = starts - _run_starts(np.abs(rows[:, ::-1]))[:, ::-1] - rows.shape[1] + 1
    doubled = (doubled + 2 * sizes[:, None]) * (rows != 0)
    lead = (doubled * np.sign(rows).astype(int)).sum(axis=1)
    p = normal_p(ratio(lead, np.linalg.norm(doubled, axis=1)))
    tied = ((starts != np.arange(rows.shape[1])) & (rows != 0)).any(axis=1)
    smaller = (doubled.sum(axis=1) - np.abs(lead)) // 2
    for row in np.flatnonzero(sizes <= np.where(tied, _ENUMERATED, _EXACT)).tolist():
        p[row] = _exact_p(tuple(filter(None, doubled[row].tolist())))[smaller[row]]
    return p, lead > 0


def _run_starts(ordered: NDArray[Any]) -> NDArray[np.intp]:
    """Return where each value's run of equals starts in its row."""
    fresh = ordered != np.roll(ordered, 1, axis=1)
    return np.maximum.accumulate(fresh * np.arange(ordered.shape[1]), axis=1)


@lru_cache(maxsize=1024)
def _exact_p(ranks: tuple[int, ...]) -> Floats:
    """Return the two-sided p-value of each smaller sum, by counting the ways to sign the ranks."""
    ways = np.zeros(sum(ranks) + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return np.asarray(np.minimum(2 * ways.cumsum() / 2 ** len(ranks), 1))


def normal_p(z: Floats) -> Floats:
    """Return the two-sided p-value of each standard normal score."""
    return np.asarray(np.vectorize(math.erfc, [float])(np.abs(z) / math.sqrt(2)))


def resampled_signed_ranks(differences: NDArray[Any], weights: Floats) -> Floats:
    """Return the signed-rank z of one sample under each column of `weights`, (case, resample).

    A case that is drawn several times ties with itself, so one sort serves every resample.
    """
    row = np.nan_to_num(differences).astype(np.float32)
    order = np.flatnonzero(row)[np.argsort(np.abs(row[row != 0]))]
    sizes = np.abs(row[order])
    drawn = weights[order]
    below = np.vstack([np.zeros(weights.shape[1]), drawn.cumsum(axis=0)])
    first, last = (np.searchsorted(sizes, sizes, side) for side in ("left", "right"))
    ranks = (below[first] + below[last] + 1) / 2
    drawn *= ranks
    spread = np.sqrt(np.einsum("cr,cr->r", drawn, ranks))
    return np.nan_to_num(ratio(np.sign(row[order]) @ drawn, spread))


def holm(p: Floats) -> Floats:
    """Adjust the p-values along the last axis by Holm's step-down method."""
    order = np.argsort(p)
    steps = np.take_along_axis(p, order, -1) * np.arange(p.shape[-1], 0, -1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(steps, -1), 1), -1)
    return adjusted


def fewest_cases(tests: int) -> int:
    """Return how many cases it takes for one of so many signed-rank tests to be significant."""
    return next(size for size in itertools.count(1) if tests * 2 / 2**size < SIGNIFICANCE)


def mean_intervals(values: Floats) -> Floats:
    """Return the 95% confidence interval of each row's mean, as (2, row), or NaN if withheld.

    Each end is the farther of Student's and the studentized bootstrap's, which follows a skewed
    sample's long tail. NaN values are left out.
    """
    defined = ~np.isnan(values)
    sizes = defined.sum(axis=1)
    if (sizes < FEWEST_FOR_MEAN).all():
        return np.full((2, len(values)), np.nan)
    from scipy.special import stdtrit

    means = ratio(np.nansum(values, axis=1), sizes)
    centred = np.where(defined, values - means[:, None], 0)
    variance = ratio((centred**2).sum(axis=1), sizes - 1)
    low, high = (
        _studentized(centred, defined) if values.shape[1] <= _MOST_RESAMPLED else np.zeros((2, 1))
    )
    student = -stdtrit(np.maximum(sizes - 1, 1), SIGNIFICANCE / 2)
    error = np.sqrt(ratio(variance, sizes))
    # Many tied values can carry the bootstrap's end to infinity. It stops at the farthest value.
    farthest = ratio(np.array([-centred.min(axis=1), centred.max(axis=1)]), error)
    below, above = np.maximum(np.minimum([high, -low], farthest), student)
    # Values that are all alike say nothing of how far another could lie.
    known = (sizes >= FEWEST_FOR_MEAN) & (variance > 1e-24 * means**2)
    return np.where(known, means + np.array([-below, above]) * error, np.nan)


def with_unseen_misses(ends: Floats, means: Floats, sizes: Any, miss: float = 0) -> Floats:
    """Widen each interval to its mean with as many misses as a sample of that size can hide.

    By the rule of three, if about 3 in n cases are misses, 5% of the samples of n have none.
    """
    worse = miss + (means - miss) * SIGNIFICANCE ** (1 / np.maximum(sizes, 1))
    return np.array([np.minimum(ends[0], worse), np.maximum(ends[1], worse)])


def _studentized(centred: Floats, defined: NDArray[np.bool_]) -> Floats:
    """Return the 2.5% and 97.5% points of each row's t statistic over resamples."""
    parts: Floats = np.array([defined, centred, centred**2], float)
    drawn, first, second = parts @ resamples(centred.shape[1])
    spread = second - ratio(first**2, drawn)
    # A resample of one value has no spread, whatever rounding leaves of it.
    spread[spread <= 1e-9 * second] = 0
    t = np.nan_to_num(ratio(first, np.sqrt(ratio(spread * drawn, drawn - 1))))
    tail = round(RESAMPLES * SIGNIFICANCE / 2)
    return np.sort(t)[:, [tail - 1, -tail]].T


def quantiles(values: Floats, shares: tuple[float, ...]) -> Floats:
    """Return the quantiles of each row's values that are not NaN, as (share, row).

    They are interpolated linearly, and are infinite only where an infinite value has a part.
    """
    ordered = np.sort(values)
    at = np.multiply.outer(shares, np.maximum((~np.isnan(values)).sum(axis=1) - 1, 0))
    below, above = (
        ordered[np.arange(len(values)), end(at).astype(int)] for end in (np.floor, np.ceil)
    )
    with np.errstate(invalid="ignore"):
        return np.where(below == above, below, below + (above - below) * (at % 1))


def median_intervals(values: Floats) -> Floats:
    """Return the 95% confidence interval of each row's median, as (2, row), or NaN if withheld.

    Its ends are the order statistics that the binomial distribution gives, whatever the values'
    own. Fewer than six values have none.
    """
    from scipy.special import bdtrik

    ordered, sizes = np.sort(values), (~np.isnan(values)).sum(axis=1)
    outside = np.ceil(bdtrik(SIGNIFICANCE / 2, np.maximum(sizes, 1), 0.5)).astype(int) - 1
    ends = np.clip([outside, sizes - 1 - outside], 0, values.shape[1] - 1)
    return np.where(outside >= 0, ordered[np.arange(len(values)), ends], np.nan)
