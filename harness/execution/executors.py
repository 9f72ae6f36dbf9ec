"""The kinds of executor, and the choice of one for each group of compared jobs."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any

from harness.jobs.job import Job


class Executor(StrEnum):
    """A device and a trainer. Each gives slightly different numbers. Runs store the values."""

    CPU = "cpu"
    CPU_STACKED = "cpu-stacked"
    CUDA = "cuda"
    CUDA_STACKED = "cuda-stacked"

    @property
    def device(self) -> str:
        return self.partition("-")[0]

    @property
    def is_stacked(self) -> bool:
        return self != self.device


def is_stackable(jobs: Collection[Job[Any]]) -> bool:
    return all(job.stack_shape for job in jobs)


def rank_executors(
    jobs: Collection[Job[Any]], allowed: Collection[Executor], stack_size: int | None
) -> list[Executor]:
    """Return the `allowed` executors for the new group `jobs`: one per device, the best first.

    If a CPU is allowed, a GPU gets only stacks and the jobs that prefer one.
    """
    executors = []
    if Executor.CUDA_STACKED in allowed and stack_size != 1 and is_stackable(jobs):
        executors.append(Executor.CUDA_STACKED)
    elif Executor.CUDA in allowed and (
        Executor.CPU not in allowed or any(job.prefers_gpu for job in jobs)
    ):
        executors.append(Executor.CUDA)
    if Executor.CPU in allowed:
        is_stacked = (stack_size or 1) > 1 and is_stackable(jobs)
        executors.append(Executor.CPU_STACKED if is_stacked else Executor.CPU)
    return executors
