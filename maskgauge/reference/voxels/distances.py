"""Distances between sets of voxel centres or voxel corners."""

from typing import NamedTuple

import numpy as np

from maskgauge.core.convention import Convention, Weights
from maskgauge.core.values import Point
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.threads import each
from maskgauge.reference.jit.vectors import Vector
from maskgauge.reference.voxels import marching
from maskgauge.reference.voxels.borders import border, corner_codes, corners
from maskgauge.reference.voxels.nearest import NORMS, nearest, nearest_point
from maskgauge.reference.voxels.packing import Bits, Indices

_HEAVY_WORDS, _HUGE_WORDS = 4_000, 200_000  # fewer are not worth a thread: to search, to outline


class LatticeSide(NamedTuple):
    """The distances from the points `indices` of `mask` to the points of `target`."""

    distances: Floats
    indices: Indices
    mask: Bits
    target: Bits
    steps: Vector
    convention: Convention

    def sizes(self, weights: Weights) -> Floats:
        table = marching.faces if weights == "faces" else marching.sizes
        return table(self.steps[-self.mask.ndim :])[corner_codes(self.mask, self.indices)]

    def places(self) -> Floats:
        return self._placed(self.indices.T)

    def ends(self, index: int) -> tuple[Point, Point]:
        z, y, x = self.indices[:, index].tolist()
        norm = NORMS[self.convention.distance]
        other = nearest_point((z, y, x), self.target.words, self.steps, norm)
        start, end = self._placed(np.array([(z, y, x), other])).tolist()
        return tuple(start), tuple(end)

    def _placed(self, indices: Indices) -> Floats:
        back = 0.5 if self.convention.points == "corner-grid" else 0.0
        places: Floats = (indices + self.mask.origin - back) * self.steps
        return places[:, -self.mask.ndim :]


def on_lattice(
    masks: tuple[Bits, Bits],
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    convention: Convention,
) -> list[LatticeSide]:
    """Return the distances from each mask. Filled masks list only the voxels outside the other."""
    steps = (spacing[0], spacing[-2], spacing[-1])  # an image has no use for the first
    open_in = shape if convention.edge == "open" else None

    def outline(mask: Bits, points: str) -> Bits:
        if points == "corner-grid":
            return corners(mask)
        # Seen from outside, the nearest voxel of a filled mask is on its face border.
        return border(mask, "face-border" if points == "filled" else points, open_in)

    words = masks[0].words.size
    outlines = each(lambda mask: outline(mask, convention.points), masks, heavy=words > _HUGE_WORDS)

    def search(source: int) -> LatticeSide:
        mask, other, target = masks[source], masks[1 - source], outlines[1 - source]
        own = mask.without(other) if convention.points == "filled" else outlines[source]
        if convention.target != "same":
            target = outline(other, convention.target)
        if convention.target == "filled":  # a point inside the other mask is its own nearest
            target = Bits(target.words | own.words & other.words, target.origin)
        indices = own.indices()
        distances = nearest(indices, target, steps, convention.distance)
        return LatticeSide(distances, indices, mask, target, steps, convention)

    return each(search, [0, 1], heavy=words > _HEAVY_WORDS)
