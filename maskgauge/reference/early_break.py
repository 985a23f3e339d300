"""The early-break search for the farthest point (Taha and Hanbury, 2015).

A point cannot be the farthest once any target lies within the largest distance so far. Where sets
lie apart or one has outliers, the first few targets show that.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.compiled import kernel
from maskgauge.reference.instructions import as_integer

BLOCK = 32  # targets measured side by side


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
    lanes = targets.shape[2]  # with the constant, LLVM unrolls the loops and vectorizes none
    lengths, farthest, block = np.empty(BLOCK), -1, 0
    for source in range(start, end):
        if budget <= 0:
            return source, farthest, bound
        nearest = as_integer(np.inf)
        for _ in range(len(targets)):
            budget -= 1
            for lane in range(lanes):
                lengths[lane] = 0.0
            for axis in range(targets.shape[1]):
                here = sources[source // BLOCK, axis, source % BLOCK]
                for lane in range(lanes):
                    gap = abs(targets[block, axis, lane] - here)
                    if norm == 2:
                        lengths[lane] += gap * gap
                    elif norm == 1:
                        lengths[lane] += gap
                    else:
                        lengths[lane] = gap if gap > lengths[lane] else lengths[lane]
            for lane in range(lanes):
                nearest = min(nearest, as_integer(lengths[lane]))
            if nearest <= as_integer(bound):
                break
            block = block + 1 if block + 1 < len(targets) else 0
        else:
            farthest, bound = source, np.int64(nearest).view(np.float64)
    return end, farthest, bound
