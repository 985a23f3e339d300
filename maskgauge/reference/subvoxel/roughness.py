"""How much the raster lengthens short distances, and the step that takes that back.

Where a part is thin for its grid, each mask loses other tips and rims, so two estimates lie farther
apart than the shapes do. That shows as roughness: the normals of neighbouring crossings disagree.
"""

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector, along, dot, vector
from maskgauge.reference.subvoxel.crossings import blurred
from maskgauge.reference.subvoxel.quadrics import scaled
from maskgauge.reference.voxels.packing import Indices

_BLURS = 2


@kernel
def roughness(normals: Floats, neighbours: Indices, steps: Vector) -> Floats:
    """Return how far the normals round each crossing cancel, times its squared step along them."""
    rough, sides = np.empty(len(normals)), neighbours.shape[1]
    for own in range(len(normals)):
        total, rise = vector(normals, own), scaled(vector(normals, own), steps)
        for side in range(sides):
            total = along(total, vector(normals, neighbours[own, side]), 1.0)
        rough[own] = (1 - np.sqrt(dot(total, total)) / (sides + 1)) * dot(rise, rise)
    return blurred(rough, neighbours, _BLURS)


@kernel
def shorten(distances: Floats, slides: Floats, span: float) -> None:
    """Slide each point towards the other surface: in full at a distance of `span`, else less.

    A distance of 0 stays 0, and a long one is left nearly alone.
    """
    for point in range(len(distances)):
        apart = distances[point] / span
        distances[point] -= slides[point] * 2 * apart / (1 + apart * apart)
