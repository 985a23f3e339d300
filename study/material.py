"""All that the tuning of ``subvoxel`` sees: pairs of masks, with their true values.

The studies publish on other scans, organs, seeds and families.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial import KDTree

import maskgauge as mg
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.io.reading import read
from maskgauge.reference.measurement import Measurement
from maskgauge.shapes import Case, Mesh, deformed, random_case, smoothed
from maskgauge.shapes.charts import turning
from maskgauge.shapes.mesh import turned
from study import organs
from study.errors import CONVENTIONS, Floats

FAMILIES = ("ball", "ellipsoid", "box", "capsule")
_SEEDS = {2: 200, 3: 24}
_METRICS = organs.METRICS[:4]
_CLOSE = 0.3  # mm. Two models often agree this well on average, and two raters seldom do
# A pair is turned up to so many times on each grid, until its boundaries add up to this in mm².
_TURNS = {"raters": (12, 30_000), "models": (2, 8000), "walls": (1, 0)}
_WALLED = range(3000, 13_000)  # an organ of so many voxels is also hollowed out
_SLICES, _POINTS_A_SEGMENT = 4, 40
_SHRUNK: dict[str, list[Any]] = {
    "Parotid": [0.8, (0.25, 0.5, 0.35), (0.5, 0.3, 0.3)],
    "Orbit": [0.8, (0.3, 0.6, 0.5), (0.2, 0.3, 0.5)],
    "Cochlea": [0.7, 1.3],
}


class Cell(NamedTuple):
    """Pairs of one group on one grid, their truths and weights, and the best library's errors."""

    group: str
    pairs: list[MaskPair]
    truths: Floats
    weights: list[float]
    best: Floats


def errors(cell: Cell, names: tuple[str, ...]) -> Floats:
    """Return the mean absolute error, as (convention, metric)."""
    values = [
        [[measurement.value(metric, mg.PRESETS[name]) for metric in _METRICS] for name in names]
        for measurement in map(Measurement, cell.pairs)
    ]
    return np.asarray(np.average(np.abs(values - cell.truths[:, None]), 0, cell.weights))


def cells(ndim: int) -> list[Cell]:
    """Return the cells of simple shapes and of anatomy. In 2D, anatomy is slices of the volumes."""
    rows = defaultdict(list)
    for family, seed in product(FAMILIES, range(_SEEDS[ndim])):
        case = random_case(family, seed, ndim=ndim, anisotropic=seed % 2 == 1)
        rows[family, seed % 2].append((case.pair, _truths(case), 1.0))
    draws = np.random.RandomState(0)
    for source, *meshes in _anatomy():
        size = "thin" if 4 * meshes[0].volume / meshes[0].area < organs.THIN_MM else "larger"
        truths = [each.value for each in organs.true_values(*meshes)[:4]]
        group = {
            "raters": f"{size}, raters",
            "models": f"{size}, {'close' if truths[2] < _CLOSE else 'apart'}",
        }.get(source, source)
        most, area = _TURNS[source]
        turns = int(np.clip(area // meshes[0].area, 1, most))
        for (grid, spacing), _ in product(enumerate(organs.GRIDS.values()), range(turns)):
            turn = turning(draws.uniform(-2, 2, 3).tolist(), 3)
            placed = turned(meshes, turn, draws.uniform(1, 2, 3) * spacing)
            pair = Case.from_shapes(group, *placed, spacing=spacing).pair
            for own, true in [(pair, truths)] if ndim == 3 else _slices(pair, placed):
                if own.reference.any() and own.prediction.any():
                    rows[group, grid].append((own, true, 1 / turns))
    libraries = tuple(name for name in CONVENTIONS if name != "subvoxel")
    found = []
    for (group, _), listed in rows.items():
        pairs, values, weights = map(list, zip(*listed, strict=True))
        cell = Cell(group, pairs, np.array(values), weights, np.empty(0))
        found.append(cell._replace(best=errors(cell, libraries).min(axis=0)))
    return found


def _truths(case: Case) -> list[float]:
    return [truth.value for metric in _METRICS if (truth := case.truth(metric, "boundary"))]


def _anatomy() -> Iterator[tuple[str, Mesh, Mesh]]:
    """Yield two raters' organs, and two models' organs and tumours, also deformed and hollow.

    The raters' organs, shrunk, count among the models'.
    """
    for _, _, organ, first, second in organs.raters(tuning=True):
        yield "raters", first, second
        for scale in _SHRUNK.get(organ, []):
            yield (
                "models",
                first.moved(first.vertices * scale),
                second.moved(second.vertices * scale),
            )
    for seed, masks in enumerate(_predictions()):
        # Their voxels count as those of a finer scan, so that the organs have a head's sizes.
        spacing = list(organs.GRIDS.values())[seed % 2]
        try:
            first, second = (smoothed(mask, spacing) for mask in masks)
        except mg.InputError:  # It is empty, or too thin to smooth.
            continue
        yield "models", first, second
        yield "models", first, deformed(second, seed)
        if int(masks[0].sum()) in _WALLED:
            wall = smoothed(masks[0] & ~ndimage.binary_erosion(masks[0], iterations=2), 1, 0.7)
            yield "walls", wall, deformed(wall, seed)


def _predictions() -> Iterator[list[Any]]:
    maps = [read(path).array for path in sorted(organs.data("totalseg").glob("*.nii.gz"))]
    yield from ([own == label for own in maps] for label in np.unique(maps[0])[1:])
    for case in sorted(organs.data("brats_algos").glob("TCGA*")):
        maps = [read(case / f"{name}-20.nii.gz").array[::2] for name in ("isen", "scan")]
        yield from ([np.isin(own, labels) for own in maps] for labels in ([1, 2, 4], [1, 4]))


def _slices(pair: MaskPair, meshes: list[Mesh]) -> Iterator[tuple[MaskPair, list[float]]]:
    """Yield cuts across the last axis, with the values of dense points on the true outlines."""
    for index in np.linspace(0, pair.reference.shape[2] - 1, _SLICES + 4).astype(int)[2:-2]:
        masks = pair.reference[..., index], pair.prediction[..., index]
        if not all(map(np.any, masks)):
            continue
        outlines = [_outline(mesh, index * pair.spacing[2]) for mesh in meshes]
        weights = [own for _, own in outlines]
        distances = [KDTree(outlines[1 - side][0]).query(outlines[side][0])[0] for side in (0, 1)]
        hd95 = max(
            np.quantile(own, 0.95, weights=sizes, method="inverted_cdf")
            for own, sizes in zip(distances, weights, strict=True)
        )
        pooled = np.concatenate(distances)
        assd, nsd = np.average([pooled, pooled <= 1], 1, np.concatenate(weights))
        yield MaskPair.of(*masks, pair.spacing[:2]), [pooled.max(), hd95, assd, nsd]


def _outline(mesh: Mesh, height: float) -> tuple[Floats, Floats]:
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    start, end = trimesh.intersections.mesh_plane(solid, (0, 0, 1), (0, 0, height)).swapaxes(0, 1)
    shares = (np.arange(_POINTS_A_SEGMENT)[:, None, None] + 0.5) / _POINTS_A_SEGMENT
    lengths = np.linalg.norm(end - start, axis=1)
    return (start + shares * (end - start)).reshape(-1, 3), np.tile(lengths, _POINTS_A_SEGMENT)
