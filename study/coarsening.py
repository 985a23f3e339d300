"""Which convention best recovers its own fine-grid values from coarsened real masks."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import maskgauge as mg
from maskgauge.core.pair import MaskPair
from maskgauge.core.table import Column, Table
from maskgauge.datasets.io.reading import read
from maskgauge.reference.measurement import Measurement
from study.errors import Floats
from study.headneck import CONVENTIONS, CREDIT, METRICS
from study.subvoxel import (
    BOOTSTRAP,
    COMPARED,
    beside_the_best,
    compared,
    load,
    save,
    signature,
    summary,
)

TITLE = "Coarsened real masks"

Mask = NDArray[np.bool_]
Factors = tuple[int, ...]


def sampled(mask: Mask, factors: Factors) -> Mask:
    """Keep one voxel of each block."""
    return mask[tuple(slice(factor // 2, None, factor) for factor in factors)]


def voted(mask: Mask, factors: Factors) -> Mask:
    """Keep the majority of each block. The factors are odd, so there is no tie."""
    return sampled(ndimage.uniform_filter(mask, factors, np.float32, "constant") > 0.5, factors)


# Factors are for (slice, row, column).
_COARSENINGS: dict[str, tuple[Callable[[Mask, Factors], Mask], Factors]] = {
    "every 2nd slice": (sampled, (2, 1, 1)),
    "every 2nd row and column": (sampled, (1, 2, 2)),
    "every 2nd voxel each way": (sampled, (2, 2, 2)),
    "majority of 3×3 in a slice": (voted, (1, 3, 3)),
}
_BLOCK = 6  # a multiple of every factor


def _pairs() -> Iterator[MaskPair]:
    """Yield the two raters' masks of each organ that both drew, cropped to whole blocks."""
    if "MASKGAUGE_DATA" not in os.environ:
        raise mg.MaskgaugeError("set MASKGAUGE_DATA to the folder that holds headneck/")
    root = Path(os.environ["MASKGAUGE_DATA"], "headneck")
    files = sorted((root / "oncologist").glob("*/*.nrrd"))
    if not files:
        raise mg.MaskgaugeError(f"there are no masks in {root / 'oncologist'}")
    for file in files:
        images = read(file), read(root / "radiographer" / file.parent.name / file.name)
        assert images[0].spacing
        order = np.argsort(images[0].spacing, kind="stable")[::-1]  # slices first
        first, second = (image.array.transpose(order) != 0 for image in images)
        if first.any() and second.any():
            (tight,) = ndimage.find_objects((first | second).view(np.uint8))
            box = tuple(slice(s.start - s.start % _BLOCK, s.stop + _BLOCK) for s in tight)
            yield MaskPair.of(first[box], second[box], np.take(images[0].spacing, order))


def _values(pair: MaskPair) -> Floats:
    """Return the values as (metric, convention)."""
    measurement = Measurement(pair)
    return np.array(
        [
            [measurement.value(mg.Metric.parse(metric), mg.PRESETS[name]) for name in CONVENTIONS]
            for metric in METRICS
        ]
    )


def measure(folder: Path) -> None:
    """Measure each pair on its own grid and on the coarser ones."""
    changes: dict[str, list[Floats]] = {name: [] for name in _COARSENINGS}
    for pair in _pairs():
        fine = _values(pair)
        for name, (coarsen, factors) in _COARSENINGS.items():
            masks = coarsen(pair.reference, factors), coarsen(pair.prediction, factors)
            if all(mask.any() for mask in masks):
                coarse = MaskPair.of(*masks, np.multiply(pair.spacing, factors))
                changes[name].append(_values(coarse) - fine)
    save(
        [
            {"coarsening": name, "metric": metric, "convention": convention}
            | summary(own, errors[CONVENTIONS.index("subvoxel")])
            for name, found in changes.items()
            for metric, errors in zip(METRICS, np.stack(found, axis=-1), strict=True)
            for convention, own in zip(CONVENTIONS, errors, strict=True)
        ],
        folder,
    )


def _cells(folder: Path) -> Any:
    return beside_the_best(folder, ["coarsening", "metric"])


def tables(folder: Path) -> list[Table]:
    """Return subvoxel beside the steadiest library, then every convention."""
    cells, rows = _cells(folder), load(folder)
    notes = [
        "Each convention is held to its own value on the fine grid, which is not the truth. "
        "Distances are in mm, and nsd is a fraction. A pair is left out where a mask vanishes.",
        "Libraries are represented by the reference under their presets.",
        "The estimator's constants were chosen partly on coarsened masks of scan 0522c0017, "
        "one of the three.",
        CREDIT,
    ]
    heading = [Column(name="coarsening"), Column(name="metric")]
    return [
        Table(
            label="coarsening-ratios",
            title="The mean absolute change on coarsening, beside the steadiest library's",
            columns=[*heading, Column(name="pairs"), *COMPARED],
            rows=[[r.coarsening, r.metric, r.pairs, *compared(r)] for r in cells.itertuples()],
            notes=[f"{BOOTSTRAP} Organs of one scan are not independent.", *notes],
            signature=signature("coarsening", set(cells.convention)),
        ),
        Table(
            label="coarsening-conventions",
            title="The mean absolute change on coarsening under each convention",
            columns=[*heading, *(Column(name=name) for name in CONVENTIONS)],
            rows=[
                [*cell, *own.error.tolist()]
                for cell, own in rows.groupby(["coarsening", "metric"], sort=False)
            ],
            notes=notes,
            signature=signature("coarsening", set(CONVENTIONS) - {"subvoxel"}),
        ),
    ]


def findings(folder: Path) -> list[str]:
    cells, rows = _cells(folder), load(folder)
    winners = rows.loc[rows.groupby(["coarsening", "metric"]).error.idxmin()].convention
    wins = ", ".join(f"{name} {count}" for name, count in winners.value_counts().items())
    return [
        f"On coarsened head-and-neck masks, subvoxel's values move {cells.ratio.median():.2f} "
        f"times as far as the steadiest library's, at the median of {len(cells)} cells "
        f"({cells.ratio.min():.2f} to {cells.ratio.max():.2f}).",
        f"With the whole interval, it is steadier in {(cells.ratio_high < 1).sum()} of them and "
        f"less steady in {(cells.ratio_low > 1).sum()}.",
        f"Cells in which each convention moves least: {wins}.",
    ]
