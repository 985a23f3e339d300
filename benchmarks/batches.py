"""Tensors as a training loop has them, beside exacta: batches on the CPU, or all on a GPU."""

import importlib
import statistics
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer

import maskgauge as mg
from benchmarks.cases import CT_SPACING, Mask, abdomens, generated, hearts
from benchmarks.page import publish
from benchmarks.speed import real
from benchmarks.stopwatch import race
from maskgauge.adapters.table import adapter
from maskgauge.core.table import Cell, Column, Table
from maskgauge.harness.workers.installs import install

Job = tuple[str, Mask, Mask, tuple[float, ...], int]  # a batch, its spacing and its labels
Row = tuple[str, float, float, float]

_FOUR = {"dice": "dice", "hd95": "hd95", "assd": "assd", "nsd@2": "nsd"}  # with exacta's names
_LARGE = 1_000_000  # voxels


def batches() -> Iterator[Job]:
    yield "64 images, three labels", hearts(64, 0), hearts(64, 1), (1.2, 1.2), 3
    yield "4 CT volumes, four labels", abdomens(4, 0), abdomens(4, 1), CT_SPACING, 4


def pairs(folder: Path | None) -> Iterator[Job]:
    for case in real(folder) if folder else generated(1):
        if (case.metric, case.points) == ("hd95", "face-border"):
            reference, prediction = case.masks()
            if reference.size > _LARGE and reference.flags.c_contiguous:
                yield case.name, reference[None], prediction[None], case.spacing, case.labels


def timed(job: Job, device: str, metrics: dict[str, str]) -> Row:
    """Race on tensors that are already on the device, until the values are on the host."""
    name, *arrays, spacing, labels = job
    reference, prediction = (torch.from_numpy(array).to(device) for array in arrays)
    options: dict[str, Any] = {"num_classes": labels + 1, "include_background": False}
    masks = prediction, reference
    if labels == 1:
        options, masks = {"input_format": "one-hot"}, (prediction[None], reference[None])
    asked = {own: {"tolerance": 2} if own == "nsd" else {} for own in metrics.values()}
    exacta = importlib.import_module("exacta.functional")

    def theirs() -> list[Any]:
        found = exacta.evaluate(*masks, metrics=asked, spacing=spacing, **options)
        return [found[own].cpu().numpy() for own in asked]

    def ours() -> list[Any]:
        given: Any = {"metrics": metrics, "convention": "exacta", "spacing": spacing}
        if labels == 1:
            return [*mg.measure(reference[0], prediction[0], **given).values()]
        return [*mg.measure_batch(reference, prediction, **given).values()]

    if not np.allclose(np.ravel(ours()), np.ravel(theirs()), rtol=1e-9, atol=0):
        raise SystemExit(f"the values differ on {name}")
    own, other = (1e3 * lap.seconds for lap in race([ours, theirs], rounds=3))
    return name, own, other, other / own


def table(label: str, title: str, rows: list[Row], *notes: str) -> Table:
    times = [Column(name=name, unit="ms", digits=2) for name in ("maskgauge", "exacta")]
    columns = [Column(name="case"), *times, Column(name="times faster", digits=1)]
    cells: list[list[Cell]] = [list(row) for row in rows]
    return Table(label=label, title=title, columns=columns, rows=cells, notes=notes)


def on_the_cpu() -> None:
    rows = [
        timed((f"{name}, {words}", *rest), "cpu", metrics)  # type: ignore[arg-type]
        for name, *rest in batches()
        for words, metrics in [("HD95", {"hd95": "hd95"}), ("four metrics", _FOUR)]
    ]
    note = "The images are 224 × 256, in int64. The four metrics are Dice, HD95, ASSD and NSD."
    found = table("speed-batches", "measure_batch on CPU tensors", rows, note)
    publish("batches", "Batches", "python -m benchmarks.batches", found)


def on_a_gpu(folder: Path) -> None:
    made, organs, whole = (
        [timed(job, "cuda", {"hd95": "hd95"}) for job in jobs]
        for jobs in (pairs(None), pairs(folder), batches())
    )
    organs.sort(key=lambda row: row[3])
    shown = [
        (f"real organs: the {word} ratio, {Path(name).stem}", *times)
        for word, at in [("lowest", 0), ("median", len(organs) // 2), ("highest", -1)]
        for name, *times in [organs[at]]
    ]
    means = [statistics.geometric_mean(row[3] for row in rows) for rows in (organs, made)]
    found = table(
        "speed-gpu",
        "HD95 of tensors on a GPU, beside exacta's CUDA path",
        [*shown, *made, *whole],  # type: ignore[list-item]
        f"Geometric means: {means[0]:.1f} times on {len(organs)} real pairs, and {means[1]:.1f} on "
        f"the {len(made)} generated pairs. maskgauge copies a box and searches on the CPU, so its "
        "times depend on the number of cores.",
    )
    command = f"python -m benchmarks.batches --gpu DATA/{folder.name}"
    publish("gpu", "Tensors on a GPU", command, found, card=torch.cuda.get_device_name())


def main(
    gpu: Annotated[Path | None, typer.Option(help="Use CUDA, and these real pairs too.")] = None,
) -> None:
    """Print the timings as Markdown. Stop if exacta's values differ from maskgauge's."""
    if not find_spec("exacta"):
        row = adapter("exacta")
        sys.path.insert(0, str(install(row.side_install, needs=row.needs).folder))
    on_a_gpu(gpu) if gpu else on_the_cpu()


if __name__ == "__main__":
    typer.run(main)
