"""The early-break search for the farthest point (Taha and Hanbury, 2015).

A point cannot be the farthest once any target lies within the largest distance so far. Where sets
lie apart or one has outliers, the first few targets show that.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import intrinsic, repeated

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
    point, farthest, block = np.empty(sources.shape[1]), -1, 0
    for source in range(start, end):
        if budget <= 0:
            return source, farthest, bound
        for axis in range(len(point)):
            point[axis] = sources[source // BLOCK, axis, source % BLOCK]
        nearest = np.inf
        for _ in range(len(targets)):
            budget -= 1
            length = _to_block(point, targets, block, norm == 2, norm > 2)
            if length <= bound:
                break
            nearest = min(nearest, length)
            block = block + 1 if block + 1 < len(targets) else 0
        else:
            farthest, bound = source, nearest
    return end, farthest, bound


@intrinsic
def _to_block(typing: Any, point: Any, blocks: Any, block: Any, square: Any, largest: Any) -> Any:
    """Return the least, over a block's targets, of the sum or the `largest` of their axes' gaps.

    As plain loops, this vectorizes on some processors and not on others.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        here, there = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1)
        )
        lanes = ir.VectorType(ir.DoubleType(), BLOCK)

        def call(name: str, result: Any, values: Any) -> Any:
            kind = ir.FunctionType(result, [values.type])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, name),
                [values],
                fastmath=["nnan"],
            )

        rows = builder.bitcast(there.data, lanes.as_pointer())
        first = builder.mul(arguments[2], here.nitems)
        lengths = cgutils.alloca_once_value(builder, lanes(None))
        with cgutils.for_range(builder, here.nitems) as axis:
            one = builder.load(builder.gep(here.data, [axis.index]))
            row = builder.load(builder.gep(rows, [builder.add(first, axis.index)]), align=8)
            gap = builder.fsub(row, repeated(builder, one, BLOCK))
            gap = builder.select(
                arguments[3], builder.fmul(gap, gap), call(f"llvm.fabs.v{BLOCK}f64", lanes, gap)
            )
            old = builder.load(lengths)
            larger = builder.select(builder.fcmp_ordered(">", gap, old), gap, old)
            builder.store(builder.select(arguments[4], larger, builder.fadd(old, gap)), lengths)
        return call(f"llvm.vector.reduce.fmin.v{BLOCK}f64", lanes.element, builder.load(lengths))

    return types.float64(point, blocks, types.intp, types.boolean, types.boolean), emit
