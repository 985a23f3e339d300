"""``python -m study.tuning NDIM`` tunes the constants of ``subvoxel``, and prints them.

`study.material` says on what. A generation takes two minutes on two cores.
"""

import argparse
import math
from functools import partial
from multiprocessing import Pool
from typing import Any

import cma
import numpy as np

from maskgauge.core.groups import grouped
from maskgauge.core.pair import MaskPair
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.subvoxel.constants import TUNED, Tuned
from maskgauge.reference.subvoxel.estimate import estimate
from study import material
from study.material import Cell

# What the mean logarithm of each group's shares of the best library's error counts for.
_ANATOMY = {
    **{"larger, raters": 4.0, "larger, apart": 3.0, "larger, close": 1.5},
    **{"thin, raters": 2.5, "thin, apart": 2.0, "thin, close": 0.5, "walls": 1.0},
}
_WEIGHTS = {
    # An outline of anatomy has little more to give, so there the simple shapes count for more.
    2: _ANATOMY | {"ball": 0.9, "ellipsoid": 0.9, "box": 1.2, "capsule": 0.9},
    3: _ANATOMY | {"ball": 0.15, "ellipsoid": 0.3, "box": 0.4, "capsule": 0.3},
}
# Limits that cost dearly: a cell's share, and how far a block along the axes loses its corners.
_WORST_SHARE, _CORNER = 1.15, 0.1
_BLOCK = 24
_GENTLE = {"fullness": 0.2, "power": 0.5, "give": 0.5}  # the search moves these less

_cells: list[Cell] = []


def _corner_error(ndim: int) -> float:
    block = np.ones((_BLOCK,) * ndim, bool)
    vertices = estimate(Measurement(MaskPair.of(block, block))._masks[0], (1.0,) * ndim)[0].vertices
    farthest = np.linalg.norm(vertices - vertices.mean(axis=0), axis=1).max()
    return abs(float(farthest) - _BLOCK / 2 * math.sqrt(ndim))


def judged(ndim: int, tuned: Tuned) -> tuple[float, dict[str, float]]:
    """Return the cost of some constants, and its parts."""
    TUNED[ndim], cost, parts = tuned, 0.0, {}
    for group, own in grouped(_cells, lambda cell: cell.group).items():
        shares = np.array([material.errors(cell, ("subvoxel",))[0] / cell.best for cell in own])
        parts[group] = float(np.exp(np.log(shares).mean()))
        cost += _WEIGHTS[ndim][group] * math.log(parts[group])
        cost += _WEIGHTS[ndim][group] / 5 * np.maximum(np.log(shares / _WORST_SHARE), 0).sum()
        parts["worst"] = max(parts.pop("worst", 0), shares.max())
    parts["corner"] = _corner_error(ndim)
    return float(cost + max(parts["corner"] - _CORNER, 0)), parts


def _keep(cells: list[Cell]) -> None:
    _cells[:] = cells


def tune(ndim: int, cells: list[Cell], names: list[str], generations: int, step: float) -> None:
    """Search by CMA-ES on the named constants' logarithms, from the code's. Print each mean."""
    start, scales = TUNED[ndim], [_GENTLE.get(name, 1.0) for name in names]

    def constants(factors: Any) -> Tuned:
        values = np.exp(factors * scales) * [getattr(start, name) for name in names]
        return start._replace(**{n: float(f"{v:.3g}") for n, v in zip(names, values, strict=True)})

    options = {"seed": 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(len(names)), step, options)
    with Pool(initializer=_keep, initargs=[cells]) as pool:
        for generation in range(generations + 1):
            tries, mean = search.ask() if generation < generations else [], constants(search.mean)
            (cost, parts), *costs = pool.map(
                partial(judged, ndim), [mean, *map(constants, tries)], chunksize=1
            )
            told = "; ".join(f"{name} {number:.3f}" for name, number in parts.items())
            print(f"{generation}: cost {cost:.3f}; {told}\n{mean}", flush=True)
            if tries:
                search.tell(tries, [each for each, _ in costs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m study.tuning", description=__doc__)
    parser.add_argument("ndim", type=int, choices=(2, 3))
    parser.add_argument("--generations", type=int, default=30, help="0 only judges the constants")
    parser.add_argument("--step", type=float, default=0.35)
    parser.add_argument("--only", nargs="+", choices=Tuned._fields, default=Tuned._fields)
    asked = parser.parse_args()
    tune(asked.ndim, material.cells(asked.ndim), asked.only, asked.generations, asked.step)
