"""A template drawn where it was found."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from maskgauge.reference.matching.match import Match
from maskgauge.reporting.figures.style import COLOURS, COLUMN, new_figure, styled

_MOST_PIXELS = 512  # along a side: fewer than the panel has, so that no thin line is dropped
_CLOSE_UP_MARGIN = 0.2


def match_figure(
    template: NDArray[Any],
    edges: NDArray[Any],
    found: Match,
    *,
    axes: Sequence[str],
    spacing: Sequence[float],
) -> Figure:
    """Draw the match in the whole image, and close up. A volume is seen along each axis."""
    points = np.argwhere(template) + found.offset
    margin = math.ceil(_CLOSE_UP_MARGIN * np.ptp(points, axis=0).max()) + 2
    low = np.maximum(points.min(axis=0) - margin, 0)
    high = np.minimum(points.max(axis=0) + margin + 1, edges.shape)
    close = edges[tuple(map(slice, low, high))]
    views = [(0, 1)] if edges.ndim == 2 else [(1, 2), (0, 2), (0, 1)]
    with styled():
        figure = new_figure(COLUMN * len(views) + 0.2, 2 * COLUMN)
        for panels, view in zip(figure.subplots(len(views), 2, squeeze=False), views, strict=True):
            hidden = tuple({*range(edges.ndim)} - {*view})
            for panel, part, start in zip(panels, (edges, close), (0 * low, low), strict=True):
                draw_edges(panel, part.max(axis=hidden), start[[*view]].tolist())
                draw_points(panel, np.unique(points[:, view], axis=0))
                panel.set(ylabel=axes[view[0]], xlabel=axes[view[1]])
                panel.set_aspect(spacing[view[0]] / spacing[view[1]])
        ties = f", the first of {len(found.ties):,} ties" if len(found.ties) > 1 else ""
        figure.suptitle(
            f"Offset {found.offset}{ties}: score {found.value:.4g} at fraction {found.fraction:g}"
        )
    return figure


def draw_edges(panel: Axes, edges: NDArray[Any], start: Sequence[int] = (0, 0)) -> None:
    """Draw a 2D edge image in grey, with its first pixel at `start`."""
    (top, left), (height, width) = start, edges.shape
    step = math.ceil(max(edges.shape) / _MOST_PIXELS)
    for axis in (0, 1):
        edges = np.logical_or.reduceat(edges, np.arange(0, edges.shape[axis], step), axis)
    bottom, right = top + step * edges.shape[0], left + step * edges.shape[1]
    extent = (left - 0.5, right - 0.5, bottom - 0.5, top - 0.5)
    panel.imshow(edges, cmap="Greys", vmin=0, vmax=2, interpolation="nearest", extent=extent)
    panel.set(xlim=(left - 0.5, left + width - 0.5), ylim=(top + height - 0.5, top - 0.5))
    panel.spines[:].set_visible(True)


def draw_points(panel: Axes, points: NDArray[Any]) -> None:
    """Draw a template's (row, column) points over the edges."""
    panel.scatter(points[:, 1], points[:, 0], s=2, color=COLOURS[1], linewidths=0, rasterized=True)
