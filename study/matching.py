"""Finding an arrow among clutter when part of it is hidden, by the full and partial distance."""

import json
import math
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from skimage import draw
from skimage.morphology import diamond, erosion

import maskgauge as mg
from maskgauge.core.files import write_atomically
from maskgauge.core.table import Column, Table
from maskgauge.reporting.figures.matches import draw_edges, draw_points
from maskgauge.reporting.figures.style import new_figure

Mask = NDArray[np.bool_]

TITLE = "Template matching under occlusion and clutter"
SIDE = 192
TRUTH = (61, 83)
FRACTIONS = (1.0, 0.8)
# The share that is hidden, and the seeds of the clutter.
SCENES: dict[str, tuple[float, list[int | None]]] = {
    "clean": (0.0, [None]),
    "clutter": (0.0, [*range(5)]),
    "occlusion 15%": (0.15, [None]),
    "occlusion 15% + clutter": (0.15, [*range(5)]),
    "occlusion 30% + clutter": (0.3, [*range(5)]),
}
_FOUND_WITHIN = 1
_FILE = "runs.jsonl"
_DRAWN = ("occlusion 15% + clutter", 0)


def arrow() -> Mask:
    """Return the template: the face border of a polygon."""
    filled = np.zeros((50, 43), bool)
    filled[draw.polygon([1, 1, 21, 21, 48, 21, 21], [11, 31, 31, 41, 21, 1, 11])] = True
    border: Mask = filled & ~erosion(filled, diamond(1))
    return border


def scene(hidden: float, seed: int | None) -> Mask:
    """Return the arrow at `TRUTH`, less its right-hand share, among 30 random segments."""
    points = np.argwhere(arrow()) + TRUTH
    order = np.lexsort((points[:, 0], -points[:, 1]))
    edges = np.zeros((SIDE, SIDE), bool)
    edges[tuple(points[order[round(hidden * len(points)) :]].T)] = True
    if seed is not None:
        add_clutter(edges, 30, seed)
    return edges


def add_clutter(edges: Mask, segments: int, seed: int) -> None:
    """Draw straight segments of 10 to 40 pixels."""
    random = np.random.default_rng(seed)
    for _ in range(segments):
        start = random.uniform(0, edges.shape)
        angle, length = random.uniform(0, np.pi), random.uniform(10, 40)
        end = start + length * np.array([np.sin(angle), np.cos(angle)])
        end = end.clip(0, np.subtract(edges.shape, 1))
        edges[draw.line(*start.astype(int), *end.astype(int))] = True


def measure(folder: Path) -> None:
    """Match the arrow in every scene, at each fraction."""
    template, lines = arrow(), []
    for name, (hidden, seeds) in SCENES.items():
        for fraction in FRACTIONS:
            for seed in seeds:
                found = mg.match(template, scene(hidden, seed), fraction)
                run = {
                    "scene": name,
                    "fraction": fraction,
                    "seed": seed,
                    "removed": int(template.sum() - scene(hidden, None).sum()),
                    "offset": found.offset,
                    "ties": len(found.ties),
                    "at_minimum": found.value,
                    "at_truth": float(found.scores[TRUTH]),
                    "translations": found.scores.size,
                    "signature": found.table().signature[0],
                }
                lines.append(json.dumps(run) + "\n")
    write_atomically(folder / _FILE, "".join(lines))


def _runs(folder: Path) -> list[dict[str, Any]]:
    runs = [json.loads(line) for line in (folder / _FILE).read_text().splitlines()]
    return [run | {"error": math.dist(run["offset"], TRUTH)} for run in runs]


def _found(runs: list[dict[str, Any]]) -> int:
    return sum(run["error"] <= _FOUND_WITHIN for run in runs)


def tables(folder: Path) -> list[Table]:
    """Return one row for each scene and fraction."""
    every, rows = _runs(folder), []
    for key, group in groupby(every, lambda run: (run["scene"], run["fraction"], run["removed"])):
        runs = list(group)
        scores = [[run[name] for run in runs] for name in ("at_truth", "at_minimum")]
        rows.append(
            [
                *(*key, _found(runs), len(runs), max(run["error"] for run in runs)),
                *(end(some) for some in scores for end in (min, max)),
                max(run["ties"] for run in runs),
            ]
        )
    ranges = [f"at {at}, {end}" for at in ("truth", "minimum") for end in ("least", "most")]
    return [
        Table(
            label="matching",
            title="Matching an outline by the directed Hausdorff distance; lengths in pixels",
            columns=[
                *(
                    Column(name=name, digits=1)
                    for name in ("scene", "fraction", "removed", "found", "runs")
                ),
                *(Column(name=name) for name in ("largest error", *ranges, "most ties")),
            ],
            rows=rows,
            notes=[
                f"The template has {arrow().sum()} points and {every[0]['translations']:,} "
                f"translations in a scene of {SIDE} by {SIDE}. The match is the first minimum in "
                f"row-major order, and is found if within {_FOUND_WITHIN} pixel of the truth. "
                "The scores at the truth and at the minimum range over the runs."
            ],
            signature=list(dict.fromkeys(run["signature"] for run in every)),
        )
    ]


def findings(folder: Path) -> list[str]:
    """Return how often each fraction finds the arrow, by how much of it is hidden."""
    runs, points, sentences = _runs(folder), arrow().sum(), []
    for removed in sorted({run["removed"] for run in runs}):
        full, partial = (
            [run for run in runs if (run["removed"], run["fraction"]) == (removed, fraction)]
            for fraction in FRACTIONS
        )
        sentences.append(
            f"With {removed / points:.0%} of the outline hidden, the full distance finds it in "
            f"{_found(full)} of {len(full)} scenes, and the partial distance at fraction "
            f"{FRACTIONS[1]:g} in {_found(partial)}."
        )
    return sentences


def figures(folder: Path) -> dict[str, Figure]:
    """Return one scene's match at each fraction, over the scores near the truth."""
    name, seed = _DRAWN
    template, edges = arrow(), scene(SCENES[name][0], seed)
    runs = [run for run in _runs(folder) if (run["scene"], run["seed"]) == _DRAWN]
    top, left, reach = TRUTH[0] - 8, TRUTH[1] - 14, 12
    near = tuple(slice(at - reach, at + reach + 1) for at in TRUTH)
    figure = new_figure(3.9)
    panels = figure.subplots(2, 2)
    for (above, below), run in zip(panels.T, runs, strict=True):
        draw_edges(above, edges[top : top + 66, left : left + 66], (top, left))
        draw_points(above, np.argwhere(template) + run["offset"])
        above.set(xticks=[], yticks=[])
        above.set_title(f"Fraction {run['fraction']:g}: {run['error']:.1f} px off")
        scores = mg.match(template, edges, run["fraction"]).scores[near]
        extent = np.array([-1, 1, 1, -1]) * (reach + 0.5)
        shown = below.imshow(scores, cmap="viridis", vmin=0, vmax=15, extent=extent)
        below.plot(0, 0, "+", color="white", markersize=6)
        found = np.subtract(run["offset"], TRUTH)[::-1]
        below.plot(*found, "o", color="white", markersize=7, fillstyle="none")
        below.set_xlabel("Columns from the truth")
    panels[1, 0].set_ylabel("Rows from the truth")
    panels[1, 1].set_yticklabels([])
    label = "Score (px), with the truth (+) and the match (o)"
    figure.colorbar(shown, ax=panels[1], location="bottom", extend="max", label=label, aspect=35)
    return {"matching": figure}
