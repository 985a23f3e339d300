"""The estimated boundary, with the weighted points at which it is measured."""

import math
from functools import partial

import numpy as np

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.vectors import Vector
from maskgauge.reference.mesh.distances import Surface, boundary_cells
from maskgauge.reference.mesh.meshes import Mesh, at_vertices, sizes
from maskgauge.reference.mesh.tree import in_z_order, tree_of
from maskgauge.reference.subvoxel.constants import TUNED
from maskgauge.reference.subvoxel.estimate import estimate
from maskgauge.reference.subvoxel.roughness import shorten
from maskgauge.reference.voxels.packing import Bits

_FEW_ELEMENTS = 8192
_LONGEST_SLIDE = 0.5  # of the finest step


def estimated(mask: Bits, spacing: tuple[float, ...]) -> Surface:
    """Return the ``subvoxel`` surface of a mask that is not empty."""
    boundary_cells(mask)
    *held, rough = estimate(mask, spacing)
    held[0].vertices[...] *= (0.0, *spacing)[-3:]
    steps = spacing[0], spacing[-2], spacing[-1]
    tree = tree_of(held.pop(), steps)  # so its elements are freed as soon as they are sorted
    points, weights = _sampled(tree.mesh, steps, mask.ndim)
    tuned, voxel = TUNED[mask.ndim], math.prod(spacing) ** (1 / mask.ndim)
    rough *= voxel * tuned.slide
    slides = rough.clip(0, min(spacing) * _LONGEST_SLIDE, out=rough)[points.elements].mean(axis=1)
    mend = partial(shorten, slides=slides, span=tuned.span * voxel)
    return Surface(tree=tree, points=points, sizes=weights, mend=mend)


def _sampled(mesh: Mesh, steps: Vector, ndim: int) -> tuple[Mesh, Floats]:
    """Return the points and their weights. A mesh is measured at its vertices, so corners count.

    Few vertices sample a share or a percentile coarsely, so a small mesh is measured at its
    elements' centres too, with the weights that integrate a quadratic exactly.
    """
    areas = sizes(*mesh)
    shares = at_vertices(areas, mesh.elements, len(mesh.vertices))
    alone = in_z_order(Mesh(mesh.vertices, np.arange(len(shares), dtype=np.int32)[:, None]), steps)
    shares = shares[alone.elements[:, 0]] / ndim
    if len(areas) > _FEW_ELEMENTS:
        return alone, shares
    both = np.concatenate([mesh.elements, alone.elements.repeat(ndim, axis=1)])
    return Mesh(mesh.vertices, both), np.concatenate([ndim * areas, shares]) / (ndim + 1)
