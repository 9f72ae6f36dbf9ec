"""Choose the stored run that supplies each job's result.

A job can have several finished runs: on other executors, or repeated because an earlier run was
damaged or stale. A run is stale if a data file that it depends on has changed.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from harness.tracking import taggers, tags
from harness.tracking.artifact_reader import ArtifactReader
from harness.tracking.file_io import DamagedFileError
from harness.tracking.manifest import Manifest
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.run_records import StoredRun

logger = logging.getLogger(__name__)

type RunsByJob = dict[str, StoredRun]


class RunSelector:
    """Selects from `candidates`, the finished runs of the jobs of `manifest`, oldest first.

    The artifacts of `trusted_job_ids` are assumed to be intact.
    """

    def __init__(
        self,
        candidates: Sequence[StoredRun],
        manifest: Manifest,
        output_directory: OutputDirectory,
        artifact_reader: ArtifactReader,
        trusted_job_ids: Collection[str],
    ) -> None:
        self.candidates = candidates
        self._manifest = manifest
        self._output_directory = output_directory
        self._artifact_reader = artifact_reader
        self._trusted_job_ids = trusted_job_ids
        self._usable_runs: dict[int, dict[str, RunsByJob]] = {}  # by device group and executor
        self._damaged_files: dict[str, str | None] = {}  # by the id of each run that was checked
        self._reported_files: set[str] = set()

    def select_runs(self, stale_run_ids: Collection[str]) -> RunsByJob:
        """Return each job's first run that is neither stale nor damaged.

        Compared cells never mix executors, so each group uses its executor with the most runs.
        """
        device_groups, damaged_files = self._manifest.device_groups, {}
        self._usable_runs = defaultdict(dict)
        for run in self.candidates:
            job_id, executor = run.tags[tags.JOB], run.executor
            runs_by_executor = self._usable_runs[device_groups[job_id]]
            if run.id in stale_run_ids or job_id in runs_by_executor.get(executor, ()):
                continue
            if path := self._find_damaged_file(job_id, run):
                damaged_files[job_id] = path
            else:
                runs_by_executor.setdefault(executor, {})[job_id] = run
        selected: RunsByJob = {}
        for runs_by_executor in self._usable_runs.values():
            selected |= _select_largest(runs_by_executor.values())
        self._report_damage({p for job_id, p in damaged_files.items() if job_id not in selected})
        return selected

    def select_group_runs(self, group: int, executors: Iterable[str]) -> RunsByJob:
        """Return the usable runs of `group` on whichever of `executors` has the most."""
        return _select_largest(self._usable_runs[group].get(name, {}) for name in executors)

    def reject_unreadable_runs(self, runs: Sequence[StoredRun]) -> bool:
        """Read `runs` in full, exclude damaged ones from later selections, and return if any is."""
        damaged_files = self._artifact_reader.find_unreadable_files(runs)
        self._damaged_files |= damaged_files
        return bool(damaged_files)

    def _find_damaged_file(self, job_id: str, run: StoredRun) -> str | None:
        if run.id not in self._damaged_files:
            is_trusted = job_id in self._trusted_job_ids
            self._damaged_files[run.id] = self._artifact_reader.find_damaged_file(run, is_trusted)
        return self._damaged_files[run.id] or self._damaged_taggers.get(job_id)

    def _report_damage(self, paths: set[str]) -> None:
        for message in DamagedFileError(*sorted(paths - self._reported_files)).mistakes:
            logger.warning("%s", message)
        self._reported_files |= paths

    @cached_property
    def _damaged_taggers(self) -> dict[str, str]:
        """A damaged file by job id. Taggers that are absent do not affect a report."""
        return {
            directory.name: str(path)
            for directory in self._output_directory.list_tagger_directories()
            if directory.name in self._manifest.job_names
            and (path := taggers.find_damaged_file(directory))
        }


def _select_largest(alternatives: Iterable[RunsByJob]) -> RunsByJob:
    return max(alternatives, key=len, default={})
