"""The progress display, with a fake clock."""

import io
from dataclasses import dataclass

import pytest
from rich.console import Console

from harness.cli.progress import (
    LOG_INTERVAL_SECONDS,
    MAX_LISTED_JOBS,
    WORKER_TIMEOUT_MESSAGE,
    WORKER_TIMEOUT_SECONDS,
    ProgressDisplay,
    format_duration,
)


@dataclass(frozen=True)
class FakeJob:
    cell: str
    cost: float = 1


@dataclass
class FakeClock:
    seconds: float = 1000

    def __call__(self):
        return self.seconds


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def console():
    return Console(file=io.StringIO(), width=200, force_terminal=False, color_system=None)


@pytest.fixture
def display(console, clock):
    return ProgressDisplay(console, clock)


def get_lines(console):
    return console.file.getvalue().splitlines()


def test_status_has_no_estimate_until_a_job_has_finished(display, clock):
    job = FakeJob("a")
    display.on_jobs_queued([job, FakeJob("b")])
    clock.seconds += 5
    assert display.format_status() == "0/2 jobs, 0:00:05 elapsed, waiting for workers"
    display.on_job_started(job)
    assert display.format_status() == "0/2 jobs, 0:00:05 elapsed"


def test_estimate_uses_the_remaining_cost_and_the_running_job_count(display, clock):
    first, second, third = jobs = FakeJob("a", 10), FakeJob("b", 30), FakeJob("c", 20)
    display.on_jobs_queued(jobs)
    display.on_job_started(first)
    clock.seconds += 20  # 2 seconds per unit of cost
    display.on_job_ended(first)
    display.on_job_started(second)
    assert display.format_status() == "1/3 jobs, 0:00:20 elapsed, about 0:01:40 left"
    display.on_job_started(third)
    clock.seconds += 10
    assert display.format_status().endswith("about 0:00:40 left")
    clock.seconds += 1000
    assert display.format_status().endswith("about 0:00:01 left")


def test_failed_job_is_printed_and_its_cost_leaves_the_estimate(display, clock, console):
    finished, failed, running = jobs = FakeJob("a"), FakeJob("b", 100), FakeJob("c")
    display.on_jobs_queued(jobs)
    display.on_job_started(finished)
    clock.seconds += 7
    display.on_job_ended(finished)
    display.on_job_ended(failed, "Traceback:\n  line 1\nValueError: invalid\n")  # never started
    display.on_job_started(running)
    assert get_lines(console) == ["failed: b: ValueError: invalid"]
    assert display.format_status() == "2/3 jobs, 0:00:07 elapsed, about 0:00:07 left"


def test_requeued_jobs_are_counted_once_and_are_no_longer_running(display):
    finished, *remaining_jobs = jobs = [FakeJob(name) for name in "abc"]
    display.on_jobs_queued(jobs)
    for job in jobs:
        display.on_job_started(job)
    display.on_job_ended(finished)
    display.on_jobs_queued(remaining_jobs)
    assert display.format_status() == "1/3 jobs, 0:00:00 elapsed, waiting for workers"


@pytest.mark.parametrize(("is_terminal", "expected_line_count"), [(False, 3), (True, 0)])
def test_status_is_logged_periodically_only_without_a_terminal(
    is_terminal, expected_line_count, clock
):
    console = Console(file=io.StringIO(), width=200, force_terminal=is_terminal)
    display = ProgressDisplay(console, clock)
    for _ in range(3 * LOG_INTERVAL_SECONDS):
        clock.seconds += 1
        display.on_poll()
    assert len(get_lines(console)) == expected_line_count


def test_worker_timeout_is_printed_once_and_counts_from_the_last_running_job(
    display, clock, console
):
    def count_messages_after(seconds):
        clock.seconds += seconds
        display.on_poll()
        return get_lines(console).count(WORKER_TIMEOUT_MESSAGE)

    display.on_job_started(job := FakeJob("a"))
    assert count_messages_after(2 * WORKER_TIMEOUT_SECONDS) == 0
    display.on_job_ended(job)
    assert count_messages_after(WORKER_TIMEOUT_SECONDS) == 0
    assert count_messages_after(1) == 1
    assert count_messages_after(2 * WORKER_TIMEOUT_SECONDS) == 1


def test_display_lists_the_first_running_jobs_and_counts_the_rest(display, console):
    jobs = [FakeJob(f"[job {index}]") for index in range(MAX_LISTED_JOBS + 3)]
    display.on_jobs_queued(jobs)
    for job in jobs:
        display.on_job_started(job)
    console.print(display)
    status_line, *job_lines = get_lines(console)
    assert display.format_status() in status_line
    assert job_lines == [*(f"  {job.cell}" for job in jobs[:MAX_LISTED_JOBS]), "  and 3 more"]


@pytest.mark.parametrize(("seconds", "expected"), [(0.4, "0:00:00"), (3659.6, "1:01:00")])
def test_format_duration_rounds_to_seconds(seconds, expected):
    assert format_duration(seconds) == expected
