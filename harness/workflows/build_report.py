"""Build a study's report from its runs, and write it to the output directory and to MLflow."""

import hashlib
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from numpy.typing import ArrayLike

from harness.analysis.tables.table import Table
from harness.corpora.predictions import insert_predictions
from harness.errors import UserError
from harness.formatting import format_count
from harness.jobs.artifact_formats import select_span_counts
from harness.tracking import tags
from harness.tracking.code_version import get_code_hash
from harness.tracking.file_io import read_hashed_file, write_atomically
from harness.tracking.ownership import check_output_directory
from harness.tracking.study_runs import StudyRuns
from harness.workflows.request import ReportRequest
from harness.workflows.skipped_cells import group_skipped_cells
from harness.workflows.stored_study import open_study

logger = logging.getLogger(__name__)

_KEYS_NOT_IN_FINGERPRINT = ("tracking_uri", "device", "study_file_id")  # of plan.json


@dataclass(frozen=True)
class ReportSummary:
    output_directory: Path
    tables: list[Table]
    finished_cell_count: int


@dataclass(frozen=True)
class ReportResult:
    summary: ReportSummary
    predictions_directory: Path | None


class ReportObserver(Protocol):
    def on_report_written(self, summary: ReportSummary) -> None:
        """Receive `summary` before the upload to MLflow, which can fail."""


def build_report(request: ReportRequest, observer: ReportObserver) -> ReportResult:
    runs = open_study(request.location)
    directory = runs.output_directory
    if (
        not request.location.output_directory
        and directory.has_plan()
        and not runs.is_store_of(directory.read_manifest())
    ):
        raise UserError(f"{directory.path} holds the results of another store; give --out")
    check_output_directory(directory, runs.manifest.identity)
    summary = write_report(runs, observer, request.baseline, force=True)
    return ReportResult(summary, write_predictions(runs) if request.with_predictions else None)


def write_report(
    runs: StudyRuns, observer: ReportObserver, baseline: str | None = None, force: bool = False
) -> ReportSummary:
    """Write the report of `runs`. Files that are up to date are rewritten only if `force`."""
    # These import pandas, which a dry run should not wait for.
    from harness.analysis.config import ReportConfig
    from harness.analysis.study_report import Provenance, Report

    directory, manifest = runs.output_directory, runs.manifest
    config = ReportConfig.from_manifest(manifest, baseline)
    records = runs.build_cell_records()
    finished_job_ids = [record.job_id for record in records if record.is_finished]
    if not finished_job_ids:  # an empty report must not replace tables whose store is unreachable
        raise UserError(f"no cell is finished; see `harness status --out {directory.path}`")

    @cache
    def read_counts() -> dict[str, Mapping[str, ArrayLike]]:
        job_ids = list(dict.fromkeys(finished_job_ids))
        return dict(zip(job_ids, runs.read_counts(job_ids), strict=True))

    report = Report(
        records,
        config,
        get_counts=lambda job_id, metric: read_counts()[job_id][metric],
        get_span_counts=lambda job_id: select_span_counts(read_counts()[job_id]),
    )
    fingerprint = _compute_fingerprint(runs, config.comparisons)
    if force or not (files := directory.find_report_files(fingerprint)):
        provenance = Provenance(
            manifest=manifest,
            progress=_describe_progress(runs, len(finished_job_ids)),
            environment=_summarize_environments(runs),
            skipped_cells=group_skipped_cells(manifest.skipped_cells),
        )
        files = directory.write_report(manifest.name, fingerprint, report.render_files(provenance))
    tables = report.tables + report.model_tables
    summary = ReportSummary(directory.path, tables, len(finished_job_ids))
    observer.on_report_written(summary)

    with runs.store.wrap_errors("write to"):
        runs.sync_store()
    if not baseline:  # the summary run has only the comparisons that the study declares
        runs.summary_experiment.save_report(fingerprint, report.metrics, files)
    return summary


def write_predictions(runs: StudyRuns) -> Path:
    """Write each finished cell's test set with its predictions, and return their directory."""
    read_test_set = cache(lambda source_id: _read_test_set(runs, source_id))
    directory = runs.output_directory.path / "predictions"
    for cell in runs.manifest.cells:
        if cell.job_id in runs.finished:
            labels = [label for row in runs.read_predictions(cell.job_id) for label in row]
            test_set = read_test_set(cell.test_set)
            suffix, text = insert_predictions(test_set, cell.test_layout, labels)
            write_atomically(directory / f"{cell.job_id}{suffix}", text)
    return directory


def _read_test_set(runs: StudyRuns, source_id: str) -> str:
    path = runs.output_directory.get_test_set_path(source_id)
    if (content := read_hashed_file(path)) is not None:
        return content.decode()
    if (content := runs.summary_experiment.read_test_set(path.name)) is None:
        advice = "`harness run-grid` with the study and this --out creates it"
        if not runs.stores_text:
            advice += ", and with `upload_text: true` also uploads it"
        raise UserError(
            f"--predictions: the test set {path} is missing or damaged, and the MLflow store"
            f" has no copy; {advice}"
        )
    if path.exists():
        logger.warning("%s is damaged, so the copy in the MLflow store is used", path)
    return content.decode()


def _compute_fingerprint(runs: StudyRuns, comparisons: Sequence[tuple[str, str]]) -> str:
    """Hash all inputs of the report."""
    stored_plan = runs.manifest.to_dict()
    plan = {key: value for key, value in stored_plan.items() if key not in _KEYS_NOT_IN_FINGERPRINT}
    run_ids = sorted(run.id for run in runs.finished.values())
    inputs = plan, run_ids, sorted(runs.errors), comparisons, get_code_hash()
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:20]


def _describe_progress(runs: StudyRuns, finished_count: int) -> str:
    manifest = runs.manifest
    failed_count = sum(cell.job_id in runs.errors for cell in manifest.cells)
    return (
        f"{finished_count:,} of {format_count(len(manifest.cells), 'cell')} finished,"
        f" {failed_count:,} failed. Left out: {len(manifest.skipped_cells):,}."
    )


def _summarize_environments(runs: StudyRuns) -> dict[str, dict[str, str]]:
    """Return the number of finished runs, as text, by environment tag and value."""
    run_counts = defaultdict[str, Counter[str]](Counter)
    for run in runs.finished.values():
        for key in run.tags.keys() & tags.ENVIRONMENT:
            run_counts[key.removeprefix("mlflow.source.")][run.tags[key]] += 1
    return {
        key: {value: format_count(count, "run") for value, count in counts.most_common()}
        for key, counts in sorted(run_counts.items())
    }
