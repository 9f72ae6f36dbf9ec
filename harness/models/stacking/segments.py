"""The division of a stack's rows among its cells."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from harness.kernels import Ints
from harness.kernels.stacking import factorize_segments
from harness.models.ragged import Ragged


class Segments(NamedTuple):
    """Consecutive ranges of rows. An owner is a cell or, for output layers, one of its tasks."""

    offsets: Ints  # [segments + 1]
    owners: Ints  # [segments]; in training, no owner has two segments

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def factorize_values(self, values: Ints) -> tuple[Ints, Segments, Ints]:
        """Return each segment's unique `values`, their segments, and each value's index in them."""
        unique, offsets, indices = factorize_segments(values, self.offsets)
        return unique, Segments(offsets, self.owners), indices


class StackedRagged(NamedTuple):
    """The counterpart of `Ragged`: sequences of row indices into a table, both in segments."""

    values: Ints
    offsets: Ints
    segments: Segments  # of the sequences
    table_segments: Segments  # of the table's rows; unknown until the values are factorized

    @property
    def ragged(self) -> Ragged:
        return Ragged(self.values, self.offsets)

    @property
    def position_segments(self) -> Segments:
        return Segments(self.offsets[self.segments.offsets], self.segments.owners)

    def enumerate_positions(self) -> StackedRagged:
        positions = np.arange(len(self.values))
        return StackedRagged(positions, self.offsets, self.segments, self.position_segments)

    def factorize_values(self) -> tuple[Ints, StackedRagged]:
        unique, table_segments, indices = self.position_segments.factorize_values(self.values)
        return unique, StackedRagged(indices, self.offsets, self.segments, table_segments)


def compute_offsets(lengths: Iterable[int]) -> Ints:
    return np.cumsum([0, *lengths])
