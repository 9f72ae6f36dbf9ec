"""One direction of an LSTM over a `Trie`, as a twice-differentiable autograd function.

Shapes: S rows of the table, D input features, N nodes, of which M are inner nodes; H hidden units.
The prefixes d_, t_ and g_ are those of `harness.kernels.recurrence`.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.kernels import Floats, Ints, indexing, recurrence
from harness.kernels.trie import MAX_BLOCK_SIZE, Trie
from harness.models.layers.linear import matmul_autograd, matmul_numpy, should_use_bfloat16
from harness.models.layers.tensors import reject_third_derivative

# Only a second derivative needs all M rows of `d_recurrent`. A first reuses this many.
BUFFER_ROW_COUNT = 3 * MAX_BLOCK_SIZE


class TrieLSTM(torch.autograd.Function):
    """Maps `table` [S, D] to the hidden states of `output_nodes`.

    It also returns every node's hidden state, cell state and, if `save_gates`, gates. The gradient
    is computed from these, so a second derivative must backpropagate through them.
    """

    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        input_weight: Tensor,
        hidden_weight: Tensor,
        bias: Tensor,
        trie: Trie,
        output_nodes: Ints,
        save_gates: bool,
    ) -> tuple[Tensor, ...]:
        inputs = matmul_numpy(_to_array(table), _to_array(input_weight).T)  # [S, 4H]
        weight = _to_array(hidden_weight)
        node_count, hidden_size = len(trie.nodes), weight.shape[1]
        hidden, cells = (np.empty((node_count, hidden_size), inputs.dtype) for _ in range(2))
        gates = np.empty((node_count if save_gates else 1, 4, hidden_size), inputs.dtype)
        hidden[0] = cells[0] = gates[0] = 0  # the root
        recurrence.run_forward(
            nodes=trie.nodes,
            block_offsets=trie.block_offsets,
            inputs=_split_gates(inputs),
            bias=_split_gates(_to_array(bias)[None]),
            weight=weight,
            hidden=hidden,
            cells=cells,
            gates=gates,
            bfloat16=should_use_bfloat16(weight),
        )
        states = tuple(map(torch.from_numpy, (hidden, cells, gates)))
        ctx.save_for_backward(table, input_weight, hidden_weight, *states)
        ctx.set_materialize_grads(False)
        ctx.trie, ctx.output_nodes = trie, output_nodes
        return torch.from_numpy(hidden[output_nodes]), *states

    @staticmethod
    def backward(
        ctx: Any, d_output: Tensor | None, *d_states: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        table, input_weight, hidden_weight, *states = ctx.saved_tensors
        if any(d_state is not None for d_state in d_states):
            reject_third_derivative()
        buffer_size = ctx.trie.inner_node_count if torch.is_grad_enabled() else BUFFER_ROW_COUNT
        d_inputs, d_hidden_weight = TrieLSTMGradient.apply(
            hidden_weight,
            *states,
            d_output,
            *d_states,
            ctx.trie,
            ctx.output_nodes,
            len(table),
            buffer_size,
        )
        d_table = matmul_autograd(d_inputs, input_weight) if ctx.needs_input_grad[0] else None
        d_input_weight, d_bias = matmul_autograd(d_inputs.T, table), d_inputs.sum(dim=0)
        return d_table, d_input_weight, d_hidden_weight, d_bias, None, None, None


class TrieLSTMGradient(torch.autograd.Function):
    """Computes the gradients of the projected inputs [S, 4H] and of `hidden_weight` [4H, H]."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden_weight: Tensor,
        hidden: Tensor,
        cells: Tensor,
        gates: Tensor,
        d_output: Tensor | None,
        d_hidden: Tensor | None,
        d_cells: Tensor | None,
        d_gates: Tensor | None,
        trie: Trie,
        output_nodes: Ints,
        symbol_count: int,
        buffer_size: int,
    ) -> tuple[Tensor, Tensor]:
        weight, gate_array = _to_array(hidden_weight), _to_array(gates)
        ctx.d_hidden, ctx.d_cells = (
            np.zeros(cells.shape, weight.dtype) if d_state is None else _to_array(d_state).copy()
            for d_state in (d_hidden, d_cells)
        )
        if d_output is not None:
            indexing.add_rows(ctx.d_hidden, output_nodes, _to_array(d_output))
        d_inputs = np.zeros((symbol_count, len(weight)), weight.dtype)
        d_weight = np.empty_like(weight)
        ctx.d_recurrent = np.empty((buffer_size, len(weight)), weight.dtype)
        recurrence.run_backward(
            nodes=trie.nodes,
            block_offsets=trie.block_offsets,
            weight=weight,
            hidden=_to_array(hidden),
            cells=_to_array(cells),
            gates=gate_array,
            d_gates=gate_array[:0] if d_gates is None else _to_array(d_gates),
            d_hidden=ctx.d_hidden,
            d_cells=ctx.d_cells,
            d_inputs=_split_gates(d_inputs),
            d_recurrent=_split_gates(ctx.d_recurrent),
            d_weight=d_weight,
            bfloat16=should_use_bfloat16(weight),
        )
        ctx.save_for_backward(hidden_weight, hidden, cells, gates)
        ctx.trie, ctx.output_nodes = trie, output_nodes
        return torch.from_numpy(d_inputs), torch.from_numpy(d_weight)

    @staticmethod
    def backward(ctx: Any, t_inputs: Tensor, t_weight: Tensor) -> tuple[Tensor | None, ...]:
        reject_third_derivative()
        weight, hidden, cells, gates = map(_to_array, ctx.saved_tensors)
        inner_nodes = slice(ctx.trie.inner_node_count)
        # d_weight = d_recurrent.T @ hidden[inner_nodes]
        t_recurrent = matmul_numpy(hidden[inner_nodes], _to_array(t_weight).T)
        g_hidden, t_hidden, t_cells, g_cells = (np.zeros_like(cells) for _ in range(4))
        g_gates = np.zeros_like(gates)
        g_hidden[inner_nodes] = matmul_numpy(ctx.d_recurrent, _to_array(t_weight))
        recurrence.run_double_backward(
            nodes=ctx.trie.nodes,
            block_offsets=ctx.trie.block_offsets,
            weight=weight,
            cells=cells,
            gates=gates,
            d_hidden=ctx.d_hidden,
            d_cells=ctx.d_cells,
            t_inputs=_split_gates(_to_array(t_inputs)),
            t_recurrent=_split_gates(t_recurrent),
            t_hidden=t_hidden,
            t_cells=t_cells,
            g_cells=g_cells,
            g_gates=g_gates,
        )
        g_weight = matmul_numpy(ctx.d_recurrent.T, t_hidden[inner_nodes])
        gradients = g_weight, g_hidden, g_cells, g_gates, t_hidden[ctx.output_nodes]
        return *map(torch.from_numpy, gradients), *[None] * 7


def _to_array(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.numpy())


def _split_gates(array: Floats) -> Floats:
    """View `array` [rows, 4H] as [rows, 4, H]."""
    return array.reshape(len(array), 4, -1)
