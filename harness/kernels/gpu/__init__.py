"""Triton kernels that train a stack of independent networks as one batch.

The rows of all cells are concatenated without padding. Segment s has the rows from `offsets[s]` to
`offsets[s + 1]`, and uses the weights of `owners[s]`. No kernel uses atomics, and no block size
depends on the input, so a segment's result does not depend on the other segments.

With TRITON_INTERPRET=1 they run on a CPU, in float32.
"""

import os

os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")  # Triton warns that its default will change
