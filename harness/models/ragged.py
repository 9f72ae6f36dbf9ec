"""Variable-length sequences, stored without padding."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.kernels import Ints, indexing


class Ragged(NamedTuple):
    values: Ints  # [positions], the concatenated sequences
    offsets: Ints  # [sequences + 1]

    @classmethod
    def from_sequences(cls, sequences: Sequence[Sequence[int]]) -> Ragged:
        values = np.fromiter(itertools.chain.from_iterable(sequences), np.int64)
        return cls(values, np.cumsum([0, *map(len, sequences)]))

    @property
    def first_positions(self) -> Ints:
        return self.offsets[:-1]

    @property
    def last_positions(self) -> Ints:
        return self.offsets[1:] - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def depths(self) -> Ints:
        """The index of each position within its sequence, [positions]."""
        return np.arange(len(self.values)) - np.repeat(self.first_positions, self.lengths)

    def enumerate_positions(self) -> Ragged:
        """Replace each value by its position, to index a table that has one row per position."""
        return Ragged(np.arange(len(self.values)), self.offsets)

    def select_sequences(self, rows: Ints) -> Ragged:
        positions = self.select_positions(rows)
        return Ragged(self.values[positions.values], positions.offsets)

    def select_positions(self, rows: Ints) -> Ragged:
        """Return the indices into `values` of the sequences in `rows`."""
        return Ragged(*indexing.select_positions(self.offsets, rows))

    def factorize_values(self) -> tuple[Ints, Ragged]:
        """Return the unique values, and the sequences as indices into them."""
        unique, indices = indexing.factorize_values(self.values)
        return unique, Ragged(indices, self.offsets)
