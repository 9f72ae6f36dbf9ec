"""A table of weights for sparse features. A step costs the same, however many rows it has.

Shapes: N inputs, T features per input, D columns.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from harness.kernels import Ints
from harness.kernels.indexing import add_rows, factorize_values


class FeatureTable(nn.Module):
    """Sums the rows of an input's features. `RowAdagrad` trains it, whatever the optimizer."""

    def __init__(self, feature_count: int, size: int, rate_multiplier: float) -> None:
        """The table's learning rate is `rate_multiplier` times that of the network."""
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(feature_count, size))
        self.rate_multiplier = rate_multiplier

    def forward(self, feature_ids: Ints) -> Tensor:
        """Return the sums [N, D] for `feature_ids` [N, T]."""
        return SumRows.apply(self.weight, feature_ids)


class SumRows(torch.autograd.Function):
    """`embedding_bag`, with a sparse gradient that has each row once and needs no sorting."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, feature_ids: Ints) -> Tensor:
        ctx.feature_ids, ctx.shape = feature_ids, weight.shape
        ids = torch.as_tensor(feature_ids, device=weight.device)
        return nn.functional.embedding_bag(ids, weight.detach(), mode="sum")

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor, None]:
        rows, indices = factorize_values(ctx.feature_ids.T.ravel())
        source = d_output.cpu().contiguous().numpy()
        d_rows = np.zeros((len(rows), source.shape[1]), source.dtype)
        for column in indices.reshape(-1, len(source)):
            add_rows(d_rows, column, source)
        gradient = torch.sparse_coo_tensor(
            torch.from_numpy(rows[None]),
            torch.from_numpy(d_rows),
            ctx.shape,
            check_invariants=False,
        )
        return gradient.to(d_output.device), None
