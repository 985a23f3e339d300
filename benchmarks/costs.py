"""What maskgauge costs on its own: memory, growth with size, start-up and compilation."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import maskgauge as mg
from benchmarks.cases import organ
from benchmarks.page import publish
from benchmarks.stopwatch import lap, race
from maskgauge.core.table import Cell, Column, Table

_METRICS = ["hd", "hd95", "assd", "masd", "nsd@2", "dice"]
_FIRST_USE = """
import numpy as np, maskgauge as mg
mask = np.zeros((9, 70, 70), bool)
mask[2:6, 3:9, 3:9] = True
mg.compare(mask, mask[:, ::-1].copy(order="F"), ["hd", "dice"], {conventions})
"""


def memory() -> Iterator[list[Cell]]:
    reference, prediction = (organ((512,) * 3, (170, 180, 190), seed) for seed in (0, 1))
    for convention in ("skimage", "monai", "deepmind", "meshmetrics", "subvoxel"):
        job = partial(mg.measure, reference, prediction, _METRICS, convention=convention)
        job()
        extra = lap(job, memory=True).megabytes
        yield [
            f"extra memory on a 512³ pair, {convention}",
            extra,
            "the masks",
            2 * 512**3 / 1e6,
            "MB",
        ]


def growth() -> Iterator[list[Cell]]:
    for name, shift in [("close", 0.0), ("far", 0.15)]:
        jobs = []
        for side in (200, round(200 * 10 ** (1 / 3))):
            shape, radii = (side,) * 3, (side // 4,) * 3
            masks = organ(shape, radii, 0), organ(shape, radii, 1, round(shift * side))
            jobs.append(partial(mg.measure, *masks, _METRICS, convention="monai"))
        small, large = race(jobs)
        yield [
            f"a {name} pair, ten times the volume",
            1e3 * large.seconds,
            "200³",
            1e3 * small.seconds,
            "ms",
        ]


def start_up() -> Iterator[list[Cell]]:
    compileall.compile_dir(Path(mg.__file__).parent, quiet=1)  # as pip does at install
    commands = [["-m", "maskgauge", "--help"], ["-c", "import numpy"]]
    ours, numpy = race((partial(_python, *command) for command in commands), rounds=10)
    yield ["maskgauge --help", 1e3 * ours.seconds, "importing NumPy", 1e3 * numpy.seconds, "ms"]


def compilation() -> Iterator[list[Cell]]:
    for name, conventions in [
        ("monai, medpy, deepmind", ["monai", "deepmind"]),
        ("every preset", [*mg.PRESETS]),
    ]:
        with tempfile.TemporaryDirectory() as empty:
            job = partial(
                _python, "-c", _FIRST_USE.format(conventions=conventions), NUMBA_CACHE_DIR=empty
            )
            first, later = lap(job), lap(job)
        yield [f"the first process, {name}", first.seconds, "the second", later.seconds, "s"]


def _python(*arguments: str, **variables: str) -> None:
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


if __name__ == "__main__":
    columns = [("cost", 1), ("measured", 1), ("beside", 1), ("which is", 1), ("unit", 1)]
    table = Table(
        label="costs",
        title="Memory, growth, start-up and compilation",
        columns=[Column(name=name, digits=digits) for name, digits in columns],
        rows=[*memory(), *growth(), *start_up(), *compilation()],
        notes=[
            "Each call measures six metrics. The first process compiles the kernels that it uses.",
            "subvoxel holds a polynomial for each face of the boundary, for both masks at once. "
            "Peak memory varies by tens of MB with the timing of the threads.",
        ],
    )
    publish("costs", "Memory, growth and start-up", "python -m benchmarks.costs", table)
