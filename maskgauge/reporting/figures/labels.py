"""Each metric of a scoring by label: the median and the spread over cases, for each method."""

import math
from collections.abc import Callable

import numpy as np

from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.comparing import Losses
from maskgauge.datasets.statistics.estimates import MOST_LABELS
from maskgauge.datasets.statistics.inference import Floats, quantiles
from maskgauge.reporting.figures.svg import COLOURS, element, image, short, text
from maskgauge.reporting.scores.words import metric_heading

_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
_MOST_COLOURED, _LEADING = 6, 3
_WIDTH, _LINE, _CHARACTER = 420, 13, 5.4  # pixels


def label_figures(grid: Grid) -> dict[str, bytes]:
    """Return a figure for each metric that has a finite value, under its caption."""
    count = len(grid.methods) if len(grid.methods) <= _MOST_COLOURED else _LEADING
    figures, coloured = {}, dict[int, str]()  # The first metric's leaders keep their colours.
    for key, metric in grid.metrics.items():
        losses = Losses.of(grid, key)
        finite = np.where(np.isfinite(losses.values), losses.values, np.nan)
        if np.isnan(finite).all():
            continue
        few = len(grid.labels) <= MOST_LABELS
        labels = np.array(grid.labels)[grid.applies(key)].tolist() if few else ["all labels"]
        rows = grid.spread_out(finite)[:, grid.applies(key)] if few else finite[:, None]
        spreads = np.array([quantiles(own, _SHARES).T for own in rows])
        coloured = coloured or {at: grid.methods[at] for at in losses.leading(count)}
        legend = "Dot: median. Bar: middle half. Line: 5% to 95% of cases." * (rows.shape[2] > 1)
        legend += " Infinite values are left out." * bool(np.isinf(losses.values).any())
        under = f", under {grid.convention}" * metric.needs_convention
        caption = f"{metric_heading(grid.scores, key)}{under}"
        figures[caption] = _figure(labels, spreads, coloured, legend.strip())
    return figures


def _figure(labels: list[str], spreads: Floats, coloured: dict[int, str], legend: str) -> bytes:
    """Draw (method, label, quantile). The methods that are not coloured get a grey dot each."""
    others = [at for at in range(len(spreads)) if at not in coloured]
    keys = [*zip(map(short, coloured.values()), COLOURS, strict=False)] * (len(spreads) > 1)
    keys += [(f"the medians of {len(others)} other methods", "#aaa")] * bool(others)
    left = 8 + _CHARACTER * max(len(short(label)) for label in labels)
    top, step = _LINE * (math.ceil(len(keys) / 2) + 1.5), 7 + 6 * (len(coloured) + bool(others))
    bottom = top + step * len(labels)
    drawn = np.r_[spreads[list(coloured)].ravel(), spreads[others, :, 2].ravel()]
    ticks, share = _axis(drawn[~np.isnan(drawn)])

    def x(value: float) -> float:
        return left + 4 + (_WIDTH - left - 20) * share(value)

    parts = []
    for at, (name, colour) in enumerate(keys):
        across, down = 6 + at % 2 * _WIDTH / 2, _LINE * (at // 2 + 0.5)
        parts += [
            element("circle", cx=across, cy=down, r=3, fill=colour),
            text(name, across + 7, down),
        ]
    for row in range(0, len(labels), 2):
        parts.append(element("rect", y=top + row * step, width=_WIDTH, height=step, fill="#f5f5f5"))
    for tick in ticks:
        parts.append(element("path", d=f"M{x(tick):.1f} {top}V{bottom}", stroke="#ddd"))
        parts += [text(f"{tick:g}", x(tick), y, "middle") for y in (top - 7, bottom + 8)]
    for row, label in enumerate(labels):
        y = top + row * step + 6.5
        parts.append(text(short(label), left - 4, top + (row + 0.5) * step, "end"))
        for line, (method, colour) in enumerate(zip(coloured, COLOURS, strict=False)):
            if not np.isnan(spreads[method, row]).any():
                parts += _spread([*map(x, spreads[method, row].tolist())], y + 6 * line, colour)
        for median in spreads[others, row, 2].tolist():
            if not math.isnan(median):
                centre = {"cx": x(median), "cy": y + 6 * len(coloured)}
                parts.append(element("circle", "", **centre, r=1.8, fill="#888", opacity=0.6))
    parts.append(text(legend, 0, bottom + 22, fill="#595959"))
    return image(parts, _WIDTH, bottom + 30)


def _spread(places: list[float], y: float, colour: str) -> list[str]:
    first, lower, median, upper, last = places
    return [
        element("path", d=f"M{first:.1f} {y}H{last:.1f}", stroke=colour, stroke_width=0.7),
        element("path", d=f"M{lower:.1f} {y}H{upper:.1f}", stroke=colour, stroke_width=3),
        element("circle", cx=median, cy=y, r=2.8, fill=colour, stroke="white", stroke_width=0.6),
    ]


def _axis(values: Floats) -> tuple[list[float], Callable[[float], float]]:
    """Return round ticks that span the values, and each value's place from 0 to 1.

    Where a few values lie far beyond the rest, the axis turns logarithmic above the typical one.
    """
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    typical = float(np.median(values[values > 0])) if high > 0 else 0
    if low >= 0 and 0 < typical < high / 20:
        knee = 10.0 ** math.floor(math.log10(typical))
        powers = range(math.ceil(math.log10(high / knee)) + 1)
        ticks = [0.0, *(knee * 10**power for power in powers)]
        return ticks, lambda value: math.asinh(value / knee) / math.asinh(ticks[-1] / knee)
    span = (high - low) or abs(high) or 1
    unit = 10.0 ** math.floor(math.log10(span / 5))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= span / 6)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [step * at for at in range(first - (first == last), last + 1)]
    return ticks, lambda value: (value - ticks[0]) / (ticks[-1] - ticks[0])
