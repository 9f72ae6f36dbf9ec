"""Read and write the results of a study's jobs, each of which is one MLflow run."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from harness.jobs.artifact_formats import PREDICTIONS_FORMAT, Predictions
from harness.jobs.job import Job
from harness.study.cell_record import CellRecord
from harness.tracking import taggers, tags
from harness.tracking.artifact_reader import ArtifactReader
from harness.tracking.backends import open_store
from harness.tracking.data_file_index import DataFileIndex
from harness.tracking.file_io import PrivateFiles
from harness.tracking.job_runs import (
    FinishedJob,
    build_failed_run,
    build_finished_run,
    redact_error,
)
from harness.tracking.manifest import Manifest
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.run_records import FAILED, FINISHED, KILLED, RUNNING, CompletedRun, StoredRun
from harness.tracking.run_selection import RunSelector
from harness.tracking.summary_experiment import SummaryExperiment

logger = logging.getLogger(__name__)


class StudyRuns:
    """The runs of the jobs of `manifest`. `tracking_uri` overrides the manifest's."""

    def __init__(
        self, output_directory: OutputDirectory, manifest: Manifest, tracking_uri: str | None = None
    ) -> None:
        self.output_directory, self.manifest = output_directory, manifest
        self.store = open_store(tracking_uri or manifest.tracking_uri, output_directory.path)
        self.summary_experiment = SummaryExperiment(self.store, manifest.name)
        self.finished: dict[str, StoredRun] = {}  # by job id
        self.errors: dict[str, str] = {}  # the latest error of each unfinished job, by job id
        self._private_files = PrivateFiles(self.store.get_private_directory(output_directory.path))
        self._data_file_index = DataFileIndex(self._private_files)
        self._artifact_reader = ArtifactReader(self.store, self._private_files)
        self._stored_errors: dict[str, str] = {}  # by job id
        self._interrupted_runs: list[StoredRun] = []
        self._is_synced = False
        with self.store.wrap_errors("open"):
            self._selector = RunSelector(
                trusted_job_ids=self._get_trusted_job_ids(),
                candidates=self._load_runs(),
                manifest=manifest,
                output_directory=output_directory,
                artifact_reader=self._artifact_reader,
            )
            self._select_runs()

    @property
    def stores_text(self) -> bool:
        """Whether corpus text may be written to the store."""
        return self.store.is_local or self.manifest.upload_text

    @property
    def group_executors(self) -> dict[int, str]:
        """The executor of each device group that has a finished job."""
        groups = self.manifest.device_groups
        return {groups[job_id]: run.executor for job_id, run in self.finished.items()}

    @cached_property
    def experiment_id(self) -> str:
        return self.store.ensure_experiment(self.manifest.name)

    def is_store_of(self, manifest: Manifest) -> bool:
        """Return whether `manifest` refers to this store, not another with the same study name."""
        return str(open_store(manifest.tracking_uri, self.output_directory.path)) == str(self.store)

    # Reading

    def build_cell_records(self) -> list[CellRecord]:
        """Return the manifest's cells, with the results of those whose job has finished."""
        return [
            cell.with_results(run.metrics, _get_cell_environment(run))
            if (run := self.finished.get(cell.job_id))
            else cell
            for cell in self.manifest.cells
        ]

    def read_output[T](self, job: Job[T]) -> T:
        with self._artifact_reader.flag_damaged_runs(self.finished.values()):
            return self._artifact_reader.read_output(self.finished[job.id], job.deserialize_output)

    def read_predictions(self, job_id: str) -> Predictions:
        with self._artifact_reader.flag_damaged_runs(self.finished.values()):
            run = self.finished[job_id]
            return self._artifact_reader.read_output(run, PREDICTIONS_FORMAT.deserialize)

    def read_counts(self, job_ids: Iterable[str]) -> list[Mapping[str, ArrayLike]]:
        """Return each job's numerators and denominators [2, sentences], by metric name."""
        with self._artifact_reader.flag_damaged_runs(self.finished.values()):
            return self._artifact_reader.read_counts([self.finished[job_id] for job_id in job_ids])

    def get_data_hashes(self, job_ids: Iterable[str]) -> list[str]:
        """Return the SHA-256 of each data file that the finished jobs `job_ids` depend on."""
        keys = self._collect_data_keys(job_ids)
        file_lists = (self._data_file_index.read_files(key) or () for key in keys)
        return sorted({file.sha256 for files in file_lists for file in files})

    def find_data_changes(self, run: StoredRun) -> list[str]:
        """Return a message for each data file that has changed since `run` was stored."""
        return self._data_file_index.find_changes(_get_data_keys(run))

    # Writing

    def record_data_files(self, sha256_by_path: Mapping[str, str]) -> dict[str, str]:
        """Store a list of data files, and return the tags of a run that depends on them."""
        if not sha256_by_path:
            return {}
        return {tags.DATA_FILE_KEYS: self._data_file_index.record_files(sha256_by_path)}

    def save_results(self, finished_jobs: Sequence[FinishedJob]) -> None:
        """Score and store `finished_jobs`. A SQLite store commits them in one transaction."""
        for run in self._add_runs([self._prepare_run(finished) for finished in finished_jobs]):
            job_id = run.tags[tags.JOB]
            self.finished[job_id] = _drop_user_tags(run)
            self.errors.pop(job_id, None)

    def save_failure(self, job: Job[Any], error: str) -> None:
        if self.stores_text:
            run = build_failed_run(job, error, {})
        else:
            key = self._private_files.write_content(error.encode(errors="backslashreplace"))
            run = build_failed_run(job, redact_error(error), {tags.PRIVATE_ERROR_KEY: key})
        self._add_runs([run])
        self.errors[job.id] = error

    def prepare_store(self) -> str:
        """Call `sync_store`, create the study's experiment if necessary, and return its id."""
        self.sync_store()
        return self.experiment_id

    def sync_store(self) -> None:
        """Upload the output directory's plan and close interrupted runs, on the first call only."""
        if not self._is_synced:
            self._upload_plan()
            self._close_interrupted_runs()
            self._is_synced = True

    # Deciding which jobs must run again

    def revalidate(self, jobs: Mapping[str, Job[Any]], required: Iterable[str] = ()) -> None:
        """Before running `jobs`, mark as unfinished those whose results cannot be reused.

        That is so if a data file has changed, if a tagger to keep is absent, or if an output is
        unreadable and its job is either in `required` or a dependency of an unfinished job.
        """
        self._reject_stale_runs()
        jobs_without_tagger = [job.id for job in jobs.values() if self._is_tagger_missing(job)]
        required, checked_run_ids = set(required), set[str]()
        while True:  # a job that must run again needs its dependencies, and may have a later run
            self.mark_unfinished(jobs_without_tagger)
            unfinished = (job for job in jobs.values() if job.id not in self.finished)
            needed = required.union(d.id for job in unfinished for d in job.dependencies.values())
            runs = [self.finished[job_id] for job_id in needed & self.finished.keys()]
            runs = [run for run in runs if run.id not in checked_run_ids]
            checked_run_ids.update(run.id for run in runs)
            if not self._selector.reject_unreadable_runs(runs):
                return
            self._select_runs()

    def restrict_to_executors(self, allowed: Mapping[int, Sequence[str]]) -> None:
        """Switch each group whose executor is not among its `allowed` ones to its runs on those."""
        groups, executors = self.manifest.device_groups, self.group_executors
        switched = {g for g in allowed.keys() & executors.keys() if executors[g] not in allowed[g]}
        self.mark_unfinished([job_id for job_id in self.finished if groups[job_id] in switched])
        for group in switched:
            self.finished |= self._selector.select_group_runs(group, allowed[group])

    def mark_unfinished(self, job_ids: Iterable[str]) -> None:
        for job_id in job_ids:
            self.finished.pop(job_id, None)

    def _load_runs(self) -> list[StoredRun]:
        """Record the store's errors and interrupted runs, and return the usable finished runs."""
        manifest, finished_runs = self.manifest, []
        # All experiments of the default store are searched, so a renamed study keeps its runs.
        for run in self.store.list_runs(manifest.name if self.store.uri else None):
            job_id, device = run.tags.get(tags.JOB, ""), run.tags.get(tags.DEVICE, "")
            if job_id and run.status == RUNNING:
                self._interrupted_runs.append(run)
            if job_id not in manifest.job_names:
                continue
            if run.status == FAILED:
                self._stored_errors[job_id] = self._read_error(run)
            elif run.status == FINISHED and manifest.device in ("auto", device):
                finished_runs.append(_drop_user_tags(run))
                self._stored_errors.pop(job_id, None)
        return finished_runs

    def _read_error(self, run: StoredRun) -> str:
        key = run.tags.get(tags.PRIVATE_ERROR_KEY)
        content = key and self._private_files.read_content(key)
        return content.decode() if content else run.tags.get(tags.ERROR, "")

    def _get_trusted_job_ids(self) -> set[str]:
        """Return the jobs whose artifacts are not checked, since each check is a server request.

        Those are the jobs that no other depends on. If the plan is missing, the server has lost
        files, and no job is trusted.
        """
        if self.store.is_local or self.summary_experiment.is_plan_file_missing():
            return set()
        return {cell.job_id for cell in self.manifest.cells} - set(self.manifest.dependency_ids)

    def _select_runs(self) -> None:
        self.finished = self._selector.select_runs(set(self.manifest.stale_run_ids or ()))
        self.errors = {
            job_id: error
            for job_id, error in self._stored_errors.items()
            if job_id not in self.finished
        }

    def _reject_stale_runs(self) -> None:
        """List the stale runs in the manifest, so that `status` and `report` need no data file."""
        changes_by_run = {
            run.id: changes
            for run in self._selector.candidates
            if (changes := self.find_data_changes(run))
        }
        if (stale_run_ids := sorted(changes_by_run) or None) == self.manifest.stale_run_ids:
            return
        previously_finished = self.finished
        self.manifest = replace(self.manifest, stale_run_ids=stale_run_ids)
        self._select_runs()
        rejected = (run for job, run in previously_finished.items() if job not in self.finished)
        for change in sorted({c for run in rejected for c in changes_by_run.get(run.id, ())}):
            logger.warning("%s, so the jobs that depend on it run again", change)

    def _is_tagger_missing(self, job: Job[Any]) -> bool:
        """Return whether `job` keeps a tagger, and none matches the current data files."""
        if not job.keeps_tagger:
            return False
        directory = self.output_directory.get_tagger_directory(job.id)
        changes = self._data_file_index.find_changes(taggers.read_data_keys(directory))
        return bool(changes) or not directory.is_dir()

    def _collect_data_keys(self, job_ids: Iterable[str]) -> list[str]:
        runs = (self.finished[job_id] for job_id in job_ids if job_id in self.finished)
        return sorted({key for run in runs for key in _get_data_keys(run)})

    def _prepare_run(self, finished: FinishedJob) -> CompletedRun:
        """Write the files that stay on this machine, and return the run that refers to them."""
        job, result, file_tags = finished.job, finished.result, {}
        # With the keys of its dependencies, a run becomes stale whenever one of those does.
        data_keys = self._collect_data_keys(d.id for d in job.dependencies.values())
        if result.data_files:
            data_keys = sorted({*data_keys, self._data_file_index.record_files(result.data_files)})
        if data_keys:
            file_tags[tags.DATA_FILE_KEYS] = " ".join(data_keys)
        if result.tagger_files:
            directory = self.output_directory.get_tagger_directory(job.id)
            taggers.write_tagger(directory, result.tagger_files, data_keys)
        output = job.serialize_output(result.output, withhold_text=not self.stores_text)
        if output.private_content is not None:
            file_tags[tags.PRIVATE_TEXT_KEY] = self._private_files.write_content(
                output.private_content
            )
        return build_finished_run(finished, output, file_tags)

    def _add_runs(self, runs: Sequence[CompletedRun]) -> list[StoredRun]:
        with self.store.wrap_errors("write to"):
            return self.store.add_runs(self.prepare_store(), runs)

    def _upload_plan(self) -> None:
        if self.output_directory.has_plan():
            manifest = self.output_directory.read_manifest()
            if manifest.name == self.manifest.name and self.is_store_of(manifest):
                self.summary_experiment.save_plan(manifest, self.output_directory)

    def _close_interrupted_runs(self) -> None:
        for run in self._interrupted_runs:
            # If another driver is still writing the run, it sets the final status after this.
            if self.store.client.get_run(run.id).info.status == RUNNING:
                self.store.client.set_terminated(run.id, KILLED)


def _get_data_keys(run: StoredRun) -> list[str]:
    return run.tags.get(tags.DATA_FILE_KEYS, "").split()


def _select_tags(run: StoredRun, keys: Collection[str]) -> dict[str, str]:
    return {key: value for key, value in run.tags.items() if key in keys}


def _get_cell_environment(run: StoredRun) -> dict[str, str]:
    return _select_tags(run, tags.CELL_ENVIRONMENT) | {tags.EXECUTOR: run.executor}


def _drop_user_tags(run: StoredRun) -> StoredRun:
    return run._replace(tags=_select_tags(run, tags.FINISHED_JOB))
