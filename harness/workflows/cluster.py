"""Start or join Ray, and run jobs on it."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NoReturn, Protocol

from harness.execution.connection import connect_to_ray
from harness.execution.observer import JobObserver
from harness.execution.resources import Resources
from harness.jobs.job import Job
from harness.tracking.study_runs import StudyRuns


class ClusterObserver(Protocol):
    def watch_jobs(self) -> AbstractContextManager[JobObserver]:
        """Return a context that lasts for one batch of jobs, and yields their observer."""

    def on_interrupted(self) -> None: ...

    def abort_process(self, message: str) -> NoReturn:
        """Report that Ray has died, and exit. The watchdog thread calls this.

        It cannot raise: the main thread may be blocked in Ray, and `ray.shutdown` would block.
        The store tolerates an exit at any point.
        """


@contextmanager
def connect_to_cluster(
    resources: Resources, device: str, observer: ClusterObserver
) -> Iterator[None]:
    """Connect, and check `device`. Import modules that use Ray only in the block."""
    try:
        with connect_to_ray(resources, abort=observer.abort_process):
            from harness.execution.nodes import check_device

            check_device(device, resources)
            yield
    except KeyboardInterrupt:
        observer.on_interrupted()
        raise


def run_missing_jobs(
    jobs: Mapping[str, Job[Any]],
    runs: StudyRuns,
    resources: Resources,
    observer: ClusterObserver,
) -> None:
    """Run those of `jobs` that have no finished run in `runs`, and store their results."""
    from harness.execution.driver import run_jobs

    with observer.watch_jobs() as job_observer:
        run_jobs(jobs, runs, resources, job_observer)
