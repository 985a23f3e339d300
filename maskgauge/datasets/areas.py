"""Border voxels weighted by boundary area: the step between counting voxels and weighing areas.

No library measures so. It lets an explanation change the weights and leave the points alone.
Counting corners would not do: a stray voxel has eight, so that already weighs it by its area.
"""

import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Convention
from maskgauge.reference.distances import Directed, Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.measurement import Measurement


def area_weighted(
    measurement: Measurement, voxels: Convention, spacing: tuple[float, ...]
) -> tuple[Directed, Directed]:
    """Return the distances of `voxels`, each corner's area shared among the voxels round it."""
    corners = Convention(points="corner-grid", weights="size", distance=voxels.distance)
    sides = []
    for side, sized, centres, places in zip(
        measurement.distances(voxels),
        measurement.distances(corners),
        measurement.points(voxels),
        measurement.points(corners),
        strict=True,
    ):
        assert sized.weights is not None
        # Each point becomes one integer, so that neighbours differ by fixed offsets.
        reach = [
            int(column.max() / step) + 3 for column, step in zip(places.T, spacing, strict=True)
        ]
        strides = np.cumprod([1, *reach[:0:-1]])[::-1]
        offsets = np.array(list(itertools.product((0, 1), repeat=len(spacing)))) @ strides
        own, lowest = (
            np.rint(np.einsum("ij,j", points, strides / spacing) - shift).astype(np.int64)
            for points, shift in ((centres, 0), (places, strides.sum() / 2))
        )
        by_voxel, by_corner = np.argsort(own, kind="stable"), np.argsort(lowest, kind="stable")
        weights = np.empty(len(own))
        weights[by_voxel] = _share(
            own[by_voxel], lowest[by_corner], sized.weights[by_corner], offsets
        )
        sides.append(replace(side, weights=weights))
    return sides[0], sides[1]


@kernel
def _share(
    voxels: NDArray[np.int64], corners: NDArray[np.int64], areas: Floats, offsets: NDArray[np.int64]
) -> Floats:
    """Split each area equally among the voxels at its corner's offsets. Both lists are sorted."""
    weights = np.zeros(len(voxels))
    cursors, found = np.zeros(len(offsets), np.int64), np.zeros(len(offsets), np.int64)
    for corner in range(len(corners)):
        count = 0
        for index in range(len(offsets)):
            wanted, at = corners[corner] + offsets[index], cursors[index]
            while at < len(voxels) - 1 and voxels[at] < wanted:
                at += 1
            cursors[index] = found[count] = at
            count += voxels[at] == wanted
        for index in range(count):
            weights[found[index]] += areas[corner] / count
    return weights
