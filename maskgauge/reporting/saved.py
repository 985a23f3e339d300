"""A saved result of any kind, and its tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from maskgauge.core.table import Table
from maskgauge.datasets.store import SCORING
from maskgauge.harness.drift.comparison import COMPARISON, Comparison, load_comparison
from maskgauge.harness.runs.run import Run
from maskgauge.harness.runs.store import RUN, load_run
from maskgauge.reporting.changes import comparison_tables
from maskgauge.reporting.runs import run_tables
from maskgauge.reporting.scores.result import ScoredDataset, load_scores

Result = Run | Comparison | ScoredDataset


def load_result(path: Path) -> Result:
    """Open the folder of a run or a comparison, or the CSV file of a scored dataset."""
    if COMPARISON.holds(path) and not RUN.holds(path):
        return load_comparison(path)
    if not RUN.holds(path) and (SCORING.holds(path) or path.suffix.lower() == ".csv"):
        return load_scores(path)
    return load_run(path)


def table_makers(result: Result, metrics: Sequence[str] = ()) -> dict[str, Callable[[], Table]]:
    """Return what makes each table, by its label. A scoring's tables cost nothing until then."""
    if isinstance(result, ScoredDataset):
        return result.makers(metrics)
    return {table.label: partial(replace, table) for table in tables(result)}


def tables(result: Result) -> list[Table]:
    """Make every table of a result.

    Parameters
    ----------
    result
        A run, a comparison or a scored dataset.

    Returns
    -------
    list of Table
        Each has its own `label`. The last has every value.
    """
    if isinstance(result, Run):
        return run_tables(result)
    if isinstance(result, Comparison):
        return comparison_tables(result)
    return [*result.tables(), result.table()]
