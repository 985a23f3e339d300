"""A table as Markdown, CSV or terminal text. Every string stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from maskgauge.core.table import Cell, Table

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNFOLDED_LINES = 2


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
    headings = [column.heading for column in table.columns]
    rows = [list(map(printable, texts)) for texts in (headings, *table.texts())]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    numeric = table.numeric()

    def line(texts: Sequence[str]) -> str:
        gaps = (" " * (width - cell_len(text)) for text, width in zip(texts, widths, strict=True))
        cells = zip(texts, gaps, numeric, strict=True)
        return "  ".join(gap + text if right else text + gap for text, gap, right in cells).rstrip()

    heading, *body = map(line, rows)
    rule = "─" * (sum(widths) + 2 * len(widths) - 2)
    lines = [printable(table.title), "", heading, rule, *body, *map(printable, table.notes)]
    return "\n".join(lines) + "\n"
