"""Many small images in one call, since a call from Python costs more than a small label does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import equal_bits, leading_zeros, trailing_zeros
from maskgauge.reference.jit.vectors import vector
from maskgauge.reference.voxels.borders import corner_codes, outline
from maskgauge.reference.voxels.nearest import Near, search
from maskgauge.reference.voxels.packing import Triple, Words, count_shared, cropped, indices_in

Integers = NDArray[np.int64]
# The stored bits of all images, flat; those of one label; and its rows and columns in any image.
Stack = tuple[NDArray[Any], NDArray[Any], tuple[int, int, int, int]]
Found = tuple[Integers, list[Floats], list[NDArray[np.uint8]]]


@kernel
def measure_stack(
    reference: Stack,
    prediction: Stack,
    shape: Triple,
    images: Integers,
    kind: int,
    sized: bool,
    near: Near,
    steps: Floats,
) -> Found:
    """Run the kernels of one pair on one label of each of `images`.

    Return each image's true and false positives and false negatives. Unless `kind` is -1, return
    its two lists of distances too and, if `sized`, their corners' codes. `near` and `steps` have a
    row for each image.
    """
    counts = np.empty((len(images), 3), np.int64)
    distances: Any = [np.empty(0)][:0]  # so Numba knows the type of an empty list
    codes: Any = [np.empty(0, np.uint8)][:0]
    for n in range(len(images)):
        first, a, b = _label(reference, shape, images[n])
        second, c, d = _label(prediction, shape, images[n])
        first, second, _ = cropped(first, second, (a, b, c, d), int(shape[0] > 1))
        shared = counts[n, 0] = count_shared(first, second)
        counts[n, 1] = count_shared(second, second) - shared
        counts[n, 2] = count_shared(first, first) - shared
        if kind < 0:
            continue
        one, other = outline(first, first, kind), outline(second, second, kind)
        rows, tables = one.shape[0] * one.shape[1], (near[0][n], near[1][n], near[2][n])
        for mask, own, target in ((first, one, other), (second, other, one)):
            distances.append(np.empty(count_shared(own, own)))
            search(own, 0, rows, target, tables, vector(steps, n), distances[-1])
            if sized:
                codes.append(corner_codes(mask, indices_in(own, 0, rows)))
    return counts, distances, codes


@kernel
def _label(stack: Stack, shape: Triple, image: int) -> tuple[Words, Triple, Triple]:
    """Pack one label of one image, by a vector comparison for each word, and find its box."""
    values, stored, (top, left, bottom, right) = stack
    planes, rows, width = shape
    words = np.zeros((planes, rows, (width + 63) // 64), np.uint64)
    z0, y0, x0, z1, y1, x1 = planes, rows, width, 0, 0, 0
    for z in range(planes):
        for y in range(top, bottom):
            for w in range(left // 64, (right + 63) // 64):
                start = ((image * planes + z) * rows + y) * width + 64 * w
                # Near the end of the memory, read its last 64 values and shift the surplus out.
                back, word = max(0, start + 64 - len(values)), np.uint64(0)
                for i in range(len(stored)):
                    word |= equal_bits(values, start - back, stored[i]) >> np.uint64(back)
                word &= ~np.uint64(0) >> np.uint64(max(0, 64 * w + 64 - width))
                if word:
                    words[z, y, w], z0, z1 = word, min(z0, z), z + 1
                    y0, y1 = min(y0, y), max(y1, y + 1)
                    x0 = min(x0, 64 * w + trailing_zeros(word))
                    x1 = max(x1, 64 * w + 64 - leading_zeros(word))
    return words, (z0, y0, x0), (z1, y1, x1)
