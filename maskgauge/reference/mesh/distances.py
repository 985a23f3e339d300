"""Distances from the points of one contour or mesh to the other contour or mesh itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maskgauge.core.convention import Convention, Weights
from maskgauge.core.values import Point
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.threads import each
from maskgauge.reference.mesh.meshes import centres
from maskgauge.reference.mesh.nearest import nearest_elements
from maskgauge.reference.mesh.surfaces import Surface
from maskgauge.reference.voxels.bits import Bits, Indices, count_shared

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

    def sizes(self, weights: Weights) -> Floats:
        return self.own.sizes if self.own else np.empty(0)

    def places(self) -> Floats:
        return self._placed(centres(*self.own.points) if self.own else np.empty((0, 3)))

    def ends(self, index: int) -> tuple[Point, Point]:
        assert self.own
        assert self.other
        vertices, elements = self.own.points
        (start,) = centres(vertices, elements[index : index + 1])
        end = self.other.mesh.closest_point(start, int(self.nearest[index]))
        first, second = self._placed(np.array([start, end])).tolist()
        return tuple(first), tuple(second)

    def _placed(self, points: Floats) -> Floats:
        return points[:, -len(self.origin) :] + self.origin


def on_surfaces(
    masks: tuple[Bits, Bits],
    spacing: tuple[float, ...],
    convention: Convention,
    surface: Callable[[Bits, tuple[float, ...]], Surface],
) -> list[SurfaceSide]:
    """Return the distances from each mask's surface."""
    origin = np.multiply(masks[0].origin[-len(spacing) :], spacing)
    fewest = min(count_shared(mask.words, mask.words) for mask in masks)
    heavy = fewest > _HEAVY_VOXELS[convention.points]
    surfaces = each(
        lambda mask: surface(mask, spacing) if mask.words.any() else None,
        masks,
        heavy=heavy,
    )

    def search(source: int) -> SurfaceSide:
        own, other = surfaces[source], surfaces[1 - source]
        if own and other:
            distances, nearest = nearest_elements(own.points, other.mesh)
        else:
            distances = np.full(len(own.sizes) if own else 0, np.inf)
            nearest = np.empty(0, np.int32)
        return SurfaceSide(
            distances=distances, nearest=nearest, own=own, other=other, origin=origin
        )

    return each(search, (0, 1), heavy=heavy)
