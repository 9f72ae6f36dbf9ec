"""Dropout masks and optimizer steps, with settings that differ between ranges of elements.

Their CPU counterparts are in `harness.kernels.dropout` and `harness.kernels.stacking`.
"""

import triton
import triton.language as tl

from harness.kernels.gpu.matmul import load_range


@triton.jit
def fill_masks(mask, offsets, rates, seeds, BLOCK: tl.constexpr):
    first, end = load_range(offsets, tl.program_id(1))
    indices = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    if first + tl.program_id(0) * BLOCK < end:
        rate, seed = tl.load(rates + tl.program_id(1)), tl.load(seeds + tl.program_id(1))
        bits = seed.to(tl.uint64) + indices.to(tl.uint64) * 0x9E3779B97F4A7C15
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
        is_kept = bits >= (rate * 2.0**64).to(tl.uint64)
        scale = (1 / (1 - rate)).to(tl.float32)
        tl.store(mask + first + indices, tl.where(is_kept, scale, 0.0), first + indices < end)


@triton.jit
def update_weights(
    weight, first_moment, second_moment, gradient, ranges, coefficients,
    IS_ADAM: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    first, end = load_range(ranges, 2 * tl.program_id(1))
    first += tl.program_id(0).to(tl.int64) * BLOCK
    if first < end:
        indices = first + tl.arange(0, BLOCK)
        mask, row = indices < end, coefficients + 4 * tl.program_id(1)
        scale, momentum = tl.load(row), tl.load(row + 1)
        step_size, correction = tl.load(row + 2), tl.load(row + 3)
        g = scale * tl.load(gradient + indices, mask, 0.0)
        m = momentum * tl.load(first_moment + indices, mask, 0.0)
        if IS_ADAM:
            m += (1 - momentum) * g
            v = 0.999 * tl.load(second_moment + indices, mask, 0.0) + 0.001 * g * g
            tl.store(second_moment + indices, v, mask)
            direction = m / (tl.sqrt(v) / correction + 1e-8)
        else:
            m += g
            direction = m
        tl.store(first_moment + indices, m, mask)
        w = tl.load(weight + indices, mask, 0.0)
        tl.store(weight + indices, w - step_size * direction, mask)
