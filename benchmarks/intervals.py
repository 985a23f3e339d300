"""How often the paper's 95% confidence intervals hold the true mean or median, by simulation.

Run it as ``python -m benchmarks.intervals``. docs/results.md quotes its table.
"""

from typing import Any

import numpy as np
from scipy import stats

from maskgauge.core.table import Column, Table
from maskgauge.datasets.statistics.inference import (
    mean_intervals,
    median_intervals,
    with_unseen_misses,
)
from maskgauge.reporting.formats import to_markdown

_TRIALS = 4000
_CASES = (10, 20, 30, 50, 100)
# Each is a distribution, and the share of cases that fail outright and score 0.
_VALUES: dict[str, tuple[Any, float]] = {
    "normal": (stats.norm(), 0),
    "Dice-like": (stats.beta(9, 1.2), 0),
    "distance-like": (stats.lognorm(0.5), 0),
    "long-tailed distance": (stats.lognorm(1), 0),
    "whole voxels": (stats.poisson(1), 0),
    "Dice, 10% misses": (stats.beta(18, 2), 0.1),
    "Dice, 3% misses": (stats.beta(18, 2), 0.03),
}


def coverage(name: str, cases: int, centre: str) -> float:
    """Return the share of the intervals that hold the truth, among those that are given."""
    (values, misses), random = _VALUES[name], np.random.default_rng(cases)
    samples = values.rvs((_TRIALS, cases), random) * (random.random((_TRIALS, cases)) >= misses)
    if centre == "mean":
        truth, (low, high) = (1 - misses) * values.mean(), mean_intervals(samples)
        if values.support() == (0, 1):
            low, high = with_unseen_misses(np.array([low, high]), samples.mean(axis=1), cases)
    else:
        truth, (low, high) = values.ppf((0.5 - misses) / (1 - misses)), median_intervals(samples)
    return float(((low <= truth) & (truth <= high))[~np.isnan(low)].mean())


def main() -> None:
    table = Table(
        label="coverage",
        title=f"Coverage in % of {_TRIALS:,} trials: the mean's interval, and the median's",
        columns=[Column(name=name) for name in ("values", *(f"{n} cases" for n in _CASES))],
        rows=[
            (
                name,
                *(
                    ", ".join(f"{100 * coverage(name, n, of):.0f}" for of in ("mean", "median"))
                    for n in _CASES
                ),
            )
            for name in _VALUES
        ],
    )
    print(to_markdown(table))


if __name__ == "__main__":
    main()
