"""The oracle: each definition written out directly, sharing no code with the reference."""

import itertools
import math
from fractions import Fraction

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from surface_distance import lookup_tables

NORMS = {"euclidean": "euclidean", "taxicab": "cityblock", "chessboard": "chebyshev"}


def points(mask, spacing, convention, kind="same"):
    """Return the coordinates and the weights."""
    kind = convention.points if kind == "same" else kind
    if kind == "corner-grid":
        return corner_points(mask, spacing, convention.weights)
    if kind != "filled":
        reach = {"face-border": 1, "face-edge-border": 2}.get(kind, mask.ndim)
        structure = ndimage.generate_binary_structure(mask.ndim, reach)
        if mask.ndim == 3 and "slice" in kind:
            structure = np.ones((1, 3, 3) if kind == "zyx-slice-border" else (3, 3, 1))
        outside = convention.edge == "open"
        mask = mask & ~ndimage.binary_erosion(mask, structure, border_value=outside)
    return np.argwhere(mask) * spacing, np.ones(mask.sum())


def corner_points(mask, spacing, weights):
    if mask.ndim == 2:
        kernel = lookup_tables.ENCODE_NEIGHBOURHOOD_2D_KERNEL
        sizes = lookup_tables.create_table_neighbour_code_to_contour_length(spacing)
    else:
        kernel = lookup_tables.ENCODE_NEIGHBOURHOOD_3D_KERNEL
        sizes = lookup_tables.create_table_neighbour_code_to_surface_area(spacing)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1), kernel.shape)
    codes = np.tensordot(windows.astype(int), kernel, mask.ndim)
    mixed = (codes > 0) & (codes < kernel.sum())
    weight = sizes[codes[mixed]] if weights == "size" else np.ones(mixed.sum())
    if weights == "faces":
        weight = face_shares(mask, spacing)[mixed]
    return (np.argwhere(mixed) - 0.5) * spacing, weight


def face_shares(mask, spacing):
    """Walk over every exposed face, and hand its area out among its corners."""
    shares, padded = np.zeros(np.add(mask.shape, 1)), np.pad(mask, 1)
    for voxel in np.argwhere(mask):
        for axis, side in itertools.product(range(mask.ndim), (0, 1)):
            neighbour = voxel + 1
            neighbour[axis] += 2 * side - 1
            if not padded[tuple(neighbour)]:
                offsets = itertools.product((0, 1), repeat=mask.ndim)
                corners = [voxel + offset for offset in offsets if offset[axis] == side]
                for corner in corners:
                    shares[tuple(corner)] += np.delete(spacing, axis).prod() / len(corners)
    return shares


def directed(reference, prediction, spacing, convention):
    """Return (distances, weights) from the reference and from the prediction."""
    sides = []
    for own, other in [(reference, prediction), (prediction, reference)]:
        starts, weights = points(own, spacing, convention)
        ends, _ = points(other, spacing, convention, convention.target)
        table = cdist(starts, ends, NORMS[convention.distance])
        sides.append((table.min(1, initial=np.inf), weights))
    return sides


def percentile(distances, weights, percent, rule):
    order = np.argsort(distances)
    distances, weights = distances[order], weights[order]
    share, n = Fraction(str(percent)) / 100, len(distances)
    if rule == "lower":
        return distances[math.floor(share * (n - 1))]
    if rule == "rounded-rank":
        return distances[max(math.floor(share * n + Fraction(1, 2)), 1) - 1]
    if rule == "floor-rank":
        return distances[max(math.floor(share * n - 1), 0)]
    if rule == "next-rank":
        return distances[min(int(share * n), n - 1)]
    ends = np.cumsum(weights)
    if rule == "inverse-cdf":
        return distances[np.argmax(ends >= float(share) * ends[-1] - 1e-10)]
    if (weights == 1).all():
        return np.percentile(distances, percent)
    start = float(share) * (ends[-1] - weights.min())
    covered = np.minimum(ends, start + weights.min()) - np.maximum(ends - weights, start)
    return np.average(distances, weights=covered.clip(0))


def values(sides, convention):
    """Return every distance metric of two non-empty lists."""
    both = tuple(map(np.concatenate, zip(*sides, strict=True)))
    means = [np.average(d, weights=w) for d, w in sides]
    result = {
        "hd": both[0].max(),
        "mhd": max(means),
        "masd": np.mean(means),
        "ahd": sum(means),
        "assd": np.average(both[0], weights=both[1]),
        "mse": np.average(both[0] ** 2, weights=both[1]),
        "rmse": np.average(both[0] ** 2, weights=both[1]) ** 0.5,
        "hd-squared": both[0].max() ** 2,
        "chamfer-squared": sum(np.average(d**2, weights=w) for d, w in sides),
        "phd@0.8": max(percentile(d, w, 80, "inverse-cdf") for d, w in sides),
    }
    lists = [both] if convention.directions == "pooled" else sides
    for percent in (0, 7, 50, 95, 99.5, 100):
        found = [percentile(*x, percent, convention.percentile) for x in lists]
        result[f"hd{percent}"] = np.mean(found) if convention.directions == "mean" else max(found)
    lists = [both] if convention.nsd == "pooled" else sides
    for limit in (0, 1, 2.5):
        shares = [np.average(d <= limit + 1e-9, weights=w) for d, w in lists]
        result[f"nsd@{limit}"] = np.mean(shares)
    for name, (d, w) in zip(("from-ref", "from-pred"), sides, strict=True):
        result[f"hd:{name}"] = d.max()
        result[f"hd95:{name}"] = percentile(d, w, 95, convention.percentile)
        result[f"asd:{name}"] = np.average(d, weights=w)
        result[f"nsd@1:{name}"] = np.average(d <= 1 + 1e-9, weights=w)
    return result


def valid_conventions(**choices):
    """Yield every valid combination of the given choices."""
    import maskgauge as mg

    for chosen in itertools.product(*choices.values()):
        try:
            yield mg.Convention(**dict(zip(choices, chosen, strict=True)))
        except mg.InputError:
            continue
