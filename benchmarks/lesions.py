"""Lesion-wise metrics of real tumours beside exacta and panoptica, and many instances."""

import multiprocessing
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray
from scipy import ndimage

import maskgauge as mg
from benchmarks.page import publish
from benchmarks.stopwatch import Lap, lap, race
from maskgauge.adapters.table import adapter
from maskgauge.core.lesions import Lesions
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.io.reading import read
from maskgauge.harness.workers.installs import install
from maskgauge.reference.labels import LabelMap, label_measurement

Map = NDArray[Any]

REGIONS = ([1, 2, 4], [1, 4], [4])
METRICS = [mg.Metric.parse(name) for name in ("lesion-dice", "lesion-hd95")]
SPACING = (1.0, 1.0, 1.0)
# panoptica cannot group by dilation, so it is raced on its own definition.
DEFINITIONS = {
    "exacta": ("BraTS 2023", "brats-2023", "deepmind"),
    "panoptica": ("IoU of 0.5 or more", "ties=matched penalty=exclude", "panoptica"),
}
CELL = 16  # pixels across
JOBS = [
    ("pq", "iou=0.5"),
    ("pq", "match=optimal iou=0"),
    ("lesion-dice", "iou=0.5"),
    ("lesion-hd95", "penalty=exclude"),
]


def ours(reference: Map, prediction: Map, lesions: str, convention: str) -> list[float]:
    maps, choices = (LabelMap.of(reference), LabelMap.of(prediction)), Lesions.parse(lesions)
    regions = (label_measurement(*maps, labels, SPACING, lesions=choices) for labels in REGIONS)
    return [one.value(metric, mg.PRESETS[convention]) for one in regions for metric in METRICS]


def from_files(reference: Path, prediction: Path, *choices: str) -> list[float]:
    return ours(read(reference).array, read(prediction).array, *choices)


def exacta(reference: Map, prediction: Map) -> Callable[[], list[float]]:
    from exacta.lesions import brats2023, brats_regions

    maps = [
        np.ascontiguousarray(np.where(one == 4, 3, one))[None] for one in (prediction, reference)
    ]

    def job() -> list[float]:
        found = brats2023(*map(brats_regions, maps), challenge="GLI", spacing=SPACING)
        return list(np.stack([found.lesion_dice[0], found.lesion_hd95[0]], axis=1).ravel())

    return job


def panoptica(reference: Map, prediction: Map) -> Callable[[], list[float]]:
    import panoptica as library
    from panoptica.metrics import Metric
    from panoptica.utils import edge_case_handling as edges

    undefined = edges.MetricZeroTPEdgeCaseHandling(default_result=edges.EdgeCaseResult.NAN)
    evaluator = library.Panoptica_Evaluator(
        expected_input=library.InputType.SEMANTIC,
        instance_approximator=library.ConnectedComponentsInstanceApproximator(),
        instance_matcher=library.NaiveThresholdMatching(),
        instance_metrics=[Metric.DSC, Metric.HD95],
        global_metrics=[],
        edge_case_handler=edges.EdgeCaseHandler(dict.fromkeys(Metric, undefined)),
    )
    regions = [
        [np.ascontiguousarray(np.isin(one, labels), np.uint8) for one in (prediction, reference)]
        for labels in REGIONS
    ]

    def job() -> list[float]:
        found = (evaluator.evaluate(*masks, result_all=False)["ungrouped"] for masks in regions)
        return [value for one in found for value in (one.sq_dsc, one.sq_hd95)]

    return job


def _peer_lap(name: str, folder: str, reference: Map, prediction: Map) -> Lap:
    """Time a peer, in a process of its own."""
    warnings.simplefilter("ignore")
    if folder not in sys.path:
        sys.path.insert(0, folder)
    job = {"exacta": exacta, "panoptica": panoptica}[name](reference, prediction)
    return race([job], rounds=2)[0]


