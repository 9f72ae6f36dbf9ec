"""Observers that print the events of the workflows to the terminal."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from rich.live import Live

from harness.cli.error_reporting import USER_ERROR_STATUS, print_errors
from harness.cli.progress import ProgressDisplay, format_duration
from harness.cli.terminal import console, error_console, format_score, format_settings, print_table
from harness.formatting import format_count, get_last_line
from harness.jobs.job import Job
from harness.study.cell_record import SkippedCell
from harness.workflows.skipped_cells import group_skipped_cells

if TYPE_CHECKING:  # each command imports only the workflow that it runs
    from harness.tracking.trials import TrialResult
    from harness.tuning.searches import Search
    from harness.workflows.build_report import ReportSummary
    from harness.workflows.run_study import PlanSummary, RunResult

MAX_SKIPPED_ENTRIES = 20  # before a run, whose progress a longer list would push off the screen


class ClusterPrinter:
    _live_display: Live | None = None

    @contextmanager
    def watch_jobs(self) -> Iterator[ProgressDisplay]:
        progress = ProgressDisplay()
        with Live(progress, console=error_console, transient=True) as self._live_display:
            yield progress
        duration = format_duration(progress.elapsed_seconds)
        error_console.print(f"Ran {format_count(progress.job_count, 'job')} in {duration}.")

    def on_interrupted(self) -> None:
        error_console.print("Stopped. The same command resumes.")

    def abort_process(self, message: str) -> NoReturn:
        with suppress(OSError, SystemExit):  # Rich raises the latter for a closed pipe
            self.report_fatal_error(f"{message}; the same command resumes")
        os._exit(USER_ERROR_STATUS)

    def report_fatal_error(self, message: str) -> None:
        if self._live_display:
            self._live_display.stop()  # which restores the terminal's cursor
        print_errors([message])
        sys.stdout.flush()


class ReportPrinter:
    def on_report_written(self, summary: ReportSummary) -> None:
        for table in summary.tables:
            print_table(table)
        cells = format_count(summary.finished_cell_count, "finished cell")
        for line in (
            f"\nTables of {cells}: {summary.output_directory / 'tables'}",
            f"With figures, settings and provenance: {summary.output_directory / 'report.html'}",
        ):
            console.print(line, soft_wrap=True)


class RunPrinter(ClusterPrinter, ReportPrinter):
    def on_study_planned(self, summary: PlanSummary) -> None:
        pairs = format_count(summary.language_task_pair_count, "language–task combination")
        device = "" if summary.device == "auto" else f" on {summary.device}"
        console.print(
            f"{summary.study_name}: {pairs}, {format_count(summary.cell_count, 'cell')},"
            f" {summary.cached_cell_count:,} cached;"
            f" {format_count(summary.missing_job_count, 'job')} to run{device}",
            style="bold",
            soft_wrap=True,
        )

    def on_cells_skipped(self, cells: Sequence[SkippedCell], will_run: bool) -> None:
        print_skipped_cells(cells, abbreviate=will_run)


class TunePrinter(ClusterPrinter):
    def on_searches_planned(self, study_name: str, search_count: int, trial_count: int) -> None:
        searches = format_count(search_count, "search", "searches")
        trials = format_count(trial_count, "trial")
        console.print(f"{study_name}: {searches} of {trials}", style="bold", soft_wrap=True)

    def on_search_started(self, search: Search, number: int, search_count: int) -> None:
        error_console.print(f"Search {number} of {search_count}: {search}", soft_wrap=True)

    def on_trial_ended(self, search: Search, trial: TrialResult) -> None:
        if trial.error:
            result = f"failed: {get_last_line(trial.error)}"
        elif len(trial.scores) < len(search.jobs):
            result = f"stopped after {format_count(len(trial.scores), 'cell')}"
        else:
            result = format_score(trial.score)
        line = f"  {format_settings(trial.settings)}: {result}"
        error_console.print(line, style="dim", soft_wrap=True)

    def on_search_failed(self, error: str) -> None:
        error_console.print(f"  unfinished: {get_last_line(error)}", style="red", soft_wrap=True)


class TrainPrinter:
    def on_test_overlap(self, split: str, overlap_count: int, test_sentence_count: int) -> None:
        fraction = f"{overlap_count:,} of {test_sentence_count:,}"
        console.print(f"Test sentences that are also in {split}: {fraction}", style="yellow")

    def on_job_started(self, job: Job[Any]) -> None:
        console.print(f"Running {job.cell}")

    def on_tagger_saved(self, directory: Path) -> None:
        console.print(f"Saved in {directory}", style="bold", soft_wrap=True)


class UiPrinter:
    def on_links_ready(self, run_links: Sequence[str], summary_link: str | None) -> None:
        for link in run_links:
            console.print(f"Runs: {link}", soft_wrap=True)
        if summary_link:
            console.print(f"Summary: {summary_link}", soft_wrap=True)

    def on_server_started(self) -> None:
        console.print("Ctrl-C stops it.", style="dim")


def print_skipped_cells(cells: Sequence[SkippedCell], abbreviate: bool = False) -> None:
    """If `abbreviate`, print only the count of `cells` when their list would be long."""
    if not cells:
        return
    title, groups = f"Left out: {format_count(len(cells), 'cell')}", group_skipped_cells(cells)
    if abbreviate and sum(map(len, groups.values())) > MAX_SKIPPED_ENTRIES:
        console.print(f"{title}; --dry-run and `harness status` list them", style="yellow")
        return
    console.print(title, style="yellow")
    for heading, corpora in groups.items():
        console.print(f"  {heading}", soft_wrap=True)
        console.print(f"    {', '.join(corpora)}", style="dim", soft_wrap=True)


def format_job_failures(result: RunResult) -> str:
    jobs = format_count(result.failed_job_count, "job")
    return f"{jobs} failed; see `harness status --out {result.output_directory}`"
