"""``python -m study.tuning NDIM`` tunes the constants of ``subvoxel``, and prints them.

It sees five organs of one head-and-neck scan, and the first seeds of four families of simple
shapes. The studies publish on other scans, seeds, organs and families. It takes some minutes.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import cma
import numpy as np

import maskgauge as mg
from maskgauge.core.pair import MaskPair
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.mesh.meshes import centres
from maskgauge.reference.subvoxel import patches
from maskgauge.reference.subvoxel.constants import TUNED, Tuned
from maskgauge.reference.subvoxel.surface import estimated
from maskgauge.shapes import Mesh, Shape, deformed, random_case
from maskgauge.shapes.charts import turning
from maskgauge.shapes.mesh import turned
from study import organs
from study.errors import CONVENTIONS, Floats

# What the logarithm of each error counts for in the cost.
_WEIGHTS = {"larger organs": 7.0, "thin organs": 4.0}
_FAMILIES = {"ball": 0.2, "ellipsoid": 0.35, "box": 0.5, "capsule": 0.5}
_THIN_TURNS, _POINTS = 5, 450
# Limits that cost dearly: a thin cell's share, the crossings fitted for each one that there is,
# and the error between two blocks along the axes.
_WORST_SHARE, _MOST_WORK, _CORNER = 1.15, 17.5, 0.03
_SUBVOXEL = mg.PRESETS["subvoxel"]


class _Single(NamedTuple):
    """One mask, and the shape whose boundary should be recovered from it."""

    group: str
    shape: Shape
    pair: MaskPair


class _Cell(NamedTuple):
    """Thin pairs on one grid, with their truths and the best library's mean absolute errors."""

    pairs: list[MaskPair]
    truths: Floats
    best: Floats


def _values(pair: MaskPair, names: tuple[str, ...] = ("subvoxel",)) -> Floats:
    measurement = Measurement(pair)
    return np.array(
        [[measurement.value(m, mg.PRESETS[n]) for m in organs.METRICS[:4]] for n in names]
    )


def _organs() -> Iterator[organs.Pair]:
    """Yield the raters' pairs, and shrunk and deformed ones that stand in for other organs."""
    for seed, pair in enumerate(organs.raters(tuning=True)):
        yield pair
        scales: dict[str, list[Any]] = {
            "Parotid": [0.7, (0.25, 0.5, 0.35)],
            "Orbit": [(0.3, 0.6, 0.5)],
        }
        for scale in scales.get(pair.organ, []):
            first, second = (mesh.moved(mesh.vertices * scale) for mesh in pair[3:])
            yield pair._replace(name=f"{pair.name} {scale}", reference=first, prediction=second)
        if pair.organ == "Optic-Nerve":
            yield pair._replace(name=f"{seed}", prediction=deformed(pair.reference, seed))


def _on_grids(mesh: Mesh, draws: np.random.RandomState) -> Iterator[_Single]:
    for spacing in organs.GRIDS.values():
        turn = turning(draws.uniform(-2, 2, 3).tolist(), 3)
        (placed,) = turned([mesh], turn, draws.uniform(1, 2, 3) * spacing)
        mask = placed.rasterize((placed.bounds[1] / spacing + 3).astype(int).tolist(), spacing)
        yield _Single("larger organs", placed, MaskPair.of(mask, mask, spacing))


def _thin_cells(pairs: list[organs.Pair]) -> Iterator[_Cell]:
    found = list(map(organs.sampled, pairs))
    libraries = tuple(name for name in CONVENTIONS if name != "subvoxel")
    for grid in organs.GRIDS:
        rows = [
            (masks, [truth.value for truth in each.truths[:4]])
            for each in found
            for masks in [own for name, own in each.masks if name == grid][:_THIN_TURNS]
        ]
        truths = np.array([truth for _, truth in rows])
        errors = np.array([_values(masks, libraries) for masks, _ in rows]) - truths[:, None]
        yield _Cell([masks for masks, _ in rows], truths, np.abs(errors).mean(axis=0).min(axis=0))


def material(ndim: int) -> tuple[list[_Single], list[_Cell]]:
    """Return all that the tuning sees. For images that is simple shapes alone."""
    singles, thin, draws = [], [], np.random.RandomState(0)
    for family in _FAMILIES:
        for seed in range(40 if ndim == 2 else 10 if family == "capsule" else 4):
            case = random_case(family, seed, ndim=ndim, anisotropic=seed % 2 == 1)
            assert case.shapes
            singles.append(_Single(family, case.shapes[0], case.pair))
    for pair in _organs() if ndim == 3 else ():
        if 4 * pair.reference.volume / pair.reference.area < organs.THIN_MM:
            thin.append(pair)
        else:
            singles += _on_grids(pair.reference, draws)
    return singles, list(_thin_cells(thin)) if thin else []


