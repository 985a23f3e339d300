"""The estimated boundary, with the weighted points at which it is measured."""

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.mesh.distances import Surface, boundary_cells
from maskgauge.reference.mesh.meshes import Mesh, sizes
from maskgauge.reference.subvoxel.estimate import estimate
from maskgauge.reference.voxels.packing import Bits, Indices

_FEW_ELEMENTS = 8192


def estimated(mask: Bits, spacing: tuple[float, ...]) -> Surface:
    """Return the ``subvoxel`` surface of a mask that is not empty."""
    boundary_cells(mask)
    mesh = estimate(mask, spacing).in_z_order()
    np.multiply(mesh.vertices, (0.0, *spacing)[-3:], out=mesh.vertices)
    return _sampled(mesh, mask.ndim)


def _sampled(mesh: Mesh, ndim: int) -> Surface:
    """Measure a mesh at its vertices, so that corners count.

    Few vertices sample a share or a percentile coarsely, so a small mesh is measured at its
    elements' centres too, with the weights that integrate a quadratic exactly.
    """
    areas = sizes(*mesh)
    shares = _at_vertices(areas, mesh.elements, len(mesh.vertices))
    alone = Mesh(mesh.vertices, np.arange(len(shares), dtype=np.int32)[:, None]).in_z_order()
    shares = shares[alone.elements[:, 0]] / ndim
    if len(areas) > _FEW_ELEMENTS:
        return Surface(mesh=mesh, points=alone, sizes=shares)
    both = np.concatenate([mesh.elements, alone.elements.repeat(ndim, axis=1)])
    weights = np.concatenate([ndim * areas, shares]) / (ndim + 1)
    return Surface(mesh=mesh, points=Mesh(mesh.vertices, both), sizes=weights)


@kernel
def _at_vertices(areas: Floats, elements: Indices, count: int) -> Floats:
    """Add each element's area to its vertices. np.bincount would copy them all to int64 first."""
    sums = np.zeros(count)
    for element in range(len(elements)):
        for corner in range(elements.shape[1]):
            sums[elements[element, corner]] += areas[element]
    return sums
