"""A table as Markdown, CSV or terminal text. Every string stays text in each."""

import csv
import io
import re
from collections.abc import Sequence

import rich.box
import rich.console
import rich.table
from rich.text import Text

from maskgauge.core.table import Cell, Table

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNFOLDED_LINES = 2


def printable(text: str) -> str:
    """Spell out control characters, which could break a row or drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def markdown_text(text: str) -> str:
    """Escape `text` for Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def to_markdown(table: Table) -> str:
    """Return the table under its title in bold, with its notes and signature."""

    def row(texts: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, texts))} |"

    grid = [
        row([column.heading for column in table.columns]),
        f"|{'|'.join('--:' if numeric else '---' for numeric in table.numeric())}|",
        *map(row, table.texts()),
    ]
    blocks = [f"**{markdown_text(table.title)}**", "\n".join(grid)]
    blocks += map(markdown_text, table.notes)
    if table.signature:
        lines = f"<sub>{'<br>'.join(map(markdown_text, table.signature))}</sub>"
        folded = f"<details><summary>Signature</summary>\n\n{lines}\n\n</details>"
        blocks.append(folded if len(table.signature) > _UNFOLDED_LINES else lines)
    return "\n\n".join(blocks) + "\n"


def csv_cell(cell: Cell) -> Cell:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky else cell


def to_csv(table: Table) -> str:
    """Return the headings and rows at full precision."""
    text = io.StringIO()
    rows = [table.names(), *table.rows]
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()


def to_terminal(table: Table) -> str:
    """Return aligned plain text. No cell is cut or wrapped, whatever the window's width."""
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    grid.padding = (0, 1, 0, 0)
    for column, numeric in zip(table.columns, table.numeric(), strict=True):
        grid.add_column(Text(printable(column.heading)), justify="right" if numeric else "left")
    for texts in table.texts():
        grid.add_row(*(Text(printable(text)) for text in texts))
    text = io.StringIO()
    rich.console.Console(file=text, width=10_000, color_system=None).print(grid)
    body = [line.rstrip() for line in text.getvalue().splitlines()]
    return "\n".join([printable(table.title), "", *body, *map(printable, table.notes)]) + "\n"
