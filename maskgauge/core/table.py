"""The table that every result turns into before it is printed, saved or displayed."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from maskgauge.core.errors import MaskgaugeError

Cell = str | int | float | None

_SHOWN_ROWS = 60


@dataclass(frozen=True, kw_only=True)
class Column:
    """A heading, its unit if any, and the decimals that a float gets when people read it."""

    name: str
    unit: str = ""
    digits: int = 3

    @property
    def heading(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def text(self, cell: Cell) -> str:
        """Return `cell` rounded for reading."""
        if cell is None:
            return "-"
        if not isinstance(cell, float):
            return str(cell)
        if math.isnan(cell):
            return "NaN"
        return f"{cell:.2e}" if abs(cell) >= 1e9 else f"{cell:z.{self.digits}f}"


@dataclass(frozen=True, kw_only=True)
class Table:
    """Rows of plain text and numbers. No string holds markup: each format escapes its own.

    Attributes
    ----------
    label
        A short slug, for a file name, an anchor and a LaTeX label.
    title
        The caption.
    notes
        Sentences printed under the table.
    signature
        Lines of ``key=value`` words that say exactly what was measured, and with what.
    """

    label: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    signature: Sequence[str] = ()

    def texts(self) -> list[list[str]]:
        """Return every cell rounded for reading."""
        return [
            [column.text(cell) for column, cell in zip(self.columns, row, strict=True)]
            for row in self.rows
        ]

    def names(self) -> list[str]:
        """Return a name for each column. One named ``±`` is the margin of the one before."""
        names = [column.name for column in self.columns]
        return [f"{names[i - 1]} ±" if name == "±" else name for i, name in enumerate(names)]

    def numeric(self) -> list[bool]:
        """Return, for each column, whether it holds numbers."""
        return [
            any(isinstance(row[index], int | float) for row in self.rows)
            for index in range(len(self.columns))
        ]

    def without(self, **idle: bool) -> "Table":
        """Return the table less the named columns that are marked as saying nothing."""
        kept = [not idle.get(column.name) for column in self.columns]
        rows = [list(compress(row, kept)) for row in self.rows]
        return replace(self, columns=list(compress(self.columns, kept)), rows=rows)

    def head(self, count: int, remedy: str) -> "Table":
        """Return the first rows. If there are more, a note says so and ends with `remedy`."""
        if len(self.rows) <= count:
            return self
        note = f"The first {count:,} of {len(self.rows):,} rows. {remedy}"
        return replace(self, rows=self.rows[:count], notes=[note, *self.notes])

    def to_frame(self) -> Any:
        """Return the rows, unrounded, as a pandas DataFrame."""
        try:
            import pandas
        except ImportError as error:
            raise MaskgaugeError("to_frame needs pandas: pip install pandas") from error
        return pandas.DataFrame(self.rows, columns=self.names())

    def to_html(self) -> str:
        """Return an HTML fragment."""
        styles = [f"text-align:{'right' if numeric else 'left'}" for numeric in self.numeric()]

        def row(tag: str, texts: Sequence[str]) -> str:
            cells = (
                f'<{tag} style="{style}">{html.escape(text)}</{tag}>'
                for style, text in zip(styles, texts, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        return "\n".join(
            [
                f"<table><caption>{html.escape(self.title)}</caption>",
                f"<thead>{row('th', [column.heading for column in self.columns])}</thead><tbody>",
                *(row("td", texts) for texts in self.texts()),
                "</tbody></table>",
                *(f"<p>{html.escape(note)}</p>" for note in self.notes),
                *(f"<div><small>{html.escape(line)}</small></div>" for line in self.signature),
            ]
        )

    _repr_html_ = to_html


class Tabular(ABC):
    """A result that displays as a table in Jupyter and converts to a DataFrame."""

    @abstractmethod
    def table(self) -> Table:
        """Return the result with one row a value."""

    def to_frame(self) -> Any:
        """Return the rows of `table`, unrounded, as a pandas DataFrame."""
        return self.table().to_frame()

    def _repr_html_(self) -> str:
        return self.table().head(_SHOWN_ROWS, "to_frame() has them all.").to_html()
