"""Finding a template's best translation, beside a vectorized NumPy scan of them all."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import maskgauge as mg
from benchmarks.page import publish
from benchmarks.stopwatch import race
from maskgauge.core.table import Cell, Column, Table
from study.matching import FRACTIONS, SIDE, Mask, add_clutter, arrow, scene

_ROWS_AT_ONCE = 8  # keeps the scan's distances in the cache


def scan(template: Mask, edges: Mask, fraction: float) -> tuple[float, Any]:
    """Return the least score and its offsets, from SciPy's transform and every translation."""
    points = np.argwhere(template)
    low = points.min(axis=0)
    points -= low
    distances = ndimage.distance_transform_edt(~edges)
    windows = sliding_window_view(distances, points.max(axis=0) + 1)
    scores = np.zeros(windows.shape[:2])
    rank = math.ceil(round(fraction * len(points), 9)) - 1
    if fraction == 1:  # a running maximum is several times quicker than a selection
        for row, column in points:
            np.maximum(scores, windows[..., row, column], out=scores)
    else:
        for top in range(0, len(scores), _ROWS_AT_ONCE):
            rows = np.s_[top : top + _ROWS_AT_ONCE]
            under = np.ascontiguousarray(windows[rows, :, points[:, 0], points[:, 1]])
            under.partition(rank)
            scores[rows] = under[..., rank]
    return float(scores.min()), np.argwhere(scores == scores.min()) - low


def scenes(side: int) -> Iterator[tuple[str, Mask]]:
    """Yield scenes with the matching study's density of clutter."""
    for name, hidden in [("whole", 0.0), ("30% hidden", 0.3), ("absent", 1.0)]:
        edges = np.pad(scene(hidden, None), (side - SIDE) // 2)
        add_clutter(edges, round(30 * (side / SIDE) ** 2), 0)
        yield name, edges


def rows(rounds: int = 5) -> Iterator[list[Cell]]:
    template = arrow()
    for side in (SIDE, 1024):
        for name, edges in scenes(side):
            for fraction in FRACTIONS:
                jobs = [partial(job, template, edges, fraction) for job in (mg.match, scan)]
                jobs[0]()
                ours, theirs = race(jobs, rounds)
                value, ties = theirs.result
                if ours.result.value != value or not np.array_equal(ours.result.ties, ties):
                    raise SystemExit(f"the matches differ: {side}, {name}, {fraction}")
                times = [1e3 * ours.seconds, 1e3 * theirs.seconds, theirs.seconds / ours.seconds]
                yield [f"{side}²", name, f"{fraction:g}", value, *times]


if __name__ == "__main__":
    table = Table(
        label="matching-speed",
        title="The best match of a 131-point outline among clutter, with the distance transform",
        columns=[
            *(Column(name=name) for name in ("image", "outline", "fraction", "score")),
            *(Column(name=name, unit="ms", digits=2) for name in ("maskgauge", "NumPy scan")),
            Column(name="times faster", digits=1),
        ],
        rows=list(rows()),
        notes=["Both give the same score and the same ties in every row."],
    )
    publish("matching", "Matching", "python -m benchmarks.matching", table)
