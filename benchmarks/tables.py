"""The time and memory of ``maskgauge table`` and ``maskgauge report`` on a large scoring.

Run it as ``python -m benchmarks.tables [METHODS CASES LABELS]``.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.page import publish
from maskgauge.core.table import Cell, Column, Table

_SIZE = (20, 100, 30)
_CELL = 20  # pixels for each label
_ROUNDS = 2
_COMMANDS = (
    "table scores.csv",
    "table scores.csv --table paper --format tex",
    "table scores.csv --format csv",
    "report scores.csv -o report.html",
)


def write_dataset(folder: Path, methods: int, cases: int, labels: int) -> list[str]:
    """Write discs that each method moves and resizes by its own amount, and sometimes misses."""
    random, names = np.random.default_rng(0), ["ref", *(f"model-{n + 1}" for n in range(methods))]
    y, x = np.mgrid[:_CELL, :_CELL] - (_CELL - 1) / 2
    for case in range(cases):
        radii = random.uniform(3, 6.5, (labels, 1, 1))
        for number, name in enumerate(names):
            error = (number > 0) * (0.4 + number / methods / 2)
            down, across, growth = random.normal(0, 1, (3, labels, 1, 1)) * error
            discs = np.hypot(y - down, x - across) < radii + growth / 2
            discs[random.random(labels) < 0.002 * (number > 0)] = False
            values = np.arange(1, labels + 1, dtype=np.uint16)[:, None, None]
            (folder / name).mkdir(exist_ok=True)
            np.save(folder / name / f"case-{case}.npy", np.hstack(list(discs * values)))
    return names


def measured(command: str, folder: Path) -> tuple[float, float]:
    """Return a command's seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "maskgauge", *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"maskgauge {command} exited {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    methods, cases, labels = map(int, sys.argv[1:] or _SIZE)
    rows: list[list[Cell]] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        names = write_dataset(folder, methods, cases, labels)
        measured(f"score {' '.join(names)} -o scores.csv", folder)
        for command in _COMMANDS:
            rows.append([command, *min(measured(command, folder) for _ in range(_ROUNDS))])
    table = Table(
        label="tables",
        title=f"{methods} methods × {cases} cases × {labels} labels",
        columns=[
            Column(name="maskgauge"),
            Column(name="time", unit="s", digits=2),
            Column(name="peak memory", unit="MB", digits=0),
        ],
        rows=rows,
        notes=[
            "Each is the whole process, with the default five metrics and three conventions. One "
            "result in 500 is a miss, so the methods are also ranked under every empty policy."
        ],
    )
    publish("tables", "Tables and the report", "python -m benchmarks.tables", table)


if __name__ == "__main__":
    main()
