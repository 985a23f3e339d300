"""Tables as booktabs LaTeX, which pdflatex compiles alone or inside a paper."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

from maskgauge.core.table import Cell, Table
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
    **{"œ": r"\oe{}", "Œ": r"\OE{}", "ł": r"\l{}", "Ł": r"\L{}"},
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
    """Return the tables, each with its caption, label, notes and signature.

    A column's numbers have the same decimals and are set flush right, so their points align.
    """
    return "\n".join([_OPENING, *map(_floats, tables), "\\aftertables\n"])


def _floats(table: Table) -> str:
    pages = list(_pages(table))
    alignment = "".join("r" if numeric else "l" for numeric in table.numeric())
    title = latex_text(table.title)
    lines = []
    for rows in pages:
        caption = rf"\caption{{{title}}}\label{{tab:{table.label}}}"
        lines += [
            r"\begin{table}[htbp]",
            caption if rows is pages[0] else rf"Table~\ref{{tab:{table.label}}}, continued\par",
            r"\smallskip\centering\small\providecommand\resizebox[3]{#3}",
            _SHRINK_TO_FIT,
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            *_headings(table),
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            *(_small_print(table) if rows is pages[-1] else []),
            r"\end{table}" + (r"\clearpage" if len(pages) > 1 else ""),
        ]
    return "\n".join(lines) + "\n"


def _headings(table: Table) -> list[str]:
    names = _row([latex_text(column.name) for column in table.columns])
    units = [latex_text(f"({column.unit})") if column.unit else "" for column in table.columns]
    return [names, _row(units)] if any(units) else [names]


def _pages(table: Table) -> Iterator[list[str]]:
    rows: list[str] = []
    used = 0
    for cells, texts in zip(table.rows, table.texts(), strict=True):
        height = math.ceil(max(1, *map(len, texts)) / _WRAP)
        if rows and used + height > _PAGE:
            yield rows
            rows, used = [], 0
        rows.append(_row(list(map(_cell, cells, texts))))
        used += height
    yield rows


def _cell(cell: Cell, text: str) -> str:
    if cell is None:
        return "--"
    if not isinstance(cell, str):
        return text.replace("-", "$-$").replace("inf", r"$\infty$")
    if len(text) > _WRAP and " " in text:
        return rf"\parbox[t]{{{_WRAP // 2}em}}{{\raggedright {latex_text(text)}\strut}}"
    return latex_text(text)


def _row(texts: Sequence[str]) -> str:
    return " & ".join(texts) + r" \\"


def _small_print(table: Table) -> list[str]:
    notes = " ".join(map(latex_text, table.notes))
    return [
        rf"\par\smallskip\raggedright\footnotesize {notes}\par\smallskip\tiny",
        *(rf"{latex_text(line)}\par" for line in table.signature),
    ]
