"""Multi-head attention (Vaswani et al., 2017).

It is implemented here because torch's fused kernels have no second derivative.

Shapes: Q queries, K keys, D features.
"""

import math

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from harness.models.layers.linear import Linear
from harness.models.layers.tensors import gather_rows
from harness.models.ragged import Ragged

QUERY_CHUNK_SIZE = 256


def compute_attention_scores(queries: Tensor, keys: Tensor, head_count: int) -> Tensor:
    """Return the scaled dot products [heads, Q, K] of `queries` [Q, D] and `keys` [K, D]."""
    scores = _split_heads(queries, head_count) @ _split_heads(keys, head_count).mT
    return scores / math.sqrt(keys.shape[1] / head_count)


def apply_attention_weights(weights: Tensor, values: Tensor) -> Tensor:
    """Return the sums [Q, D] of `values` [K, D], weighted by `weights` [heads, Q, K]."""
    return (weights @ _split_heads(values, len(weights))).transpose(0, 1).flatten(1)


def _split_heads(matrix: Tensor, head_count: int) -> Tensor:
    return matrix.unflatten(1, (head_count, -1)).transpose(0, 1)


class SelfAttention(nn.Module):
    """One Transformer encoder layer, with the call signature of `BiLSTM`."""

    def __init__(self, input_size: int, size: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.widen = Linear(input_size, size)
        self.project, self.merge = Linear(size, 3 * size), Linear(size, size)
        self.feed_forward = nn.Sequential(Linear(size, size), nn.ReLU(), Linear(size, size))
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(2))

    def forward(self, table: Tensor, sequences: Ragged) -> Tensor:
        """Return the states [positions, size] of `sequences` of row indices into `table`."""
        states = gather_rows(self.widen(table), sequences.values)
        size = states.shape[1]
        frequencies = 10_000 ** -(torch.arange(0, size, 2).to(states) / size)
        angles = torch.outer(torch.from_numpy(sequences.depths).to(states), frequencies)
        states = states * math.sqrt(size) + torch.cat([angles.sin(), angles.cos()], dim=1)

        # Attend within one sequence at a time, to avoid padding.
        projected = self.project(states).split(sequences.lengths.tolist())
        attended = [self._compute_attention(*sequence.chunk(3, dim=1)) for sequence in projected]
        states = self.norms[0](states + self.merge(torch.cat(attended)))
        # Scale to unit norm, like a word vector. Larger states make MAML's inner steps diverge.
        return self.norms[1](states + self.feed_forward(states)) / math.sqrt(size)

    def _compute_attention(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Checkpoint many `queries` in chunks, so autograd saves no weights [heads, Q, K]."""
        if len(queries) <= QUERY_CHUNK_SIZE:
            weights = compute_attention_scores(queries, keys, self.head_count).softmax(dim=2)
            return apply_attention_weights(weights, values)
        outputs = [
            checkpoint(self._compute_attention, chunk, keys, values, use_reentrant=False)
            for chunk in queries.split(QUERY_CHUNK_SIZE)
        ]
        return torch.cat(outputs)
