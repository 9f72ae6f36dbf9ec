import pytest

from harness.execution.executors import Executor
from harness.execution.worker import FailureCause, Worker


@pytest.mark.parametrize(
    ("message", "expected_cause"),
    [
        ("CUDA out of memory. Tried to allocate 2.00 GiB", FailureCause.GPU_MEMORY),
        ("CUDA error: out of memory", FailureCause.GPU_MEMORY),
        ("Triton Error [CUDA]: out of memory", FailureCause.GPU_MEMORY),
        ("Triton Error [CUDA]: an illegal memory access was encountered", FailureCause.JOB_ERROR),
    ],
)
def test_gpu_memory_errors_are_recognized(message, expected_cause):
    def raise_error(device):
        raise RuntimeError(message)

    assert Worker().run_jobs(lambda: [raise_error], Executor.CPU).cause is expected_cause
