"""Matrix products in which each segment has its own weights.

`weight` is the concatenation of `nn.Linear` weights [N, K], whose N can differ. That of an owner
starts at the row `weight_offsets[owner]`. Outputs have `width` columns, at least the largest N.
"""

import triton
import triton.language as tl


@triton.jit
def multiply_blocks(left, right, DTYPE: tl.constexpr):
    """Round the operands to DTYPE, and sum in float32. tf32x3 is about as exact as float32."""
    if tl.float32 == DTYPE:
        return tl.dot(left, right, input_precision="tf32x3")
    return tl.dot(left.to(DTYPE), right.to(DTYPE))


@triton.jit
def load_range(offsets, index):
    return tl.load(offsets + index), tl.load(offsets + index + 1)


@triton.jit
def project_forward(
    inputs, weight, bias, outputs, offsets, owners, weight_offsets, width,
    K: tl.constexpr, DTYPE: tl.constexpr,
    BLOCK_R: tl.constexpr, BLOCK_K: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """Compute `inputs @ weight.T + bias`, with -inf in the columns beyond a segment's N."""
    first_row, end_row = load_range(offsets, tl.program_id(2))
    first_row += tl.program_id(1) * BLOCK_R
    if first_row < end_row:
        first_unit, end_unit = load_range(weight_offsets, tl.load(owners + tl.program_id(2)))
        rows = first_row + tl.arange(0, BLOCK_R)[:, None]
        columns = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
        units = first_unit + columns
        total = tl.zeros((BLOCK_R, BLOCK_N), tl.float32)
        for start in range(0, K, BLOCK_K):
            k = start + tl.arange(0, BLOCK_K)
            x = tl.load(inputs + rows * K + k[None, :], (rows < end_row) & (k[None, :] < K), 0.0)
            w = tl.load(weight + units * K + k[:, None], (units < end_unit) & (k[:, None] < K), 0.0)
            total += multiply_blocks(x, w, DTYPE)
        total += tl.load(bias + units, units < end_unit, 0.0)
        total = tl.where(units < end_unit, total, -float("inf"))
        tl.store(outputs + rows * width + columns, total, (rows < end_row) & (columns < width))


@triton.jit
def project_backward(
    d_outputs, weight, d_inputs, offsets, owners, weight_offsets, width,
    K: tl.constexpr, DTYPE: tl.constexpr,
    BLOCK_R: tl.constexpr, BLOCK_K: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """Compute `d_outputs @ weight`."""
    first_row, end_row = load_range(offsets, tl.program_id(2))
    first_row += tl.program_id(1) * BLOCK_R
    if first_row < end_row:
        first_unit, end_unit = load_range(weight_offsets, tl.load(owners + tl.program_id(2)))
        rows = first_row + tl.arange(0, BLOCK_R)[:, None]
        k = tl.program_id(0) * BLOCK_K + tl.arange(0, BLOCK_K)[None, :]
        total = tl.zeros((BLOCK_R, BLOCK_K), tl.float32)
        for start in range(0, end_unit - first_unit, BLOCK_N):
            columns = start + tl.arange(0, BLOCK_N)
            units = first_unit + columns
            mask = (rows < end_row) & (units[None, :] < end_unit)
            d = tl.load(d_outputs + rows * width + columns[None, :], mask, 0.0)
            w = tl.load(weight + units[:, None] * K + k, (units[:, None] < end_unit) & (k < K), 0.0)
            total += multiply_blocks(d, w, DTYPE)
        tl.store(d_inputs + rows * K + k, total, (rows < end_row) & (k < K))


@triton.jit
def sum_outer_products(
    d_outputs, inputs, d_weight, d_bias, offsets, owners, weight_offsets, width,
    K: tl.constexpr, GROUPS: tl.constexpr, DTYPE: tl.constexpr,
    BLOCK_R: tl.constexpr, BLOCK_K: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """Compute `d_outputs.T @ inputs` and, unless `d_bias` is None, the column sums of `d_outputs`.

    With GROUPS = 2, for the directions of an LSTM, each half of `d_outputs` has its own `inputs`.
    """
    segment, group = tl.program_id(2) // GROUPS, tl.program_id(2) % GROUPS
    first_row, end_row = load_range(offsets, segment)
    first_unit, end_unit = load_range(weight_offsets, tl.load(owners + segment))
    group_size = (end_unit - first_unit) // GROUPS
    n = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    k = tl.program_id(0) * BLOCK_K + tl.arange(0, BLOCK_K)[None, :]
    columns = group * (width // GROUPS) + n
    total = tl.zeros((BLOCK_N, BLOCK_K), tl.float32)
    sums = tl.zeros((BLOCK_N,), tl.float32)
    for start in range(first_row, end_row, BLOCK_R):
        rows = start + tl.arange(0, BLOCK_R)[:, None]
        mask = (rows < end_row) & (n[None, :] < group_size)
        d = tl.load(d_outputs + rows * width + columns[None, :], mask, 0.0)
        x = tl.load(inputs + (rows * GROUPS + group) * K + k, (rows < end_row) & (k < K), 0.0)
        total += multiply_blocks(tl.trans(d), x, DTYPE)
        if d_bias is not None:
            sums += tl.sum(d, axis=0)
    units = first_unit + columns
    tl.store(d_weight + units[:, None] * K + k, total, (n[:, None] < group_size) & (k < K))
    if d_bias is not None and tl.program_id(0) == 0:
        tl.store(d_bias + units, sums, n < group_size)
