"""The counterpart of `Optimizer` for a stack, in which each cell has its own settings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.kernels import Floats, Ints
from harness.models.settings import Settings
from harness.models.stacking.batch import StackedBatch
from harness.models.stacking.network import StackedNetwork
from harness.models.stacking.weights import StackedWeight


class StackOptimizer:
    def __init__(self, network: StackedNetwork, settings: Sequence[Settings]) -> None:
        """The `settings` of all cells have the same `optimiser`."""
        self.weights, self.backend = network.weights, network.backend
        self.is_adam = settings[0].optimiser == "adam"
        self.momenta = np.array([float(s.momentum) for s in settings])
        self.max_norms = np.array([s.max_gradient_norm or np.inf for s in settings])
        self._moments = {w: [torch.zeros_like(w.values) for _ in range(2)] for w in self.weights}
        self._step_counts = {w: np.zeros(len(w.cells), np.int64) for w in self.weights}

    @torch.no_grad()
    def step(self, batch: StackedBatch, learning_rates: Floats) -> None:
        """Update the weights that `batch` used, with a rate per segment, and clear gradients."""
        owners = {w: batch.heads if w.is_per_task else batch.cells for w in self.weights}
        gradients = [_take_gradient(weight, owners[weight]) for weight in self.weights]
        scales, momenta = self._compute_scales(gradients, batch.cells), self.momenta[batch.cells]
        for weight, (gradient, ranges, rows) in zip(self.weights, gradients, strict=True):
            self._step_counts[weight][owners[weight]] += 1
            step_counts = self._step_counts[weight][owners[weight]]
            step_sizes = learning_rates / (1 - momenta**step_counts if self.is_adam else 1)
            columns = scales, momenta, step_sizes, np.sqrt(1 - 0.999**step_counts)
            coefficients = np.stack(columns, axis=1, dtype=np.float32)
            targets = [weight.values.detach(), *self._moments[weight]]
            tensors = targets if rows is None else [t.index_select(0, rows) for t in targets]
            self.backend.update_weights([*tensors, gradient], ranges, coefficients, self.is_adam)
            if rows is not None:
                for target, new_rows in zip(targets, tensors, strict=True):
                    target.index_copy_(0, rows, new_rows)

    def _compute_scales(self, gradients: Sequence[Gradient], cells: Ints) -> Floats:
        """Return the factor that clips the total gradient norm of each of `cells`."""
        max_norms = self.max_norms[cells]
        if np.isinf(max_norms).all():
            return np.ones(len(cells))
        squares = [self.backend.sum_squares(values, ranges) for values, ranges, _ in gradients]
        norms = np.sqrt(sum(torch.stack(squares).cpu().numpy()), dtype=np.float64)
        with np.errstate(invalid="ignore"):  # a cell that has diverged
            return np.fmin(max_norms / (norms + 1e-6), 1)


class Gradient(NamedTuple):
    values: Tensor
    ranges: Ints  # [segments, 2], of the elements of `values`
    rows: Tensor | None  # the weight's row for each row of `values`, if the gradient is sparse


def _take_gradient(weight: StackedWeight, owners: Ints) -> Gradient:
    gradient, weight.values.grad = weight.values.grad, None
    assert gradient is not None
    row_size = math.prod(gradient.shape[1:])
    if gradient.is_sparse and weight.sparse_segments:
        offsets = row_size * weight.sparse_segments.offsets
        ranges = np.stack([offsets[:-1], offsets[1:]], axis=1)
        # Its rows are unique already, and `coalesce` would reorder them.
        return Gradient(gradient._values().contiguous(), ranges, gradient._indices()[0])
    ranges = row_size * np.stack([weight.offsets[owners], weight.offsets[owners + 1]], axis=1)
    return Gradient(gradient.contiguous(), ranges, None)
