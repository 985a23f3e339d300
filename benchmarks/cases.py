"""The pairs that the speed benchmark times, generated from a seed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from maskgauge.core.convention import Points

Mask = NDArray[Any]
Shape = tuple[int, ...]

CT, CT_SPACING = (160, 512, 512), (2.5, 0.98, 0.98)
MRI = (155, 240, 240)


@dataclass(frozen=True, kw_only=True)
class Case:
    """A job: one metric of one pair, or of each of its `labels` if there are several."""

    name: str
    masks: Callable[[], tuple[Mask, Mask]]
    spacing: tuple[float, ...]
    metric: str = "hd95"
    points: Points = "face-border"
    labels: int = 1


def organ(shape: Shape, radii: Shape, seed: int, shift: Shape | int = 0) -> Mask:
    """Return a lumpy ellipsoid. Seeds 2k and 2k + 1 are two outlines of one organ."""
    size = np.multiply(radii, 2.6).astype(int)

    def lumps(knots: int, seed: int) -> Mask:
        field = np.random.default_rng(seed).uniform(-1, 1, (knots,) * len(shape)).astype("f4")
        for axis, length in enumerate(size):
            spline = ndimage.zoom(np.eye(knots, dtype="f4"), (length / knots, 1), order=3)
            field = np.moveaxis(np.tensordot(spline, field, (1, axis)), 0, axis)
        return field

    axes = np.ix_(*(np.linspace(-1.3, 1.3, length, dtype="f4") for length in size))
    radius = np.sqrt(sum(axis**2 for axis in axes))
    error = 0.03 + 1 / max(radii)
    inside = radius < 1 + 0.15 * lumps(4, seed // 2) + error * lumps(9, 1000 + seed)
    mask = np.zeros(shape, bool)
    start = np.subtract(shape, size) // 2 + shift
    mask[tuple(map(slice, start, start + size))] = inside
    return mask


def scattered(mask: Mask, count: int, seed: int) -> Mask:
    """Add small false positives all over the image."""
    rng, result = np.random.default_rng(seed), mask.copy()
    for corner in rng.integers(0, mask.shape, (count, mask.ndim)):
        result[tuple(map(slice, corner, corner + rng.integers(1, 5, mask.ndim)))] = True
    return result


def speckled(mask: Mask, share: float, seed: int) -> Mask:
    """Flip a share of all voxels."""
    flipped: Mask = mask ^ (np.random.default_rng(seed).random(mask.shape, "f4") < share)
    return flipped


def vessels(shape: Shape, seed: int) -> tuple[Mask, Mask]:
    """Return winding tubes, and a shifted copy that misses a tenth of them."""
    rng = np.random.default_rng(seed)
    reference, prediction = np.zeros(shape, bool), np.zeros(shape, bool)
    for number in range(60):
        heading = ndimage.gaussian_filter1d(rng.normal(size=(600, 3)), 30, axis=0)
        steps = heading / np.linalg.norm(heading, axis=1, keepdims=True) / 2
        path = rng.uniform(0.3, 0.7, 3) * shape + np.cumsum(steps, axis=0)
        for mask, line in [(reference, path), (prediction, path + rng.normal(0, 0.7, 3))]:
            if mask is reference or number % 10:
                inside = ((line > 0) & (line < np.subtract(shape, 2))).all(axis=1)
                for offset in np.ndindex(2, 2, 2):
                    mask[tuple((line[inside].astype(int) + offset).T)] = True
    return reference, prediction


def label_map(seed: int) -> Mask:
    """Return 100 organs on a grid."""
    labels = np.zeros((160, 320, 320), np.uint8)
    for label, place in enumerate(np.ndindex(4, 5, 5), 1):
        corner = np.multiply(place, (40, 64, 64))
        box = labels[tuple(map(slice, corner, corner + np.array((40, 64, 64))))]
        box[organ(box.shape, (5 + label % 10, 8 + label % 16, 20), seed + 2 * label)] = label
    return labels


def hearts(count: int, seed: int) -> Mask:
    """Return a batch of cardiac slices: two chambers, and the wall round one of them."""
    labels = np.zeros((count, 224, 256), np.int64)
    for item, image in enumerate(labels):
        size = 14 + item % 16
        parts: list[tuple[Shape, Shape | int]] = [
            ((size + 6, size), (0, -2 * size)),
            ((size + 7,) * 2, 0),
            ((size,) * 2, 0),
        ]
        for label, (radii, shift) in enumerate(parts, 1):
            image[organ(image.shape, radii, seed + 2 * (3 * item + label), shift)] = label
    return labels


def abdomens(count: int, seed: int) -> Mask:
    """Return a batch of CT label maps: a liver, a spleen and two kidneys."""
    labels = np.zeros((count, *CT), np.uint8)
    parts = [
        ((32, 80, 90), (20, -20, -100)),
        ((18, 40, 35), (25, 40, 130)),
        ((22, 30, 28), (-30, 70, -80)),
        ((22, 30, 28), (-25, 70, 80)),
    ]
    for item, volume in enumerate(labels):
        for label, (radii, shift) in enumerate(parts, 1):
            volume[organ(CT, radii, seed + 2 * (4 * item + label), shift)] = label
    return labels


def generated(seed: int) -> Iterator[Case]:
    """Yield what users bring: sizes, distances, noise, storage, kinds of points and metrics."""
    seed *= 2

    def pair(shape: Shape, radii: Shape, shift: Shape | int = 0) -> tuple[Mask, Mask]:
        return organ(shape, radii, seed), organ(shape, radii, seed + 1, shift)

    liver = cache(lambda: pair(CT, (32, 90, 110)))
    tumour = cache(lambda: pair(MRI, (25, 30, 22)))

    def ct(name: str, masks: Callable[[], tuple[Mask, Mask]], **options: Any) -> Case:
        return Case(name=name, masks=masks, spacing=CT_SPACING, **options)

    def even(name: str, masks: Callable[[], tuple[Mask, Mask]], ndim: int, **options: Any) -> Case:
        return Case(name=name, masks=masks, spacing=(1.0,) * ndim, **options)

    def stored(convert: Callable[[Mask], Mask]) -> Callable[[], tuple[Mask, Mask]]:
        return lambda: (convert(liver()[0]), convert(liver()[1]))

    yield ct("liver", liver)
    yield ct("liver, 55 mm off", lambda: pair(CT, (32, 90, 110), (8, 36, 38)))
    yield ct("kidneys, disjoint", lambda: pair(CT, (22, 30, 35), (20, 60, 150)))
    yield ct("lens", lambda: pair(CT, (2, 4, 5)))
    yield even("tumour", tumour, 3)
    yield ct(
        "liver, scattered false positives", lambda: (liver()[0], scattered(liver()[1], 300, seed))
    )
    yield even("tumour, 1% speckle", lambda: (tumour()[0], speckled(tumour()[1], 0.01, seed)), 3)
    noise = np.zeros((128,) * 3, bool)
    yield even(
        "pure noise", lambda: (speckled(noise, 0.5, seed), speckled(noise, 0.5, seed + 1)), 3
    )
    yield even("vessels", lambda: vessels((200, 320, 320), seed), 3)
    yield even("100 labels", lambda: (label_map(seed), label_map(seed + 1)), 3, labels=100)
    yield even("small volume", lambda: pair((32, 32, 32), (9, 11, 10)), 3)
    yield even("small image", lambda: pair((128, 128), (35, 42)), 2)
    yield even("large image", lambda: pair((4096, 4096), (1200, 1400)), 2)
    yield ct("liver, uint8", stored(lambda mask: mask.astype(np.uint8)))
    yield ct("liver, int64", stored(lambda mask: mask.astype(np.int64)))
    yield ct("liver, float32", stored(lambda mask: mask.astype(np.float32)))
    yield ct("liver, Fortran order", stored(np.asfortranarray))
    yield ct("liver, filled", liver, points="filled", metric="hd")
    yield even("tumour, full border", tumour, 3, points="full-border")
    yield ct("liver, corner grid", liver, points="corner-grid")
    yield even("tumour, mesh", tumour, 3, points="mesh")
    yield ct("liver, Dice", liver, metric="dice")
    yield even("small image, Dice", lambda: pair((128, 128), (35, 42)), 2, metric="dice")
