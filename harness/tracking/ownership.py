"""Refuse to write over a user's files, or over the results of another study."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from harness.errors import UserError
from harness.study.cell_record import BREAKDOWNS
from harness.tracking.backends import DATABASE_FILE, open_store
from harness.tracking.manifest import StudyIdentity
from harness.tracking.output_directory import (
    LOCK_FILE,
    REPORT_RECORD_FILE,
    ForeignFileError,
    OutputDirectory,
)
from harness.tracking.summary_experiment import SummaryExperiment
from harness.tracking.tags import HARNESS_VERSION

SUBDIRECTORIES = ("artifacts", "figures", "predictions", "tables", "taggers", "test-sets")
TABLE_NAMES = (
    "summary",
    "models",
    "by-label",
    *(f"by-{breakdown.name}" for breakdown in BREAKDOWNS),
)
# To refuse before training. `OutputDirectory.write_report` checks the exact names again.
REPORT_FILE = re.compile(
    r"report\.html|tables/cells\.csv"
    rf"|tables/({'|'.join(TABLE_NAMES)})\.(csv|md|tex)"
    r"|figures/(size-.*|forest-.*|source-size)\.(pdf|png)"
)
JOB_FILE = re.compile(r"(predictions|taggers)/[0-9a-f]{20}(\.\w+)?")


def check_destination(
    output_directory: OutputDirectory, study: StudyIdentity, tracking_uri: str | None
) -> None:
    """Raise a `UserError` unless `study` may write to `output_directory` and the store.

    The check itself writes nothing.
    """
    check_output_directory(output_directory, study)
    if tracking_uri:
        with (store := open_store(tracking_uri, output_directory.path)).wrap_errors("open"):
            SummaryExperiment(store, study.name).check_same_study(study)
    elif _has_foreign_database(output_directory):
        raise ForeignFileError(output_directory.path / DATABASE_FILE)


def check_output_directory(output_directory: OutputDirectory, study: StudyIdentity) -> None:
    """Raise a `UserError` if `study` would replace another study or a user's files there."""
    if other_name := _find_other_study(output_directory, study):
        raise UserError(
            f"{output_directory.path} holds another study, '{other_name}', whose results this one"
            " would replace; give another --out, or run the study file that wrote them"
        )
    if paths := _find_foreign_files(output_directory):
        raise ForeignFileError(*paths)


def _find_other_study(output_directory: OutputDirectory, study: StudyIdentity) -> str | None:
    """Return the name of the study in `output_directory`, unless it is `study`."""
    if output_directory.has_plan():
        manifest = output_directory.read_manifest()
        relative_id = study.file.relative_id  # not used in a shared store, where projects are alike
        is_same_file = relative_id and relative_id == manifest.relative_study_file_id
        return None if is_same_file or study.matches_manifest(manifest) else manifest.name
    record = output_directory.read_report_record()  # `report --tracking-uri` writes no plan
    if not record or record.study == study.name:
        return None
    has_files = any((output_directory.path / name).exists() for name in record.files)
    return record.study if has_files else None


def _find_foreign_files(output_directory: OutputDirectory) -> list[Path]:
    root, record = output_directory.path, output_directory.read_report_record()
    # A plan without a record is a copy without hidden files, or has a damaged record.
    if record.files if record else output_directory.has_plan():
        return []
    report_paths = [*root.glob("report.html"), *root.glob("tables/*"), *root.glob("figures/*")]
    foreign_paths = _select_matching(report_paths, REPORT_FILE, root)
    if record:
        return foreign_paths
    job_paths = [*root.glob("predictions/*"), *root.glob("taggers/*")]
    reserved_paths = [root / name for name in (*SUBDIRECTORIES, REPORT_RECORD_FILE)]
    return [
        *foreign_paths,
        *_select_matching(job_paths, JOB_FILE, root),
        *filter(Path.is_file, reserved_paths),
    ]


def _select_matching(paths: list[Path], pattern: re.Pattern[str], root: Path) -> list[Path]:
    # Lowercased, as the file system may ignore case.
    return sorted(p for p in paths if pattern.fullmatch(p.relative_to(root).as_posix().lower()))


def _has_foreign_database(output_directory: OutputDirectory) -> bool:
    """Return whether the file of the default store exists, and another program wrote it."""
    if not (path := output_directory.path / DATABASE_FILE).exists():
        return False
    if output_directory.has_plan() and not output_directory.read_manifest().tracking_uri:
        return False
    # `tune` writes no plan, so the experiments decide. MLflow creates experiment 0 by itself.
    try:
        with closing(sqlite3.connect(path, timeout=20)) as connection:
            harness_experiments, used_experiments = (
                set(connection.execute(f"SELECT experiment_id FROM {source}"))
                for source in (
                    f"experiment_tags WHERE key = '{HARNESS_VERSION}'",
                    "runs UNION SELECT experiment_id FROM experiments WHERE experiment_id != 0",
                )
            )
    except sqlite3.DatabaseError:
        return True
    has_harness_run = bool(harness_experiments) or (output_directory.path / LOCK_FILE).exists()
    return not (has_harness_run and used_experiments <= harness_experiments)
