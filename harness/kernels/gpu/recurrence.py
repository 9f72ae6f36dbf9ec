"""A bidirectional LSTM. One program runs one direction of BLOCK_S sequences through all steps.

`weight` is [owners, 2, 4H, H], in `nn.LSTM`'s order of gates, and has the dtype of the products.
The segments hold sequences. `order` sorts those of a segment by length, so that a block's are
similar. The states are [positions, 2, H], and the gates [positions, 2, 4H].
"""

import triton
import triton.language as tl

from harness.kernels.gpu.matmul import load_range, multiply_blocks


@triton.jit
def _tanh(x):
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def _load_sequences(first, end, order, sequence_offsets, BLOCK_S: tl.constexpr):
    """Return the first position and the length of each sequence of a block, [BLOCK_S, 1]."""
    slots = first + tl.arange(0, BLOCK_S)[:, None]
    start, stop = load_range(sequence_offsets, tl.load(order + slots, slots < end, 0))
    return start, tl.where(slots < end, stop - start, 0)


@triton.jit
def _compute_gate(input_pointers, mask, state, weight_pointers, weight_mask):
    recurrent = multiply_blocks(state, tl.load(weight_pointers, weight_mask, 0.0), state.dtype)
    return tl.load(input_pointers, mask, 0.0) + recurrent


@triton.jit
def run_forward(
    inputs, weight, values, sequence_offsets, order, offsets, owners,
    hidden, previous, cells, gates,
    H: tl.constexpr, BLOCK_S: tl.constexpr, BLOCK_H: tl.constexpr,
):  # fmt: skip
    """`values` index the projected `inputs` [rows, 2, 4H]. `gates` is None in inference."""
    direction, segment = tl.program_id(0), tl.program_id(1)
    first, end = load_range(offsets, segment)
    first += tl.program_id(2) * BLOCK_S
    if first < end:
        start, length = _load_sequences(first, end, order, sequence_offsets, BLOCK_S)
        units, k = tl.arange(0, BLOCK_H)[None, :], tl.arange(0, BLOCK_H)[:, None]
        w = weight + (tl.load(owners + segment) * 2 + direction) * 4 * H * H + units * H + k
        w_mask = (units < H) & (k < H)
        h = tl.zeros((BLOCK_S, BLOCK_H), weight.dtype.element_ty)
        c = tl.zeros((BLOCK_S, BLOCK_H), tl.float32)
        for step in range(tl.max(length)):
            position = tl.where(direction == 0, start + step, start + length - 1 - step)
            mask = (step < length) & (units < H)
            x = (
                inputs
                + (tl.load(values + position, step < length, 0) * 2 + direction) * 4 * H
                + units
            )
            i = tl.sigmoid(_compute_gate(x, mask, h, w, w_mask))
            f = tl.sigmoid(_compute_gate(x + H, mask, h, w + H * H, w_mask))
            g = _tanh(_compute_gate(x + 2 * H, mask, h, w + 2 * H * H, w_mask))
            o = tl.sigmoid(_compute_gate(x + 3 * H, mask, h, w + 3 * H * H, w_mask))
            c = f * c + i * g
            state_index = (position * 2 + direction) * H + units
            if gates is not None:
                saved = gates + (position * 2 + direction) * 4 * H + units
                tl.store(saved, i, mask)
                tl.store(saved + H, f, mask)
                tl.store(saved + 2 * H, g, mask)
                tl.store(saved + 3 * H, o, mask)
                tl.store(cells + state_index, c, mask)
                tl.store(previous + state_index, h, mask)
            output = o * _tanh(c)
            tl.store(hidden + state_index, output, mask)
            h = output.to(weight.dtype.element_ty)


@triton.jit
def _store_and_project(d_gate, pointers, mask, weight_pointers, weight_mask):
    d_gate = d_gate.to(pointers.dtype.element_ty)
    tl.store(pointers, d_gate, mask)
    return multiply_blocks(d_gate, tl.load(weight_pointers, weight_mask, 0.0), d_gate.dtype)


@triton.jit
def run_backward(
    d_hidden, weight, sequence_offsets, order, offsets, owners, cells, gates, d_gates,
    H: tl.constexpr, BLOCK_S: tl.constexpr, BLOCK_H: tl.constexpr,
):  # fmt: skip
    """Fill `d_gates` with the gradient of the gates before their nonlinearity."""
    direction, segment = tl.program_id(0), tl.program_id(1)
    first, end = load_range(offsets, segment)
    first += tl.program_id(2) * BLOCK_S
    if first < end:
        start, length = _load_sequences(first, end, order, sequence_offsets, BLOCK_S)
        units, n = tl.arange(0, BLOCK_H)[None, :], tl.arange(0, BLOCK_H)[:, None]
        w = weight + (tl.load(owners + segment) * 2 + direction) * 4 * H * H + n * H + units
        w_mask = (units < H) & (n < H)
        d_h = tl.zeros((BLOCK_S, BLOCK_H), tl.float32)
        d_c = tl.zeros((BLOCK_S, BLOCK_H), tl.float32)
        step_count = tl.max(length)
        for reverse_step in range(step_count):
            step = step_count - 1 - reverse_step
            position = tl.where(direction == 0, start + step, start + length - 1 - step)
            mask = (step < length) & (units < H)
            state_index = (position * 2 + direction) * H + units
            gate_index = (position * 2 + direction) * 4 * H + units
            i = tl.load(gates + gate_index, mask, 0.0).to(tl.float32)
            f = tl.load(gates + gate_index + H, mask, 0.0).to(tl.float32)
            g = tl.load(gates + gate_index + 2 * H, mask, 0.0).to(tl.float32)
            o = tl.load(gates + gate_index + 3 * H, mask, 0.0).to(tl.float32)
            tanh_c = _tanh(tl.load(cells + state_index, mask, 0.0))
            previous_index = state_index + (2 * direction - 1) * 2 * H
            previous_c = tl.load(cells + previous_index, mask & (tl.minimum(step, length) > 0), 0.0)
            d_h += tl.load(d_hidden + state_index, mask, 0.0)
            d_c += d_h * o * (1 - tanh_c * tanh_c)
            d_i, d_f = d_c * g * i * (1 - i), d_c * previous_c * f * (1 - f)
            d_g, d_o = d_c * i * (1 - g * g), d_h * tanh_c * o * (1 - o)
            out = d_gates + gate_index
            d_h = _store_and_project(d_i, out, mask, w, w_mask)
            d_h += _store_and_project(d_f, out + H, mask, w + H * H, w_mask)
            d_h += _store_and_project(d_g, out + 2 * H, mask, w + 2 * H * H, w_mask)
            d_h += _store_and_project(d_o, out + 3 * H, mask, w + 3 * H * H, w_mask)
            d_c *= f
