"""A GPU that torch counts, but on which no CUDA operation runs."""

import re

import pytest
import torch

from harness.errors import UserError
from harness.training import devices
from harness.training.devices import resolve_device

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")


@pytest.fixture
def logged_warnings(monkeypatch):
    messages = []
    monkeypatch.setattr(devices.logger, "warning", lambda text, *a: messages.append(text % a))
    return messages


@pytest.mark.parametrize(
    "function_name", ["is_available", "device_count"], ids=["no kernels", "old driver"]
)
def test_resolve_device_rejects_a_gpu_that_fails_a_cuda_operation(
    function_name, monkeypatch, logged_warnings
):
    monkeypatch.setattr(torch.cuda, function_name, lambda: 1)
    assert resolve_device("auto") == "cpu"
    (message,) = logged_warnings
    assert re.fullmatch(r"torch cannot use the GPU \(.+\); running on the CPU", message)
    with pytest.raises(UserError, match=r"--device cuda: torch cannot use the GPU \(.+\)"):
        resolve_device("cuda")


def test_resolve_device_does_not_warn_on_a_machine_without_a_gpu(logged_warnings):
    assert resolve_device("auto") == "cpu"
    assert not logged_warnings


def test_cuda_probe_passes_on_a_working_device_and_draws_no_random_number():
    state = torch.get_rng_state()
    assert devices.find_cuda_error("cpu") is None
    assert torch.equal(torch.get_rng_state(), state)


def test_selecting_cuda_disables_tf32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "find_cuda_error", lambda _: None, raising=False)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    assert resolve_device("cuda") == "cuda"
    assert not torch.backends.cudnn.allow_tf32
