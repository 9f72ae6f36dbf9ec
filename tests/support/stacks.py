"""Markers for tests of stacks."""

import os

import pytest
import torch

from harness.models.stacking.backend import create_backend

IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"


def create_triton_backend(dtype=torch.float32):
    from harness.models.stacking.triton_backend import TritonBackend

    return TritonBackend("cpu" if IS_INTERPRETED else "cuda", dtype)


BACKEND_FACTORIES = {"numba": lambda: create_backend("cpu", False), "triton": create_triton_backend}
needs_triton = pytest.mark.skipif(
    not (IS_INTERPRETED or torch.cuda.is_available()),
    reason="needs a GPU, or the interpreter that test_triton_kernels.py starts",
)
parametrize_backend = pytest.mark.parametrize(
    "backend_name", ["numba", pytest.param("triton", marks=needs_triton)]
)
