"""`match`: where a template lies in an edge image, by the partial directed Hausdorff distance."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge._version import __version__
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import as_mask, as_spacing
from maskgauge.core.signature import signature
from maskgauge.core.table import Column, Table, Tabular
from maskgauge.reference.distances import Floats
from maskgauge.reference.matching.placements import Integers, Placements
from maskgauge.reference.reductions import partial_rank
from maskgauge.reference.voxels.packing import read_mask

MAX_MATCH_VOXELS = 2**28


@dataclass(frozen=True, kw_only=True, eq=False)
class Match(Tabular):
    """The best translations of a template.

    Attributes
    ----------
    offset
        What to add to the indices of the template's voxels: the first of `ties`. It is negative
        where the template's blank margin hangs over the start of the image.
    value
        The score there, in the spacing's unit.
    ties
        Every offset with that score, one a row, in row-major order.
    fraction
        The share of the template's points that the score covers.
    first_offset
        The least offset along each axis that keeps the template's points inside the image.
    """

    offset: tuple[int, ...]
    value: float
    ties: Integers
    fraction: float
    first_offset: tuple[int, ...]
    _placements: Placements = field(repr=False)
    _counts: tuple[int, ...] = field(repr=False)

    @cached_property
    def scores(self) -> Floats:
        """The score of every translation, computed when first read.

        ``scores[offset]`` is the score of `offset`. So negative offsets lie at the far end of
        each axis, as in a correlation by FFT. An entry that no translation reaches is inf.
        """
        axes = [np.arange(n) + low for n, low in zip(self._counts, self.first_offset, strict=True)]
        scores = np.full([max(len(axis), -axis[0]) for axis in axes], np.inf)
        scores[np.ix_(*axes)] = self._placements.scores().reshape(self._counts)
        return scores

    def table(self) -> Table:
        count = len(self.offset)
        axes = ["row", "column"] if count == 2 else [f"axis {axis}" for axis in range(count)]
        metric = Metric(kind="phd", parameter=self.fraction, direction="from-ref")
        return Table(
            label="match",
            title="Best offsets of the template",
            columns=[Column(name=name) for name in (*axes, "score")],
            rows=[(*offset, self.value) for offset in self.ties.tolist()],
            signature=[signature(metric=metric, points="filled", maskgauge=__version__)],
        )


def match(
    template: ArrayLike,
    edges: ArrayLike,
    fraction: float = 1.0,
    *,
    spacing: ArrayLike | None = None,
) -> Match:
    """Find the translations that bring a template nearest to an image's edges.

    A translation's score is the K-th smallest distance from the moved template's points to the
    edges, K = ceil(fraction × points). Every translation that keeps the points inside the image
    counts, and the search is exact.

    Parameters
    ----------
    template, edges : array_like
        2D or 3D masks. Each foreground voxel is a point, so pass outlines, not filled shapes.
    fraction : float
        The share of the template that must fit, in (0, 1]. Below 1, the rest may be hidden.
    spacing : float or sequence of float, optional
        The voxel's size along each axis, the same for both masks. The score is in its unit, or in
        voxels without it. Offsets are always in voxels.

    Returns
    -------
    Match
        The best `offset`, its `value` and `ties`, and the `scores` of all.

    Raises
    ------
    InputError
        If a mask is empty or is no mask, the template does not fit, or the fraction is wrong.

    References
    ----------
    .. [1] D. P. Huttenlocher, G. A. Klanderman and W. J. Rucklidge, "Comparing images using the
       Hausdorff distance", IEEE TPAMI 15(9), 1993. :DOI:`10.1109/34.232073`

    Examples
    --------
    >>> import numpy as np
    >>> template, edges = np.eye(3), np.zeros((8, 8))
    >>> edges[4:7, 2:5] = template
    >>> found = match(template, edges)
    >>> found.offset, found.value
    ((4, 2), 0.0)
    """
    if not (isinstance(fraction, Real) and 0 < float(fraction) <= 1):
        raise InputError(f"the fraction must be in (0, 1], not {fraction!r}")
    share = float(str(fraction)) if isinstance(fraction, np.floating) else float(fraction)
    shape, image = as_mask(template, "template"), as_mask(edges, "image")
    if shape.ndim != image.ndim:
        raise InputError(f"the template has {shape.ndim} axes, and the image has {image.ndim}")
    steps = as_spacing(spacing, image.shape)
    marked = _foreground(shape, "template").ravel().nonzero()[0]
    points = np.array(np.unravel_index(marked, shape.shape))
    low = points.min(axis=1)
    points -= low[:, None]
    span = tuple((points.max(axis=1) + 1).tolist())
    counts = tuple(room - length + 1 for room, length in zip(image.shape, span, strict=True))
    if min(counts) < 1:
        raise InputError(
            f"the template is larger than the image: its points span {span}, "
            f"and the image's shape is {image.shape}"
        )

    axes = _three_axes(image)
    placements = Placements(
        edges=_foreground(image, "image"),
        points=np.array([0 * marked if a is None else points[a] for a in axes]).T,
        rank=partial_rank(share, len(marked)),
        spacing=np.array([1.0 if a is None else steps[a] for a in axes]),
        counts=tuple(1 if a is None else counts[a] for a in axes),
    )
    value, best = placements.best()
    ties = np.array(np.unravel_index(best, counts)).T
    ties -= low
    return Match(
        offset=tuple(ties[0].tolist()),
        value=value,
        ties=ties,
        fraction=share,
        first_offset=tuple((-low).tolist()),
        _placements=placements,
        _counts=counts,
    )


def _three_axes(mask: NDArray[Any]) -> list[int | None]:
    """Return the axes longer than one voxel, after as many None as make three."""
    long = [axis for axis, length in enumerate(mask.shape) if length > 1]
    return [*[None] * (3 - len(long)), *long]


def _foreground(mask: NDArray[Any], role: str) -> NDArray[np.bool_]:
    """Return a checked copy of the mask as bool, along its `_three_axes`."""
    if mask.size > MAX_MATCH_VOXELS:
        raise InputError(
            f"the {role} has {mask.size:,} voxels; the limit for matching is {MAX_MATCH_VOXELS:,}"
        )
    volume = mask.reshape([1 if axis is None else mask.shape[axis] for axis in _three_axes(mask)])
    if volume.dtype != bool:
        octets = np.ascontiguousarray(read_mask(volume, role).words).view(np.uint8)
        volume = np.unpackbits(octets, axis=2, count=volume.shape[2], bitorder="little")
    inside: NDArray[np.bool_] = np.not_equal(volume.view(np.uint8), 0, order="C")
    if not inside.any():
        raise InputError(f"the {role} is empty: it has no foreground to match")
    return inside
