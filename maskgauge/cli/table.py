"""``maskgauge table``."""

from dataclasses import replace
from enum import StrEnum
from itertools import compress
from pathlib import Path
from typing import Annotated

import typer

from maskgauge.cli.console import names, note
from maskgauge.core.errors import InputError, unknown
from maskgauge.core.metric import Metric
from maskgauge.core.table import Table

_MOST_ROWS_UNASKED = 400

SavedArgument = Annotated[
    Path,
    typer.Argument(
        metavar="SAVED", help="The folder of a run or a comparison, or the CSV file of `score`."
    ),
]


class Style(StrEnum):
    text = "text"
    md = "md"
    csv = "csv"
    tex = "tex"
    bib = "bib"


def main(
    saved: SavedArgument,
    style: Annotated[
        Style, typer.Option("--format", help="bib is BibTeX for the tables' libraries.")
    ] = Style.text,
    labels: Annotated[
        str | None,
        typer.Option(
            "--table",
            metavar="A,B",
            help="Tables by label, such as deviation or means. By default all that are short, "
            "or as CSV the one with every value.",
        ),
    ] = None,
    cases: Annotated[
        str | None, typer.Option(metavar="A,B", help="Keep only these cases' rows.")
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="A,B", help="Keep only these metrics' rows.")
    ] = None,
) -> None:
    """Print the tables of a saved result."""
    from maskgauge.reporting import formats
    from maskgauge.reporting.citations import to_bibtex
    from maskgauge.reporting.latex import to_latex
    from maskgauge.reporting.saved import load_result, tables

    found = tables(load_result(saved))
    if labels is not None:
        found = [_labelled(found, label) for label in names(labels) or [""]]
    elif style is Style.csv:
        found = found[-1:]
    found = _kept(found, "case", names(cases))
    found = _kept(found, "metric", [str(Metric.parse(name)) for name in names(metrics) or ()])
    if style is Style.csv and len(found) > 1:
        raise InputError("a CSV file holds one table: choose one with --table")
    if labels is None and style not in (Style.csv, Style.bib) and len(found) > 1:
        for long in [table for table in found if len(table.rows) > _MOST_ROWS_UNASKED]:
            found.remove(long)
            note(f"Left out {len(long.rows):,} rows: ask for them with --table {long.label}")
    if style in (Style.tex, Style.bib):
        print((to_latex if style is Style.tex else to_bibtex)(*found), end="")
    else:
        render = {"text": formats.to_terminal, "md": formats.to_markdown, "csv": formats.to_csv}
        print("\n".join(map(render[style], found)), end="")


def _labelled(tables: list[Table], label: str) -> Table:
    by_label = {table.label: table for table in tables}
    if label not in by_label:
        raise InputError(f"there is no table {label!r}: choose from {', '.join(by_label)}")
    return by_label[label]


def _kept(tables: list[Table], column: str, wanted: list[str] | None) -> list[Table]:
    """Return the rows whose `column` holds one of `wanted`, and no table that has none."""
    if not wanted:
        return tables
    kept, seen = [], set()
    for table in tables:
        headings = [each.name for each in table.columns]
        if column in headings and table.rows:
            index = headings.index(column)
            keys = [str(row[index]) for row in table.rows]
            if column == "metric":  # it may be followed by its unit
                keys = [key.partition(" ")[0] for key in keys]
            seen.update(keys)
            kept.append(
                replace(table, rows=list(compress(table.rows, (k in wanted for k in keys))))
            )
    if not kept:
        raise InputError(f"no table that was asked for has a row for each {column}")
    for name in wanted:
        if name not in seen:
            raise unknown(column, name, sorted(seen))
    return [table for table in kept if table.rows]
