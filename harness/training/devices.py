"""Select and describe the device, and configure torch for reproducible results."""

import logging
import platform
import warnings

import numba
import numpy as np
import torch
from llvmlite.binding import get_host_cpu_name
from threadpoolctl import threadpool_limits

from harness.errors import UserError, format_unknown_name_error

logger = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")


def resolve_device(device: str) -> str:
    """Return "cpu" or "cuda" for a network in this process. `device` is one of DEVICES."""
    if device not in DEVICES:
        raise UserError(format_unknown_name_error("device", device, DEVICES))
    if device == "cpu":
        return "cpu"
    with warnings.catch_warnings(action="ignore"):  # `find_cuda_error` gives the cause
        # With a driver that is too old, only the count shows the GPU.
        has_gpu = torch.cuda.is_available() or torch.cuda.device_count() > 0
    if not has_gpu:
        if device == "cuda":
            raise UserError("--device cuda: torch finds no GPU")
        return "cpu"
    if error := find_cuda_error("cuda"):
        if device == "cuda":
            raise UserError(f"--device cuda: torch cannot use the GPU ({error})")
        logger.warning("torch cannot use the GPU (%s); running on the CPU", error)
        return "cpu"
    torch.backends.cudnn.allow_tf32 = False  # as in training, so that a tagger gives the same tags
    return "cuda"


def find_cuda_error(device: str) -> str | None:
    """Run torch's, cuBLAS's and cuDNN's kernels on `device`, and return the error, if any.

    `torch.cuda.is_available()` is also true for a GPU that the build has no kernels for.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(2, 2, 2, device=device)
            torch.conv1d(ones @ ones, ones).sum().item()
    except Exception as error:  # a build without CUDA raises AssertionError
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def describe_environment(device: str) -> dict[str, str]:
    on_gpu = device == "cuda" and torch.cuda.is_available()
    return {
        "device": device,
        "hardware": torch.cuda.get_device_name() if on_gpu else get_host_cpu_name(),
        "python": platform.python_version(),
        **{library.__name__: str(library.__version__) for library in (torch, numba, np)},
    }


def configure_torch() -> None:
    torch.set_num_threads(1)  # one job runs per core, and threads would change the summation order
    threadpool_limits(1)
    torch.set_flush_denormal(True)  # Adam's moments of rare words decay into slow denormals
    torch.backends.cudnn.allow_tf32 = False  # it would round the operands in an LSTM or a CNN
