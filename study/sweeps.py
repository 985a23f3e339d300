"""The error against size, resolution, anisotropy and sub-voxel position."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maskgauge.core.table import Cell, Column, Table
from maskgauge.reporting.figures.style import COLOURS, MARKERS, new_figure
from study.errors import CONVENTIONS, INTERVALS, Chosen, Errors, Estimate, Floats, columns, load

TITLE = "Size, resolution, anisotropy and position"

_LEVELS = {
    "size": "radius (voxels)",
    "resolution": "refinement",
    "anisotropy": "coarsest step / finest",
    "phase": "offset (voxels)",
}
_METRICS = ("hd95", "assd")
_DRAWN = CONVENTIONS[:5]


def _own(errors: Errors, name: str, metric: str) -> Floats:
    """Return the errors in one unit at every level: a sweep's finest step at its first."""
    return errors.of(name, metric) * errors.trait("spacing")


def _levels(errors: Errors, sweep: str, ndim: int) -> dict[float, Chosen]:
    levels = np.where(errors.trait("ndim") == ndim, errors.trait(f"{sweep}-level"), np.nan)
    return {level: levels == level for level in np.unique(levels[~np.isnan(levels)]).tolist()}


def _sweep(errors: Errors, sweep: str) -> Table:
    rows: list[list[Cell]] = []
    for name in CONVENTIONS:
        own = [_own(errors, name, metric) for metric in _METRICS]
        for ndim in (2, 3):
            for level, among in _levels(errors, sweep, ndim).items():
                found = (n for each in own for n in errors.bias_and_error(each, among))
                rows.append([name, f"{ndim}D", f"{level:g}", int(among.sum()), *found])
    return Table(
        label=f"sweep-{sweep}",
        title=f"Error against {sweep}, in voxels{' at refinement 1' * (sweep == 'resolution')}",
        columns=[
            *(Column(name=name) for name in ("convention", "space", _LEVELS[sweep], "pairs")),
            *columns(*(f"{metric} {what}" for metric in _METRICS for what in ("bias", "error"))),
        ],
        rows=rows,
        notes=[
            "Error is the mean absolute error. Every level has the same drawn pairs.",
            INTERVALS,
        ],
        signature=errors.signature(CONVENTIONS),
    )


def _rate(errors: Errors, name: str, metric: str, ndim: int) -> Estimate:
    """Return p, where the mean absolute error falls as the spacing to the power p."""
    sizes, levels = np.abs(_own(errors, name, metric)), _levels(errors, "resolution", ndim)

    def slope(chosen: Chosen) -> float:
        means = [sizes[chosen & among].mean() for among in levels.values()]
        return -float(np.polyfit(np.log(list(levels)), np.log(means), 1)[0])

    return errors.estimate(slope, np.any(list(levels.values()), axis=0))


def _rates(errors: Errors) -> Table:
    metrics = ("hd", *_METRICS)
    return Table(
        label="convergence",
        title="Rates of convergence: the error falls as the spacing to this power",
        columns=[Column(name="convention"), Column(name="space"), *columns(*metrics, digits=2)],
        rows=[
            [name, f"{ndim}D", *(n for rate in rates for n in (rate.value, rate.margin))]
            for name in CONVENTIONS
            for ndim in (2, 3)
            for rates in [[_rate(errors, name, metric, ndim) for metric in metrics]]
        ],
        notes=[
            "The slope of the mean absolute error against the spacing, both on logarithmic scales. "
            "At 1, halving the spacing halves the error. At 0, a finer grid does not help.",
            INTERVALS,
        ],
        signature=errors.signature(CONVENTIONS),
    )


def tables(folder: Path) -> list[Table]:
    errors = load(folder)
    return [_rates(errors), *(_sweep(errors, sweep) for sweep in _LEVELS)]


def findings(folder: Path) -> list[str]:
    errors = load(folder)
    rate = partial(_rate, errors, metric="hd95", ndim=2)

    def across(sweep: str, name: str) -> tuple[list[float], list[float]]:
        levels, sizes = _levels(errors, sweep, 3), np.abs(_own(errors, name, "hd95"))
        return list(levels), [float(sizes[among].mean()) for among in levels.values()]

    def change(sweep: str, name: str) -> str:
        means = across(sweep, name)[1]
        return f"from {means[0]:.2f} to {means[-1]:.2f} under {name}"

    compared = ("monai", "deepmind", "subvoxel")
    thick, sizes = across("anisotropy", "monai")[0][-1], across("size", "monai")[0]
    moved = max(np.ptp(across("phase", name)[1]) for name in compared)
    return [
        f"In 2D the error of HD95 falls as the spacing to the power {rate('monai'):.2f} under "
        f"monai, {rate('deepmind'):.2f} under deepmind and {rate('medpy'):.2f} under medpy. "
        "A pooled percentile tends to another number, however fine the grid.",
        f"In 3D, slices {thick:g} times as thick take the mean absolute error of HD95 "
        f"(in pixels) {', '.join(change('anisotropy', name) for name in compared)}.",
        f"A radius of {sizes[-1]:g} voxels in place of {sizes[0]:g} takes it "
        f"{', '.join(change('size', name) for name in compared)}. "
        f"The sub-voxel position moves it by at most {moved:.2f} under those three.",
    ]


def _draw(axes: Axes, errors: Errors, sweep: str, metric: str, ndim: int) -> None:
    levels = _levels(errors, sweep, ndim)
    for name, colour, marker in zip(_DRAWN, COLOURS, MARKERS, strict=False):
        sizes = np.abs(_own(errors, name, metric))
        values = [sizes[among].mean() for among in levels.values()]
        size = 5.5 if name == "monai" else 3  # medpy's ASSD is the same, and lies on top
        axes.plot(list(levels), values, marker=marker, ms=size, c=colour, mfc="none", label=name)
    axes.set_yscale("log")
    if sweep in ("size", "resolution"):
        axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(list(levels), [f"{level:g}" for level in levels])
    low, high = axes.get_ylim()
    ticks = [t for t in np.outer(10.0 ** np.arange(-4, 2), (1, 2, 5)).flat if low <= t <= high]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])


def figures(folder: Path) -> dict[str, Figure]:
    errors = load(folder)
    convergence, others = new_figure(3.6), new_figure(3.6)
    for row, metric in zip(convergence.subplots(2, 2), _METRICS, strict=True):
        for axes, ndim in zip(row, (2, 3), strict=True):
            _draw(axes, errors, "resolution", metric, ndim)
            axes.set_title(f"{metric.upper()}, {ndim}D")
    convergence.supxlabel("Times finer than the coarsest grid")
    convergence.supylabel("Mean absolute error (coarsest voxels)")
    for row, metric in zip(others.subplots(2, 3, sharey="row"), _METRICS, strict=True):
        for axes, sweep in zip(row, ("size", "anisotropy", "phase"), strict=True):
            _draw(axes, errors, sweep, metric, 3)
            axes.set_xlabel(_LEVELS[sweep] if sweep != "anisotropy" else sweep)
        row[0].set_ylabel(f"Error of {metric.upper()} in 3D (voxels)")
    for figure in (convergence, others):
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3
        )
    return {"convergence": convergence, "sweeps": others}
