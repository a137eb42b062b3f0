"""What a processor can do and numba has no words for. Only compiled loops can call these."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from daps.jit import Array

# How many numbers `sum_lines` adds at once.
LANES = 16
# How many bytes `dot_block` multiplies at once.
BLOCK = 64
_INT = ir.IntType(32)


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    assert kind.layout == "C"
    return context.make_array(kind)(context, builder, array).data


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        item = builder.gep(_data(context, builder, array, given[0]), [given[1]])
        address = builder.bitcast(item, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        # For reading, into every cache, as data.
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.intp), emit


def _sum_lines(_: Any, table: Any, lines: Any, scales: Any, start: Any, stop: Any, out: Any) -> Any:
    assert table.dtype == scales.dtype == out.dtype == types.float32

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        table_data, line_data, scale_data, out_data = (
            _data(context, builder, signature.args[at], given[at]) for at in (0, 1, 2, 5)
        )
        vectors = builder.bitcast(table_data, vector.as_pointer())
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range_slice(builder, given[3], given[4], given[3].type(1)) as (at, _):
            line, scale = (
                builder.load(builder.gep(data, [at])) for data in (line_data, scale_data)
            )
            scale = builder.insert_element(vector(None), scale, _INT(0))
            scale = builder.shuffle_vector(scale, scale, ir.VectorType(_INT, LANES)(None))
            term = builder.fmul(builder.load(builder.gep(vectors, [line]), align=4), scale)
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), builder.bitcast(out_data, vector.as_pointer()), align=4)

    return types.void(table, lines, scales, types.intp, types.intp, out), emit


def _dot_block(_: Any, left: Any, left_at: Any, right: Any, right_at: Any) -> Any:
    assert left.dtype == types.int8 and right.dtype == types.int16

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        wide = ir.VectorType(_INT, BLOCK)

        def block(at: int) -> Any:
            first = builder.gep(
                _data(context, builder, signature.args[at], given[at]), [given[at + 1]]
            )
            vector = ir.VectorType(ir.IntType(signature.args[at].dtype.bitwidth), BLOCK)
            return builder.sext(
                builder.load(builder.bitcast(first, vector.as_pointer()), align=1), wide
            )

        total = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_INT, [wide]), f"llvm.vector.reduce.add.v{BLOCK}i32"
        )
        return builder.call(total, [builder.mul(block(0), block(2))])

    return types.int32(left, types.intp, right, types.intp), emit


def _count_ones(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.ctpop(given[0])

    return types.int64(types.uint64), emit


# `count_ones(word)` is how many of its 64 bits are set.
count_ones = cast(Callable[[int], int], intrinsic(_count_ones))
# `prefetch(array, at)` starts to load an item that is needed soon. `at` may be past the end.
prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
# `sum_lines(table, lines, scales, start, stop, out)` sets `out` to the sum of
# `table[lines[at]] * scales[at]` over `range(start, stop)`. A line has `LANES` numbers.
sum_lines = cast(Callable[[Array, Array, Array, int, int, Array], None], intrinsic(_sum_lines))
# `dot_block(left, left_at, right, right_at)` is the dot product of `BLOCK` entries of each.
dot_block = cast(Callable[[Array, int, Array, int], int], intrinsic(_dot_block))
