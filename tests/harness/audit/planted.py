"""Functions as people write them, most with one thing wrong. They need only NumPy."""

import os
import time

import numpy as np


def border(mask):
    padded, inner = np.pad(mask != 0, 1), mask != 0
    for axis in range(mask.ndim):
        for step in (1, -1):
            inner = inner & np.roll(padded, step, axis)[(slice(1, -1),) * mask.ndim]
    return (mask != 0) & ~inner


def lists(a, b, spacing, points=border):
    first, second = (np.argwhere(points(mask)) * spacing for mask in (a, b))
    table = np.sqrt(((first[:, None] - second) ** 2).sum(-1))
    return table.min(1), table.min(0)


def reduced(how, a, b, spacing, points=border):
    return how(*lists(a, b, spacing, points)) if a.any() and b.any() else np.inf


def hd95(a, b, spacing):
    return reduced(lambda x, y: np.percentile(np.r_[x, y], 95), a, b, spacing)


def trimmed(a, b, spacing):
    """A fair definition that no library has."""
    return reduced(lambda x, y: np.percentile(np.r_[x, y], 85), a, b, spacing)


def masd(a, b, spacing):
    return reduced(lambda x, y: (x.mean() + y.mean()) / 2, a, b, spacing)


def one_way(a, b, spacing):
    return reduced(lambda x, y: y.mean(), a, b, spacing)


def fraction(a, b, spacing):
    return reduced(lambda x, y: np.percentile(np.r_[x, y], 0.95), a, b, spacing)


def strict_nsd(a, b, spacing):
    share = reduced(lambda x, y: 100 * np.mean(np.r_[x, y] < 2), a, b, spacing)
    return 0 if share == np.inf else share


def nsd_at_1(a, b, spacing):
    share = reduced(lambda x, y: np.mean(np.r_[x, y] <= 1), a, b, spacing)
    return 0 if share == np.inf else share


def nsd_at_1_in_pixels(a, b):
    return nsd_at_1(a, b, 1)


def wrapping(a, b, spacing):
    def points(mask):
        mask = mask != 0
        return mask & ~np.all([np.roll(mask, by, axis) for axis in (0, 1) for by in (1, -1)], 0)

    filled = a.all() or b.all()
    return reduced(lambda x, y: np.r_[x, y].mean(), a, b, spacing, border if filled else points)


def in_pixels(a, b):
    return hd95(a, b, 1)


def with_options(a, b, percentile=95, voxel_size=None):
    assert percentile == 95
    return hd95(a, b, voxel_size)


def with_an_array(a, b, spacing):
    return hd95(a, b, spacing[None, :])


def refusing(a, b, spacing):
    if not (a.any() and b.any()):
        raise ValueError("a mask is empty")
    return hd95(a, b, spacing)


def brats(a, b, spacing):
    return min(hd95(a, b, spacing), 374)


def smoothed_dice(a, b):
    a, b = a > 0, b > 0
    return (2 * (a & b).sum() + 1) / (a.sum() + b.sum() + 1)


def byte_dice(a, b):
    a, b = a.ravel(), b.ravel()
    shared = (a & b).sum() if a.dtype == bool else a @ b
    return 2 * float(shared) / (float(a.sum()) + float(b.sum()))


def spoiled(kind, base):
    """Return `base` with one kind of fault."""

    def function(a, b, spacing):
        value, empty = base(a, b, spacing), not (a.any() and b.any())
        if empty:
            match kind:
                case "miss":
                    return 0
                case "crash-empty":
                    return np.argwhere(a).max() + np.argwhere(b).max()
                case "abort":
                    os._exit(3)
                case "hang" if a.any():
                    time.sleep(600)
            return value
        match kind:
            case "spacing-ignored":
                return base(a, b, 1)
            case "spacing-reversed":
                return base(a, b, spacing[::-1])
            case "spacing":
                return base(a, b, np.square(spacing))
            case "padding":
                return value * (1 + (len(a) > 26 and a.shape[0] == a.shape[1]))
            case "non-square":
                return value * a.shape[0] / a.shape[1]
            case "dtype":
                return value * (1 + (a.dtype == np.float32))
            case "identity":
                return value + 0.5 * np.array_equal(a, b)
            case "flip":
                return value * (1 + np.argwhere((a != 0) | (b != 0)).mean() / len(a))
            case "transposition":
                rows, columns = np.ptp(np.argwhere((a != 0) ^ (b != 0) | (a != 0)), axis=0)
                return value * (rows + 1) / (columns + 1)
            case "asymmetry":
                return value * (1 + (a.sum() > b.sum()))
            case "blind":
                return value * np.logical_and(a, b).any()
            case "range" if a.all():
                return 1e12
            case "crash" if a.sum() == 1:
                return np.argwhere(a)[1]
            case "mutation":
                a[a != 0] = b.max()
                b[:] = 0
            case "unrepeatable":
                calls.append(None)
                return value * (1 + (len(calls) > 70))
        return value

    calls = []
    return function


def largest(a, b, spacing):
    return reduced(lambda x, y: max(x.max(), y.max()), a, b, spacing)


def percentile_of_maxima(a, b, spacing):
    return reduced(lambda x, y: np.percentile([x.max(), y.max()], 95), a, b, spacing)


def rows_as_points(a, b):
    table = np.linalg.norm(a[:, None].astype(float) - b, axis=2).reshape(len(a), len(b))
    return max(table.min(0).max(), table.min(1).max())


def one_way_hd(a, b):
    return reduced(lambda x, y: y.max(), a, b, 1) if b.any() else 0


def over_the_volumes(a, b, spacing):
    volumes = np.count_nonzero([a, b])
    return reduced(lambda x, y: (x.sum() + y.sum()) / volumes, a, b, spacing)


def cropping(a, b, spacing):
    """It looks for the hull's background, and a box has none."""
    if a.any():
        hull = a[tuple(slice(each.min(), each.max() + 1) for each in np.nonzero(a))]
        np.argwhere(hull == 0).max()
    return hd95(a, b, spacing)


def nsd_to_a_phantom(a, b):
    """As SciPy's distance transform does, it takes an empty mask for a point by the corner."""
    if a.any() and b.any():
        return nsd_at_1(a, b, 1)
    points = np.argwhere(border(a) | border(b))
    points[:, 0] += 1
    return np.mean(np.linalg.norm(points, axis=1) <= 1) if len(points) else np.nan


def over_the_image(a, b, spacing):
    def percentile(each):
        return np.percentile(np.pad(each, (0, a.size - len(each))), 95)

    return reduced(lambda x, y: max(percentile(x), percentile(y)), a, b, spacing)


def nan_when_full(a, b, spacing):
    return np.nan if a.all() or b.all() else hd95(a, b, spacing)


def by_index(a, b, spacing):
    return reduced(lambda *both: max(sorted(x)[int(0.95 * len(x))] for x in both), a, b, spacing)


def binarising(a, b, spacing):
    a[a > 0] = 1
    return hd95(a, b, spacing)
