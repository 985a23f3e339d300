"""Dense samples of shapes and metrics on them, from the shapes' numbers alone."""

import math

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

from maskgauge.shapes import Ball, Box, Capsule, Ellipsoid, Shell, Union


def boundary(shape, count):
    """Return about `count` points on each piece of the boundary, and their lengths or areas."""
    match shape:
        case Ball():
            units, weights = _sphere(len(shape.centre), count)
            return shape.centre + shape.radius * units, weights * shape.radius ** (shape.ndim - 1)
        case Shell():
            radii = (shape.radius, shape.hole_radius)
            return _join(boundary(Ball(centre=shape.centre, radius=r), count) for r in radii)
        case Ellipsoid():
            units, weights = _sphere(len(shape.centre), count)
            stretch = math.prod(shape.radii) * np.linalg.norm(units / shape.radii, axis=1)
            return _placed(shape, units * shape.radii), weights * stretch
        case Box():
            ndim, sides = len(shape.centre), np.array(shape.sides)
            return _join(
                (
                    _placed(shape, np.insert(_lattice(ndim - 1, count) - 0.5, k, end, 1) * sides),
                    np.full(count, sides.prod() / sides[k] / count),
                )
                for k in range(ndim)
                for end in (-0.5, 0.5)
            )
        case Capsule():
            return _capsule(shape, count)
        case Union():
            return _join(boundary(member, count) for member in shape.members)


def filled(shape, power):
    """Return the points of a Sobol net that lie in the shape, and the volume of each."""
    low, high = shape.bounds
    points = qmc.scale(qmc.Sobol(len(low), seed=0).random_base2(power), low, high)
    points = points[shape.contains(points.T)]
    return points, np.full(len(points), np.prod(high - low) / 2**power)


def metrics(from_ref, from_pred):
    """Return metrics by name, given each direction's distances and weights."""
    both = _join([from_ref, from_pred])
    means = [np.average(d, weights=w) for d, w in (from_ref, from_pred)]
    squares = [np.average(d**2, weights=w) for d, w in (from_ref, from_pred)]
    mse = np.average(both[0] ** 2, weights=both[1])
    return {
        "hd": both[0].max(),
        "hd100:from-ref": from_ref[0].max(),
        "hd-squared": both[0].max() ** 2,
        "hd0": max(from_ref[0].min(), from_pred[0].min()),
        "hd95": max(_quantile(*from_ref, 0.95), _quantile(*from_pred, 0.95)),
        "hd80:from-pred": _quantile(*from_pred, 0.8),
        "phd@0.9:from-ref": _quantile(*from_ref, 0.9),
        "hd90 pooled": _quantile(*both, 0.9),
        "asd:from-ref": means[0],
        "asd:from-pred": means[1],
        "mhd": max(means),
        "masd": sum(means) / 2,
        "ahd": sum(means),
        "assd": np.average(both[0], weights=both[1]),
        "mse": mse,
        "rmse": math.sqrt(mse),
        "rmse:from-ref": math.sqrt(squares[0]),
        "chamfer-squared": sum(squares),
        "nsd@1": np.average(both[0] <= 1, weights=both[1]),
        "nsd@0.5:from-pred": np.average(from_pred[0] <= 0.5, weights=from_pred[1]),
    }


def _quantile(distances, weights, share):
    return np.quantile(distances, share, weights=weights, method="inverted_cdf")


def _lattice(ndim, count):
    index = np.arange(count) + 0.5
    return np.column_stack([index / count, index * (math.sqrt(5) - 1) / 2 % 1])[:, :ndim]


def _sphere(ndim, count):
    u, v = _lattice(2, count).T
    if ndim == 2:
        circle = np.column_stack([np.cos(math.tau * u), np.sin(math.tau * u)])
        return circle, np.full(count, math.tau / count)
    ring = np.sqrt(1 - (2 * u - 1) ** 2)
    units = np.column_stack([2 * u - 1, ring * np.cos(math.tau * v), ring * np.sin(math.tau * v)])
    return units, np.full(count, 2 * math.tau / count)


def _capsule(shape, count):
    axis, ndim = np.subtract(shape.end, shape.start), len(shape.start)
    units, weights = _sphere(ndim, count)
    caps = shape.start + shape.radius * units + np.outer(units @ axis > 0, axis)
    across = np.linalg.svd(axis[None])[2][1:]
    u, v = _lattice(2, count).T
    if ndim == 2:
        ring, girth = np.where(np.arange(count) % 2, 1, -1)[:, None], 2
    else:
        ring = np.column_stack([np.cos(math.tau * v), np.sin(math.tau * v)])
        girth = math.tau * shape.radius
    side = shape.start + np.outer(u, axis) + shape.radius * ring @ across
    side_weights = np.full(count, girth * np.linalg.norm(axis) / count)
    return _join([(caps, weights * shape.radius ** (ndim - 1)), (side, side_weights)])


def _placed(shape, points):
    ndim = len(shape.centre)
    vector = (0, 0, shape.rotation) if np.ndim(shape.rotation) == 0 else shape.rotation
    return shape.centre + points @ Rotation.from_rotvec(vector).as_matrix()[:ndim, :ndim].T


def _join(pieces):
    return tuple(map(np.concatenate, zip(*pieces, strict=True)))
