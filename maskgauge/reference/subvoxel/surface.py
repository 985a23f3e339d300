"""The estimated boundary, with the weighted points at which it is measured."""

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.vectors import Vector
from maskgauge.reference.mesh.distances import Surface, boundary_cells
from maskgauge.reference.mesh.meshes import Mesh, sizes
from maskgauge.reference.mesh.tree import Tree, in_z_order, tree_of
from maskgauge.reference.subvoxel.estimate import estimate
from maskgauge.reference.voxels.packing import Bits, Indices

_FEW_ELEMENTS = 8192


def estimated(mask: Bits, spacing: tuple[float, ...]) -> Surface:
    """Return the ``subvoxel`` surface of a mask that is not empty."""
    boundary_cells(mask)
    mesh = estimate(mask, spacing)
    np.multiply(mesh.vertices, (0.0, *spacing)[-3:], out=mesh.vertices)
    steps = spacing[0], spacing[-2], spacing[-1]
    tree = tree_of(mesh, steps)
    del mesh  # its elements are as large as the tree's
    return _sampled(tree, steps, mask.ndim)


def _sampled(tree: Tree, steps: Vector, ndim: int) -> Surface:
    """Measure a mesh at its vertices, so that corners count.

    Few vertices sample a share or a percentile coarsely, so a small mesh is measured at its
    elements' centres too, with the weights that integrate a quadratic exactly.
    """
    mesh = tree.mesh
    areas = sizes(*mesh)
    shares = _at_vertices(areas, mesh.elements, len(mesh.vertices))
    alone = in_z_order(Mesh(mesh.vertices, np.arange(len(shares), dtype=np.int32)[:, None]), steps)
    shares = shares[alone.elements[:, 0]] / ndim
    if len(areas) > _FEW_ELEMENTS:
        return Surface(tree=tree, points=alone, sizes=shares)
    both = np.concatenate([mesh.elements, alone.elements.repeat(ndim, axis=1)])
    weights = np.concatenate([ndim * areas, shares]) / (ndim + 1)
    return Surface(tree=tree, points=Mesh(mesh.vertices, both), sizes=weights)


@kernel
def _at_vertices(areas: Floats, elements: Indices, count: int) -> Floats:
    """Add each element's area to its vertices. np.bincount would copy them all to int64 first."""
    sums = np.zeros(count)
    for element in range(len(elements)):
        for corner in range(elements.shape[1]):
            sums[elements[element, corner]] += areas[element]
    return sums
