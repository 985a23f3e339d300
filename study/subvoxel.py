"""The error of `subvoxel` beside the best library's, on pairs that its development never saw."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import maskgauge as mg
from maskgauge.adapters.table import BUILT_IN, REFERENCE
from maskgauge.core.files import write_atomically
from maskgauge.core.table import Column, Table
from maskgauge.reference.measurement import Measurement
from maskgauge.reporting.figures.style import COLOURS, MARKERS, new_figure
from maskgauge.shapes import FAMILIES, random_case
from study.errors import Floats
from study.unseen import UNSEEN, unseen_case

TITLE = "Subvoxel beside the best library"

METRICS = ("hd", "hd95", "assd", "masd", "nsd@1", "nsd@2")
SEEDS = {2: range(90_000, 90_300), 3: range(90_000, 90_100)}
BOOTSTRAP = "Intervals are 95%, from 2,000 bootstrap resamples of the pairs."
_RESAMPLES = 2000
_DEVELOPMENT = (
    "The estimator's constants were chosen on seeds below 200 of ball, ellipsoid, box and "
    "capsule, and on anatomy. "
    "It never saw these seeds, nor shell and island, which are made of balls. "
    "Bean (a bent tube) and lens (two caps with a sharp rim) played no part in it."
)
_KINDS = {name: family.kind for name, family in FAMILIES.items()} | {
    name: kind for name, (_, kind) in UNSEEN.items()
}
_FILE = "errors.csv"


class _Group(NamedTuple):
    family: str
    ndim: int
    anisotropic: bool

    @property
    def grid(self) -> str:
        return f"{self.ndim}D {'anisotropic' if self.anisotropic else 'isotropic'}"


def _contestants() -> list[tuple[str, str]]:
    """Return (metric, preset) for subvoxel, and for each library that offers the metric."""
    found = []
    for metric in METRICS:
        names = {mg.PRESETS["subvoxel"]: "subvoxel"}
        for row in BUILT_IN:
            if row is not REFERENCE and row.call(mg.Metric.parse(metric)):
                names.setdefault(row.convention, row.name)
        found += [(metric, name) for name in names.values()]
    return found


def _errors(group: _Group) -> Floats:
    """Return each value less the truth, as (pair, contestant)."""
    contestants = [(mg.Metric.parse(metric), mg.PRESETS[name]) for metric, name in _contestants()]
    draw = unseen_case if group.family in UNSEEN else random_case
    errors = np.empty((len(SEEDS[group.ndim]), len(contestants)))
    for own, seed in zip(errors, SEEDS[group.ndim], strict=True):
        case = draw(group.family, seed, ndim=group.ndim, anisotropic=group.anisotropic)
        measurement = Measurement(case.pair)
        for index, (metric, convention) in enumerate(contestants):
            truth = case.truth(metric, "boundary")
            assert truth
            voxel = 1 if metric.kind == "nsd" else min(case.pair.spacing)
            own[index] = (measurement.value(metric, convention) - truth.value) / voxel
    return errors


def summary(errors: Floats, ours: Floats) -> dict[str, float]:
    """Return the bias, the mean absolute error, and the share of it that `ours` has."""
    picks = np.random.RandomState(0).randint(len(errors), size=(_RESAMPLES, len(errors)))
    sizes, our_sizes = np.abs(errors), np.abs(ours)
    means = sizes[picks].mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    ratio_low, ratio_high = np.percentile(our_sizes[picks].mean(axis=1) / means, [2.5, 97.5])
    return {
        "pairs": len(errors),
        "bias": errors.mean(),
        "error": sizes.mean(),
        "low": low,
        "high": high,
        "ratio": our_sizes.mean() / sizes.mean(),
        "ratio_low": ratio_low,
        "ratio_high": ratio_high,
    }


def _save(rows: list[dict[str, Any]], folder: Path) -> None:
    text = pd.DataFrame(rows).to_csv(index=False, float_format="%.5g", lineterminator="\n")
    write_atomically(folder / _FILE, text)


def _beside_the_best(folder: Path, keys: list[str]) -> Any:
    """Return the best library's row for each of `keys`, with subvoxel's columns as ``our_…``."""
    rows = pd.read_csv(folder / _FILE)
    ours = rows.convention == "subvoxel"
    best = rows.loc[rows[~ours].groupby(keys, sort=False).error.idxmin()]
    return best.merge(rows[ours].set_index(keys).add_prefix("our_"), on=keys)


def compared(row: Any) -> list[Any]:
    """Return a row of `_beside_the_best` as the cells of `COMPARED`."""
    return [
        *(row.our_error, f"{row.our_low:.3f} to {row.our_high:.3f}"),
        *(row.convention, row.error, f"{row.low:.3f} to {row.high:.3f}"),
        *(row.ratio, f"{row.ratio_low:.2f} to {row.ratio_high:.2f}"),
    ]


COMPARED = [
    *(Column(name=name) for name in ("subvoxel", "its interval")),
    *(Column(name=name) for name in ("best library", "library", "library's interval")),
    *(Column(name=name, digits=2) for name in ("ratio", "ratio's interval")),
]


def signature(study: str, conventions: Any) -> list[str]:
    return [
        f"maskgauge={mg.__version__} suite={study}",
        *(f"convention={name} {mg.PRESETS[name]}" for name in ("subvoxel", *sorted(conventions))),
    ]


def measure(folder: Path) -> None:
    """Measure every family on every kind of grid."""
    groups = [_Group(*each) for each in product(_KINDS, (2, 3), (False, True))]
    contestants = _contestants()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        measured = list(pool.map(_errors, groups))
    rows = [
        {"family": group.family, "grid": group.grid, "metric": metric, "convention": name}
        | summary(own, errors[:, contestants.index((metric, "subvoxel"))])
        for group, errors in zip(groups, measured, strict=True)
        for (metric, name), own in zip(contestants, errors.T, strict=True)
    ]
    _save(rows, folder)


def _cells(folder: Path) -> Any:
    cells = _beside_the_best(folder, ["family", "grid", "metric"])
    smooth = cells.family.map(_KINDS) == "smooth"
    cells["aim"] = np.where(smooth | ~cells.metric.isin(["hd", "hd95"]), 0.5, 1.0)
    return cells


def tables(folder: Path) -> list[Table]:
    """Return the ratios at a glance, then each metric in full."""
    cells = _cells(folder)
    notes = [
        f"Each row is {cells.pairs.max()} pairs in 2D or {cells.pairs.min()} in 3D, from seed "
        f"{SEEDS[2][0]:,} on. {_DEVELOPMENT}",
        "The best library is chosen afterwards for each cell, among those that offer the metric. "
        "Each is represented by the reference under its preset, so its faults do not count.",
        "All are held to the true value between the boundaries, weighted by length or area, with "
        "the larger direction's percentile.",
        "Every family but the 3D bean is made of planes and quadrics, as the estimator's patches "
        "are. That favours it: see the page on real anatomy too.",
    ]
    glance = Table(
        label="subvoxel-ratios",
        title="The mean absolute error of subvoxel, as a share of the best library's",
        columns=[
            Column(name=name, digits=2) for name in ("family", "grid", *METRICS, "aim missed for")
        ],
        rows=[
            [*group, *own.ratio.tolist(), ", ".join(own.metric[own.ratio > own.aim]) or None]
            for group, own in cells.groupby(["family", "grid"], sort=False)
        ],
        notes=["The aim is 0.5, or 1 for hd and hd95 on box, capsule and lens.", *notes],
        signature=signature("subvoxel", set(cells.convention)),
    )
    in_full = (
        Table(
            label=f"subvoxel-{metric.replace('@', '')}",
            title=f"The mean absolute error of {metric.upper()}, "
            + ("as a fraction" if "nsd" in metric else "in voxels (each pair's finest step)"),
            columns=[Column(name="family"), Column(name="grid"), *COMPARED],
            rows=[[row.family, row.grid, *compared(row)] for row in own.itertuples()],
            notes=[BOOTSTRAP],
            signature=signature("subvoxel", set(own.convention)),
        )
        for metric, own in cells.groupby("metric", sort=False)
    )
    return [glance, *in_full]


def findings(folder: Path) -> list[str]:
    cells = _cells(folder)
    missed, worst = cells[cells.ratio > cells.aim], cells.loc[cells.ratio.idxmax()]
    medians = cells.groupby("metric", sort=False).ratio.median()
    named = "; ".join(
        f"{r.ratio:.2f} for {r.metric} on {r.family}, {r.grid}" for r in missed.itertuples()
    )
    return [
        f"On unseen analytic shapes, subvoxel's error is {cells.ratio.median():.2f} of the best "
        f"library's at the median of {len(cells)} cells (family, grid and metric).",
        f"By metric: {', '.join(f'{metric} {ratio:.2f}' for metric, ratio in medians.items())}.",
        f"It meets its aim in {len(cells) - len(missed)} cells, "
        f"{(cells.ratio_high <= cells.aim).sum()} of them with the whole interval"
        + (f", and misses it in {len(missed)}: {named}." if len(missed) else "."),
        f"It is worse than the best library in {(cells.ratio > 1).sum()} of them. Its highest "
        f"ratio is {worst.ratio:.2f}, for {worst.metric} on {worst.family}, {worst.grid}.",
    ]


def figures(folder: Path) -> dict[str, Figure]:
    """Return every cell's ratio and interval."""
    cells = _cells(folder)
    figure = new_figure(height=6.2)
    panels = figure.subplots(3, 2, sharex=True, sharey=True).ravel()
    for axes, (metric, own) in zip(panels, cells.groupby("metric", sort=False), strict=True):
        axes.axvline(1, color="0.5", linewidth=0.6)
        axes.axvline(0.5, color="0.5", linewidth=0.6, linestyle=":")
        for index, (grid, rows) in enumerate(own.groupby("grid", sort=False)):
            heights = np.arange(len(rows)) + 0.18 * (index - 1.5)
            axes.hlines(heights, rows.ratio_low, rows.ratio_high, color=COLOURS[index])
            axes.plot(rows.ratio, heights, MARKERS[index], color=COLOURS[index], label=grid)
        axes.set_title(metric.upper())
    panels[0].set_yticks(range(len(_KINDS)), list(_KINDS))
    panels[0].set(xlim=(0, None), ylim=(len(_KINDS) - 0.5, -0.5))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("Subvoxel's error as a share of the best library's")
    return {"subvoxel-ratios": figure}
