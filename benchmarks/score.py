"""Time `score` on a dataset beside only reading it, and on one pair beside a plain script."""

import compileall
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import SimpleITK
import typer

import maskgauge as mg
from benchmarks.page import publish
from benchmarks.stopwatch import race
from maskgauge.core.table import Cell, Column, Table
from maskgauge.reference.jit.threads import cores

_METRICS = "hd,hd95,assd,masd,nsd@2"
_ONLY_READING = """
import sys, SimpleITK
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(lambda path: SimpleITK.ReadImage(path).GetSize(), sys.argv[2:]))
"""
_PLAIN_SCRIPT = """
import sys, SimpleITK, surface_distance as sd
images = [SimpleITK.ReadImage(path) for path in sys.argv[1:]]
masks = [SimpleITK.GetArrayViewFromImage(image) > 0 for image in images]
found = sd.compute_surface_distances(*masks, images[0].GetSpacing()[::-1])
print(
    sd.compute_dice_coefficient(*masks),
    sd.compute_robust_hausdorff(found, 100),
    sd.compute_robust_hausdorff(found, 95),
    sum(sd.compute_average_surface_distance(found)) / 2,
    sd.compute_surface_dice_at_tolerance(found, 2),
)
"""
_PLAIN_METRICS = ["dice", "hd", "hd95", "masd", "nsd@2"]
_PEAK_MEMORY = """
import atexit, re
from maskgauge.cli.app import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
main()
"""


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def dataset(roots: list[Path]) -> Iterator[list[Cell]]:
    files = [path for root in roots for path in sorted(root.rglob("*.nrrd"))]

    def read_all() -> None:
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda path: SimpleITK.ReadImage(path).GetSize(), files))

    jobs: dict[str, list[Callable[[], object]]] = {
        "in Python": [
            lambda: str(mg.score(roots[0], roots[1], metrics=_METRICS.split(","))),
            read_all,
        ],
        "whole processes": [
            partial(python, "-m", "maskgauge", "score", *roots, "--metrics", _METRICS),
            partial(python, "-c", _ONLY_READING, cores(), *files),
        ],
    }
    for name, both in jobs.items():
        ours, reading = (each.seconds for each in race(both))
        yield [
            f"{len(files) // 2} pairs, {name}",
            ours,
            "only reading with SimpleITK",
            reading,
            "s",
        ]


def copies(roots: list[Path], folder: Path, count: int) -> list[Path]:
    """Return folders that each link to one of `roots` several times."""
    for root in roots:
        (folder / root.name).mkdir(parents=True)
        for copy in range(count):
            (folder / root.name / str(copy)).symlink_to(root.resolve())
    return [folder / root.name for root in roots]


def memory(roots: list[Path]) -> Iterator[list[Cell]]:
    peaks = []
    for count in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            linked = copies(roots, Path(folder), count)
            options = ["--metrics", _METRICS, "--workers", 1, "-o", Path(folder, "scores.csv")]
            peaks.append(int(python("-c", _PEAK_MEMORY, "score", *linked, *options).split()[-1]))
    once, tenfold = (peak * 1024 / 1e6 for peak in peaks)
    yield ["peak memory of one worker, ten times the pairs", tenfold, "the pairs once", once, "MB"]


def one_pair(roots: list[Path]) -> Iterator[list[Cell]]:
    case = min(roots[0].iterdir()).name
    for organ in ("Lens-Lt", "Parotid-Lt", "Lung-Lt"):
        files = [root / case / f"{organ}.nrrd" for root in roots]
        ours, script = race(
            [
                partial(
                    python,
                    "-m",
                    "maskgauge",
                    "score",
                    *files,
                    "--metrics",
                    ",".join(_PLAIN_METRICS),
                ),
                partial(python, "-c", _PLAIN_SCRIPT, *files),
            ]
        )
        rows = (
            mg.score(files[0], files[1], metrics=_PLAIN_METRICS, conventions="deepmind")
            .table()
            .rows
        )
        for row, value in zip(rows, script.result.split(), strict=True):
            if not math.isclose(float(str(row[5])), float(value), rel_tol=1e-9):
                raise SystemExit(f"{organ}: {row[4]} is {row[5]}, and {value} in the script")
        beside = "SimpleITK and surface-distance"
        yield [f"one pair ({organ}), whole processes", ours.seconds, beside, script.seconds, "s"]


def main(
    data: Annotated[
        Path, typer.Argument(envvar="MASKGAUGE_DATA", help="The folder that holds headneck/.")
    ],
) -> None:
    """Time `score` on the head-and-neck pairs."""
    roots = [data / "headneck" / rater for rater in ("oncologist", "radiographer")]
    compileall.compile_dir(Path(mg.__file__).parent, quiet=1)  # as pip does at install
    rows = [row for part in (dataset, one_pair, memory) for row in part(roots)]
    table = Table(
        label="score-speed",
        title=f"Scoring files under three conventions and five metrics, on {cores()} cores",
        columns=[
            Column(name=name, digits=2)
            for name in ("job", "ours", "beside", "theirs", "unit", "ratio")
        ],
        rows=[[*row, float(str(row[1])) / float(str(row[3]))] for row in rows],
        notes=["Times are the best of five interleaved runs. A ratio below 1 is in our favour."],
    )
    publish("score", "Scoring files", "python -m benchmarks.score DATA", table)


if __name__ == "__main__":
    typer.run(main)
