"""Plan a study, run the jobs that have no stored result, and write the report."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness.errors import UserError
from harness.gc_tuning import suspend_gc
from harness.jobs.word_vectors import require_word2vec
from harness.study.cell_record import SkippedCell
from harness.study.load import build_study, load_study
from harness.study.plan import Plan
from harness.study.planner import build_plan
from harness.study.schema import Study
from harness.tracking.manifest import UNKNOWN_FILE, Manifest, identify_study_file
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.ownership import check_destination
from harness.tracking.study_runs import StudyRuns
from harness.tuning.tuned import Tuned
from harness.workflows.build_report import ReportObserver, write_report
from harness.workflows.cluster import ClusterObserver, connect_to_cluster, run_missing_jobs
from harness.workflows.request import RunRequest


@dataclass(frozen=True)
class PlanSummary:
    study_name: str
    device: str
    language_task_pair_count: int
    cell_count: int
    cached_cell_count: int
    missing_job_count: int


@dataclass(frozen=True)
class RunResult:
    output_directory: Path
    failed_job_count: int = 0


class RunObserver(ClusterObserver, ReportObserver, Protocol):
    def on_study_planned(self, summary: PlanSummary) -> None: ...

    def on_cells_skipped(self, cells: Sequence[SkippedCell], will_run: bool) -> None:
        """Receive the skipped `cells`. `will_run` is whether the study's other cells run next."""


def run_study(request: RunRequest, observer: RunObserver) -> RunResult:
    tuned = Tuned.from_file(request.tuned_path) if request.tuned_path else None
    with suspend_gc():
        plan = build_plan(_load_requested_study(request))
        plan = tuned.apply_to_plan(plan) if tuned else plan
        directory = OutputDirectory.from_study_name(plan.study.name, request.output_directory)
        study_file = UNKNOWN_FILE
        if request.study is not None:
            study_file = identify_study_file(request.study, plan.study, directory.path)
        device = directory.resolve_device(request.device)
        manifest = Manifest.from_plan(plan, device, request.tracking_uri, study_file)
    if not plan.cells:
        observer.on_cells_skipped(manifest.skipped_cells, will_run=False)
        raise UserError("no corpus can fill any cell of the study")
    check_destination(directory, manifest.identity, request.tracking_uri)

    with nullcontext() if request.dry_run else directory.acquire_lock():
        runs = StudyRuns(directory, manifest, request.tracking_uri)
        runs.revalidate(plan.jobs)
        manifest = runs.manifest  # now with the ids of stale runs
        missing_jobs = [job for job_id, job in plan.jobs.items() if job_id not in runs.finished]
        require_word2vec(missing_jobs)
        observer.on_study_planned(_summarize_plan(plan, runs, len(missing_jobs)))
        observer.on_cells_skipped(manifest.skipped_cells, will_run=not request.dry_run)
        if request.dry_run:
            return RunResult(directory.path)

        if missing_jobs:
            with connect_to_cluster(request.resources, manifest.device, observer):
                directory.save_plan(manifest, plan)  # only now: a refused run changes nothing
                run_missing_jobs(plan.jobs, runs, request.resources, observer)
        else:
            directory.save_plan(manifest, plan)
        if any(cell.job_id in runs.finished for cell in manifest.cells):
            write_report(runs, observer)
    return RunResult(directory.path, failed_job_count=len(runs.errors))


def _load_requested_study(request: RunRequest) -> Study:
    if request.study is None:
        return build_study({}, "study", request.data_directory, request.overrides)
    return load_study(request.study, request.data_directory, request.overrides)


def _summarize_plan(plan: Plan, runs: StudyRuns, missing_job_count: int) -> PlanSummary:
    return PlanSummary(
        study_name=runs.manifest.name,
        device=runs.manifest.device,
        language_task_pair_count=len(plan.language_task_pairs),
        cell_count=len(plan.cells),
        cached_cell_count=sum(cell.job_id in runs.finished for cell in runs.manifest.cells),
        missing_job_count=missing_job_count,
    )
