"""Loops over all cells of a stack, which would otherwise take Python calls for each cell."""

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.compiling import compile_kernel


@compile_kernel
def factorize_segments(values: Ints, offsets: Ints) -> tuple[Ints, Ints, Ints]:
    """Return each segment's unique `values`, their offsets, and each value's index in them.

    It needs memory for the range of one segment's values, not for that of all.
    """
    minima, range_size = np.zeros(len(offsets) - 1, np.int64), 0
    for segment in range(len(minima)):
        if offsets[segment] < offsets[segment + 1]:
            minimum = maximum = values[offsets[segment]]
            for i in range(offsets[segment], offsets[segment + 1]):
                minimum, maximum = min(minimum, values[i]), max(maximum, values[i])
            minima[segment], range_size = minimum, max(range_size, maximum - minimum + 1)
    ranks, unique_count = np.zeros(range_size, np.int64), 0  # a value's latest index + 1
    unique, indices = np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    unique_offsets = np.zeros(len(offsets), np.int64)
    for segment, minimum in enumerate(minima):
        for i in range(offsets[segment], offsets[segment + 1]):
            if ranks[values[i] - minimum] <= unique_offsets[segment]:
                unique[unique_count] = values[i]
                unique_count += 1
                ranks[values[i] - minimum] = unique_count
            indices[i] = ranks[values[i] - minimum] - 1
        unique_offsets[segment + 1] = unique_count
    return unique[:unique_count], unique_offsets, indices


@compile_kernel
def group_positions(keys: Ints, key_count: int) -> tuple[Ints, Ints]:
    """Return the positions of `keys` in a stable counting sort, and the offset of each key."""
    ends = np.zeros(key_count + 2, np.int64)
    for key in keys:
        if not 0 <= key < key_count:
            raise IndexError("keys must be in [0, key_count)")
        ends[key + 2] += 1
    for key in range(key_count):
        ends[key + 2] += ends[key + 1]
    positions = np.empty(len(keys), np.int64)
    for position, key in enumerate(keys):
        positions[ends[key + 1]] = position
        ends[key + 1] += 1
    return positions, ends[:-1]


@compile_kernel
def update_weights(
    weight: Floats,
    first_moment: Floats,
    second_moment: Floats,
    gradient: Floats,
    ranges: Ints,
    coefficients: Floats,
    is_adam: bool,
) -> None:
    """Take a step of Adam or SGD on each of `ranges` [ranges, 2] of the flat arrays.

    `coefficients` [ranges, 4] has the gradient's scale, the momentum, the step size, and the square
    root of the second moment's bias correction.
    """
    for row in range(len(ranges)):
        scale, momentum = coefficients[row, 0], coefficients[row, 1]
        step_size, correction = coefficients[row, 2], coefficients[row, 3]
        for i in range(np.uint64(ranges[row, 0]), np.uint64(ranges[row, 1])):  # no index wraps
            g = scale * gradient[i]
            if is_adam:
                m = momentum * first_moment[i] + (np.float32(1) - momentum) * g
                v = np.float32(0.999) * second_moment[i] + np.float32(0.001) * g * g
                second_moment[i] = v
                direction = m / (np.sqrt(v) / correction + np.float32(1e-8))
            else:
                direction = m = momentum * first_moment[i] + g
            first_moment[i] = m
            weight[i] -= step_size * direction
