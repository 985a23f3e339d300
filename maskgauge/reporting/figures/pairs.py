"""One 2D pair, as the conventions see it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from maskgauge.core.convention import PRESETS, Convention
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.reference.distances import Directed, Floats, pooled
from maskgauge.reference.measurement import Measurement
from maskgauge.reporting.figures.style import COLOURS, MARKERS, new_figure
from maskgauge.shapes.shape import Shape

_POINTS = (
    *(Convention(points=points) for points in ("filled", "face-border", "full-border")),
    *(PRESETS[name] for name in ("deepmind", "meshmetrics", "subvoxel")),
)
_COMPARED = ("monai", "medpy", "deepmind")
_HD95 = Metric.parse("hd95")


def picked_points(shape: Shape, grid: tuple[int, int]) -> Figure:
    """Draw the points that each convention picks for `shape`, over its true outline."""
    mask = shape.rasterize(grid, (1.0, 1.0))
    # Against a mask that it does not meet, every point of a filled mask is listed.
    corner = np.zeros_like(mask)
    corner[0, 0] = True
    pair = MaskPair.of(mask, corner)
    measurement = Measurement(pair)
    figure = new_figure(2.3)
    for axes, convention in zip(figure.subplots(2, 3).flat, _POINTS, strict=True):
        _voxels(axes, pair, mask, ["white", "0.87"])
        for curve in shape.outline():
            axes.plot(curve[:, 1], curve[:, 0], color="black", linewidth=0.6)
        rows, columns = measurement.points(convention)[0].T
        weights = measurement.distances(convention)[0].weights
        areas = 4 if weights is None else 4 * weights / weights.mean()
        axes.scatter(columns, rows, areas, color=COLOURS[1], linewidths=0, zorder=3)
        (top, left), (bottom, right) = shape.bounds
        axes.set(xlim=(left - 0.7, right + 0.7), ylim=(bottom + 0.7, top - 0.7))
        axes.set_title(convention.points, pad=2)
    figure.supxlabel("Black: the true outline. A dot's area is its weight.")
    return figure


def pair_distances(pair: MaskPair, truth: float) -> Figure:
    """Draw where the worst distance lies, and each convention's distances with their HD95."""
    measurement = Measurement(pair)
    figure = new_figure(4.8)
    figure.subfigures(2, height_ratios=(1, 1.55))
    where, curves = (part.subplots() for part in figure.subfigs)
    _worst(where, pair, measurement)
    for name, colour, marker in zip(_COMPARED, COLOURS, MARKERS, strict=False):
        convention = PRESETS[name]
        sides = measurement.distances(convention)
        lists = [pooled(*sides)] if convention.directions == "pooled" else sides
        for side, dashes in zip(reversed(lists), ("-", ":"), strict=False):
            curves.plot(*_beyond(side), dashes, color=colour, drawstyle="steps-post")
        value = measurement.value(_HD95, convention)
        label = f"{name}{', pooled' * (len(lists) == 1)}: {value:.2f}"
        curves.plot(value, 5, marker, color=colour, markersize=5, label=label, zorder=4)
    curves.axhline(5, color="0.6", linewidth=0.6, zorder=0)
    curves.plot(truth, 5, "x", color="black", markersize=5, label=f"truth: {truth:.2f}", zorder=5)
    curves.set(xlabel="Distance", ylabel="Boundary beyond that distance (%)", yscale="log")
    curves.set(xlim=(0, None), ylim=(0.8, 110))
    curves.set_yticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    curves.minorticks_off()
    figure.subfigs[1].legend(title="HD95", loc="outside lower center", ncols=2)
    curves.set_title("Solid: from the prediction. Dotted: from the reference.", fontsize=7)
    return figure


def _worst(axes: Axes, pair: MaskPair, measurement: Measurement) -> None:
    reference, prediction = pair.reference != 0, pair.prediction != 0
    colours = ["white", COLOURS[5], COLOURS[4], "0.87"]
    _voxels(axes, pair, reference + 2 * prediction, colours)
    for name, colour in zip(
        ("reference only", "prediction only", "both"), colours[1:], strict=True
    ):
        axes.plot([], [], "s", color=colour, markersize=5, label=name)
    if farthest := measurement.farthest(PRESETS["monai"]):
        rows, columns = zip(farthest.reference, farthest.prediction, strict=True)
        axes.plot(columns, rows, "o-", color="black", label=f"HD: {farthest.distance:.2f}")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _voxels(axes: Axes, pair: MaskPair, image: NDArray[Any], colours: list[str]) -> None:
    (height, width), (down, across) = image.shape, pair.spacing
    extent = (-across / 2, (width - 0.5) * across, (height - 0.5) * down, -down / 2)
    palette = ListedColormap(colours)
    axes.imshow(image, palette, extent=extent, vmin=0, vmax=palette.N - 1, interpolation="none")
    axes.set_axis_off()


def _beyond(side: Directed) -> tuple[Floats, Floats]:
    """Return the distances in order, and the percentage of the weight that lies beyond each."""
    order = np.argsort(side.distances)
    weights = np.ones(len(order)) if side.weights is None else side.weights[order]
    beyond = np.maximum(100 - 100 * np.cumsum(weights) / side.weight, 0.01)
    return np.r_[0, side.distances[order]], np.r_[100, beyond]
