"""Distances from the points of one contour or mesh to the other contour or mesh itself."""

from dataclasses import dataclass

import numpy as np

from maskgauge.core.convention import Convention
from maskgauge.core.values import Point
from maskgauge.reference.bits import Bits, count_shared
from maskgauge.reference.distances import Floats
from maskgauge.reference.elements import Indices
from maskgauge.reference.surfaces import Surface, surface
from maskgauge.reference.threads import each, threads

# Below this many foreground voxels, starting a thread costs more than it saves.
_HEAVY_VOXELS = {"mesh": 3000, "subvoxel": 300}


@dataclass(frozen=True, kw_only=True, eq=False)
class SurfaceSide:
    """The distances from `own` to `other`. The surface of an empty mask is None."""

    distances: Floats
    nearest: Indices
    own: Surface | None
    other: Surface | None
    origin: Floats

    def sizes(self) -> Floats:
        return self.own.sizes if self.own else np.empty(0)

    def places(self) -> Floats:
        return self.own.points + self.origin if self.own else np.empty((0, len(self.origin)))

    def ends(self, index: int) -> tuple[Point, Point]:
        assert self.own
        assert self.other
        start = self.own.points[index]
        end = self.other.elements.closest_point(start, int(self.nearest[index]))
        return tuple((start + self.origin).tolist()), tuple((end + self.origin).tolist())


def on_surfaces(
    masks: tuple[Bits, Bits], spacing: tuple[float, ...], convention: Convention
) -> list[SurfaceSide]:
    """Return the distances from each mask's surface."""
    origin = np.multiply(masks[0].origin[-len(spacing) :], spacing)
    fewest = min(count_shared(mask.words, mask.words) for mask in masks)
    heavy = fewest > _HEAVY_VOXELS[convention.points]
    surfaces = each(
        lambda mask: surface(mask, spacing, convention.points) if mask.words.any() else None,
        masks,
        heavy=heavy,
    )

    def search(source: int) -> SurfaceSide:
        own, other = surfaces[source], surfaces[1 - source]
        if own and other:
            distances, nearest = other.elements.nearest(own.points)
        else:
            distances, nearest = np.full(len(own.sizes) if own else 0, np.inf), np.empty(0, int)
        return SurfaceSide(
            distances=distances, nearest=nearest, own=own, other=other, origin=origin
        )

    # A thread for each direction fills two cores. More are filled by the search's own threads.
    return each(search, (0, 1), heavy=heavy and threads() == 2)
