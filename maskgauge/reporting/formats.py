"""A table as Markdown, CSV or terminal text. Every string stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Iterator
from itertools import chain

from rich.cells import cell_len

from maskgauge.core.table import Cell, Column, Estimate, Table

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNFOLDED_LINES = 2
_BOLD = "◄"
_WIDEST = 130  # characters, for a table that can continue below


def printable(text: str) -> str:
    """Spell out control characters, which could break a row or drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def wrapped(text: str, first: str = "", later: str | None = None) -> str:
    """Return printable lines of at most 100 characters, the later ones under the first's text."""
    later = " " * len(first) if later is None else later
    wrapper = textwrap.TextWrapper(
        100, first, later, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(printable(text))


def markdown_text(text: str) -> str:
    """Escape `text` for Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def to_markdown(table: Table) -> str:
    """Write a table as Markdown, rounded for reading.

    Parameters
    ----------
    table
        One of `tables`, or a result's ``table()``.

    Returns
    -------
    str
        The title in bold, the table, its notes and its signature.
    """

    def text(column: Column, cell: Cell) -> str:
        if isinstance(cell, Estimate) and cell.bold:
            return f"**{cell.figures}**{markdown_text(cell.removeprefix(cell.figures))}"
        return markdown_text(column.text(cell))

    grid = [
        f"| {' | '.join(markdown_text(column.heading) for column in table.columns)} |",
        f"|{'|'.join('--:' if numeric else '---' for numeric in table.numeric())}|",
        *(f"| {' | '.join(map(text, table.columns, row))} |" for row in table.rows),
    ]
    blocks = [f"**{markdown_text(table.title)}**", "\n".join(grid)]
    blocks += map(markdown_text, table.footnotes())
    if table.signature:
        lines = f"<sub>{'<br>'.join(map(markdown_text, table.signature))}</sub>"
        folded = f"<details><summary>Signature</summary>\n\n{lines}\n\n</details>"
        blocks.append(folded if len(table.signature) > _UNFOLDED_LINES else lines)
    return "\n\n".join(blocks) + "\n"


class _Fields(dict[Cell, str]):
    """Each cell as a CSV field. Names recur on every row, so each is quoted once."""

    def __missing__(self, cell: Cell) -> str:
        if not isinstance(cell, str):
            return "" if cell is None else str(cell)
        line, formula = io.StringIO(), cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        csv.writer(line, lineterminator="\n").writerow(["'" * formula + cell, ""])
        self[cell] = line.getvalue().removesuffix(",\n")
        return self[cell]


def csv_lines(table: Table) -> Iterator[str]:
    """Yield the lines of `to_csv`."""
    field = _Fields().__getitem__
    return (",".join(map(field, row)) + "\n" for row in chain([table.names()], table.rows))


def to_csv(table: Table) -> str:
    """Write a table as CSV, at full precision.

    Parameters
    ----------
    table
        One of `tables`, or a result's ``table()``.

    Returns
    -------
    str
        The headings and rows. Text that a spreadsheet would run gets a leading apostrophe.

    Examples
    --------
    >>> to_csv(Table(label="t", title="", columns=[Column(name="case")], rows=[["=1"]])).split()
    ['case', "'=1"]
    """
    return "".join(csv_lines(table))


def to_terminal(table: Table) -> str:
    """Return aligned plain text. No cell is cut or wrapped, whatever the window's width."""
    widths = [cell_len(column[0]) + 2 for column in _aligned(table)] if table.keys else []
    lines = [wrapped(table.title)]
    for block in table.blocks(widths, _WIDEST):
        heading, *body = map("  ".join, zip(*_aligned(block), strict=True))
        lines += ["", heading.rstrip(), "─" * cell_len(heading), *map(str.rstrip, body)]
    return "\n".join([*lines, *map(wrapped, table.footnotes(_BOLD))]) + "\n"


def _aligned(table: Table) -> list[list[str]]:
    """Return each column's heading and cells, of one width and with their values in line."""
    columns, rows = [], list(table.rows)
    for at, (column, right) in enumerate(zip(table.columns, table.numeric(), strict=True)):
        cells = [column.heading, *(row[at] for row in rows)]
        texts = [printable(column.text(cell)) for cell in cells]
        tails = [0] * len(cells)
        for line, cell in enumerate(cells):
            if isinstance(cell, Estimate):
                texts[line] += _BOLD * cell.bold
                tails[line] = len(cell) - len(cell.figures) + cell.bold
        room = max(tails)
        texts = [text + " " * (room - own) for text, own in zip(texts, tails, strict=True)]
        width = max(map(cell_len, texts))
        gaps = ((" " * (width - cell_len(text)), text) for text in texts)
        columns.append([gap + text if right else text + gap for gap, text in gaps])
    return columns
