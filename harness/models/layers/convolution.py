"""A character CNN that needs no padding."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from harness.kernels.pooling import compute_segment_argmax, extract_windows
from harness.models.layers.linear import Linear
from harness.models.layers.tensors import gather_rows
from harness.models.ragged import Ragged


class Convolution(nn.Module):
    """Filters of several widths, each max-pooled over a sequence."""

    def __init__(self, input_size: int, filter_counts: Mapping[int, int]) -> None:
        """`filter_counts` maps each filter width to the number of filters."""
        super().__init__()
        self.widths, self.output_size = list(filter_counts), sum(filter_counts.values())
        self.filters = nn.ModuleList(
            Linear(width * input_size, count) for width, count in filter_counts.items()
        )

    def forward(self, table: Tensor, sequences: Ragged) -> Tensor:
        """Return the features [sequences, filters] of `sequences` of row indices into `table`."""
        pooled = []
        for width, layer in zip(self.widths, self.filters, strict=True):
            windows, offsets = extract_windows(sequences.values, sequences.offsets, width)
            activations = layer(gather_rows(table, windows).flatten(1))  # [windows, filters]
            argmax = compute_segment_argmax(activations.detach().cpu().numpy(), offsets)
            pooled.append(activations.gather(0, torch.from_numpy(argmax).to(table.device)))
        return torch.cat(pooled, dim=1)
