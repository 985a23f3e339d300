"""Tables as booktabs LaTeX, which pdflatex compiles alone or inside a paper."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

from maskgauge.core.table import Cell, Column, Estimate, Table
from maskgauge.reporting.formats import printable

# LaTeX makes \@nodocument harmless at \begin{document}, which tells the two uses apart.
_OPENING = r"""% Compile this file as it is, or \input it where booktabs and graphicx are loaded.
\expandafter\ifx\csname @nodocument\endcsname\relax \let\aftertables\relax \else
  \documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,graphicx}
  \begin{document}\def\aftertables{\end{document}}
\fi
"""
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_WRAP = 36  # characters in a line of a cell
_PAGE = 36  # lines in one table. A longer one goes on in another.
_KEYED_PAGE, _WIDEST = 42, 125  # lines and characters, for a table that has keys

_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{'"': r"\texttt{\char34}", "`": r"\textasciigrave{}", "\u2019": "'"},
    **{"×": r"$\times$", "−": "$-$", "±": r"$\pm$", "→": r"$\to$", "≤": r"$\le$", "≥": r"$\ge$"},
    **{"²": "$^2$", "³": "$^3$", "°": r"$^\circ$", "\u00b5": r"$\mu$", "\u03bc": r"$\mu$"},
    **{"α": r"$\alpha$", "σ": r"$\sigma$", "\u2013": r"\textendash{}", "—": r"\textemdash{}"},
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}"},
    **{"œ": r"\oe{}", "Œ": r"\OE{}", "ł": r"\l{}", "Ł": r"\L{}", "†": r"$\dagger$"},
}
# Unicode's combining marks, and the accents that every LaTeX font encoding has for them.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def latex_text(text: str) -> str:
    """Escape `text`. A character that pdflatex's fonts lack is spelled as its code point."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"(?<=[-'])(?=[-'])", "{}", escaped)  # no ligature joins -- or ''


def _character(character: str) -> str:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    apart = unicodedata.normalize("NFD", character)
    letter, mark = apart[0], apart[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def to_latex(*tables: Table) -> str:
    """Write tables as booktabs LaTeX. A long one continues on further pages.

    Parameters
    ----------
    *tables
        Any of `tables`, or a result's ``table()``.

    Returns
    -------
    str
        Each table with its caption, label, notes and signature, to compile alone or to input.
    """
    return "\n".join([_OPENING, *map(_floats, tables), "\\aftertables\n"])


def _floats(table: Table) -> str:
    # An interval goes under its value, unless there is room beside it.
    stacked = sum(_widths(table, stacked=False)) > _WIDEST
    blocks = table.blocks(_widths(table, stacked=True), _WIDEST)
    pages = [(block, rows) for block in blocks for rows in _pages(block, stacked)]
    title = latex_text(table.title)
    lines = []
    for number, (block, rows) in enumerate(pages, 1):
        # Marks hang in the space after their column.
        right = r"r@{\hspace{1.6em}}" if table.keys else "r"
        alignment = "".join(right if numeric else "l" for numeric in block.numeric())
        caption = rf"\caption{{{title}}}\label{{tab:{table.label}}}"
        lines += [
            r"\begin{table}[htbp]",
            caption if number == 1 else r"Table~\thetable, continued\par",
            r"\smallskip\centering\small\providecommand\resizebox[3]{#3}",
            _SHRINK_TO_FIT,
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            *_headings(block),
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            *(_small_print(table) if number == len(pages) else []),
            r"\end{table}" + (r"\clearpage" if len(pages) > 1 else ""),
        ]
    return "\n".join(lines) + "\n"


def _widths(table: Table, *, stacked: bool) -> list[int]:
    """Return each column's width in characters, with the space after it."""

    def width(cell: Cell) -> int:
        if isinstance(cell, Estimate):
            return max(len(cell.figures), len(cell.interval)) if stacked else len(cell)
        return min(len(str(cell)), _WRAP)

    columns = zip((column.heading for column in table.columns), *table.rows, strict=True)
    return [3 + max(map(width, cells)) for cells in columns] if table.keys else []


def _headings(table: Table) -> list[str]:
    names = _row([latex_text(column.name) for column in table.columns])
    units = [latex_text(f"({column.unit})") if column.unit else "" for column in table.columns]
    return [names, _row(units)] if any(units) else [names]


def _pages(table: Table, stacked: bool) -> Iterator[list[str]]:
    """Yield each page's rows. A group that has no room left on one starts the next."""
    page: list[str] = []
    used, most = 0, _KEYED_PAGE if table.keys else _PAGE
    for group in table.groups():
        heights = [_height(row, stacked) for row in group]
        room = 0 if stacked else max(len(_interval(cell)) for row in group for cell in row)
        for at, (row, height) in enumerate(zip(group, heights, strict=True)):
            if page and used + (height if at else sum(heights)) > most:
                yield page
                page, used = [], 0
            cells = list(map(_cell, row, table.columns))
            if not (at and page):
                page.append(r"\midrule")
            elif table.keys > 1:
                cells[0] = ""
            page += _lines(row, cells, room)
            used += height
    yield page or [r"\midrule"]


def _height(row: Sequence[Cell], stacked: bool) -> int:
    if any(isinstance(cell, Estimate) for cell in row):
        return 1 + (stacked and any(map(_interval, row)))
    return math.ceil(max(1, *(len(str(cell)) for cell in row)) / _WRAP)


def _interval(cell: Cell) -> str:
    return cell.interval if isinstance(cell, Estimate) else ""


def _lines(row: Sequence[Cell], cells: list[str], room: int) -> list[str]:
    """Return a row with its marks, and its intervals in `room` characters beside it, or below."""
    under = [""] * len(row)
    for at, cell in enumerate(row):
        if isinstance(cell, Estimate):
            marks = cell.marks.replace("†", r"\dagger")
            cells[at] += rf"\rlap{{$^{{{marks}}}$}}" * bool(marks)
            interval = rf"{{\scriptsize {_number(cell.interval)}}}" * bool(cell.interval)
            if room:
                cells[at] += (
                    rf"\makebox[{1.2 + 0.38 * room:.1f}em][l]{{\hspace{{1.1em}}{interval}}}"
                )
            else:
                under[at] = interval
    return [_row(cells) + "[-2pt]", _row(under) + "[1pt]"] if any(under) else [_row(cells)]


def _cell(cell: Cell, column: Column) -> str:
    text = column.text(cell)
    if cell is None:
        return "--"
    if isinstance(cell, Estimate):
        figures = _number(cell.figures)
        return rf"\textbf{{\boldmath {figures}}}" if cell.bold else figures
    if not isinstance(cell, str):
        return _number(text)
    if len(text) > _WRAP and " " in text:
        return rf"\parbox[t]{{{_WRAP // 2}em}}{{\raggedright {latex_text(text)}\strut}}"
    return latex_text(text)


def _number(text: str) -> str:
    return text.replace("-", "$-$").replace("inf", r"$\infty$").replace("±", r"$\pm$")


def _row(texts: Sequence[str]) -> str:
    return " & ".join(texts) + r" \\"


def _small_print(table: Table) -> list[str]:
    notes = " ".join(map(latex_text, table.footnotes()))
    return [
        rf"\par\smallskip\raggedright\footnotesize {notes}\par\smallskip\tiny",
        *(rf"{latex_text(line)}\par" for line in table.signature),
    ]
