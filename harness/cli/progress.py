"""Display the progress of running jobs."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from typing import Any

from rich.console import Console, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from harness.cli.terminal import error_console
from harness.formatting import get_last_line
from harness.jobs.job import Job

MAX_LISTED_JOBS = 8
LOG_INTERVAL_SECONDS = 30  # between progress lines, if the console is not a terminal
WORKER_TIMEOUT_SECONDS = 600  # a cloud node takes minutes to start and install
WORKER_TIMEOUT_MESSAGE = (
    "No worker has started for ten minutes. `ray status` shows what is pending. On AWS, check the"
    " vCPU quotas 'All G and VT Spot Instance Requests' (16 for a GPU worker of cluster.yaml) and"
    " 'All Standard Spot Instance Requests' (32 for a CPU worker); a new account has less. If no"
    " GPU is available, run again with --device cpu."
)


class ProgressDisplay:
    """A `JobObserver` and Rich renderable. The bar measures cost, as costly jobs run first."""

    def __init__(
        self, console: Console = error_console, get_time: Callable[[], float] = time.monotonic
    ) -> None:
        self._console, self._get_time = console, get_time
        self.job_count = self._ended_job_count = 0
        self._total_cost = self._finished_cost = 0.0
        self._ended_job_seconds = 0.0
        self._job_start_times: dict[Job[Any], float] = {}  # of the running jobs
        self._start_time = self._last_log_time = get_time()
        self._worker_deadline = self._start_time + WORKER_TIMEOUT_SECONDS

    @property
    def elapsed_seconds(self) -> float:
        return self._get_time() - self._start_time

    def on_jobs_queued(self, jobs: Collection[Job[Any]]) -> None:
        """Count `jobs` as remaining. A run that restarts on CPUs calls this again."""
        self.job_count = self._ended_job_count + len(jobs)
        self._total_cost = self._finished_cost + sum(job.cost for job in jobs)
        self._job_start_times.clear()

    def on_job_started(self, job: Job[Any]) -> None:
        self._job_start_times[job] = self._get_time()

    def on_job_ended(self, job: Job[Any], error: str | None = None) -> None:
        now = self._get_time()
        self._ended_job_seconds += now - self._job_start_times.pop(job, now)
        self._ended_job_count += 1
        if error:
            self._total_cost -= job.cost
            self._console.print(f"failed: {job.cell}: {get_last_line(error)}", style="red")
        else:
            self._finished_cost += job.cost

    def on_poll(self) -> None:
        now = self._get_time()
        if self._job_start_times:
            self._worker_deadline = now + WORKER_TIMEOUT_SECONDS
        elif now > self._worker_deadline:
            self._worker_deadline = math.inf
            self._console.print(WORKER_TIMEOUT_MESSAGE, style="yellow", soft_wrap=True)
        if not self._console.is_terminal and now - self._last_log_time >= LOG_INTERVAL_SECONDS:
            self._last_log_time = now
            self._console.print(self.format_status())

    def format_status(self) -> str:
        # A copy, since Rich calls this on its refresh thread.
        now, start_times = self._get_time(), list(self._job_start_times.values())
        elapsed = format_duration(self.elapsed_seconds)
        status = f"{self._ended_job_count:,}/{self.job_count:,} jobs, {elapsed} elapsed"
        if not start_times:
            return f"{status}, waiting for workers"
        if not self._finished_cost:
            return status
        # The remaining cost at the rate so far, minus the time that the running jobs have used.
        seconds_per_cost = self._ended_job_seconds / self._finished_cost
        seconds = (self._total_cost - self._finished_cost) * seconds_per_cost
        seconds -= sum(now - start_time for start_time in start_times)
        return f"{status}, about {format_duration(max(seconds / len(start_times), 1))} left"

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        bar = ProgressBar(self._total_cost, self._finished_cost, width=30)
        line = Table.grid(padding=(0, 1))
        line.add_row(bar, self.format_status())
        yield line
        running_jobs = list(self._job_start_times)
        for job in running_jobs[:MAX_LISTED_JOBS]:
            yield Text(f"  {job.cell}", style="dim", no_wrap=True, overflow="ellipsis")
        if len(running_jobs) > MAX_LISTED_JOBS:
            yield Text(f"  and {len(running_jobs) - MAX_LISTED_JOBS} more", style="dim")


def format_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
