"""``maskgauge table``."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maskgauge.cli.console import names, note
from maskgauge.core.errors import InputError, unknown
from maskgauge.core.metric import Metric
from maskgauge.core.table import Table

if TYPE_CHECKING:
    from maskgauge.reporting.saved import Result

_MOST_ROWS_UNASKED = 400

SavedArgument = Annotated[
    Path,
    typer.Argument(
        metavar="SAVED", help="The folder of a run or a comparison, or the CSV file of `score`."
    ),
]


def _choice(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=f"For a scoring. {meaning}")


Average = Annotated[
    str | None,
    _choice("NAME", "Average by labels (each label's mean first), cases, values or pooled."),
]
Ranking = Annotated[
    str | None, _choice("NAME", "Rank by mean, rank-then-aggregate or significance.")
]
Weights = Annotated[
    str | None, _choice("METRIC=W,...", "What each metric's rank counts in the overall ranking.")
]
TieBreak = Annotated[
    str | None, _choice("METRIC/LABEL", "The mean that settles an overall tie. LABEL is optional.")
]
Summary = Annotated[
    str | None, _choice("NAME", "Show the mean or the median in the paper's table.")
]
Shown = Annotated[
    str | None, _choice("NAME", "The convention of the paper's table. By default the first.")
]


class Style(StrEnum):
    text = "text"
    md = "md"
    csv = "csv"
    tex = "tex"
    bib = "bib"


def main(
    context: typer.Context,
    saved: SavedArgument,
    style: Annotated[
        Style, typer.Option("--format", help="bib is BibTeX for the tables' libraries.")
    ] = Style.text,
    labels: Annotated[
        str | None,
        typer.Option(
            "--table",
            metavar="A,B",
            help="Tables by label, such as paper or deviation. By default all that are short, "
            "or as CSV the one with every value.",
        ),
    ] = None,
    cases: Annotated[
        str | None, typer.Option(metavar="A,B", help="Keep only these cases' rows.")
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="A,B", help="Keep only these metrics' rows.")
    ] = None,
    average: Average = None,
    ranking: Ranking = None,
    weights: Weights = None,
    tie_break: TieBreak = None,
    summary: Summary = None,
    convention: Shown = None,
) -> None:
    """Print the tables of a saved result."""
    from maskgauge.reporting import formats
    from maskgauge.reporting.citations import to_bibtex
    from maskgauge.reporting.latex import to_latex
    from maskgauge.reporting.saved import table_makers

    result = opened(saved, context)
    wanted = _metric_keys(result, names(metrics) or [])
    makers = table_makers(result, wanted)
    if labels is not None:
        found = [_labelled(makers, label) for label in names(labels) or [""]]
    else:
        made = [make() for make in [*makers.values()][-1 if style is Style.csv else 0 :]]
        found = [table for table in made if table.rows] or made
    found = _kept(_kept(found, "case", names(cases)), "metric", wanted)
    if style is Style.csv and len(found) > 1:
        raise InputError("a CSV file holds one table: choose one with --table")
    if labels is None and style not in (Style.csv, Style.bib) and len(found) > 1:
        for long in [table for table in found if len(table.rows) > _MOST_ROWS_UNASKED]:
            note(f"Left out {len(long.rows):,} rows: ask for them with --table {long.label}")
        found = [table for table in found if len(table.rows) <= _MOST_ROWS_UNASKED]
    if style is Style.csv:
        sys.stdout.writelines(formats.csv_lines(found[0]))
    elif style in (Style.tex, Style.bib):
        print((to_latex if style is Style.tex else to_bibtex)(*found), end="")
    else:
        render = formats.to_markdown if style is Style.md else formats.to_terminal
        print("\n".join(map(render, found)), end="")


def opened(saved: Path, context: typer.Context) -> "Result":
    """Return a saved result, and a scoring under the options that were given."""
    from maskgauge.datasets.analysis import Analysis
    from maskgauge.reporting.saved import load_result
    from maskgauge.reporting.scores.result import ScoredDataset

    result, choices = load_result(saved), asdict(Analysis())
    given = {
        name: value
        for name, value in context.params.items()
        if name in choices and value is not None
    }
    if not given:
        return result
    if not isinstance(result, ScoredDataset):
        option = next(iter(given)).replace("_", "-")
        raise InputError(f"--{option} is for the CSV file of `score`, and {saved} is not one")
    return result.analysed(**given)


def _metric_keys(result: "Result", asked: list[str]) -> list[str]:
    """Return the metrics' names as the result's tables have them."""
    from maskgauge.reporting.scores.result import ScoredDataset

    if not isinstance(result, ScoredDataset):
        return [str(Metric.parse(name)) for name in asked]
    known = result.grid.metrics
    keys = {metric: key for key, metric in known.items()}
    for name in asked:
        if name not in known and Metric.parse(name) not in keys:
            raise InputError(f"{name} was not measured: choose from {', '.join(known)}")
    return [name if name in known else keys[Metric.parse(name)] for name in asked]


def _labelled(makers: Mapping[str, Callable[[], Table]], label: str) -> Table:
    if label not in makers:
        raise InputError(f"there is no table {label!r}: choose from {', '.join(makers)}")
    if not (table := makers[label]()).rows:
        ranked = label in ("winners", "overall", "ranks", "tests")
        why = ": it takes several methods, and no file that failed" * ranked
        raise InputError(f"the table {label!r} has no rows{why}")
    return table


def _kept(tables: list[Table], column: str, wanted: list[str] | None) -> list[Table]:
    """Return the rows whose `column` holds one of `wanted`, and no table that has none."""
    if not wanted:
        return tables
    kept, seen = [], set()
    for table in tables:
        if table.label == "paper":  # It was made of the wanted metrics, and has no cases.
            if column == "metric":
                kept.append(table)
                seen.update(wanted)
        elif column in table.names():
            index, rows = table.names().index(column), []
            for row in table.rows:
                key = str(row[index])
                if column == "metric":  # it may be followed by its unit
                    key = key.partition(" ")[0]
                seen.add(key)
                if key in wanted:
                    rows.append(row)
            kept.append(replace(table, rows=rows))
    if not kept:
        raise InputError(f"no table that was asked for has a row for each {column}")
    for name in wanted:
        if name not in seen:
            raise unknown(column, name, sorted(seen))
    return [table for table in kept if table.rows]
