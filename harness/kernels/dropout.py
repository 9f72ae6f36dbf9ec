"""Random masks for dropout."""

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.compiling import compile_inline, compile_kernel


@compile_inline
def _generate_bits(seed: int, index: int) -> np.uint64:
    """Return the output of SplitMix64 at `index`. It has no state, so a loop over it vectorizes."""
    bits = np.uint64(seed) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)


@compile_kernel
def fill_mask(mask: Floats, rate: float, seed: int) -> None:
    """Set each element of `mask` to 0 with probability `rate`, and otherwise to 1 / (1 - rate)."""
    threshold, scale = np.uint64(rate * 2.0**64), 1 / (1 - rate)
    for i in range(len(mask)):
        mask[i] = scale if _generate_bits(seed, i) >= threshold else 0


@compile_kernel
def draw_uniform(offsets: Ints, seeds: Ints) -> Floats:
    """Return a number in [0, 1] for each position of each segment, from the segment's seed."""
    numbers = np.empty(offsets[-1])
    for segment, seed in enumerate(seeds):
        for i in range(offsets[segment + 1] - offsets[segment]):
            numbers[offsets[segment] + i] = _generate_bits(seed, i) / 2.0**64
    return numbers
