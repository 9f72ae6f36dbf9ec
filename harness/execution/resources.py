"""The cluster that jobs run on, and their resource limits."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from harness.errors import UserError

WORKERS_PER_GPU = 4
MAX_STACK_SIZE = 512  # unless `stack_size` is given
# The default timeout is an hour plus a hundred times the duration that the job's cost predicts.
BASE_TIMEOUT_SECONDS = 3600
MIN_WORDS_PER_SECOND = 100


@dataclass(frozen=True)
class Resources:
    address: str | None = None  # of a cluster to join; None starts a local one
    workers: int | None = None
    workers_per_gpu: int = WORKERS_PER_GPU
    timeout_minutes: float | None = None  # per job
    stack_size: int | None = None  # None is 1 on a CPU, and as many jobs as fit on a GPU

    @cached_property  # it is needed for every job, and computed from files
    def local_core_count(self) -> int:
        import joblib  # slow, and `--help` imports this module

        return self.workers or joblib.cpu_count()  # respects CPU affinity and container limits

    @property
    def max_workers(self) -> float:
        return (self.workers or float("inf")) if self.address else self.local_core_count

    @property
    def gpu_share(self) -> float:
        return 10_000 // self.workers_per_gpu / 10_000  # Ray counts in ten-thousandths

    def get_timeout_seconds(self, cost: float) -> float:
        if self.timeout_minutes:
            return 60 * self.timeout_minutes
        return BASE_TIMEOUT_SECONDS + cost / MIN_WORDS_PER_SECOND

    def get_stack_timeout_seconds(self, costs: Iterable[float], device: str) -> float:
        """A CPU trains the jobs of a stack one after another, and a GPU concurrently."""
        timeouts = map(self.get_timeout_seconds, costs)
        return sum(timeouts) if device == "cpu" else max(timeouts)


def choose_address(requested: str | None) -> str | None:
    """Validate the `requested` address. Under `ray job submit`, default to the job's cluster."""
    if not requested:
        return "auto" if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None
    if not re.fullmatch(r"auto|[^/\s]+:\d{1,5}", requested):
        raise UserError(
            f"--address {requested}: expected auto or HOST:PORT, on a machine of the cluster;"
            " from elsewhere, use `ray job submit`"
        )
    return requested
