"""A bidirectional LSTM over sequences of row indices into a table of inputs.

Shapes: S rows of the table, D input features, H hidden units per direction.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from harness.kernels import Ints
from harness.kernels.trie import Trie
from harness.models.layers.tensors import gather_rows
from harness.models.layers.trie_lstm import TrieLSTM
from harness.models.ragged import Ragged

OutputPositions = tuple[Ints, Ints]  # where to read the states, forward and backward


class BiLSTM(nn.Module):
    """Equivalent to `nn.LSTM`. It runs the trie kernels on a CPU, and torch's on other devices."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size, bidirectional=True)

    def forward(self, table: Tensor, sequences: Ragged) -> Tensor:
        """Return the states [positions, 2H] of `sequences` of row indices into `table` [S, D]."""
        return self._compute_states(table, sequences, is_final_only=False)

    def compute_final_states(self, table: Tensor, sequences: Ragged) -> Tensor:
        """Return each direction's final state for each of `sequences`, [sequences, 2H]."""
        return self._compute_states(table, sequences, is_final_only=True)

    def _compute_states(self, table: Tensor, sequences: Ragged, is_final_only: bool) -> Tensor:
        if not len(sequences.lengths) or not sequences.lengths.all():
            raise ValueError("sequences must contain at least one sequence, and no empty ones")
        if not 0 <= sequences.values.min() <= sequences.values.max() < len(table):
            raise IndexError(f"sequences.values must be row indices of table, in [0, {len(table)})")
        positions = get_output_positions(sequences, is_final_only)
        compute_states = compute_trie_states if table.is_cpu else compute_packed_states
        return torch.cat(compute_states(self.lstm, table, sequences, positions), dim=1)


def get_output_positions(sequences: Ragged, is_final_only: bool) -> OutputPositions:
    if is_final_only:
        return sequences.last_positions, sequences.first_positions
    all_positions = np.arange(len(sequences.values))
    return all_positions, all_positions


def compute_trie_states(
    lstm: nn.LSTM, table: Tensor, sequences: Ragged, positions: OutputPositions
) -> list[Tensor]:
    return run_trie_kernels(lstm.all_weights, table, sequences, positions)


def run_trie_kernels(
    all_weights: Sequence[Sequence[Tensor]],
    table: Tensor,
    sequences: Ragged,
    positions: OutputPositions,
) -> list[Tensor]:
    """Return each direction's states at its `positions`. `all_weights` is as in `nn.LSTM`."""
    values, offsets = sequences
    tries = Trie.from_prefixes(values, offsets), Trie.from_suffixes(values, offsets)
    states, save_gates = [], torch.is_grad_enabled()
    for trie, weights, output_positions in zip(tries, all_weights, positions, strict=True):
        input_weight, hidden_weight, input_bias, hidden_bias = weights
        bias, output_nodes = input_bias + hidden_bias, trie.position_to_node[output_positions]
        outputs = TrieLSTM.apply(
            table, input_weight, hidden_weight, bias, trie, output_nodes, save_gates
        )
        states.append(outputs[0])
    return states


def compute_packed_states(
    lstm: nn.LSTM, table: Tensor, sequences: Ragged, positions: OutputPositions
) -> list[Tensor]:
    """Return each direction's states at its `positions`, using an unpadded `PackedSequence`."""
    lengths, depths = sequences.lengths, sequences.depths
    order = np.lexsort((np.repeat(-lengths, lengths), depths))  # by time step, longest first
    inverse_order = np.argsort(order)
    batch_sizes = torch.from_numpy(np.bincount(depths))
    output, _ = lstm(PackedSequence(gather_rows(table, sequences.values[order]), batch_sizes))
    return [
        gather_rows(states, inverse_order[output_positions])
        for states, output_positions in zip(output.data.chunk(2, dim=1), positions, strict=True)
    ]
