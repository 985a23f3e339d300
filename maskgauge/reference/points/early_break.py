"""The early-break search for the farthest point (Taha and Hanbury, 2015).

A point cannot be the farthest once any target lies within the largest distance so far. Where sets
lie apart or one has outliers, the first few targets show that.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import BLOCK, to_block


def scattered(count: int) -> NDArray[np.int64]:
    """Return an order of `count` items in which every stretch samples the whole list evenly."""
    return np.arange(count) * _stride(count) % count


def _stride(count: int) -> int:
    stride = round(count * (math.sqrt(5) - 1) / 2)
    while math.gcd(stride, count) > 1:
        stride += 1
    return stride


def in_blocks(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the scattered points as (block, axis, lane). Repeats fill the last block."""
    blocks = np.empty((-(-len(points) // BLOCK), points.shape[1], BLOCK))
    _fill(points, _stride(len(points)), blocks)
    return blocks


@kernel
def _fill(points: Any, stride: int, blocks: Any) -> None:
    index = 0
    for block in range(len(blocks)):
        for lane in range(BLOCK):
            for axis in range(points.shape[1]):
                blocks[block, axis, lane] = points[index, axis]
            index += stride
            index -= len(points) if index >= len(points) else 0


@kernel
def advance(
    sources: Any, targets: Any, norm: float, start: int, end: int, budget: int, bound: float
) -> tuple[int, int, float]:
    """Scan the sources from `start` to `end`, or until `budget` blocks have been measured.

    Both sets are `in_blocks`. Return the first source left unscanned, the last to raise `bound`
    or -1, and the raised bound. Euclidean bounds are squared.
    """
    point, farthest, block = np.empty(sources.shape[1]), -1, 0
    for source in range(start, end):
        if budget <= 0:
            return source, farthest, bound
        for axis in range(len(point)):
            point[axis] = sources[source // BLOCK, axis, source % BLOCK]
        nearest = np.inf
        for _ in range(len(targets)):
            budget -= 1
            length = to_block(point, targets, block, norm == 2, norm > 2)
            if length <= bound:
                break
            nearest = min(nearest, length)
            block = block + 1 if block + 1 < len(targets) else 0
        else:
            farthest, bound = source, nearest
    return end, farthest, bound