def tumours(data: Path) -> Iterator[list[Cell]]:
    files = [
        (one.with_name("mav.nii.gz"), one) for one in sorted(data.glob("brats_algos/*/*-20.*"))
    ]
    if not files:
        raise SystemExit(f"{data} holds no brats_algos/")
    for name, (title, *choices) in DEFINITIONS.items():
        row = adapter(name)
        assert row.side_install
        folder, laps = str(install(row.side_install, needs=row.needs).folder), []
        with multiprocessing.get_context("spawn").Pool(1) as process:
            for pair in files:
                maps = read(pair[0]).array, read(pair[1]).array
                jobs = [partial(ours, *maps, *choices), partial(from_files, *pair, *choices)]
                own, reading = race(jobs, rounds=2)
                theirs = process.apply(_peer_lap, (name, folder, *maps))
                if not np.allclose(own.result, theirs.result, rtol=1e-6, equal_nan=True):
                    raise SystemExit(f"{pair[1]}: {own.result}, and in {name} {theirs.result}")
                laps.append([own.seconds, theirs.seconds, reading.seconds])
        mine, peer, read_too = 1e3 * np.array(laps).T
        ratios = peer.sum() / mine.sum(), (peer / mine).min()
        yield [f"lesion-wise, {title}", name, mine.mean(), peer.mean(), *ratios, read_too.max()]


def cells(count: int) -> list[Map]:
    """Return two maps of touching cells, whose centres lie a few pixels apart."""
    rng, side = np.random.default_rng(0), round(CELL * count**0.5)
    centres, maps = rng.random((count, 2)) * side, []
    for _ in range(2):
        seeds = np.zeros((side, side), np.uint32)
        moved = (centres + rng.normal(0, 2, centres.shape)).clip(0, side - 1).astype(int)
        seeds[*moved.T] = rng.permutation(count) + 1
        nearest = ndimage.distance_transform_edt(seeds == 0, None, False, True)
        maps.append(seeds[*nearest])
    return maps


def instances(counts: tuple[int, ...] = (5_000, 50_000)) -> Iterator[list[Cell]]:
    images = {count: cells(count) for count in (100, *counts)}
    for metric, choices in JOBS:
        job = partial(
            mg.measure, metrics=metric, convention="monai", lesions=f"instances {choices}"
        )
        job(*images[100])
        for count in counts:
            timed, pixels = lap(partial(job, *images[count]), memory=True), images[count][0].size
            assert timed.megabytes is not None
            costs = [1e3 * timed.seconds, timed.megabytes]
            yield [metric, choices, count, *costs, *(1e6 * cost / pixels for cost in costs)]


def main(
    data: Annotated[
        Path, typer.Argument(envvar="MASKGAUGE_DATA", help="The folder that holds brats_algos/.")
    ],
) -> None:
    real = Table(
        label="lesions-speed",
        title="Lesion-wise Dice and HD95 of three tumour regions, for one 240×240×155 case",
        columns=[
            *(Column(name=name) for name in ("definition", "peer")),
            *(Column(name=name, unit="ms", digits=1) for name in ("maskgauge", "the peer")),
            *(Column(name=name, digits=1) for name in ("times faster", "in the worst case")),
            Column(name="slowest, with reading", unit="ms", digits=1),
        ],
        rows=list(tumours(data)),
        notes=[
            "Five algorithms against their fusion, on two tumours from BrainLesion/tutorials, in "
            "brats_algos/. Times are means, from arrays in memory. The last column is maskgauge's "
            "slowest case from its two .nii.gz files. panoptica cannot group lesions by dilation, "
            "so it is raced on its own definition."
        ],
    )
    many = Table(
        label="instances-speed",
        title=f"Touching cells of about {CELL}×{CELL} pixels that fill an image",
        columns=[
            *(Column(name=name) for name in ("metric", "lesions", "instances")),
            Column(name="time", unit="ms", digits=0),
            Column(name="extra memory", unit="MB", digits=0),
            Column(name="time a pixel", unit="ns", digits=0),
            Column(name="memory a pixel", unit="bytes", digits=1),
        ],
        rows=list(instances()),
    )
    publish("lesions", "Lesions and instances", "python -m benchmarks.lesions DATA", real, many)


if __name__ == "__main__":
    typer.run(main)
