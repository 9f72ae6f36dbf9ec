"""The CPU backend of stacks, which runs the kernels of the ordinary layers cell by cell."""

from itertools import pairwise
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from harness.kernels import Floats, Ints, stacking
from harness.kernels.dropout import fill_mask
from harness.models.layers.bilstm import get_output_positions, run_trie_kernels
from harness.models.layers.linear import matmul_autograd
from harness.models.layers.tensors import gather_rows
from harness.models.ragged import Ragged
from harness.models.stacking.backend import Backend, LSTMWeights, compute_width
from harness.models.stacking.segments import Segments, StackedRagged
from harness.models.vocabulary import IGNORED


class NumbaBackend(Backend):
    @override
    def gather_rows(self, table: Tensor, indices: Ints) -> Tensor:
        return gather_rows(table, indices)

    @override
    def project_rows(
        self, inputs: Tensor, weight: Tensor, bias: Tensor, weight_offsets: Ints, segments: Segments
    ) -> Tensor:
        weights, biases = _split_rows(weight, weight_offsets), _split_rows(bias, weight_offsets)
        width, outputs = compute_width(weight_offsets), []
        for rows, owner in zip(_split_rows(inputs, segments.offsets), segments.owners, strict=True):
            if len(rows):
                output = matmul_autograd(rows, weights[owner].T) + biases[owner]
                padding = 0, width - output.shape[1]
                outputs.append(nn.functional.pad(output, padding, value=-torch.inf))
        return torch.cat(outputs)

    @override
    def run_bilstm(
        self, table: Tensor, weights: LSTMWeights, sequences: StackedRagged, is_final_only: bool
    ) -> Tensor:
        gate_count = 4 * weights.hidden_weight.shape[1]
        directions = list(zip(*(weight.split(gate_count) for weight in weights), strict=True))
        table_offsets, (offsets, owners) = sequences.table_segments.offsets, sequences.segments
        states = []
        for index, rows in enumerate(_split_rows(table, table_offsets)):
            if offsets[index] < offsets[index + 1]:
                selected = sequences.ragged.select_sequences(np.arange(*offsets[index : index + 2]))
                local = Ragged(selected.values - table_offsets[index], selected.offsets)
                pair = directions[2 * owners[index] : 2 * owners[index] + 2]
                positions = get_output_positions(local, is_final_only)
                states.append(torch.cat(run_trie_kernels(pair, rows, local, positions), dim=1))
        return torch.cat(states)

    @override
    def draw_masks(self, offsets: Ints, rates: Floats, seeds: Ints) -> Tensor:
        mask = np.empty(offsets[-1], np.float32)
        for (start, end), rate, seed in zip(pairwise(offsets), rates, seeds, strict=True):
            fill_mask(mask[start:end], rate, seed)
        return torch.from_numpy(mask)

    @override
    def sum_cross_entropy(
        self, scores: Tensor, targets: Ints, offsets: Ints, label_counts: Ints, smoothings: Floats
    ) -> Tensor:
        pairs = _split_rows(scores, offsets), _split_rows(torch.from_numpy(targets), offsets)
        losses = [
            nn.functional.cross_entropy(
                rows[:, :label_count],
                gold,
                ignore_index=IGNORED,
                reduction="sum",
                label_smoothing=smoothing,
            )
            for rows, gold, label_count, smoothing in zip(
                *pairs, label_counts, smoothings, strict=True
            )
        ]
        return torch.stack(losses)

    @override
    def sum_squares(self, values: Tensor, ranges: Ints) -> Tensor:
        return torch.stack([values.view(-1)[start:end].square().sum() for start, end in ranges])

    @override
    def update_weights(
        self, tensors: list[Tensor], ranges: Ints, coefficients: Floats, is_adam: bool
    ) -> None:
        arrays = [tensor.view(-1).numpy() for tensor in tensors]
        stacking.update_weights(*arrays, ranges, coefficients, is_adam)


def _split_rows(tensor: Tensor, offsets: Ints) -> tuple[Tensor, ...]:
    """Split in one operation, since the gradient of each slice would be as large as `tensor`."""
    return tensor.split(np.diff(offsets).tolist())
