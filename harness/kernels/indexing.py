"""Per-batch indexing operations that would each take several NumPy calls."""

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.compiling import compile_kernel
from harness.kernels.simd import LANES, slice_lanes


@compile_kernel
def select_positions(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the concatenated positions of the sequences in `rows`, and their new offsets."""
    new_offsets = np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        if not 0 <= row < len(offsets) - 1:
            raise IndexError("row index must be in [0, sequence_count)")
        new_offsets[i + 1] = new_offsets[i] + offsets[row + 1] - offsets[row]
    positions = np.zeros(new_offsets[-1], np.int64)
    for i, row in enumerate(rows):
        for j in range(new_offsets[i], new_offsets[i + 1]):
            positions[j] = offsets[row] + j - new_offsets[i]
    return positions, new_offsets


@compile_kernel
def factorize_values(values: Ints) -> tuple[Ints, Ints]:
    """Return the unique `values` in order of first occurrence, and each value's index in them."""
    upper_bound = 0
    for value in values:
        if value < 0:
            raise IndexError("values must be non-negative")
        upper_bound = max(upper_bound, value + 1)
    ranks, unique_count = np.zeros(upper_bound, np.int64), 0  # a value's index + 1; 0 if unseen
    unique, indices = np.zeros(len(values), np.int64), np.zeros(len(values), np.int64)
    for i, value in enumerate(values):
        if not ranks[value]:
            unique[unique_count] = value
            unique_count += 1
            ranks[value] = unique_count
        indices[i] = ranks[value] - 1
    return unique[:unique_count], indices


@compile_kernel
def add_rows(target: Floats, rows: Ints, source: Floats) -> None:
    """Compute `target[rows] += source`, accumulating over duplicates in `rows`."""
    for i, row in enumerate(rows):
        for column in range(0, target.shape[1], LANES):
            target[row, slice_lanes(column)] += source[i, slice_lanes(column)]
