"""How far each convention lies from the truth on real anatomy, by organ size and grid."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import maskgauge as mg
from maskgauge.core.files import write_atomically
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.thinness import EDGES, ERRORS, TOO_THIN, thinness
from maskgauge.reference.measurement import Measurement
from maskgauge.reporting.figures.style import COLOURS, MARKERS, new_figure
from study import organs
from study.errors import CONVENTIONS, columns
from study.headneck import CREDIT
from study.organs import GRIDS, THIN_MM, TUNING_ORGANS, TUNING_SCAN
from study.subvoxel import signature, summary

TITLE = "True values on real anatomy"

SIZES = ("larger", "thin")
USUAL_GRID = "2.5×0.98×0.98"
_FILE = "errors.csv"
_COMPARED = ("hd", "hd95", "assd", "nsd@1")
# The other conventions differ from monai's in their percentiles alone.
_POINTS = ("monai", "segmetrics", "deepmind", "meshmetrics", "subvoxel")
_DRAWN = ("monai", "medpy", "deepmind", "meshmetrics", "subvoxel")
_RASTER = ("monai", "deepmind", "meshmetrics")
_SOURCES = {"raters": "two raters' outlines", "models": "modelled organs"}
_AIMS = {"larger": (0.4, 1.0), "thin": (1.0, 1.3)}
_SIZE = (
    f"An organ is thin if its mean chord, four times its volume over its area, is under "
    f"{THIN_MM:g} mm. Grids are in mm."
)
_INTERVALS = (
    "Each shape counts alike. Intervals are 95%, from 2,000 bootstrap resamples of the shapes, and "
    "± is half of one. Organs of one scan are not independent, so the intervals are on the short "
    "side."
)
_METHOD = (
    "Raters: both raters' masks are blurred with a Gaussian of 1 mm, sampled every 0.5 mm and "
    "meshed at one half. This assumes that an organ is as smooth as that. It removes finer detail, "
    "shrinks thin parts and keeps some of the 2.5 mm slices' terraces, so the truth is that of a "
    "plausible organ and not of the patient's.",
    "Models: each watertight part of four organs of the Visible Human Male is paired with two "
    "smooth deformations of itself, of about 1 mm. They were never on a grid, but have flat "
    "facets. Most of the thin ones are walls: of the liver, the gallbladder and the pelvic bones.",
    "The truths are area-weighted distances between the meshes, to about 0.01 mm. Each pair is "
    "rasterized on 1 to 10 randomly turned grids of each spacing, more for a small organ. "
    "Libraries are represented by maskgauge under their presets.",
    CREDIT,
    "Meshes from hubmapconsortium/ccf-3d-reference-object-library (CC BY 4.0).",
)


def _conventions(metric: str) -> tuple[str, ...]:
    return {"hd95": CONVENTIONS, "dice": ("monai",)}.get(metric, _POINTS)


def rows_of(pair: organs.Sampled) -> Iterator[dict[str, Any]]:
    """Yield each raster's values less the truths, by ``CONVENTION METRIC``."""
    about = {"source": pair.source, "shape": pair.name, "organ": pair.organ, "chord": pair.chord}
    for grid, masks in pair.masks:
        measurement = Measurement(masks)
        area = measurement.distances(mg.PRESETS["deepmind"])[0].weight
        found = thinness(int(masks.reference.sum()), area, masks.spacing)
        assert found
        yield (
            about
            | {"vanished": pair.vanished, "grid": grid, "steps": found.steps}
            | {
                f"{name} {metric}": measurement.value(metric, mg.PRESETS[name]) - truth.value
                for metric, truth in zip(organs.METRICS, pair.truths, strict=True)
                for name in _conventions(str(metric))
            }
        )


def save(rows: Iterable[dict[str, Any]], folder: Path) -> None:
    text = pd.DataFrame(rows).to_csv(index=False, float_format="%.3g", lineterminator="\n")
    write_atomically(folder / _FILE, text)


def measure(folder: Path) -> None:
    """Measure the scans that the tuning never saw, and the modelled organs."""
    pairs = map(organs.sampled, chain(organs.raters(tuning=False), organs.models()))
    save(chain.from_iterable(map(rows_of, pairs)), folder)


@cache
def _load(folder: Path) -> Any:
    rows = pd.read_csv(folder / _FILE)
    rows["size"] = np.where(rows.chord < THIN_MM, "thin", "larger")
    # A model's deformations are one shape.
    rows["whole"] = rows["shape"].where(rows.source == "raters", rows["shape"].str[:-2])
    return rows


