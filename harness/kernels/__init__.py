"""numba kernels on NumPy arrays. `harness.models.layers` wraps them for autograd."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
