"""The operations that stacked layers need from a device."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harness.kernels import Floats, Ints
from harness.models.stacking.segments import Segments, StackedRagged

WIDTH_MULTIPLE = 16  # Triton would compile another kernel, with another summation order, for others


class LSTMWeights(NamedTuple):
    """Each owner's forward rows, then its backward rows, in `nn.LSTM`'s layout."""

    input_weight: Tensor  # [owners * 8H, D]
    hidden_weight: Tensor  # [owners * 8H, H]
    input_bias: Tensor  # [owners * 8H]
    hidden_bias: Tensor


class Backend(ABC):
    """Tensors are float32. The results for a segment never depend on the other segments."""

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)

    def upload_array(self, array: NDArray[Any]) -> Tensor:
        """Copy `array` to the device without waiting for the kernels that are running."""
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        if self.device.type == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)

    def disable_rounding(self) -> None:  # noqa: B027
        """Keep the operands of later products in float32, if the backend itself rounds them."""

    @abstractmethod
    def gather_rows(self, table: Tensor, indices: Ints) -> Tensor:
        """Return `table[indices]`."""

    @abstractmethod
    def project_rows(
        self, inputs: Tensor, weight: Tensor, bias: Tensor, weight_offsets: Ints, segments: Segments
    ) -> Tensor:
        """Apply each owner's linear layer, whose rows of `weight` start at its `weight_offsets`.

        The result has `compute_width(weight_offsets)` columns, padded with -inf.
        """

    @abstractmethod
    def run_bilstm(
        self, table: Tensor, weights: LSTMWeights, sequences: StackedRagged, is_final_only: bool
    ) -> Tensor:
        """Return the states [positions, 2H] or, if `is_final_only`, [sequences, 2H]."""

    @abstractmethod
    def draw_masks(self, offsets: Ints, rates: Floats, seeds: Ints) -> Tensor:
        """Return a flat dropout mask, with a rate and a seed for each range of `offsets`."""

    @abstractmethod
    def sum_cross_entropy(
        self, scores: Tensor, targets: Ints, offsets: Ints, label_counts: Ints, smoothings: Floats
    ) -> Tensor:
        """Return the summed loss of the rows in each range of `offsets`, [segments]."""

    @abstractmethod
    def sum_squares(self, values: Tensor, ranges: Ints) -> Tensor:
        """Return the sum of squares in each of `ranges` [ranges, 2] of the flat `values`."""

    @abstractmethod
    def update_weights(
        self, tensors: list[Tensor], ranges: Ints, coefficients: Floats, is_adam: bool
    ) -> None:
        """See `kernels.stacking.update_weights`, whose four arrays are `tensors`."""


def compute_width(weight_offsets: Ints) -> int:
    return -(-int(np.diff(weight_offsets).max()) // WIDTH_MULTIPLE) * WIDTH_MULTIPLE


def create_backend(device: str, mixed_precision: bool) -> Backend:
    if device == "cpu":
        from harness.models.stacking.numba_backend import NumbaBackend

        return NumbaBackend(device)
    from harness.models.stacking.triton_backend import TritonBackend  # Triton is only on Linux

    return TritonBackend(device, torch.bfloat16 if mixed_precision else torch.float32)
