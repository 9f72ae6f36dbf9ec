"""The LSTM recurrence over a `Trie`, and its first two derivatives.

Each kernel processes a block of parents at a time: one matrix product for the block, which
siblings share and leaves do not need, and one loop over the gates of their children.

Shapes: N nodes, of which M are inner nodes; S symbols; H hidden units.
Prefixes: d_ is a gradient of the loss, t_ a tangent, and g_ a gradient of `run_backward`'s outputs.
"""

from typing import Any

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.compiling import compile_inline, compile_kernel
from harness.kernels.matmul import multiply_packed, pack_panels
from harness.kernels.simd import LANES, prefetch_element, slice_lanes
from harness.kernels.trie import FIRST_CHILD, MAX_BLOCK_SIZE, NEXT_SIBLING, SYMBOL

INPUT, FORGET, CELL, OUTPUT = range(4)  # the gates, in torch's order

Gates = tuple[Any, Any, Any, Any]  # one SIMD vector per gate


@compile_inline
def compute_tanh(x: Any) -> Any:
    """Evaluate a minimax rational approximation that is accurate to float32 precision."""
    x = min(max(x, -9), 9)
    x2 = x * x
    numerator = 1 + x2 * (
        1.338031267e-1 + x2 * (3.494752471e-3 + x2 * (2.059598359e-5 + x2 * 1.333791207e-8))
    )
    denominator = 1 + x2 * (
        4.671363009e-1 + x2 * (2.587376976e-2 + x2 * (3.28429478e-4 + x2 * 7.769400072e-7))
    )
    return x * numerator / denominator


@compile_inline
def compute_sigmoid(x: Any) -> Any:
    return 0.5 + 0.5 * compute_tanh(0.5 * x)


@compile_inline
def load_gates(gates: Floats, row: int, j: Any) -> Gates:
    return gates[row, INPUT, j], gates[row, FORGET, j], gates[row, CELL, j], gates[row, OUTPUT, j]


@compile_inline
def store_gates(gates: Floats, row: int, j: Any, values: Gates) -> None:
    gates[row, INPUT, j], gates[row, FORGET, j], gates[row, CELL, j], gates[row, OUTPUT, j] = values


@compile_inline
def get_next_node(nodes: Ints, parent: int, node: int) -> int:
    """Return the node to prefetch while `node` is processed; the hardware cannot predict it."""
    return nodes[node, NEXT_SIBLING] or nodes[parent + 1, FIRST_CHILD]


@compile_inline
def prefetch_gates(gates: Floats, row: int, j: Any) -> None:
    for gate in range(4):
        prefetch_element(gates, (row, gate, j))


@compile_inline
def add_gates(a: Gates, b: Gates) -> Gates:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@compile_inline
def apply_gate_derivatives(d: Gates, activations: Gates) -> Gates:
    """Multiply each of `d` by the derivative of its gate's activation function."""
    i, f, g, o = activations
    return d[0] * i * (1 - i), d[1] * f * (1 - f), d[2] * (1 - g * g), d[3] * o * (1 - o)


@compile_inline
def flatten_gates(gates: Floats) -> Floats:
    return gates.reshape(len(gates), 4 * gates.shape[2])


