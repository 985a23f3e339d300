"""Everything in results/ that is rendered from the saved data."""

import importlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from maskgauge.core.table import Column, Table
from maskgauge.reporting.citations import to_bibtex
from maskgauge.reporting.figures.style import figure_bytes, styled
from maskgauge.reporting.formats import markdown_text, to_csv, to_markdown
from maskgauge.reporting.latex import to_latex

# These share one run, which the first measures.
ON_THE_RUN = ("accuracy", "sweeps", "discs", "degenerate")
STUDIES = (
    *ON_THE_RUN,
    *("anatomy", "subvoxel", "headneck", "protocols", "conformance", "lesions"),
    *("history", "axioms", "matching"),
)
_QUOTED = re.compile(r"(?<=<!-- from results -->\n).*?(?=<!-- end -->)", re.DOTALL)


def module(name: str) -> Any:
    return importlib.import_module(f"study.{name}")


def data_folder(root: Path, name: str) -> Path:
    """The run lies in the root, so that ``maskgauge check results`` finds it."""
    return root if name in ON_THE_RUN else root / "data" / name


@dataclass(frozen=True, kw_only=True)
class Page:
    """What one study makes of its saved data."""

    name: str
    title: str
    findings: Sequence[str]
    tables: Sequence[Table]
    figures: dict[str, Figure]

    @staticmethod
    def of(root: Path, name: str) -> "Page":
        study, folder = module(name), data_folder(root, name)
        with styled():
            figures = study.figures(folder) if hasattr(study, "figures") else {}
        return Page(
            name=name,
            title=study.TITLE,
            findings=study.findings(folder),
            tables=study.tables(folder),
            figures=figures,
        )

    def texts(self) -> dict[str, str]:
        """Return the page, and each table as LaTeX and CSV, by their paths in results/."""
        blocks = [f"# {self.title}\n", _bullets(self.findings)]
        blocks += [_picture(label) for label in self.figures]
        files: dict[str, str] = {}
        for table in self.tables:
            stem = f"tables/{table.label}"
            files |= {f"{stem}.tex": to_latex(table), f"{stem}.csv": to_csv(_rounded(table))}
            blocks.append(f"{to_markdown(table)}\n[LaTeX]({stem}.tex), [CSV]({stem}.csv)\n")
        return {f"{self.name}.md": "\n".join(blocks), **files}

    def pictures(self) -> dict[str, bytes]:
        return {
            f"figures/{label}.{kind}": figure_bytes(figure, kind)
            for label, figure in self.figures.items()
            for kind in ("png", "pdf")
        }


def front(pages: Sequence[Page]) -> dict[str, str]:
    """Return results/README.md, and BibTeX for every table."""
    main, *others = pages
    links = (f"| [{p.title}]({p.name}.md) | {markdown_text(p.findings[0])} |\n" for p in others)
    template = Path(__file__).with_name("front.md").read_text(encoding="utf-8")
    readme = template.format(
        findings=_bullets(main.findings), table=to_markdown(main.tables[0]), links="".join(links)
    )
    tables = (table for page in pages for table in page.tables)
    return {"README.md": readme, "references.bib": to_bibtex(*tables)}


def quoting(readme: str, root: Path) -> str:
    """Return the project's README with today's figures between its two marks."""
    simple, anatomy = module("accuracy").hd95_table(root), module("anatomy")
    organs = [anatomy.usual_errors(data_folder(root, "anatomy"), size) for size in anatomy.SIZES]
    kept = [simple.names().index(name) for name in ("mean absolute", "without islands")]
    table = Table(
        label="headline",
        title="The mean absolute error of HD95 under each convention",
        columns=[
            *simple.columns[:2],
            Column(name="simple shapes", unit="voxels", digits=2),
            Column(name="without islands", unit="voxels", digits=2),
            *(Column(name=f"{size} organs", unit="mm", digits=2) for size in anatomy.SIZES),
        ],
        rows=[
            [*row[:2], *(row[index] for index in kept), *(float(each[row[0]]) for each in organs)]
            for row in simple.rows
        ],
        notes=[
            f"Simple shapes: {simple.notes[0]} {anatomy.usual_scope(data_folder(root, 'anatomy'))}"
        ],
    )
    return _QUOTED.sub(lambda _: f"\n{to_markdown(table)}\n", readme)


def _rounded(table: Table) -> Table:
    """Keep eight digits, since the last ones of a fit differ from one processor to the next."""
    rows = [[float(f"{c:.8g}") if isinstance(c, float) else c for c in row] for row in table.rows]
    return replace(table, rows=rows)


def _bullets(sentences: Sequence[str]) -> str:
    return "".join(f"- {markdown_text(each)}\n" for each in sentences)


def _picture(label: str) -> str:
    image = f'<img src="figures/{label}.png" alt="{label}" width="480">'
    return f"{image}\n\n[PDF](figures/{label}.pdf)\n"
