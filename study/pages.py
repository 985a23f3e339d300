"""Everything in results/ that is rendered from the saved data."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from maskgauge.reporting.figures.style import figure_bytes, styled
from maskgauge.reporting.formats import markdown_text, to_csv, to_latex, to_markdown

ON_THE_RUN = ("accuracy", "discs", "degenerate")
STUDIES = (
    *ON_THE_RUN,
    *("subvoxel", "coarsening", "headneck", "conformance", "history", "axioms", "matching"),
)


def module(name: str) -> Any:
    return importlib.import_module(f"study.{name}")


def data_folder(root: Path, name: str) -> Path:
    """The run lies in the root, so that ``maskgauge check results`` finds it."""
    return root if name in ON_THE_RUN else root / "data" / name


def _figures(root: Path, name: str) -> dict[str, Figure]:
    with styled():
        return dict(getattr(module(name), "figures", lambda _: {})(data_folder(root, name)))


def texts(root: Path, names: Sequence[str]) -> dict[str, str]:
    files = {}
    for name in names:
        study, folder = module(name), data_folder(root, name)
        tables = study.tables(folder)
        blocks = [f"# {study.TITLE}\n"]
        blocks.append("".join(f"- {markdown_text(each)}\n" for each in study.findings(folder)))
        blocks += [f"![{each}](figures/{each}.png)\n" for each in _figures(root, name)]
        blocks += map(to_markdown, tables)
        files[f"{name}.md"] = "\n".join(blocks)
        for table in tables:
            files[f"tables/{table.label}.tex"] = to_latex(table)
            files[f"tables/{table.label}.csv"] = to_csv(table)
    return files


def pictures(root: Path, names: Sequence[str]) -> dict[str, bytes]:
    return {
        f"figures/{label}.{kind}": figure_bytes(figure, kind)
        for name in names
        for label, figure in _figures(root, name).items()
        for kind in ("png", "pdf")
    }
