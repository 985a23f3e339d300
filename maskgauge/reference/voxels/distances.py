"""Distances between sets of voxel centres or voxel corners."""

from typing import NamedTuple

import numpy as np

from maskgauge.core.convention import Convention, Weights
from maskgauge.core.values import Point
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.threads import each
from maskgauge.reference.jit.vectors import Vector
from maskgauge.reference.voxels import marching
from maskgauge.reference.voxels.borders import border, corner_codes
from maskgauge.reference.voxels.nearest import NORMS, nearest, nearest_point
from maskgauge.reference.voxels.packing import Bits, Indices

_HEAVY_WORDS = 100_000  # fewer are outlined before a thread wakes


class LatticeSide(NamedTuple):
    """The distances from the `own` points of `mask` to the points of `target`."""

    distances: Floats
    own: Bits
    mask: Bits
    target: Bits
    steps: Vector
    convention: Convention

    def sizes(self, weights: Weights) -> Floats:
        codes = corner_codes(self.mask.words, self.own.indices())
        return marching.WEIGHTS[weights](self.steps[-self.mask.ndim :])[codes]

    def places(self) -> Floats:
        return self._placed(self.own.indices().T)

    def ends(self, index: int) -> tuple[Point, Point]:
        z, y, x = self.own.indices()[:, index].tolist()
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
    outlines = each(
        lambda mask: border(mask, convention.points, open_in),
        masks,
        heavy=masks[0].words.size > _HEAVY_WORDS,
    )

    def ends(source: int) -> tuple[Bits, Bits]:
        mask, other, target = masks[source], masks[1 - source], outlines[1 - source]
        own = mask.without(other) if convention.points == "filled" else outlines[source]
        if convention.target != "same":
            target = border(other, convention.target, open_in)
        if convention.target == "filled":  # a point inside the other mask is its own nearest
            target = Bits(target.words | own.words & other.words, target.origin)
        return own, target

    searches = ends(0), ends(1)
    found = nearest(searches, steps, convention.distance)
    return [
        LatticeSide(distances, own, mask, target, steps, convention)
        for distances, mask, (own, target) in zip(found, masks, searches, strict=True)
    ]