@compile_kernel
def run_forward(
    nodes: Ints,
    block_offsets: Ints,
    inputs: Floats,  # [S, 4, H], after the input projection
    bias: Floats,  # [1, 4, H]
    weight: Floats,  # [4H, H]
    hidden: Floats,  # [N, H], output; the root's row is an input
    cells: Floats,  # [N, H], output; the root's row is an input
    gates: Floats,  # [N, 4, H], output; or one scratch row if no gradient is needed
    bfloat16: bool,
) -> None:
    """Compute the states, from the root to the leaves."""
    panels, hidden_size = pack_panels(weight, transposed=True, bfloat16=bfloat16), hidden.shape[1]
    recurrent = np.empty((MAX_BLOCK_SIZE, 4, hidden_size), hidden.dtype)  # parents' projections
    for block in range(len(block_offsets) - 1):
        start, end = block_offsets[block], block_offsets[block + 1]
        multiply_packed(
            hidden[start:end],
            transposed=False,
            panels=panels,
            out=flatten_gates(recurrent)[: end - start],
            accumulate=False,
            bfloat16=bfloat16,
        )
        for parent in range(start, end):
            node = nodes[parent, FIRST_CHILD]
            while node:
                symbol, gate_row = nodes[node, SYMBOL], min(node, len(gates) - 1)
                next_node = get_next_node(nodes, parent, node)
                for column in range(0, hidden_size, LANES):
                    j = slice_lanes(column)
                    prefetch_gates(inputs, nodes[next_node, SYMBOL], j)
                    prefetch_gates(gates, min(next_node, len(gates) - 1), j)
                    prefetch_element(cells, (next_node, j))
                    prefetch_element(hidden, (next_node, j))
                    biased = add_gates(load_gates(inputs, symbol, j), load_gates(bias, 0, j))
                    i, f, g, o = add_gates(biased, load_gates(recurrent, parent - start, j))
                    i, f = compute_sigmoid(i), compute_sigmoid(f)
                    g, o = compute_tanh(g), compute_sigmoid(o)
                    store_gates(gates, gate_row, j, (i, f, g, o))
                    cells[node, j] = f * cells[parent, j] + i * g
                # A separate loop gives more instruction-level parallelism.
                for column in range(0, hidden_size, LANES):
                    j = slice_lanes(column)
                    hidden[node, j] = gates[gate_row, OUTPUT, j] * compute_tanh(cells[node, j])
                node = nodes[node, NEXT_SIBLING]


@compile_kernel
def run_backward(
    nodes: Ints,
    block_offsets: Ints,
    weight: Floats,  # [4H, H]
    hidden: Floats,  # [N, H]
    cells: Floats,  # [N, H]
    gates: Floats,  # [N, 4, H]
    d_gates: Floats,  # [N, 4, H] in a second derivative, and otherwise [0, 4, H]
    d_hidden: Floats,  # [N, H], accumulated in place
    d_cells: Floats,  # [N, H], accumulated in place
    d_inputs: Floats,  # [S, 4, H], accumulated in place
    d_recurrent: Floats,  # [M, 4, H], output; or fewer rows, as a reused buffer
    d_weight: Floats,  # [4H, H], output
    bfloat16: bool,
) -> None:
    """Compute the gradients, from the leaves to the root."""
    panels, hidden_size = pack_panels(weight, transposed=False, bfloat16=bfloat16), cells.shape[1]
    buffer_end = block_offsets[-1]  # `d_weight` already includes the parents from this index on
    for block in range(len(block_offsets) - 2, -1, -1):
        start, end = block_offsets[block], block_offsets[block + 1]
        buffer_start = max(buffer_end - len(d_recurrent), 0)
        for parent in range(start, end):
            row = parent - buffer_start
            for column in range(0, hidden_size, LANES):
                store_gates(d_recurrent, row, slice_lanes(column), (0, 0, 0, 0))
            node = nodes[parent, FIRST_CHILD]
            while node:
                symbol, next_node = nodes[node, SYMBOL], get_next_node(nodes, parent, node)
                for column in range(0, hidden_size, LANES):
                    j = slice_lanes(column)
                    prefetch_gates(d_inputs, nodes[next_node, SYMBOL], j)
                    prefetch_gates(gates, next_node, j)
                    for state in cells, d_cells, d_hidden:
                        prefetch_element(state, (next_node, j))
                        prefetch_element(state, (parent + 1, j))
                    i, f, g, o = activations = load_gates(gates, node, j)
                    dh, tanh_c = d_hidden[node, j], compute_tanh(cells[node, j])
                    dc = d_cells[node, j] = d_cells[node, j] + dh * o * (1 - tanh_c * tanh_c)
                    d_cells[parent, j] += dc * f
                    d_activations = dc * g, dc * cells[parent, j], dc * i, dh * tanh_c
                    if len(d_gates):
                        d_activations = add_gates(d_activations, load_gates(d_gates, node, j))
                    d_logits = apply_gate_derivatives(d_activations, activations)
                    d_symbol = add_gates(d_logits, load_gates(d_inputs, symbol, j))
                    store_gates(d_inputs, symbol, j, d_symbol)
                    d_parent = add_gates(d_logits, load_gates(d_recurrent, row, j))
                    store_gates(d_recurrent, row, j, d_parent)
                node = nodes[node, NEXT_SIBLING]
        buffered = flatten_gates(d_recurrent)[start - buffer_start : buffer_end - buffer_start]
        multiply_packed(
            buffered[: end - start],
            transposed=False,
            panels=panels,
            out=d_hidden[start:end],
            accumulate=True,
            bfloat16=bfloat16,
        )
        if not block or block_offsets[block - 1] < buffer_start:  # flush: the next would not fit
            multiply_packed(
                buffered,
                transposed=True,
                panels=pack_panels(hidden[start:buffer_end], transposed=False, bfloat16=bfloat16),
                out=d_weight,
                accumulate=buffer_end < block_offsets[-1],
                bfloat16=bfloat16,
            )
            buffer_end = start


