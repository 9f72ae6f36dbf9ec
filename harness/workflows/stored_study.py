"""Open a stored study, from its output directory or from an MLflow store alone."""

from pathlib import Path

from harness.errors import UserError
from harness.paths import RUNS_DIRECTORY
from harness.tracking.backends import DATABASE_FILE, open_store
from harness.tracking.output_directory import PLAN_FILE, OutputDirectory
from harness.tracking.store import TrackingStore
from harness.tracking.study_runs import StudyRuns
from harness.tracking.summary_experiment import read_stored_manifest
from harness.workflows.request import StudyLocation


def get_tuning_experiment_name(study_name: str) -> str:
    return f"{study_name} tuning"


def open_study(location: StudyLocation) -> StudyRuns:
    """With a `tracking_uri`, read the plan from the store, unless `output_directory` has one."""
    path, uri, name = location.output_directory, location.tracking_uri, location.study_name
    if uri and (name or not (path and OutputDirectory.from_study_name("", path).has_plan())):
        manifest = read_stored_manifest(open_store(uri, Path()), name)
        return StudyRuns(OutputDirectory.from_study_name(manifest.name, path), manifest, uri)
    directory = OutputDirectory.find_planned(_get_directory_path(location))
    manifest = directory.read_manifest()
    if path and name and name != manifest.name:
        raise UserError(
            f"--study {name}: {directory.path} holds the study '{manifest.name}'; omit one of"
            " --study and --out, or give the store as --tracking-uri"
        )
    return StudyRuns(directory, manifest, uri)


def find_unplanned_store(location: StudyLocation) -> TrackingStore | None:
    """Return the store of an output directory whose study has been tuned, but not yet run."""
    path, name = _get_directory_path(location), location.study_name
    if location.tracking_uri or OutputDirectory.find_containing(PLAN_FILE, path):
        return None
    if not (directory := OutputDirectory.find_containing(DATABASE_FILE, path)):
        return None
    store = open_store(None, directory.path)
    with store.wrap_errors("open"):
        if (
            location.output_directory
            and name
            and not store.list_experiments(get_tuning_experiment_name(name))
        ):
            raise UserError(f"--study {name}: {directory.path} holds no study of that name")
    return store


def _get_directory_path(location: StudyLocation) -> Path | None:
    name = location.study_name
    return location.output_directory or (RUNS_DIRECTORY / name if name else None)
