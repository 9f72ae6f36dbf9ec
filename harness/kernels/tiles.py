"""The microkernels of `matmul`: LLVM IR that keeps a tile of the output in SIMD registers."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from harness.kernels.compiling import intrinsic
from harness.kernels.simd import (
    CPU_FEATURES,
    CPU_NAME,
    LANES,
    broadcast_scalar,
    call_intrinsic,
    load_vector,
    shuffle_lanes,
    store_vector,
)

# A tile's accumulators fill three quarters of the registers: 32 with AVX-512, and 16 with AVX2.
TILE_HEIGHT, VECTORS_PER_ROW = 6, LANES // 4
PANEL_WIDTH = VECTORS_PER_ROW * LANES
# Intel CPUs have the instruction too, but at half the throughput, so it gives no speedup.
HAS_FAST_BFLOAT16 = "+avx512bf16" in CPU_FEATURES and CPU_NAME.startswith("znver")

intp = cgutils.intp_t


class ArrayAccessor:
    """The shape and element pointers of a numba array, as LLVM values."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        self.context, self.builder, self.array_type = context, builder, array_type
        self.array = context.make_array(array_type)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self.array.shape)

    def get_pointer(self, *indices: Any) -> Any:
        return cgutils.get_item_pointer(
            self.context, self.builder, self.array_type, self.array, indices
        )


@intrinsic
def multiply_tile(
    _: Any,
    left: Any,
    panels: Any,
    out: Any,
    origin: Any,
    depth_range: Any,
    strides: Any,
    flags: Any,
) -> Any:
    """Compute one tile of `out[row:, column:] = left[row:, start:end] @ panel[start:end]`.

    `origin` is (row, column), `depth_range` is (start, end), `strides` are those of `left`, and
    `flags` is (accumulate, bfloat16). The code is specialized for each tile size, so the cost of a
    partial tile is proportional to its area.
    """

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        a, b, c = (ArrayAccessor(context, builder, signature.args[i], args[i]) for i in range(3))
        (row, column), (start, end), (row_stride, depth_stride), (accumulate, bfloat16) = (
            cgutils.unpack_tuple(builder, argument) for argument in args[3:]
        )
        vector_type = ir.VectorType(context.get_value_type(out.dtype), LANES)
        panel = builder.udiv(column, intp(PANEL_WIDTH))
        rows = [builder.add(row, intp(i)) for i in range(TILE_HEIGHT)]
        columns = [builder.add(column, intp(j * LANES)) for j in range(VECTORS_PER_ROW)]
        accumulators = [
            [cgutils.alloca_once_value(builder, vector_type(None)) for _ in columns] for _ in rows
        ]
        row_pointers = [
            builder.gep(a.get_pointer(intp(0), intp(0)), [builder.mul(i, row_stride)]) for i in rows
        ]

        def generate_loop(multiply_add: Any, height: int, width: int) -> None:
            with cgutils.for_range(builder, end, start) as loop:
                b_row = b.get_pointer(panel, loop.index, intp(0))
                b_row = builder.bitcast(b_row, vector_type.as_pointer())
                b_vectors = [
                    builder.load(builder.gep(b_row, [intp(j)]), align=1) for j in range(width)
                ]
                offset = builder.mul(loop.index, depth_stride)
                for i in range(height):
                    a_scalar = builder.load(builder.gep(row_pointers[i], [offset]))
                    a_vector = broadcast_scalar(builder, a_scalar)
                    # Emits no instruction. It stops LLVM from hoisting loads, which would spill.
                    builder.fence("acq_rel", "singlethread")
                    for accumulator, b_vector in zip(accumulators[i], b_vectors, strict=False):
                        total = multiply_add(builder, builder.load(accumulator), a_vector, b_vector)
                        builder.store(total, accumulator)

        def generate_loop_per_size(multiply_add: Any) -> None:
            for height in _generate_cases(builder, builder.sub(c.shape[0], row), TILE_HEIGHT, 1):
                remaining = builder.sub(c.shape[1], column)
                for width in _generate_cases(builder, remaining, VECTORS_PER_ROW, LANES):
                    generate_loop(multiply_add, height, width)

        with builder.if_else(bfloat16) as (bfloat16_branch, full_precision_branch):
            with bfloat16_branch:
                if HAS_FAST_BFLOAT16 and out.dtype == types.float32:
                    generate_loop_per_size(_add_bfloat16_products)
            with full_precision_branch:
                generate_loop_per_size(_add_product)

        for i, row_accumulators in zip(rows, accumulators, strict=True):
            with builder.if_then(builder.icmp_signed("<", i, c.shape[0])):
                for j, accumulator in zip(columns, row_accumulators, strict=True):
                    with builder.if_then(builder.icmp_signed("<", j, c.shape[1])):
                        pointer, remaining = c.get_pointer(i, j), builder.sub(c.shape[1], j)
                        with builder.if_then(accumulate):
                            previous = load_vector(builder, pointer, remaining)
                            total = builder.fadd(builder.load(accumulator), previous)
                            builder.store(total, accumulator)
                        store_vector(builder, pointer, remaining, builder.load(accumulator))

    return types.void(left, panels, out, origin, depth_range, strides, flags), generate_code


