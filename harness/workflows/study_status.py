"""Count a stored study's cells by state."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from harness.study.cell_record import SkippedCell
from harness.tracking.study_runs import StudyRuns
from harness.workflows.request import StudyLocation
from harness.workflows.stored_study import open_study


class CellState(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    PENDING = "to run"


@dataclass(frozen=True)
class StudyStatus:
    study_name: str
    output_directory: Path
    executors: list[str]
    cell_counts: dict[tuple[str, str], Counter[CellState]]  # by task and method label
    skipped_cells: list[SkippedCell]
    job_names_by_error: dict[str, list[str]]

    @property
    def total_counts(self) -> Counter[CellState]:
        return sum(self.cell_counts.values(), Counter())


def read_study_status(location: StudyLocation) -> StudyStatus:
    runs = open_study(location)
    cell_counts = defaultdict[tuple[str, str], Counter[CellState]](Counter)
    for cell in runs.manifest.cells:
        cell_counts[cell.task, cell.label][_get_state(runs, cell.job_id)] += 1
    job_names_by_error = defaultdict(list)
    for job_id, error in runs.errors.items():
        job_names_by_error[error].append(runs.manifest.job_names[job_id])
    return StudyStatus(
        study_name=runs.manifest.name,
        output_directory=runs.output_directory.path,
        executors=sorted(set(runs.group_executors.values())),
        cell_counts=cell_counts,
        skipped_cells=runs.manifest.skipped_cells,
        job_names_by_error=job_names_by_error,
    )


def _get_state(runs: StudyRuns, job_id: str) -> CellState:
    if job_id in runs.finished:
        return CellState.FINISHED
    return CellState.FAILED if job_id in runs.errors else CellState.PENDING