def _boundary_error(single: _Single) -> tuple[float, float]:
    """Return the root mean square distance from the estimate to the shape, and the work done."""
    bits, spacing = Measurement(single.pair)._masks[0], single.pair.spacing
    with mock.patch.object(patches, "_grow", wraps=patches._grow) as grow:
        surface = estimated(bits, spacing)
    work = sum(len(call.args[0]) * call.args[3] for call in grow.call_args_list)
    every = slice(None, None, len(surface.sizes) // (2 * _POINTS) * 2 + 1)
    points = centres(*surface.points)[every] + np.multiply(bits.origin, (0, *spacing)[-3:])
    squares = single.shape.separation(list(points.T[-bits.ndim :])) ** 2
    return float(np.average(squares, weights=surface.sizes[every])) ** 0.5, 4 * work / len(
        surface.tree.mesh.elements
    )


def _corner_error(ndim: int) -> float:
    outer, inner = np.ones((30,) * ndim, bool), np.pad(np.ones((24,) * ndim, bool), 3)
    found = mg.measure(outer, inner, ["hd", "asd:from-pred"], convention=_SUBVOXEL)
    return max(abs(found["hd"] - 3 * math.sqrt(ndim)), abs(found["asd:from-pred"] - 3))


def objective(singles: list[_Single], cells: list[_Cell]) -> tuple[float, dict[str, float]]:
    """Return the cost of the constants in force, and its parts.

    Larger shapes are judged by their boundaries, which is less noisy than by a metric. In a thin
    organ a closer boundary does not give a closer metric, so those are judged by the metrics.
    """
    groups = defaultdict(list)
    for single in singles:
        groups[single.group].append(_boundary_error(single))
    parts = {name: float(np.exp(np.log(own)[:, 0].mean())) for name, own in groups.items()}
    parts["corner"] = _corner_error(len(singles[0].pair.spacing))
    cost = 3 * max(parts["corner"] - _CORNER, 0)
    cost += sum(weight * np.log(parts[name]) for name, weight in _FAMILIES.items())
    if cells:
        shares = [
            np.abs([_values(pair)[0] for pair in cell.pairs] - cell.truths).mean(axis=0) / cell.best
            for cell in cells
        ]
        parts["thin organs"], parts["worst"] = np.exp(np.log(shares).mean()), np.max(shares)
        parts["work"] = np.mean(groups["larger organs"], axis=0)[1]
        cost += sum(weight * np.log(parts[name]) for name, weight in _WEIGHTS.items())
        cost += np.maximum(np.divide(shares, _WORST_SHARE) - 1, 0).sum()
        cost += 3 * max(parts["work"] / _MOST_WORK - 1, 0)
    return float(cost), parts


def tune(singles: list[_Single], cells: list[_Cell], generations: int, step: float) -> None:
    """Search by CMA-ES on the constants' logarithms, from those in the code. Print each mean."""
    ndim = len(singles[0].pair.spacing)
    start = TUNED[ndim]
    scales = [0.4 if name.endswith(("power", "worth")) else 1 for name in start._fields]

    def judged(factors: Any) -> tuple[float, dict[str, float]]:
        TUNED[ndim] = Tuned(*(float(f"{each:.3g}") for each in np.exp(factors * scales) * start))
        return objective(singles, cells)

    search = cma.CMAEvolutionStrategy(np.zeros(len(start)), step, {"seed": 1, "verbose": -9})
    for generation in range(generations + 1):
        if generation:
            tries = search.ask()
            search.tell(tries, [judged(each)[0] for each in tries])
        cost, parts = judged(search.mean)
        told = ", ".join(f"{name} {number:.3g}" for name, number in parts.items())
        print(f"{generation}: cost {cost:.3f}, {told}\n{TUNED[ndim]}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m study.tuning", description=__doc__)
    parser.add_argument("ndim", type=int, choices=(2, 3))
    parser.add_argument("--generations", type=int, default=30, help="0 only judges the constants")
    parser.add_argument("--step", type=float, default=0.25)
    arguments = parser.parse_args()
    tune(*material(arguments.ndim), arguments.generations, arguments.step)