def _generate_cases(builder: Any, size: Any, max_count: int, unit: int) -> Iterator[int]:
    """Yield 1 to `max_count`, each inside the case for `min(ceil(size / unit), max_count)`."""
    exit_block, default_block = builder.append_basic_block(), builder.append_basic_block()
    unit_count = builder.udiv(builder.add(size, intp(unit - 1)), intp(unit))
    switch = builder.switch(unit_count, default_block)
    for count in range(1, max_count + 1):
        block = default_block if count == max_count else builder.append_basic_block()
        switch.add_case(intp(count), block)
        builder.position_at_end(block)
        yield count
        builder.branch(exit_block)
    builder.position_at_end(exit_block)


def _add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def _add_bfloat16_products(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """Add to `total` the products of the two bfloat16s in each lane of `a` and `b`."""
    a, b = (builder.bitcast(x, ir.VectorType(cgutils.int32_t, LANES)) for x in (a, b))
    return call_intrinsic(builder, "llvm.x86.avx512bf16.dpbf16ps.512", total.type, total, a, b)


@intrinsic
def interleave_bfloat16(_: Any, high: Any, low: Any) -> Any:
    """Round the float32 vectors `high` and `low` to bfloat16, as the two halves of each lane."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits_type = ir.VectorType(ir.IntType(high.dtype.bitwidth), LANES)
        bias, mask, shift = (bits_type([value] * LANES) for value in (0x8000, -0x10000, 16))
        high_bits, low_bits = (builder.add(builder.bitcast(x, bits_type), bias) for x in args)
        packed = builder.or_(builder.and_(high_bits, mask), builder.lshr(low_bits, shift))
        return builder.bitcast(packed, args[0].type)

    return high(high, low), generate_code


@intrinsic
def transpose_block(_: Any, matrix: Any, panels: Any, row: Any, column: Any) -> Any:
    """Copy the `LANES` × `LANES` block at `matrix[row, column]` into the `panels` of `matrix.T`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, target = (
            ArrayAccessor(context, builder, signature.args[i], args[i]) for i in range(2)
        )
        row, column = args[2:]
        last_row = builder.sub(source.shape[0], intp(1))
        remaining = builder.sub(source.shape[1], column)
        rows = [builder.add(row, intp(i)) for i in range(LANES)]
        rows = [builder.select(builder.icmp_signed("<", i, last_row), i, last_row) for i in rows]
        block = [load_vector(builder, source.get_pointer(i, column), remaining) for i in rows]

        half = LANES // 2
        masks = [[start + i // 2 + LANES * (i % 2) for i in range(LANES)] for start in (0, half)]
        for _ in range(LANES.bit_length() - 1):  # log2(LANES) perfect shuffles transpose a block
            pairs = zip(block[:half], block[half:], strict=True)
            block = [shuffle_lanes(builder, a, b, mask) for a, b in pairs for mask in masks]

        panel, offset = builder.udiv(row, intp(PANEL_WIDTH)), builder.urem(row, intp(PANEL_WIDTH))
        for i, vector in enumerate(block):
            pointer = target.get_pointer(panel, builder.add(column, intp(i)), offset)
            store_vector(builder, pointer, intp(LANES), vector)

    return types.void(matrix, panels, types.intp, types.intp), generate_code
