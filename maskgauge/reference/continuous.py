"""Distances from the centres of one contour's or mesh's elements to the other contour or mesh."""

# For the owner of surfaces.py: this file is yours to reshape. It also needs
# `closest_point(point, surface)`, for `Values.farthest`. Delete this comment then.

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from maskgauge.core.convention import Convention
from maskgauge.core.values import Point
from maskgauge.reference.bits import Bits
from maskgauge.reference.distances import Floats

if TYPE_CHECKING:
    from maskgauge.reference.surfaces import Surface


@dataclass(frozen=True, kw_only=True, eq=False)
class SurfaceSide:
    """The distances from `own` to `other`. The surface of an empty mask is None."""

    distances: Floats
    own: "Surface | None"
    other: "Surface | None"
    origin: Floats

    def sizes(self) -> Floats:
        return self.own.sizes if self.own else np.empty(0)

    def places(self) -> Floats:
        return self.own.centres + self.origin if self.own else np.empty((0, len(self.origin)))

    def ends(self, index: int) -> tuple[Point, Point]:
        from maskgauge.reference.surfaces import closest_point

        assert self.own
        assert self.other
        start = self.own.centres[index]
        end = closest_point(start, self.other)
        return tuple((start + self.origin).tolist()), tuple((end + self.origin).tolist())


def on_surfaces(
    masks: tuple[Bits, Bits], spacing: tuple[float, ...], convention: Convention
) -> list[SurfaceSide]:
    """Return the distances from each mask's surface."""
    from maskgauge.reference.surfaces import distances_to, surface

    origin = np.multiply(masks[0].origin[-len(spacing) :], spacing)
    surfaces = [
        surface(mask, spacing, convention.points) if mask.words.any() else None for mask in masks
    ]

    def search(own: "Surface | None", other: "Surface | None") -> SurfaceSide:
        if own and other:
            distances = distances_to(own.centres, other)
        else:
            distances = np.full(len(own.sizes) if own else 0, np.inf)
        return SurfaceSide(distances=distances, own=own, other=other, origin=origin)

    return [search(*surfaces), search(*surfaces[::-1])]
