"""The table that every result turns into before it is printed, saved or displayed."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, islice
from typing import Any

from maskgauge.core.errors import MaskgaugeError

Cell = str | int | float | None

_SHOWN_ROWS = 60


class Estimate(str):
    """A cell that reads ``0.91 ± 0.03 (0.90, 0.92)*``, and whose parts a format may set apart."""

    value: float
    figures: str
    interval: str
    marks: str
    bold: bool

    @staticmethod
    def of(
        value: float, figures: str, interval: str = "", marks: str = "", bold: bool = False
    ) -> "Estimate":
        """Return the cell. `value` is the number that it sorts by."""
        cell = Estimate(f"{figures} {interval}".strip() + marks)
        cell.value, cell.figures, cell.interval = value, figures, interval
        cell.marks, cell.bold = marks, bold
        return cell


@dataclass(frozen=True)
class LazyRows(Sequence[Sequence[Cell]]):
    """Rows that are made as they are read, so that counting them or taking the first is cheap."""

    length: int
    make: Callable[[], Iterable[Sequence[Cell]]]

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Sequence[Cell]]:
        return iter(self.make())

    def __getitem__(self, index: Any) -> Any:
        at = range(self.length)[index]
        return list(islice(self, at.start, at.stop)) if isinstance(at, range) else self[at:][0]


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
    keys
        How many leading columns name a row. If any do, a table that is too wide continues below,
        and with two, the first groups the rows.
    bold
        What a cell in bold stands for.
    """

    label: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    signature: Sequence[str] = ()
    keys: int = 0
    bold: str = ""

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
            any(isinstance(row[index], int | float | Estimate) for row in self.rows)
            for index in range(len(self.columns))
        ]

    def footnotes(self, bold: str = "Bold") -> list[str]:
        """Return the notes, after one that explains `bold`, a format's sign for emphasis."""
        return [*[f"{bold}: {self.bold}."] * bool(self.bold), *self.notes]

    def groups(self) -> list[list[Sequence[Cell]]]:
        """Return the runs of rows that belong together."""
        runs = groupby(self.rows, lambda row: row[0] if self.keys > 1 else None)
        return [list(rows) for _, rows in runs]

    def blocks(self, widths: Sequence[int], most: int) -> list["Table"]:
        """Share out the columns evenly among tables no wider than `most`, each with the keys."""
        keys, count = self.keys, len(self.columns) - self.keys
        room = most - sum(widths[:keys])
        if not keys or sum(widths[keys:]) <= room:
            return [self]
        size = math.ceil(count / math.ceil(count / max(room // max(widths[keys:]), 1)))
        return [
            self._with([at < keys or start <= at < start + size for at in range(keys + count)])
            for start in range(keys, keys + count, size)
        ]

    def without(self, **idle: bool) -> "Table":
        """Return the table less the named columns that are marked as saying nothing."""
        return self._with([not idle.get(column.name) for column in self.columns])

    def _with(self, kept: list[bool]) -> "Table":
        rows = LazyRows(len(self.rows), lambda: (list(compress(row, kept)) for row in self.rows))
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
        return pandas.DataFrame(list(self.rows), columns=self.names())

    def to_html(self) -> str:
        """Return an HTML fragment."""
        styles = [f' style="text-align:{"right" if one else "left"}"' for one in self.numeric()]

        def row(cells: Sequence[Cell]) -> str:
            return f"<tr>{''.join(map(_html_cell, self.columns, styles, cells))}</tr>"

        headings = (
            f"<th{style}>{html.escape(column.heading)}</th>"
            for style, column in zip(styles, self.columns, strict=True)
        )
        return "\n".join(
            [
                f"<table><caption>{html.escape(self.title)}</caption>",
                f"<thead><tr>{''.join(headings)}</tr></thead>",
                *(f"<tbody>{''.join(map(row, rows))}</tbody>" for rows in self.groups()),
                "</table>",
                *(f"<p>{html.escape(note)}</p>" for note in self.footnotes()),
                *(f"<div><small>{html.escape(line)}</small></div>" for line in self.signature),
            ]
        )

    _repr_html_ = to_html


def _html_cell(column: Column, style: str, cell: Cell) -> str:
    if not isinstance(cell, Estimate):
        return f"<td{style}>{html.escape(column.text(cell))}</td>"
    figures, marks, interval = map(html.escape, (cell.figures, cell.marks, cell.interval))
    text = f"<strong>{figures}</strong>" if cell.bold else figures
    text += f"<sup>{marks}</sup>" * bool(marks) + f"<br><small>{interval}</small>" * bool(interval)
    return f'<td{style} data-value="{cell.value!r}">{text}</td>'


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
