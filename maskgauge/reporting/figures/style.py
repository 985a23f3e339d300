"""What every figure shares: its width, its colours, and bytes that are the same each time."""

import io
import warnings
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from maskgauge.reporting.figures import svg

COLUMN = 3.4  # inches: one column of a two-column paper
COLOURS = svg.COLOURS
MARKERS = "os^vDPX"  # which repeat the colours' distinction

_STYLE: Any = {
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),  # type: ignore[attr-defined]
    "figure.labelsize": 7,
    "figure.titlesize": 7.5,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.0,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # the browser has fonts for users' names, in any script
    "svg.hashsalt": "maskgauge",
    "text.parse_math": False,  # a $ in a user's name stays text
}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def styled() -> AbstractContextManager[None]:
    """Return the context in which to draw. The caller's own settings are back when it ends."""
    return matplotlib.rc_context(_STYLE)


def new_figure(height: float, width: float = COLUMN) -> Figure:
    """Return an empty figure of a size in inches. Call it inside `styled`."""
    return Figure(figsize=(width, height), layout="constrained")


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """Return the figure as ``svg``, ``pdf`` or ``png``."""
    file = io.BytesIO()
    with styled(), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=kind, dpi=250, metadata=_UNDATED.get(kind))
    return file.getvalue()
