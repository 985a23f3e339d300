"""The errors of a run's random pairs, and confidence intervals for statistics of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats

import maskgauge as mg
from maskgauge.core.table import Column
from maskgauge.harness.runs.run import SavedCase, Series
from maskgauge.shapes.suites import SWEEPS

Floats = NDArray[np.float64]
Chosen = NDArray[np.bool_]

# Each definition of HD95 that a library has, under the name of one that has it, and our own.
CONVENTIONS = (
    *("monai", "medpy", "deepmind", "meshmetrics", "subvoxel"),
    *("segmetrics", "mikan", "grandchallenge"),
)
INTERVALS = (
    "± is half the 95% confidence interval: a jackknife that leaves out one drawn pair at a time, "
    "at all its levels, with Student's t."
)


@dataclass(frozen=True)
class Estimate:
    """A statistic, and half the width of its 95% confidence interval."""

    value: float
    margin: float

    def __format__(self, digits: str) -> str:
        return f"{self.value:{digits}} ± {self.margin:{digits.lstrip('+z')}}"


@dataclass(frozen=True)
class Errors:
    """The reference's values less the truths, on the pairs of the full suite's sweeps."""

    run: mg.Run

    @cached_property
    def cases(self) -> list[SavedCase]:
        return [case for case in self.run.cases if any(f"{s}-level" in case.traits for s in SWEEPS)]

    @cached_property
    def families(self) -> NDArray[np.str_]:
        return np.array([case.family for case in self.cases])

    @cached_property
    def draws(self) -> NDArray[np.intp]:
        """A number for each case. A sweep's levels share one, for they are not independent."""
        keys = [f"{c.family} {c.traits['ndim']} {c.traits['seed']}" for c in self.cases]
        return np.unique(keys, return_inverse=True)[1]

    def trait(self, name: str) -> Floats:
        """Return a trait of each case, or NaN where it has none."""
        return np.array([case.traits.get(name, np.nan) for case in self.cases], float)

    def series(self, convention: str | mg.Convention) -> Series:
        wanted = mg.Convention.parse(convention)
        return next(s for s in self.run.series if s.is_reference and s.convention == wanted)

    def of(self, convention: str | mg.Convention, metric: str) -> Floats:
        """Return each case's error, in its finest steps or as a fraction."""
        series = self.series(convention)
        return np.array(
            [
                (series.outcome(c.name, metric).value - c.truths[series.held_to][metric].value)
                / c.voxel(metric)
                for c in self.cases
            ]
        )

    def estimate(self, statistic: Callable[[Chosen], float], among: Chosen) -> Estimate:
        """Return `statistic` of the cases `among`. It is given which cases to use."""
        draws = np.unique(self.draws[among])
        without = [statistic(among & (self.draws != draw)) for draw in draws]
        error = np.sqrt((len(draws) - 1) * np.var(without))
        return Estimate(float(statistic(among)), float(_t(len(draws) - 1) * error))

    def mean(self, values: Floats, among: Chosen | None = None) -> Estimate:
        among = np.ones(len(values), bool) if among is None else among
        return self.estimate(lambda chosen: float(values[chosen].mean()), among)

    def bias_and_error(self, errors: Floats, among: Chosen | None = None) -> list[float]:
        """Return the mean and the mean absolute value, each with its margin."""
        bias, size = self.mean(errors, among), self.mean(np.abs(errors), among)
        return [bias.value, bias.margin, size.value, size.margin]

    def signature(self, conventions: Sequence[str]) -> list[str]:
        first, *lines = self.run.signature([self.series(name) for name in conventions])
        named = zip(conventions, lines, strict=True)
        return [first, *(f"convention={name} {line}" for name, line in named)]


def columns(*names: str, digits: int = 3) -> list[Column]:
    """Return a column for each estimate, and one after it for its margin."""
    return [Column(name=each, digits=digits) for name in names for each in (name, "±")]


@cache
def _t(freedom: int) -> float:
    return float(stats.t.ppf(0.975, freedom))


@cache
def load(folder: Path) -> Errors:
    """Open the run once for all the pages that are made from it."""
    return Errors(mg.load_run(folder))
