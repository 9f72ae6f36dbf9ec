"""Matrix multiplication with a right operand that is packed once and reused.

A recurrence multiplies one weight matrix by a few rows at a time. BLAS would repack the matrix on
every call, which takes longer than the multiplication.

With `bfloat16`, both operands are rounded to bfloat16 and the products are accumulated in float32,
which doubles the throughput.

Shapes: left [R, K], right [K, N]. Either can be a transposed view.
"""

import numpy as np

from harness.kernels import Floats
from harness.kernels.compiling import compile_kernel
from harness.kernels.simd import LANES, slice_lanes
from harness.kernels.tiles import (
    PANEL_WIDTH,
    TILE_HEIGHT,
    interleave_bfloat16,
    multiply_tile,
    transpose_block,
)

BLOCK_DEPTH = 256  # along K, so that a panel stays in the CPU cache
BLOCK_HEIGHT = 32 * TILE_HEIGHT  # along R, so that the left operand and the output do too
CACHE_LINE_BYTES = 64


def multiply_matrices(left: Floats, right: Floats, bfloat16: bool) -> Floats:
    if left.shape[1] != len(right) or left.dtype != right.dtype:  # kernels have no bounds checks
        raise ValueError(f"cannot multiply {left.dtype}{left.shape} by {right.dtype}{right.shape}")
    out = np.empty((len(left), right.shape[1]), left.dtype)
    left, left_transposed = _to_c_order(left)
    right, right_transposed = _to_c_order(right)
    panels = pack_panels(right, right_transposed, bfloat16)
    multiply_packed(left, left_transposed, panels, out, accumulate=False, bfloat16=bfloat16)
    return out


def _to_c_order(matrix: Floats) -> tuple[Floats, bool]:
    """Return `matrix` or its transpose in C order, and whether it was transposed."""
    return (matrix, False) if matrix.flags.c_contiguous else (np.ascontiguousarray(matrix.T), True)


@compile_kernel
def pack_panels(right: Floats, transposed: bool, bfloat16: bool) -> Floats:
    """Copy `right` into aligned column panels [N / PANEL_WIDTH, K, PANEL_WIDTH]; K rounds up."""
    if bfloat16:
        right = pack_bfloat16_pairs(right, transposed)
    row_count, column_count = right.shape
    depth, width = (column_count, row_count) if transposed else (row_count, column_count)
    shape = -(-width // PANEL_WIDTH), -(-depth // LANES) * LANES, PANEL_WIDTH
    size = shape[0] * shape[1] * PANEL_WIDTH
    buffer = np.empty(size + CACHE_LINE_BYTES, right.dtype)
    start = -np.intp(buffer.ctypes.data) % CACHE_LINE_BYTES // buffer.itemsize
    panels = buffer[start : start + size].reshape(shape)
    for row in range(0, row_count, LANES if transposed else 1):
        for column in range(0, column_count, LANES):
            if transposed:
                transpose_block(right, panels, row, column)
            else:
                panel, offset = column // PANEL_WIDTH, column % PANEL_WIDTH
                panels[panel, row, slice_lanes(offset)] = right[row, slice_lanes(column)]
    return panels


@compile_kernel
def multiply_packed(
    left: Floats, transposed: bool, panels: Floats, out: Floats, accumulate: bool, bfloat16: bool
) -> None:
    """Write the product of `left` and `panels` to `out` [R, N], or add it if `accumulate`."""
    if bfloat16:
        left = pack_bfloat16_pairs(left, not transposed)
    row_count, column_count = left.shape
    (height, width), depth = out.shape, row_count if transposed else column_count
    strides = (1, column_count) if transposed else (column_count, 1)
    block_count = max(round(depth / BLOCK_DEPTH), 1)
    for first_row in range(0, height, BLOCK_HEIGHT):
        for block in range(block_count):
            depth_range = depth * block // block_count, depth * (block + 1) // block_count
            flags = accumulate or block > 0, bfloat16
            for column in range(0, width, PANEL_WIDTH):
                for row in range(first_row, min(first_row + BLOCK_HEIGHT, height), TILE_HEIGHT):
                    multiply_tile(left, panels, out, (row, column), depth_range, strides, flags)


@compile_kernel
def pack_bfloat16_pairs(matrix: Floats, halve_columns: bool) -> Floats:
    """Halve the columns or the rows of `matrix` by storing two bfloat16s in each float32.

    Each element is paired with the one at the same index in the second half, or with zero.
    """
    row_count, column_count = matrix.shape
    row_shift = 0 if halve_columns else -(-row_count // 2)
    column_shift = -(-column_count // 2) if halve_columns else 0
    pairs = np.empty((row_shift or row_count, column_shift or column_count), matrix.dtype)
    for row in range(len(pairs)):
        for column in range(0, pairs.shape[1], LANES):
            j = slice_lanes(column)
            # A load at `column_count` gives zeros.
            low_column = column + column_shift if row + row_shift < row_count else column_count
            low = matrix[min(row + row_shift, row_count - 1), slice_lanes(low_column)]
            pairs[row, j] = interleave_bfloat16(matrix[row, j], low)
    return pairs
