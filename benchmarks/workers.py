"""Time `score` with one worker, two and sixteen, on many small images and on CT volumes."""

import compileall
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

import maskgauge as mg
from benchmarks.page import publish
from benchmarks.score import copies, python
from benchmarks.stopwatch import race
from maskgauge.core.table import Cell, Column, Table
from maskgauge.reference.jit.threads import cores

_SHARE_OF_THE_COMMAND = """
import contextlib, sys
from benchmarks.workers import afresh, serial_share
from maskgauge.cli.app import main
sys.argv[1:] = ["score", *sys.argv[1:], "--workers", "1"]
def command():
    with contextlib.suppress(SystemExit), afresh():
        main()
print(serial_share(command))
"""


def hearts(folder: Path, count: int) -> list[Path]:
    """Write pairs of 224 x 256 PNG files with three labels, like short-axis cardiac slices."""
    random, (rows, columns) = np.random.default_rng(0), np.indices((224, 256))
    roots = [folder / "reference", folder / "prediction"]
    for case in range(count):
        centre, radius = random.normal((112, 140), 10), random.uniform(14, 30)
        for root in roots:
            y, x = np.array([rows, columns]) - random.normal(centre, 1.2)[:, None, None]
            wobble = random.normal(0, 0.04, 3) @ np.cos(
                np.multiply.outer([2, 3, 5], np.arctan2(y, x).ravel()) + random.uniform(0, 6)
            )
            size = radius * (1 + wobble.reshape(y.shape))
            apart, beside = np.hypot(y, x), np.hypot(y / 1.4, x + 1.4 * radius)
            labels = np.select([apart < size, apart < size + 8, beside < size], [3, 2, 1])
            root.mkdir(parents=True, exist_ok=True)
            Image.fromarray(labels.astype(np.uint8)).save(root / f"{case}.png")
    return roots


@contextmanager
def afresh() -> Iterator[None]:
    """Work in an empty folder, where a job finds nothing to resume from."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def as_a_command(arguments: list[Path | str], workers: int) -> str:
    with afresh():
        return python("-m", "maskgauge", "score", *arguments, "--workers", workers)


def in_python(roots: list[Path], workers: int) -> str:
    return str(mg.score(roots[0], roots[1], workers=workers))


def serial_share(job: Callable[[], object]) -> float:
    """Return the calling thread's share of a job's CPU time, in percent. No worker shares it."""
    job()
    before, thread = time.process_time(), time.thread_time()
    job()
    return 100 * (time.thread_time() - thread) / (time.process_time() - before)


def main(
    data: Annotated[
        Path, typer.Argument(envvar="MASKGAUGE_DATA", help="The folder that holds headneck/.")
    ],
    pairs: Annotated[int, typer.Option(help="How many pairs of PNG files.")] = 3000,
    rounds: int = 5,
) -> None:
    """Time the command and `mg.score` under each number of workers."""
    compileall.compile_dir(Path(mg.__file__).parent, quiet=1)  # as pip does at install
    raters = [data / "headneck" / rater for rater in ("oncologist", "radiographer")]
    counts = sorted({1, 2, min(4, cores()), 16})
    rows: list[list[Cell]] = []
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            f"{pairs:,} PNG pairs, 3 labels": hearts(Path(folder, "png"), pairs),
            "378 CT pairs": copies(raters, Path(folder, "ct"), 6),
        }
        for name, roots in jobs.items():
            callers, shares = {}, {}
            for caller, options in {"command": [], "command, -o": ["-o", "scores.csv"]}.items():
                callers[caller] = partial(as_a_command, [*roots, *options])
                told = python("-c", _SHARE_OF_THE_COMMAND, *roots, *options)
                shares[caller] = float(told.split()[-1])
            callers["Python"] = partial(in_python, roots)
            shares["Python"] = serial_share(partial(in_python, roots, 1))
            for caller, job in callers.items():
                laps = race([partial(job, count) for count in counts], rounds)
                if len({lap.result for lap in laps}) > 1:
                    raise SystemExit(f"{name}: the output depends on the number of workers")
                seconds = [lap.seconds for lap in laps]
                rows.append([name, caller, *seconds, seconds[0] / seconds[1], shares[caller]])
    table = Table(
        label="workers",
        title="A whole scoring, by the number of workers",
        columns=[
            Column(name="job"),
            Column(name="from"),
            *(Column(name=str(count), unit="s", digits=2) for count in counts),
            Column(name="1 over 2", digits=2),
            Column(name="serial share", unit="%", digits=1),
        ],
        rows=rows,
        notes=[
            f"Five metrics under three conventions; the best of {rounds} runs. The command's time "
            "includes its start-up, and it forks its workers. With -o it also saves every value "
            "and table. The Python program is running "
            "already and has threads, so its workers are fresh interpreters. "
            "No more workers run than there are cores. The serial share is the CPU time of the "
            "thread that pairs the files, collects the results, judges the dataset and "
            "words the summary. It leaves out start-up, and the unpickling of results, which goes "
            "on while the workers run. In Python it includes the sweeps of the program's own heap."
        ],
    )
    publish(
        f"workers-{cores()}",
        f"Workers on {cores()} cores",
        "python -m benchmarks.workers DATA",
        table,
    )


if __name__ == "__main__":
    typer.run(main)
