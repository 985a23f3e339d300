"""A table of deviations as a heat map."""

import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from maskgauge.core.table import Table
from maskgauge.reporting.figures.style import COLUMN, new_figure
from maskgauge.reporting.formats import printable


def heat_map(table: Table, unit: str, *, limit: float | None = None) -> Figure:
    """Colour the table's floats: red above 0, blue below. Its first column names the rows.

    The colours are full at `limit` or, without one, at the largest number.
    """
    shown = [
        index
        for index in range(len(table.columns))
        if any(isinstance(row[index], float) for row in table.rows)
    ]
    values = np.array(
        [[row[i] if isinstance(row[i], float) else np.nan for i in shown] for row in table.rows]
    )
    names = [printable(str(row[0])) for row in table.rows]
    limit = limit or float(np.abs(values[np.isfinite(values)]).max(initial=1e-9))
    width = max(COLUMN, 0.8 + 0.055 * max(map(len, names)) + 0.28 * len(shown))
    figure = new_figure(1.0 + 0.17 * len(names), width)
    axes = figure.subplots()
    image = axes.imshow(values, cmap="RdBu_r", norm=CenteredNorm(halfrange=limit), aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        ink = "white" if abs(value) > 0.6 * limit and np.isfinite(value) else "black"
        text = "" if table.rows[row][shown[column]] is None else f"{value:z.2f}"
        axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=6)
    axes.set_xticks(range(len(shown)), [table.columns[index].name for index in shown])
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    extend = "both" if (np.abs(values) > limit).any() else "neither"
    bar = figure.colorbar(image, location="bottom", aspect=35, label=unit, extend=extend)
    if not (values < 0).any():
        bar.ax.set_xlim(0, limit)
    return figure
