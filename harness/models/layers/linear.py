"""Matrix multiplication on the CPU. On AMD CPUs, torch's runs at half the speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.kernels import Floats
from harness.kernels.matmul import multiply_matrices
from harness.kernels.simd import CPU_FEATURES
from harness.kernels.tiles import HAS_FAST_BFLOAT16

_MIXED_PRECISION = ContextVar("mixed_precision", default=False)


def should_use_bfloat16(operand: Floats) -> bool:
    return _MIXED_PRECISION.get() and operand.dtype == np.float32


@contextmanager
def use_mixed_precision(enabled: bool) -> Iterator[None]:
    """If `enabled`, round matrix operands to bfloat16, on CPUs where that is faster."""
    token = _MIXED_PRECISION.set(enabled and HAS_FAST_BFLOAT16)
    try:
        yield
    finally:
        _MIXED_PRECISION.reset(token)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return super().forward(input)
        output = matmul_autograd(input.reshape(-1, self.in_features), self.weight.T)
        return (output if self.bias is None else output + self.bias).view(*input.shape[:-1], -1)


def matmul_autograd(left: Tensor, right: Tensor) -> Tensor:
    return Matmul.apply(left, right) if torch.is_grad_enabled() else _matmul_tensors(left, right)


class Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _matmul_tensors(left, right)

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        return (
            _matmul_with_layout(d_output, right.T, like=left) if ctx.needs_input_grad[0] else None,
            _matmul_with_layout(left.T, d_output, like=right) if ctx.needs_input_grad[1] else None,
        )


def matmul_numpy(left: Floats, right: Floats) -> Floats:
    """Multiply with the kernel for single-threaded float32 on x86, else with NumPy's BLAS."""
    if "+avx2" in CPU_FEATURES and left.dtype == np.float32 and torch.get_num_threads() == 1:
        return multiply_matrices(left, right, should_use_bfloat16(left))
    return left @ right


def _matmul_tensors(left: Tensor, right: Tensor) -> Tensor:
    return torch.from_numpy(matmul_numpy(left.numpy(), right.numpy()))


def _matmul_with_layout(left: Tensor, right: Tensor, like: Tensor) -> Tensor:
    """Return `left @ right` in the memory layout of `like`, so that autograd does not copy it."""
    if like.is_contiguous():
        return matmul_autograd(left, right)
    return matmul_autograd(right.T, left.T).T
