"""The parameters of a stack's cells, concatenated by rows."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from harness.kernels import Ints
from harness.models.stacking.segments import Segments, compute_offsets


class StackedWeight(nn.Module):
    """`sources` has the tensors of each owner. `cells` has its cell, if it is an output layer."""

    def __init__(
        self, sources: Sequence[Sequence[Tensor]], device: torch.device, cells: Ints | None = None
    ) -> None:
        super().__init__()
        self.is_per_task = cells is not None
        self.cells = np.arange(len(sources)) if cells is None else cells  # [owners]
        self.offsets = compute_offsets(sum(map(len, tensors)) for tensors in sources)  # of rows
        self._sources = [tensor.detach() for tensor in chain.from_iterable(sources)]
        self.values = nn.Parameter(torch.cat(self._sources).to(device))
        self._saved_values = self.values.detach().clone()
        self.sparse_segments: Segments | None = None  # of the rows of a sparse gradient

    def save_cells(self, is_saved: NDArray[np.bool_]) -> None:
        """Keep the current values of the cells for which `is_saved` [cells] is true."""
        is_row_saved = is_saved[self.cells].repeat(np.diff(self.offsets))
        mask = torch.from_numpy(is_row_saved).to(self.values.device)
        mask = mask.view(-1, *[1] * (self.values.ndim - 1))
        torch.where(mask, self.values.detach(), self._saved_values, out=self._saved_values)

    def restore_cells(self) -> None:
        """Return to the saved values, and copy them to the cells' own networks."""
        self.values.detach().copy_(self._saved_values)
        pieces = self._saved_values.cpu().split(list(map(len, self._sources)))
        for source, piece in zip(self._sources, pieces, strict=True):
            source.copy_(piece)
