"""`measure_points`: distance metrics of two sets of coordinates."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.convention import Convention, Directions, Distance, Nsd, Percentile
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.values import Farthest, Values
from maskgauge.reference.distances import Directed, Floats
from maskgauge.reference.points.clouds import Cloud, Outlier, farthest_pair, largest
from maskgauge.reference.points.coordinates import as_numbers, as_points
from maskgauge.reference.reductions import reduce
from maskgauge.reference.voxels.nearest import NORMS

_SIDES = {None: (0, 1), "from-ref": (0,), "from-pred": (1,)}
_HD = Metric(kind="hd")


def measure_points(
    reference: ArrayLike,
    prediction: ArrayLike,
    metrics: str | Metric | Iterable[str | Metric],
    *,
    weights: tuple[ArrayLike | None, ArrayLike | None] | None = None,
    percentile: Percentile = "linear",
    directions: Directions = "max",
    distance: Distance = "euclidean",
    nsd: Nsd = "pooled",
) -> Values:
    """Measure one set of points against another, exactly, in any dimension.

    Parameters
    ----------
    reference, prediction : array_like
        Coordinates, as (n, d) and (m, d). Distances and tolerances are in their unit.
    metrics : str, Metric, or an iterable of them
        Names of distance metrics, such as ``"hd"``, ``"hd95"`` and ``"chamfer-squared"``.
    weights : pair of array_like, optional
        The reference's n weights and the prediction's m, for means, shares and percentiles. None
        stands for ones. A point of weight 0 is left out of its set.
    percentile, directions, distance, nsd : str
        As in `Convention`.

    Returns
    -------
    Values
        If ``hd`` is among them, `farthest` is a pair of points that attains it.

    Raises
    ------
    InputError
        If an argument cannot be measured. The message names the cause.

    References
    ----------
    .. [1] A. A. Taha and A. Hanbury, "An efficient algorithm for calculating the exact Hausdorff
       distance", IEEE TPAMI 37(11), 2015. :DOI:`10.1109/TPAMI.2015.2408351`

    Examples
    --------
    >>> values = measure_points([[0, 0], [1, 0]], [[0, 0], [4, 4]], ["hd", "mhd"])
    >>> values
    Values({'hd': 5.0, 'mhd': 2.5})
    >>> values.farthest
    Farthest(reference=(1.0, 0.0), prediction=(4.0, 4.0), distance=5.0)
    """
    asked = Metric.parse_all(metrics)
    for name, metric in asked.items():
        if metric.row.family != "distance":
            raise InputError(f"{name} needs masks: use measure")
    # The corner grid stands in for the given points, since it allows every other choice.
    convention = Convention(
        points="corner-grid",
        weights="unit" if weights is None else "size",
        percentile=percentile,
        directions=directions,
        distance=distance,
        nsd=nsd,
    )
    sets = [as_points(reference, "reference points"), as_points(prediction, "predicted points")]
    if sets[0].shape[1] != sets[1].shape[1]:
        raise InputError(
            f"the points differ in dimension: reference {sets[0].shape}, prediction "
            f"{sets[1].shape}. Each must be (n, d), one point a row"
        )
    sizes: list[Floats | None] = [None, None]
    if weights is not None:
        if not isinstance(weights, tuple | list) or len(weights) != 2:
            raise InputError("weights must be a pair: the reference's, then the prediction's")
        for side, role in enumerate(["reference", "predicted"]):
            sets[side], sizes[side] = _weighted(sets[side], weights[side], f"{role} weights")

    clouds = [Cloud(points) for points in sets]
    only_largest = all(
        m.kind in ("hd", "hd-squared") and m.parameter is None for m in asked.values()
    )
    if only_largest and all(map(len, sets)):
        values, farthest = _from_largest(clouds, asked, convention)
    else:
        values, farthest = _from_lists(clouds, sizes, asked, convention)
    choices = (
        f"points=given weights={'unit' if weights is None else 'given'} percentile={percentile} "
        f"directions={directions} distance={distance} nsd={nsd}"
    )
    return Values(values, choices=choices, farthest=lambda: farthest)


def _weighted(points: Floats, weights: ArrayLike | None, role: str) -> tuple[Floats, Floats]:
    """Return the points of positive weight, and their weights."""
    sizes = np.ones(len(points)) if weights is None else as_numbers(weights, role)
    if sizes.shape != (len(points),):
        raise InputError(f"the {role} must have the shape ({len(points)},), not {sizes.shape}")
    if (sizes < 0).any():
        raise InputError(f"the {role} must not be negative, but hold {sizes.min():g}")
    return points[sizes > 0], sizes[sizes > 0]


def _from_largest(
    clouds: list[Cloud], metrics: dict[str, Metric], convention: Convention
) -> tuple[dict[str, float], Farthest | None]:
    norm = NORMS[convention.distance]
    directions = {metric.direction for metric in metrics.values()}
    found = {direction: largest(clouds, _SIDES[direction], norm) for direction in directions}
    values = {}
    for name, metric in metrics.items():
        one = Directed(distances=np.array([found[metric.direction].distance]))
        values[name] = reduce(metric, convention, one, one)
    return values, farthest_pair(clouds, found[None], norm) if _HD in metrics.values() else None


def _from_lists(
    clouds: list[Cloud],
    sizes: list[Floats | None],
    metrics: dict[str, Metric],
    convention: Convention,
) -> tuple[dict[str, float], Farthest | None]:
    norm = NORMS[convention.distance]
    measurable = all(len(cloud.points) for cloud in clouds)
    needed = {side for metric in metrics.values() for side in _SIDES[metric.direction]}
    lists = [
        cloud.distances_to(clouds[1 - side], norm)
        if measurable and side in needed
        else np.full(len(cloud.points), np.inf)
        for side, cloud in enumerate(clouds)
    ]
    sides = [Directed(distances=d, weights=w) for d, w in zip(lists, sizes, strict=True)]
    values = {name: reduce(metric, convention, *sides) for name, metric in metrics.items()}
    if not measurable or _HD not in metrics.values():
        return values, None
    outlier = max(Outlier.among(lists[side], clouds[side].points, side) for side in (0, 1))
    return values, farthest_pair(clouds, outlier, norm)
