"""A result as one HTML page that asks the network for nothing."""

import base64
import hashlib
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from maskgauge._version import __version__
from maskgauge.core.errors import InputError
from maskgauge.core.files import check_output, is_stream, write_output
from maskgauge.core.table import Table
from maskgauge.harness.drift.comparison import Comparison
from maskgauge.harness.runs.run import Run, SavedCase
from maskgauge.reporting.changes import comparison_text
from maskgauge.reporting.citations import to_bibtex
from maskgauge.reporting.figures.labels import label_figures
from maskgauge.reporting.figures.outlines import worst_cases
from maskgauge.reporting.run_summary import run_findings
from maskgauge.reporting.saved import Result, table_makers
from maskgauge.reporting.scores.result import ScoredDataset

_MOST_ROWS = 1000


def save_report(result: Result, path: str | Path) -> None:
    """Write a result's conclusions, figures and tables as one self-contained HTML file.

    Parameters
    ----------
    result
        A run, a comparison or a scored dataset. For pictures of a dataset's worst cases, its
        masks must still be in place.
    path
        The file. Only an earlier report that nobody has edited is replaced.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm") and not is_stream(path):
        raise InputError(f"the report must be a file that ends in .html, not {path}")
    check_output(path)
    made = (make() for make in table_makers(result).values())
    found = [table for table in made if table.rows]
    shown = {
        one.label: replace(one, signature=()).head(
            _MOST_ROWS, f"For all, run maskgauge table with --table {one.label}."
        )
        for one in found
    }
    if isinstance(result, Run):
        content = _of_run(result, found)
    elif isinstance(result, Comparison):
        content = _of_comparison(result)
    else:
        del shown["intervals"]
        content = _of_scores(result) | {"paper": shown.pop("paper")}
    template, script = (
        resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.js")
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.from_string(template).generate(
        content,
        tables=shown.values(),
        signatures=_signatures(found),
        bibtex=to_bibtex(*found),
        script=script,
        script_digest=hashlib.sha256(script.encode()).digest(),
        version=__version__,
    )
    write_output(path, b"".join(part.encode(errors="backslashreplace") for part in page))


def _signatures(tables: list[Table]) -> list[str]:
    """Return each line once, and none that another says all of."""
    lines = {line: set(line.split()) for table in tables for line in table.signature}
    return [line for line, words in lines.items() if not any(words < own for own in lines.values())]


def _of_run(run: Run, found: list[Table]) -> dict[str, Any]:
    from maskgauge.reporting.figures.heat import heat_map
    from maskgauge.reporting.figures.pairs import pair_distances
    from maskgauge.reporting.figures.style import figure_bytes, styled

    with styled():
        figures = {
            table.title: heat_map(table, "voxels; fractions for nsd and overlap")
            for table in found
            if table.label == "deviation"
        }
        if case := most_disputed(run):
            figures[f"{case.name}: the image on which HD95 differs most"] = pair_distances(
                case.pair, case.truths["boundary"]["hd95"].value
            )
    return {
        "title": f"The {run.suite} suite: {len(run.cases):,} cases",
        "findings": run_findings(run),
        "figures": {caption: figure_bytes(figure, "svg") for caption, figure in figures.items()},
    }


def most_disputed(run: Run) -> SavedCase | None:
    """Return the 2D case whose HD95 spreads most. Only shapes with true values are drawn."""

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
    from maskgauge.reporting.figures.spreads import changed_metrics
    from maskgauge.reporting.figures.style import figure_bytes, styled

    figures = {}
    if comparison.drifted:
        with styled():
            figures["Drift by metric"] = figure_bytes(changed_metrics(comparison), "svg")
    return {"title": "Drift report", "verbatim": comparison_text(comparison), "figures": figures}


def _of_scores(result: ScoredDataset) -> dict[str, Any]:
    worst, remark = worst_cases(result.grid)
    return {
        "title": "Segmentation scores",
        "findings": [*result.scores.protocol_notes, *result.summary],
        "more": [text for text in result.findings if text not in result.summary],
        "figures": label_figures(result.grid),
        "worst": worst,
        "remark": remark,
        "methods": result.methods_paragraph,
    }
