"""Run jobs sequentially in this process, without Ray or a tracking store."""

from collections.abc import Callable, Iterable
from typing import Any

from harness.jobs.job import Job, JobResult


def run_jobs_in_process(
    jobs: Iterable[Job[Any]], device: str, on_job_started: Callable[[Job[Any]], None]
) -> dict[str, JobResult[Any]]:
    """Return the results by job id. In `jobs`, each job must follow its dependencies."""
    results: dict[str, JobResult[Any]] = {}

    def get_output[Output](job: Job[Output]) -> Output:
        return results[job.id].output

    for job in jobs:
        on_job_started(job)
        results[job.id] = job.bind_inputs(get_output)(device)
    return results
