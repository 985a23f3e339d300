"""Saving a benchmark's tables in results/speed/, and rendering docs/speed.md from them."""

import json
import os
import platform
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import maskgauge as mg
from maskgauge.core.files import write_atomically
from maskgauge.core.table import Column, Table
from maskgauge.reference.jit.threads import cores
from maskgauge.reporting.formats import markdown_text, to_markdown

ROOT = Path(__file__).resolve().parents[1]

_FIRST = ("real", "generated", "batches", "gpu")  # the others follow by name
_GOAL = 5  # times faster
_QUOTED = re.compile(r"(?<=<!-- from benchmarks -->\n).*?(?=<!-- end -->)", re.DOTALL)
_OPENING = """\
# Speed and memory

Contestants get the same masks, definition and cores. They take turns, and each one's best time
counts. Every benchmark stops or exits 1 if their values differ. Kernels are already compiled.

Each section gives its command and its machine. `DATA` is a folder that holds the
[public head-and-neck masks](development.md#commands) in `headneck/`. With `MASKGAUGE_SAVE=1`, a
command saves its tables in `results/speed/`, and `python -m benchmarks` renders this page.
"""


@dataclass(frozen=True, kw_only=True)
class Saved:
    """One benchmark's output. The README quotes each `headline`."""

    heading: str
    command: str
    machine: str
    tables: list[Table]
    headline: str


def publish(
    name: str, heading: str, command: str, *tables: Table, headline: str = "", card: str = ""
) -> None:
    """Print the tables as Markdown, and save them if ``MASKGAUGE_SAVE`` is 1."""
    print(*map(to_markdown, tables), sep="\n")
    if os.environ.get("MASKGAUGE_SAVE") == "1":
        saved = Saved(
            heading=heading,
            command=command,
            machine=f"one {card} and " * bool(card) + _machine(),
            tables=list(tables),
            headline=headline,
        )
        text = json.dumps(asdict(saved), indent=1, ensure_ascii=False)
        write_atomically(ROOT / "results" / "speed" / f"{name}.json", text + "\n")


def rendered(root: Path = ROOT) -> dict[Path, str]:
    """Return the text of docs/speed.md and of the README, as the saved tables have them."""
    files = {file.stem: file for file in sorted(root.glob("results/speed/*.json"))}
    saved = {name: _load(files[name]) for name in (*_FIRST, *files) if name in files}
    blocks = [_OPENING]
    if "gpu" not in saved:
        blocks.append("Tensors on a GPU are untimed.\n")
    if short := [line for each in saved.values() for line in _short_of_the_goal(each)]:
        blocks += [f"## Where maskgauge is under {_GOAL} times as fast\n", "".join(short)]
    for each in saved.values():
        blocks += [f"## {each.heading}\n", f"`{each.command}`, on {each.machine}.\n"]
        blocks += map(to_markdown, each.tables)
    headlines = " ".join(each.headline for each in saved.values() if each.headline)
    quoted = f"{headlines} [Speed](docs/speed.md) has every timing.\n".lstrip()
    readme = (root / "README.md").read_text(encoding="utf-8")
    return {
        root / "docs" / "speed.md": "\n".join(blocks),
        root / "README.md": _QUOTED.sub(lambda _: quoted, readme),
    }


def _short_of_the_goal(saved: Saved) -> Iterator[str]:
    for table in saved.tables:
        names = [column.name for column in table.columns]
        if "times faster" in names:
            ratios = [(row[names.index("times faster")], row[0]) for row in table.rows]
            low = sorted((r, str(case)) for r, case in ratios if isinstance(r, float) and r < _GOAL)
            if low:
                cases = "; ".join(f"{markdown_text(case)} {ratio:.1f}" for ratio, case in low)
                yield f"- {saved.heading}: {cases}.\n"


def _load(file: Path) -> Saved:
    fields = json.loads(file.read_text(encoding="utf-8"))
    tables = [
        Table(**table | {"columns": [Column(**column) for column in table["columns"]]})
        for table in fields.pop("tables")
    ]
    return Saved(**fields, tables=tables)


def _machine() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = found[1] if found else platform.machine()
    versions = f"Python {platform.python_version()}, maskgauge {mg.__version__}"
    return f"{cores()} cores ({processor}), Linux, {versions}"
