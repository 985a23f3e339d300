"""A result as one HTML page that asks the network for nothing."""

import base64
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from maskgauge._version import __version__
from maskgauge.core.errors import InputError
from maskgauge.core.files import write_atomically
from maskgauge.core.metric import Metric
from maskgauge.core.table import Table
from maskgauge.harness.drift.comparison import Comparison
from maskgauge.harness.runs.run import Run, SavedCase
from maskgauge.reporting.changes import comparison_text
from maskgauge.reporting.citations import to_bibtex
from maskgauge.reporting.figures.heat import heat_map
from maskgauge.reporting.figures.pairs import pair_distances
from maskgauge.reporting.figures.spreads import changed_metrics, value_spreads
from maskgauge.reporting.figures.style import figure_bytes, styled
from maskgauge.reporting.saved import Result, tables
from maskgauge.reporting.scores.result import ScoredDataset

_MOST_ROWS = 1000


def save_report(result: Result, path: str | Path) -> None:
    """Write a run, a comparison or a scored dataset as one self-contained HTML file."""
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report must be a file that ends in .html, not {path}")
    found = tables(result)
    with styled():
        if isinstance(result, Run):
            content = _of_run(result, found)
        elif isinstance(result, Comparison):
            content = _of_comparison(result)
        else:
            content = _of_scores(result)
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["address"] = _address
    shown = [one.head(_MOST_ROWS, f"maskgauge table --table {one.label} has all.") for one in found]
    page = environment.from_string(template).render(
        content, tables=shown, bibtex=to_bibtex(*found), version=__version__
    )
    write_atomically(path, page)


def _of_run(run: Run, found: list[Table]) -> dict[str, Any]:
    figures = {
        table.title: heat_map(table, "voxels; fractions for nsd and overlap")
        for table in found
        if table.label == "deviation"
    }
    if case := most_disputed(run):
        figures[f"{case.name}: the image on which HD95 differs most"] = pair_distances(
            case.pair, case.truths["boundary"]["hd95"].value
        )
    return {"title": f"The {run.suite} suite: {len(run.cases):,} cases", "figures": figures}


def most_disputed(run: Run) -> SavedCase | None:
    """Return the 2D case whose HD95 spreads most. Only shapes are drawn, never a user's masks."""

    def spread(case: SavedCase) -> float:
        outcomes = (each.outcome(case.name, "hd95") for each in run.series)
        values = [outcome.value for outcome in outcomes if outcome.finite]
        return max(values, default=0) - min(values, default=0)

    drawn = (
        case
        for case in run.cases
        if len(case.packed.shape) == 2 and "hd95" in case.truths.get("boundary", {})
    )
    return max(drawn, key=spread, default=None)


def _of_comparison(comparison: Comparison) -> dict[str, Any]:
    drawn = {"Drift by metric": changed_metrics(comparison)} if comparison.drifted else {}
    return {"title": "Drift report", "verbatim": comparison_text(comparison), "figures": drawn}


def _of_scores(result: ScoredDataset) -> dict[str, Any]:
    scores = result.scores
    return {
        "title": "Scores under each convention",
        "findings": result.findings,
        "methods": result.methods_paragraph,
        "figures": {
            f"{name}: median and quartiles, where neither mask is empty": value_spreads(
                scores, name
            )
            for name in scores.settings.metrics
            if Metric.parse(name).needs_convention
        },
    }


def _address(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(figure_bytes(figure, 'svg')).decode()}"
