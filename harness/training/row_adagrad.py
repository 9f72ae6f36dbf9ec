"""The optimizer of feature tables."""

import torch
from torch import Tensor

# Adam would move a rare feature by a full step, even for a word that is already correct.
INITIAL_ACCUMULATOR = 0.1


class RowAdagrad:
    """Adagrad with one accumulator per row, for the gradient of `SumRows`."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight
        self._accumulators = weight.new_full((len(weight), 1), INITIAL_ACCUMULATOR)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update the rows that have a gradient, and clear the gradient."""
        if (gradient := self.weight.grad) is None:
            return
        self.weight.grad = None
        rows, d_rows = gradient._indices()[0], gradient._values()  # each row occurs once
        accumulators = self._accumulators.index_select(0, rows)
        accumulators += d_rows.square().sum(dim=1, keepdim=True)
        self._accumulators.index_copy_(0, rows, accumulators)
        weights = self.weight.index_select(0, rows)
        weights.addcmul_(d_rows, accumulators.rsqrt(), value=-learning_rate)
        self.weight.index_copy_(0, rows, weights)