def _among(folder: Path, **wanted: str) -> Any:
    rows = _load(folder)
    return rows[(rows[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def _summary(rows: Any, name: str, metric: str) -> dict[str, float]:
    """Return `summary` of each shape's mean absolute error, beside subvoxel's."""
    both = rows[[f"{name} {metric}", f"subvoxel {metric}"]].abs().groupby(rows.whole).mean()
    bias = rows[f"{name} {metric}"].groupby(rows.whole).mean().mean()
    return summary(*both.to_numpy().T) | {"bias": bias}


def _errors(rows: Any, names: Iterable[str], metric: str) -> Any:
    """Return the mean absolute error under each convention."""
    own = rows[[f"{name} {metric}" for name in names]].set_axis(list(names), axis=1)
    return own.abs().groupby(rows.whole).mean().mean()


def usual_errors(folder: Path, size: str) -> Any:
    """Return HD95's mean absolute error by convention, on the raters' organs at 2.5 mm slices."""
    return _errors(_among(folder, source="raters", size=size, grid=USUAL_GRID), CONVENTIONS, "hd95")


def usual_scope(folder: Path) -> str:
    """Return a sentence on the pairs behind `usual_errors`."""
    counts = [_among(folder, source="raters", size=size).whole.nunique() for size in SIZES]
    return (
        f"Organs: two raters' smoothed outlines of {counts[0]} larger and {counts[1]} thin organs "
        f"of the head and neck, on turned grids of {USUAL_GRID} mm."
    )


def _cells(rows: Any) -> Iterator[tuple[str, str, str, dict[str, float]]]:
    """Yield each grid and metric, with the best library there and its summary."""
    for grid, metric in product(GRIDS, _COMPARED):
        own = rows[rows.grid == grid]
        best = _errors(own, _conventions(metric), metric).drop("subvoxel").idxmin()
        yield grid, metric, best, _summary(own, best, metric)


def _sources(folder: Path) -> dict[str, Any]:
    found = {source: _among(folder, source=source) for source in _SOURCES}
    unseen = found["raters"][~found["raters"].organ.isin(TUNING_ORGANS)]
    return found | {"both": _load(folder), "raters, unseen organs": unseen}


@cache
def _groups(folder: Path) -> dict[tuple[str, str], list[tuple[str, str, str, dict[str, float]]]]:
    return {
        (name, size): list(_cells(own[own["size"] == size]))
        for size in SIZES
        for name, own in _sources(folder).items()
    }


def _table(
    label: str, title: str, columns: list[Column], rows: list[list[Cell]], *notes: str
) -> Table:
    named = signature("anatomy", set(CONVENTIONS) - {"subvoxel"})
    return Table(label=label, title=title, columns=columns, rows=rows, notes=notes, signature=named)


def _by_grid(folder: Path, metric: str) -> Table:
    names = [name for name in _DRAWN if name in _conventions(metric)]
    rows: list[list[Cell]] = []
    for source, size, grid in product(_SOURCES, SIZES, GRIDS):
        own = _among(folder, source=source, size=size, grid=grid)
        found = [_summary(own, name, metric) for name in names]
        cells = (n for each in found for n in (each["error"], (each["high"] - each["low"]) / 2))
        rows.append([source, size, grid, own.whole.nunique(), *map(float, cells)])
    heading = [Column(name=name) for name in ("source", "organs", "grid", "shapes")]
    lost = int(_load(folder).groupby("shape").vanished.first().sum())
    left_out = (
        f"{len(_load(folder)):,} pairs of masks. {lost} more are left out, as a mask is empty."
    )
    return _table(
        f"anatomy-{metric.replace('@', '')}",
        f"The mean absolute error of {metric.upper()}, "
        + ("as a fraction" if "nsd" in metric else "in mm"),
        [*heading, *columns(*names, digits=2 if "hd" in metric else 3)],
        rows,
        *((_SIZE, left_out, _INTERVALS, *_METHOD) if metric == "hd95" else ()),
    )


def _by_organ(folder: Path) -> Table:
    rows: list[list[Cell]] = []
    for (source, organ), own in _among(folder, grid=USUAL_GRID).groupby(["source", "organ"]):
        found = (_summary(own, name, "hd95") for name in _DRAWN)
        cells = (float(each[key]) for each in found for key in ("bias", "error"))
        rows.append([organ, source, float(own.chord.mean()), *cells])
    heading = [Column(name="organ"), Column(name="source"), Column(name="mean chord", digits=1)]
    return _table(
        "anatomy-organs",
        f"The bias and the mean absolute error of HD95 by organ at {USUAL_GRID}, in mm",
        heading + [Column(name=f"{n} {of}", digits=2) for n in _DRAWN for of in ("bias", "error")],
        sorted(rows, key=lambda row: (row[1] != "raters", -float(row[2] or 0))),
        "A row has only 1 to 4 shapes, so it shows those shapes more than the organ in general.",
    )


def _shares(folder: Path) -> list[Table]:
    glance: list[list[Cell]] = []
    in_full: list[list[Cell]] = []
    for (name, size), cells in _groups(folder).items():
        shares = [float(found["ratio"]) for *_, found in cells]
        grid, metric, best, _ = cells[int(np.argmax(shares))]
        own = _sources(folder)[name].query("size == @size and grid == @grid")
        both = own[[f"subvoxel {metric}", f"{best} {metric}"]].abs().groupby(own.whole).mean()
        shape = (both.iloc[:, 0] - both.iloc[:, 1]).idxmax()
        ours, theirs = both.drop(shape).mean()
        aims = " and ".join(map("{:g}".format, _AIMS[size]))
        worst: list[Cell] = [max(shares), f"{metric} at {grid}", shape, float(ours / theirs)]
        glance.append([size, name, aims, float(np.median(shares)), *worst])
        in_full += [
            [size, name, grid, metric, best, float(found["error"]), float(found["ratio"]), interval]
            for grid, metric, best, found in cells * (name in _SOURCES)
            for interval in [f"{found['ratio_low']:.2f} to {found['ratio_high']:.2f}"]
        ]
    first = ("organs", "source", "aim", "median", "worst", "its cell", "its worst shape", "without")
    second = (
        "organs",
        "source",
        "grid",
        "metric",
        "best library",
        "its error",
        "share",
        "interval",
    )
    return [
        _table(
            "anatomy-shares",
            "The mean absolute error of subvoxel, as a share of the best library's",
            [Column(name=name, digits=2) for name in first],
            glance,
            f"Each row is {len(GRIDS) * len(_COMPARED)} cells: four grids by "
            f"{', '.join(_COMPARED)}. The best library is chosen afterwards for each cell. "
            "Without is the worst cell's share without its worst shape.",
            f"The tuning of subvoxel saw none of these scans or models. Of scan {TUNING_SCAN} "
            f"it saw {', '.join(TUNING_ORGANS)}; unseen organs are all the others. It also saw "
            "models' outputs on other body parts, and walls made from them.",
        ),
        _table(
            "anatomy-cells",
            "Subvoxel's share of the best library's error, in each cell",
            [Column(name=name, digits=3 if name == "its error" else 2) for name in second],
            in_full,
            _INTERVALS,
        ),
    ]


def raster_errors(folder: Path) -> Table:
    """Return the table that ``score`` quotes for a thin label."""
    found = _among(folder, source="raters")
    side = found.grid.map({name: np.prod(spacing) ** (1 / 3) for name, spacing in GRIDS.items()})
    errors = pd.DataFrame(
        {
            metric: found[[f"{name} {metric}" for name in _RASTER if name in _conventions(metric)]]
            .abs()
            .mean(axis=1)
            / side ** mg.Metric.parse(metric).length_power
            for metric in ERRORS
        }
    )
    classes = np.digitize(found.steps, EDGES)
    means = errors.groupby([classes, found.whole, found.grid]).mean().groupby(level=0)
    names = [
        f"under {EDGES[0]:g}",
        *map("{:g} to {:g}".format, EDGES, EDGES[1:]),
        f"over {EDGES[-1]:g}",
    ]
    return _table(
        "anatomy-thinness",
        "The raster's mean absolute error, by how many steps an organ is across",
        [Column(name=name) for name in ("steps across", "shapes × grids", *ERRORS)],
        [
            [name, len(own), *own.mean().tolist()]
            for name, (_, own) in zip(names, means, strict=True)
        ],
        "Steps across is the reference mask's mean chord over the grid's coarsest step. Distances "
        "are in the side of a cube with one voxel's volume. Each is the mean of "
        f"{', '.join(_RASTER)} on the raters' organs. Under {TOO_THIN:g} steps, "
        "maskgauge score calls a label too thin, and quotes this table.",
    )


def tables(folder: Path) -> list[Table]:
    hd95, *others = (_by_grid(folder, metric) for metric in ("hd95", "hd", "assd", "nsd@1"))
    glance, in_full = _shares(folder)
    return [hd95, _by_organ(folder), glance, *others, in_full, raster_errors(folder)]


def findings(folder: Path) -> list[str]:
    def span(rows: Any) -> str:
        errors = _errors(rows, CONVENTIONS, "hd95")
        ours, theirs = errors["subvoxel"], errors.drop("subvoxel")
        return (
            f"{theirs.min():.2f} mm ({theirs.idxmin()}) to {theirs.max():.2f} mm "
            f"({theirs.idxmax()}), and by {ours:.2f} mm under subvoxel"
        )

    def share(size: str) -> str:
        told = []
        for source, words in _SOURCES.items():
            shares = [found["ratio"] for *_, found in _groups(folder)[source, size]]
            told.append(f"{np.median(shares):.2f} and {max(shares):.2f} on {words}")
        return (
            f"On the {size} organs, subvoxel's error as a share of the best library's is, at the "
            f"median and at worst, {', and '.join(told)}. The aim is "
            f"{' and '.join(map('{:g}'.format, _AIMS[size]))}."
        )

    usual = {"source": "raters", "grid": USUAL_GRID}
    parotids = _among(folder, organ="Parotid", **usual)
    coarse = _among(folder, size="thin", grid="5×0.8×0.8")
    ours, plain = (_summary(coarse, name, "assd")["bias"] for name in ("subvoxel", "meshmetrics"))
    cells = [
        found for key, own in _groups(folder).items() if key[0] in _SOURCES for *_, found in own
    ]
    larger = _among(folder, source="raters", size="larger")
    alike = larger["subvoxel hd"].corr(larger["meshmetrics hd"])
    scatter = [
        _summary(larger[larger.grid == grid], "subvoxel", metric)
        for grid, metric in product(GRIDS, _COMPARED)
    ]
    shares = np.reshape([c[3]["ratio"] for c in _groups(folder)["raters", "larger"]], (2, -1))
    fine, thick = np.median(shares, axis=1)
    return [
        f"At 2.5 mm slices, HD95 on a parotid is off by {span(parotids)}.",
        f"On all the larger organs it is off by {span(_among(folder, size='larger', **usual))}.",
        f"On the thin ones it is off by {span(_among(folder, size='thin', **usual))}.",
        *map(share, SIZES),
        f"With its whole interval, subvoxel is closer than the best library in "
        f"{sum(each['ratio_high'] < 1 for each in cells)} of {len(cells)} cells, and farther in "
        f"{sum(each['ratio_low'] > 1 for each in cells)}.",
        "HD resists: it is decided by one tip or groove, which may fall between the voxel "
        f"centres. On the raters' larger organs, the errors of subvoxel and of meshmetrics have a "
        f"correlation of {alike:.2f}, so much of each is the raster's.",
        f"On those organs the median share is {fine:.2f} on the two finer grids, and {thick:.2f} "
        "on the coarser. A mask does not say where the boundary passes between two centres, and an "
        "organ bends too often for its other voxels to tell. What is left is mostly scatter: "
        "in the median cell, subvoxel's bias is "
        f"{np.median([abs(each['bias']) / each['error'] for each in scatter]):.2f} of its error.",
        "On thin organs each mask loses other parts, which lengthens the distances. Subvoxel takes "
        f"that back on average: at 5 mm slices ASSD's bias is {ours:+.2f} mm, and {plain:+.2f} mm "
        "under meshmetrics. It cannot restore what one organ has lost.",
    ]


def figures(folder: Path) -> dict[str, Figure]:
    """Return HD95's error and its interval, by source, size and grid."""
    figure = new_figure(height=3.9)
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (source, size) in zip(panels.ravel(), product(_SOURCES, SIZES), strict=True):
        for index, name in enumerate(_DRAWN):
            cells = (_among(folder, source=source, size=size, grid=grid) for grid in GRIDS)
            found = pd.DataFrame([_summary(own, name, "hd95") for own in cells])
            places = np.arange(len(GRIDS)) + 0.14 * (index - 2)
            axes.vlines(places, found.low, found.high, color=COLOURS[index])
            axes.plot(places, found.error, MARKERS[index], color=COLOURS[index], label=name)
        axes.set(title=f"{size.capitalize()} organs, {source}", yscale="log")
        axes.set_xticks(range(len(GRIDS)), list(GRIDS), rotation=30, ha="right")
    panels[0, 0].yaxis.set_major_formatter("{x:g}")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supylabel("Mean absolute error of HD95 (mm)")
    figure.supxlabel("Grid (mm)")
    return {"anatomy": figure}
