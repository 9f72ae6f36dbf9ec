"""The events that the driver reports while it runs jobs."""

from collections.abc import Collection
from typing import Any, Protocol

from harness.jobs.job import Job


class JobObserver(Protocol):
    def on_jobs_queued(self, jobs: Collection[Job[Any]]) -> None:
        """Receive all unfinished `jobs`, before the first one starts."""

    def on_job_started(self, job: Job[Any]) -> None:
        """Receive `job` at the start of each attempt."""

    def on_job_ended(self, job: Job[Any], error: str | None = None) -> None:
        """Receive `job` once its result or its `error` has been stored."""

    def on_poll(self) -> None:
        """Handle the end of a driver iteration, which occurs at least about once a second."""
