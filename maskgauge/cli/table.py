"""``maskgauge table``."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli.console import names, note
from maskgauge.core.errors import InputError, unknown
from maskgauge.core.metric import Metric
from maskgauge.core.table import Table

_MOST_ROWS_UNASKED = 400


class Style(StrEnum):
    text = "text"
    md = "md"
    csv = "csv"
    tex = "tex"


def main(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A saved run or comparison.")],
    style: Annotated[Style, typer.Option("--format")] = Style.text,
    tables: Annotated[
        str | None,
        typer.Option(
            "--table",
            metavar="A,B",
            help="Of a run: deviation, errors, discs, contours, degenerate, libraries, values. "
            "Of a comparison: verdicts, causes, changes. By default all that are short, "
            "or as CSV the last.",
        ),
    ] = None,
    cases: Annotated[
        str | None, typer.Option(metavar="A,B", help="Keep only these cases' rows.")
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="A,B", help="Keep only these metrics' rows.")
    ] = None,
) -> None:
    """Print the tables of a saved run or comparison."""
    from maskgauge.harness.comparison import COMPARISON, load_comparison
    from maskgauge.harness.runfile import RUN, load_run
    from maskgauge.reporting import formats
    from maskgauge.reporting.changes import comparison_tables
    from maskgauge.reporting.runs import run_tables

    if COMPARISON.holds(folder) and not RUN.holds(folder):
        found = comparison_tables(load_comparison(folder))
    else:
        found = run_tables(load_run(folder))
    if tables is not None:
        found = [_labelled(found, label) for label in names(tables) or [""]]
    elif style is Style.csv:
        found = found[-1:]
    found = _kept(found, "case", names(cases))
    found = _kept(found, "metric", [str(Metric.parse(name)) for name in names(metrics) or ()])
    if style is Style.csv and len(found) > 1:
        raise InputError("a CSV file holds one table: choose one with --table")
    if tables is None and style is not Style.csv and len(found) > 1:
        for long in [table for table in found if len(table.rows) > _MOST_ROWS_UNASKED]:
            found.remove(long)
            note(f"Left out {len(long.rows):,} rows: ask for them with --table {long.label}")
    render = {
        Style.text: formats.to_terminal,
        Style.md: formats.to_markdown,
        Style.csv: formats.to_csv,
        Style.tex: formats.to_latex,
    }[style]
    print("\n".join(map(render, found)), end="")


def _labelled(tables: list[Table], label: str) -> Table:
    by_label = {table.label: table for table in tables}
    if label not in by_label:
        raise unknown("table", label, by_label)
    return by_label[label]


def _kept(tables: list[Table], column: str, wanted: list[str] | None) -> list[Table]:
    """Return the rows whose `column` holds one of `wanted`, and no table that has none."""
    if not wanted:
        return tables
    kept, seen = [], set()
    for table in tables:
        headings = [each.name for each in table.columns]
        if column in headings:
            index = headings.index(column)
            seen |= {str(row[index]) for row in table.rows}
            kept.append(replace(table, rows=[row for row in table.rows if row[index] in wanted]))
    if not kept:
        raise InputError(f"no table that was asked for has a row for each {column}")
    for name in wanted:
        if name not in seen:
            raise unknown(column, name, sorted(seen))
    return [table for table in kept if table.rows]