@compile_kernel
def run_double_backward(
    nodes: Ints,
    block_offsets: Ints,
    weight: Floats,  # [4H, H]
    cells: Floats,  # [N, H]
    gates: Floats,  # [N, 4, H]
    d_hidden: Floats,  # [N, H], from `run_backward`
    d_cells: Floats,  # [N, H], from `run_backward`
    t_inputs: Floats,  # [S, 4, H]
    t_recurrent: Floats,  # [M, 4, H], accumulated in place
    t_hidden: Floats,  # [N, H], zero-initialized output
    t_cells: Floats,  # [N, H], zero-initialized output
    g_cells: Floats,  # [N, H], zero-initialized output
    g_gates: Floats,  # [N, 4, H], zero-initialized output
) -> None:
    """Differentiate `run_backward` with respect to `d_hidden`, `cells` and `gates`.

    `run_backward` applies the transposed Jacobian of `run_forward`, so the gradient of its outputs
    propagates like a forward-mode tangent, from the root to the leaves.
    """
    panels, hidden_size = pack_panels(weight, transposed=True, bfloat16=False), cells.shape[1]
    for block in range(len(block_offsets) - 1):
        start, end = block_offsets[block], block_offsets[block + 1]
        multiply_packed(
            t_hidden[start:end],
            transposed=False,
            panels=panels,
            out=flatten_gates(t_recurrent)[start:end],
            accumulate=True,
            bfloat16=False,
        )
        for parent in range(start, end):
            node = nodes[parent, FIRST_CHILD]
            while node:
                symbol = nodes[node, SYMBOL]
                for column in range(0, hidden_size, LANES):
                    j = slice_lanes(column)
                    i, f, g, o = activations = load_gates(gates, node, j)
                    t_logits = add_gates(
                        load_gates(t_inputs, symbol, j), load_gates(t_recurrent, parent, j)
                    )
                    zi, zf, zg, zo = t_logits
                    ti, tf, tg, to = apply_gate_derivatives(t_logits, activations)
                    parent_c, t_parent_c = cells[parent, j], t_cells[parent, j]
                    dh, dc = d_hidden[node, j], d_cells[node, j]
                    tanh_c = compute_tanh(cells[node, j])
                    tanh_slope = 1 - tanh_c * tanh_c

                    tc = t_cells[node, j] = ti * g + tg * i + tf * parent_c + t_parent_c * f
                    t_hidden[node, j] = to * tanh_c + tc * o * tanh_slope

                    g_gates[node, INPUT, j] = dc * (zi * (1 - 2 * i) * g + tg)
                    g_gates[node, FORGET, j] = dc * (zf * (1 - 2 * f) * parent_c + t_parent_c)
                    g_gates[node, CELL, j] = dc * (ti - 2 * zg * g * i)
                    g_gates[node, OUTPUT, j] = dh * (zo * (1 - 2 * o) * tanh_c + tc * tanh_slope)
                    g_cells[node, j] = dh * tanh_slope * (to - 2 * tanh_c * o * tc)
                    g_cells[parent, j] += dc * tf
                node = nodes[node, NEXT_SIBLING]
