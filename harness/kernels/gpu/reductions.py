"""Sums in a fixed order, which torch's CUDA kernels would choose by the size of the stack."""

import triton
import triton.language as tl

from harness.kernels.gpu.matmul import load_range


@triton.jit
def sum_rows(source, sums, positions, position_offsets, K: tl.constexpr, BLOCK_K: tl.constexpr):
    """Set each row of `sums` to the sum of the rows of `source` at its range of `positions`."""
    row = tl.program_id(0).to(tl.int64)
    k = tl.program_id(1) * BLOCK_K + tl.arange(0, BLOCK_K)
    first, end = load_range(position_offsets, row)
    total = tl.zeros((BLOCK_K,), tl.float32)
    for index in range(first, end):
        total += tl.load(source + tl.load(positions + index) * K + k, k < K, 0.0)
    tl.store(sums + row * K + k, total, k < K)


@triton.jit
def sum_squares(values, sums, ranges, BLOCK: tl.constexpr):
    """`ranges` is [ranges, 2]: a start and an end in the flat `values`."""
    first, end = load_range(ranges, 2 * tl.program_id(0))
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(first, end, BLOCK):
        indices = start + tl.arange(0, BLOCK)
        block = tl.load(values + indices, indices < end, 0.0)
        total += block * block
    tl.store(sums + tl.program_id(0), tl.sum(total))


@triton.jit
def sum_cross_entropy(
    scores, targets, losses, d_scores, offsets, label_counts, smoothings, width,
    BLOCK_R: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """Compute each segment's label-smoothed loss and its gradient. A negative target is ignored."""
    segment = tl.program_id(0)
    first_row, end_row = load_range(offsets, segment)
    label_count, smoothing = tl.load(label_counts + segment), tl.load(smoothings + segment)
    total = tl.zeros((BLOCK_R, BLOCK_N), tl.float32)
    for start in range(first_row, end_row, BLOCK_R):
        rows = start + tl.arange(0, BLOCK_R)[:, None]
        target = tl.load(targets + rows, rows < end_row, -1)
        maximum = tl.full((BLOCK_R, 1), -float("inf"), tl.float32)
        normalizer = tl.zeros((BLOCK_R, 1), tl.float32)
        for first_label in range(0, label_count, BLOCK_N):  # an online softmax
            labels = first_label + tl.arange(0, BLOCK_N)[None, :]
            x = tl.load(scores + rows * width + labels, (target >= 0) & (labels < width), 0.0)
            x = tl.where(labels < label_count, x, -float("inf"))
            new_maximum = tl.maximum(maximum, tl.max(x, axis=1, keep_dims=True))
            normalizer *= tl.exp(maximum - new_maximum)
            normalizer += tl.sum(tl.exp(x - new_maximum), axis=1, keep_dims=True)
            maximum = new_maximum
        for first_label in range(0, label_count, BLOCK_N):
            labels = first_label + tl.arange(0, BLOCK_N)[None, :]
            mask = (target >= 0) & (labels < label_count)
            log_p = (
                tl.load(scores + rows * width + labels, mask, 0.0) - maximum - tl.log(normalizer)
            )
            expected = tl.where(labels == target, 1 - smoothing, 0.0) + smoothing / label_count
            total -= tl.where(mask, expected * log_p, 0.0)
            tl.store(d_scores + rows * width + labels, tl.exp(log_p) - expected, mask)
    tl.store(losses + segment, tl.sum(total))
