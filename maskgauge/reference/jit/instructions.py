"""Processor instructions that Numba's Python has no word for. LLVM lowers each for any target."""

from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

if TYPE_CHECKING:

    def intrinsic(definition: Any) -> Any: ...
else:
    intrinsic = _intrinsic

BLOCK = 32  # the points that `to_block` measures side by side
ROW = 12  # the width of the rows that `add_row` takes

_WORD = ir.IntType(64)
_ZERO_IS_DEFINED = ir.Constant(ir.IntType(1), 0)


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    """Emit a vector that holds `value` in each lane."""
    index = ir.IntType(32)
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, index(0))
    return builder.shuffle_vector(one, one, ir.VectorType(index, lanes)(None))


@intrinsic
def equal_bits(typing: Any, values: Any, start: Any, value: Any) -> Any:
    """Return a word whose bit i says whether ``values[start + i] == value``. No bounds check."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        vector = ir.VectorType(arguments[2].type, 64)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        wanted = repeated(builder, arguments[2], 64)
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), wanted)
        return builder.bitcast(equal, _WORD)

    return types.uint64(values, types.intp, values.dtype), emit


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    """Return the number of set bits."""
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    """Return the number of clear bits below the lowest set one: 64 for 0."""
    return types.int64(types.uint64), lambda _, builder, __, words: builder.cttz(
        words[0], _ZERO_IS_DEFINED
    )


@intrinsic
def leading_zeros(typing: Any, word: Any) -> Any:
    """Return the number of clear bits above the highest set one: 64 for 0."""
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctlz(
        words[0], _ZERO_IS_DEFINED
    )


@intrinsic
def add_row(typing: Any, target: Any, row: Any, source: Any, other: Any, scale: Any) -> Any:
    """Do ``target[row] += scale * source[other]`` on contiguous rows of `ROW`, unchecked.

    Numba unrolls so short a loop, and then does not vectorize it.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        whole = ir.VectorType(ir.DoubleType(), ROW)

        def address(index: int) -> Any:
            array = context.make_array(signature.args[index])(context, builder, arguments[index])
            start = builder.mul(arguments[index + 1], arguments[index + 1].type(ROW))
            return builder.bitcast(builder.gep(array.data, [start]), whole.as_pointer())

        scales = repeated(builder, arguments[4], ROW)
        scaled = builder.fmul(scales, builder.load(address(2), align=8))
        builder.store(builder.fadd(builder.load(address(0), align=8), scaled), address(0), align=8)

    return types.void(target, types.intp, source, types.intp, types.float64), emit


@intrinsic
def to_block(typing: Any, point: Any, blocks: Any, block: Any, square: Any, largest: Any) -> Any:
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
