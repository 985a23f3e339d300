"""A scoring's worst cases as pictures: both outlines, and the two points farthest apart."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Convention
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.results import Entry
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.comparing import Losses
from maskgauge.datasets.statistics.inference import Floats
from maskgauge.reporting.figures.svg import COLOURS, element, image, text
from maskgauge.reporting.scores.words import amount, place

_EACH = 3  # pictures for an overlap metric, and as many for a distance
_PANEL, _MARGIN, _MOST_CELLS = 200, 10, 400  # pixels, and voxels across before they are merged
_LEGEND = (
    "Blue is the reference and orange the prediction. The black line joins the two points that "
    "give the Hausdorff distance. In a volume, the outlines are those of each point's slice, the "
    "pale shapes are the whole masks seen through it, and a hollow point lies in another slice. "
    "Misses and false positives are in the tables below."
)
_GONE = (
    "The masks have moved or changed since they were scored, so {} cannot be drawn. Run "
    "maskgauge report where maskgauge score ran, with the files in place."
)


def worst_cases(grid: Grid) -> tuple[dict[str, bytes], str]:
    """Return the pictures under their captions, and what to say of them."""
    scores, pictures, worst = grid.scores, {}, _worst(grid)
    for entry, metric, value in worst:
        from maskgauge.datasets.scoring import reopen

        if pair := reopen(scores, entry):
            caption = f"{place(scores, entry)}: {metric} {amount(scores, metric, value)}"
            convention = scores.settings.parsed_conventions()[grid.convention]
            pictures[caption[0].upper() + caption[1:]] = _picture(pair, convention, scores.unit)
    gone = _GONE.format("some" if pictures else "they") * (len(pictures) < len(worst))
    return pictures, f"{_LEGEND * bool(pictures)} {gone}".strip()


def _worst(grid: Grid) -> list[tuple[Entry, str, float]]:
    """Return the worst results on the first share and the first length, each mask only once."""
    firsts = {
        metric.best == 1: key
        for key, metric in reversed(grid.metrics.items())
        if not np.isnan(metric.best)
    }
    found: dict[int, tuple[Entry, str, float]] = {}
    for key in (key for key in grid.metrics if key in firsts.values()):
        losses = Losses.of(grid, key)
        own = np.where(grid.has("ok"), np.nan_to_num(losses.losses), 0)
        methods, sizes = own.argmax(axis=0), own.max(axis=0)
        order = np.argsort(-sizes, kind="stable").tolist()
        fresh = (at for at in order if sizes[at] > 0 and at not in found)
        for at in list(islice(fresh, 2 * _EACH // len(firsts))):
            entry = grid.scores.entries[grid.methods[methods[at]]][at]
            found[at] = entry, key, float(losses.values[methods[at], at])
    return list(found.values())


def _picture(pair: MaskPair, convention: Convention, unit: str) -> bytes:
    from maskgauge.reference.measurement import Measurement

    pair = pair.squeezed()
    masks, spacing = [pair.reference != 0, pair.prediction != 0], np.array(pair.spacing)
    either = masks[0] | masks[1]
    axes = range(either.ndim)
    filled = [np.flatnonzero(either.any(tuple({*axes} - {axis}))) for axis in axes]
    low, high = np.array([[own[0], own[-1] + 1] for own in filled]).T
    masks = [mask[tuple(map(slice, low, high))] for mask in masks]
    farthest = Measurement(pair).farthest(convention)
    points = np.array([farthest.reference, farthest.prediction] if farthest else [high * np.nan])
    points = points / spacing - low
    parts, count = [], 0
    for count, (title, view) in enumerate(_views(masks, points, spacing, low), 1):
        shift = f"translate({(count - 1) * (_PANEL + _MARGIN)})"
        parts.append(element("g", view + text(title, 0, _PANEL + 8), transform=shift))
    width = count * (_PANEL + _MARGIN) - _MARGIN
    if farthest:
        parts.append(text(f"{farthest.distance:.3g} {unit} apart", width, _PANEL + 8, "end"))
    return image(parts, width, _PANEL + 16)


def _views(
    masks: list[NDArray[Any]], points: Floats, spacing: Floats, corner: NDArray[np.intp]
) -> Iterator[tuple[str, str]]:
    """Yield an image or, of a volume, each point's slice, across the axis that parts them least."""
    if len(spacing) == 2:
        yield "", _panel(masks, masks, points, [True, True], spacing)
        return
    centred = np.nan_to_num(points, nan=0) + np.isnan(points) * np.divide(masks[0].shape, 2)
    axis = int(np.lexsort([-spacing, np.ptp(centred, axis=0) * spacing])[0])
    slices = np.clip(np.rint(centred[:, axis]), 0, masks[0].shape[axis] - 1).astype(int)
    shadows = [np.transpose(mask.any(axis=axis)) for mask in masks]
    flat, steps = np.delete(points, axis, 1)[:, ::-1], np.delete(spacing, axis)[::-1]
    for at in dict.fromkeys(slices.tolist()):
        cut = [mask.take(at, axis).T for mask in masks]
        title = f"slice {at + corner[axis]} of axis {axis}"
        yield title, _panel(cut, shadows, flat, (slices == at).tolist(), steps)


def _panel(
    masks: list[NDArray[Any]],
    shadows: list[NDArray[Any]],
    points: Floats,
    solid: list[bool],
    spacing: Floats,
) -> str:
    sides = np.multiply(masks[0].shape, spacing)
    scale = spacing * (_PANEL - 2 * _MARGIN) / sides.max()
    origin = (_PANEL - scale * (np.array(masks[0].shape) - 1)) / 2

    def path(curves: list[Floats]) -> str:
        placed = ((origin + scale * curve).tolist() for curve in curves)
        return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for y, x in own) for own in placed)

    parts = [element("rect", width=_PANEL, height=_PANEL, fill="white", stroke="#ccc")]
    for shadow, colour in zip(shadows, COLOURS, strict=False):
        outline = path(_contours(shadow))
        parts.append(element("path", d=outline, fill=colour, opacity=0.12, fill_rule="evenodd"))
    for mask, colour, width in zip(masks, COLOURS, (2, 1), strict=False):
        outline = path(_contours(mask))
        parts.append(element("path", d=outline, fill="none", stroke=colour, stroke_width=width))
    if not np.isnan(points).any():
        parts.append(element("path", d=path([points]), stroke="black"))
        for (y, x), full in zip((origin + scale * points).tolist(), solid, strict=True):
            fill = "black" if full else "white"
            parts.append(element("circle", cx=x, cy=y, r=2.2, fill=fill, stroke="black"))
    return "".join(parts)


def _contours(mask: NDArray[Any]) -> list[Floats]:
    """Return the outlines in voxels. A large image is coarsened so that no thin part is lost."""
    from skimage.measure import find_contours

    factor = -(-max(mask.shape) // _MOST_CELLS)
    for axis in (0, 1):
        mask = np.logical_or.reduceat(mask, np.arange(0, mask.shape[axis], factor), axis)
    return [(curve - 0.5) * factor - 0.5 for curve in find_contours(np.pad(mask, 1), 0.5)]
