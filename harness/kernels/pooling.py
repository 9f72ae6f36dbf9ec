"""Sliding windows and max pooling over unpadded sequences, for a character CNN."""

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.compiling import compile_kernel


@compile_kernel
def extract_windows(values: Ints, offsets: Ints, width: int) -> tuple[Ints, Ints]:
    """Return the sliding windows [windows, width] of all sequences, and their offsets.

    A sequence shorter than `width` gives one window, padded with its last value.
    """
    windows, window_offsets = np.empty((len(values), width), np.int64), np.zeros_like(offsets)
    window_count = 0
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        for position in range(start, max(end - width, start) + 1):
            for j in range(width):
                windows[window_count, j] = values[min(position + j, end - 1)]
            window_count += 1
        window_offsets[sequence + 1] = window_count
    return windows[:window_count], window_offsets


@compile_kernel
def compute_segment_argmax(matrix: Floats, offsets: Ints) -> Ints:
    """Return the row of each column's maximum in each segment of `matrix`, [segments, columns]."""
    argmax = np.empty((len(offsets) - 1, matrix.shape[1]), np.int64)
    for segment in range(len(argmax)):
        max_rows, maxima = argmax[segment], matrix[offsets[segment]].copy()
        max_rows[:] = offsets[segment]
        for row in range(offsets[segment] + 1, offsets[segment + 1]):
            values = matrix[row]
            for j in range(len(maxima)):
                max_rows[j] = row if values[j] > maxima[j] else max_rows[j]
                maxima[j] = max(values[j], maxima[j])
    return argmax
