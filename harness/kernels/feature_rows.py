"""The scores of a linear model over sparse features, and its update by row-wise Adagrad.

Shapes: W words, T features per word, F features, L labels.
"""

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.compiling import compile_kernel
from harness.kernels.indexing import factorize_values
from harness.kernels.simd import LANES, slice_lanes


@compile_kernel
def add_feature_rows(scores: Floats, weights: Floats, feature_ids: Ints) -> None:
    """Add to `scores` [W, L] the rows of `weights` [F, L] at `feature_ids` [W, T]."""
    for word in range(len(scores)):
        for column in range(0, scores.shape[1], LANES):
            j = slice_lanes(column)
            total = scores[word, j]
            for feature in feature_ids[word]:
                total += weights[feature, j]
            scores[word, j] = total


@compile_kernel
def update_feature_rows(
    weights: Floats, accumulators: Floats, feature_ids: Ints, d_scores: Floats, rate: float
) -> None:
    """Take a step on `weights` [F, L] and `accumulators` [F, 1], given `d_scores` [W, L]."""
    rows, indices = factorize_values(feature_ids.ravel())
    label_count, feature_count = weights.shape[1], feature_ids.shape[1]
    d_rows = np.zeros((len(rows), label_count), weights.dtype)
    for word in range(len(d_scores)):
        for index in indices[word * feature_count : (word + 1) * feature_count]:
            for column in range(0, label_count, LANES):
                d_rows[index, slice_lanes(column)] += d_scores[word, slice_lanes(column)]
    for index, row in enumerate(rows):
        accumulator = accumulators[row, 0]
        for label in range(label_count):
            accumulator += d_rows[index, label] * d_rows[index, label]
        accumulators[row, 0], step_size = accumulator, rate / np.sqrt(accumulator)
        for column in range(0, label_count, LANES):
            j = slice_lanes(column)
            weights[row, j] = weights[row, j] - d_rows[index, j] * step_size
