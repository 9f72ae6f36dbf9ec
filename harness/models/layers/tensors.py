"""Small tensor operations that the layers share."""

import math

import torch
from torch import Tensor, nn

from harness.kernels import Ints


def gather_rows(table: Tensor, indices: Ints) -> Tensor:
    """Return `table[indices]`, with a gradient that is faster on CPUs and deterministic on GPUs."""
    return nn.functional.embedding(torch.as_tensor(indices, device=table.device), table)


def build_unit_norm_embedding(row_count: int, size: int) -> nn.Embedding:
    """Return an embedding whose rows are initialized to a norm of about 1, as in NCRF++."""
    embedding = nn.Embedding(row_count, size)
    nn.init.uniform_(embedding.weight, -math.sqrt(3 / size), math.sqrt(3 / size))
    return embedding


def reject_third_derivative() -> None:
    """Raise if autograd is recording a second derivative, which it would treat as a constant."""
    if torch.is_grad_enabled():
        raise NotImplementedError("this kernel cannot be differentiated three times")
