"""The Ray actor class that runs jobs on the cluster's nodes."""

import re
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from harness.execution.executors import Executor
from harness.gc_tuning import suspend_gc
from harness.hashing import hash_source
from harness.jobs.job import BoundJob, JobResult
from harness.plugins.input_files import remove_local_copies

# Torch's allocator, CUDA, Triton, cuBLAS and cuDNN each have a different message.
GPU_OUT_OF_MEMORY = re.compile(
    r"CUDA( error:|\]:)? out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC\w*_FAILED"
)
SOURCE_MISMATCH_MESSAGE = (
    "a worker has other harness code than the driver; install the same version on all nodes"
)


class FailureCause(Enum):
    JOB_ERROR = auto()  # an exception or a timeout, which a retry would repeat
    LOST_WORKER = auto()
    GPU_MEMORY = auto()


class Failure(NamedTuple):
    error: str
    cause: FailureCause = FailureCause.JOB_ERROR


class Success[Output](NamedTuple):
    result: JobResult[Output]
    seconds: float  # of the whole stack
    environment: dict[str, str]


type JobLoader = Callable[[], Sequence[BoundJob[Any]]]
# The outcome of each job, or the failure of the whole call.
type Response = list[Success[Any] | Failure] | Failure


class Worker:
    def check_health(self) -> tuple[str, str]:
        """Return the source hash and node id. Import torch, to overlap the driver's start-up."""
        import ray

        with suppress(Exception):  # the first job reports the error
            _get_environment("cpu")
        return hash_worker_source(), ray.get_runtime_context().get_node_id()

    def run_jobs(self, load_jobs: JobLoader, executor: Executor) -> Response:
        try:
            environment = _get_environment(executor.device) | {"executor": executor.value}
            bound_jobs = load_jobs()
            start_time = time.perf_counter()
            if executor.is_stacked:
                environment["stack_size"] = str(len(bound_jobs))
                results = self.run_stack(bound_jobs, executor.device)
            else:
                results = [bound_job(executor.device) for bound_job in bound_jobs]
            seconds = time.perf_counter() - start_time
        except (Exception, SystemExit) as error:
            if GPU_OUT_OF_MEMORY.search(str(error)):
                return Failure(traceback.format_exc(), FailureCause.GPU_MEMORY)
            return Failure(traceback.format_exc())
        finally:
            remove_local_copies()  # Ray kills a worker without running its exit handlers
        return [
            Failure("".join(traceback.format_exception(result)))
            if isinstance(result, Exception)
            else Success(result, seconds, environment)
            for result in results
        ]

    def run_stack(
        self, bound_jobs: Sequence[BoundJob[Any]], device: str
    ) -> Sequence[JobResult[Any] | Exception]:
        from harness.jobs.stacks import run_stack

        return run_stack(bound_jobs, device)


@cache
def _get_environment(device: str) -> dict[str, str]:
    with suspend_gc():
        from harness.training.devices import describe_environment  # the driver must not load torch

    return describe_environment(device)


def hash_worker_source() -> str:
    """Hash the code that jobs run. Different code would give different results for one job id."""
    return hash_source(
        *("evaluation", "corpora", "kernels", "plugins", "models", "training", "jobs", "methods"),
        "execution",
    )
