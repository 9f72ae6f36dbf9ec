"""Seed and isolate the random number generators of torch, NumPy and `random`."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import torch


def set_seed(seed: int) -> None:
    """Seed the global generators."""
    torch.manual_seed(seed)
    random.seed(seed)  # user-defined code may use these two
    np.random.seed(seed)


class RandomGenerators:
    """Private generator states, seeded with `seed`, for the CPU and `device`.

    torch's layers and user-defined networks take no generator argument, so `activate` installs
    these states in the global generators.
    """

    def __init__(self, seed: int, device: str) -> None:
        self._seed, self._device = seed, device
        self._state: _RandomState | None = None

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Continue from the previous activation, and restore the global states on exit."""
        global_state = _RandomState.from_global_generators(self._device)
        try:
            if self._state:
                self._state.restore_global_generators(self._device)
            else:
                set_seed(self._seed)
            yield
            self._state = _RandomState.from_global_generators(self._device)
        finally:
            global_state.restore_global_generators(self._device)


class _RandomState(NamedTuple):
    python: Any
    numpy: Any
    torch_cpu: torch.Tensor
    torch_cuda: torch.Tensor | None

    @classmethod
    def from_global_generators(cls, device: str) -> Self:
        return cls(
            python=random.getstate(),
            numpy=np.random.get_state(),
            torch_cpu=torch.get_rng_state(),
            torch_cuda=None if device == "cpu" else torch.cuda.get_rng_state(device),
        )

    def restore_global_generators(self, device: str) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)
        torch.set_rng_state(self.torch_cpu)
        if self.torch_cuda is not None:
            torch.cuda.set_rng_state(self.torch_cuda, device)
