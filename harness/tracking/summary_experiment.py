"""A study's second experiment, "<name> summary": one run for its plan, and one for its report."""

import gzip
import hashlib
import re
import struct
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.errors import UserError, format_unknown_name_error
from harness.tracking import tags
from harness.tracking.code_version import get_code_version_tags
from harness.tracking.file_io import DamagedFileError, hash_content, read_hashed_file
from harness.tracking.manifest import Manifest, StudyIdentity
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.run_records import FINISHED, CompletedRun, StoredRun
from harness.tracking.store import TrackingStore

NAME_SUFFIX = " summary"
PLAN_RUN, REPORT_RUN = "plan", "summary"  # stored as the run's name and as its `tags.RUN_TYPE`
PLAN_PATH, TEST_SET_PATH = "plans/{}.json.gz", "test-sets/{}.gz"  # artifacts of the plan run


class SummaryExperiment:
    def __init__(self, store: TrackingStore, study_name: str) -> None:
        self.store, self.name = store, study_name + NAME_SUFFIX

    def save_plan(self, manifest: Manifest, output_directory: OutputDirectory) -> None:
        """Store `manifest`, and its test sets if the store may hold text.

        A report then needs nothing but the store.
        """
        plan_json = replace(manifest, tracking_uri=None).to_json().encode()
        plan_path = PLAN_PATH.format(hash_content(plan_json))
        run = next(iter(self._list_runs(PLAN_RUN)), None) or self._start_plan_run()
        is_current = run.status == FINISHED and run.tags.get(tags.PLAN_ARTIFACT) == plan_path
        if self.store.uri and not is_current:
            self.check_same_study(manifest.identity)
        if self.store.is_local or manifest.upload_text:
            for test_set_id in {cell.test_set for cell in manifest.cells}:
                path = output_directory.get_test_set_path(test_set_id)
                if (content := read_hashed_file(path)) is not None:
                    self._write_compressed(run, TEST_SET_PATH.format(path.name), content)
        self._write_compressed(run, plan_path, plan_json)
        if not is_current:
            # The tag is set last, so that it never names a partial file.
            self.store.client.set_tag(run.id, tags.PLAN_ARTIFACT, plan_path)
            self.store.client.set_terminated(run.id)

    def check_same_study(self, study: StudyIdentity) -> None:
        """Raise a `UserError` if the store has a study other than `study` under this name."""
        with suppress(DamagedFileError):  # `save_plan` replaces a damaged plan
            if (manifest := self.read_manifest()) and not study.matches_manifest(manifest):
                raise UserError(
                    f"the MLflow store {self.store} holds another study named '{study.name}', whose"
                    " summary this one would replace; rename this one with --set name=NAME"
                )

    def read_manifest(self) -> Manifest | None:
        for run in self._list_runs(PLAN_RUN):
            if path := run.tags.get(tags.PLAN_ARTIFACT):
                plan_json = self._read_compressed(run, path)
                return Manifest.from_json(plan_json, f"the plan in {self.store}")
        return None

    def is_plan_file_missing(self) -> bool:
        return any(
            not self.store.get_artifact_sizes(run, [run.tags[tags.PLAN_ARTIFACT]])
            for run in self._list_runs(PLAN_RUN)
            if tags.PLAN_ARTIFACT in run.tags
        )

    def read_test_set(self, file_name: str) -> bytes | None:
        """Return the test set `file_name`, or None if the store has no intact copy."""
        with self.store.wrap_errors("read a test set from"), suppress(DamagedFileError):
            for run in self._list_runs(PLAN_RUN):
                return self._read_compressed(run, TEST_SET_PATH.format(file_name))
        return None

    def save_report(
        self, fingerprint: str, averages: Mapping[str, float], files: Mapping[str, Path]
    ) -> None:
        """Replace the report run, unless it already has `fingerprint` and all of `files`."""
        with self.store.wrap_errors("write the summary run to"):
            previous_runs = self._list_runs(REPORT_RUN)
            sizes = {name: path.stat().st_size for name, path in files.items()}
            matches = [
                run
                for run in previous_runs
                if run.status == FINISHED
                and run.tags.get(tags.REPORT_FINGERPRINT) == fingerprint
                and self.store.get_artifact_sizes(run, sizes) == sizes
            ]
            current = matches[0] if matches else self._add_report_run(fingerprint, averages, files)
            for run in previous_runs:
                if run.id != current.id:
                    self.store.client.delete_run(run.id)

    def find_report_run(self) -> StoredRun | None:
        return next((run for run in self._list_runs(REPORT_RUN) if run.status == FINISHED), None)

    def _list_runs(self, run_type: str) -> list[StoredRun]:
        runs = self.store.list_runs(self.name)
        return [run for run in runs if run.tags.get(tags.RUN_TYPE) == run_type]

    def _start_plan_run(self) -> StoredRun:
        run_tags = {tags.RUN_TYPE: PLAN_RUN, **get_code_version_tags()}
        return self.store.start_run(self.store.ensure_experiment(self.name), PLAN_RUN, run_tags)

    def _add_report_run(
        self, fingerprint: str, averages: Mapping[str, float], files: Mapping[str, Path]
    ) -> StoredRun:
        run = CompletedRun(
            name=REPORT_RUN,
            status=FINISHED,
            tags={
                tags.RUN_TYPE: REPORT_RUN,
                **get_code_version_tags(),
                tags.REPORT_FINGERPRINT: fingerprint,
            },
            params={},
            metrics={_sanitize_metric_name(name): value for name, value in averages.items()},
            artifacts={name: path.read_bytes() for name, path in files.items()},
        )
        return self.store.add_runs(self.store.ensure_experiment(self.name), [run])[0]

    def _read_compressed(self, run: StoredRun, path: str) -> bytes:
        with suppress(EOFError, gzip.BadGzipFile, zlib.error):
            if content := gzip.decompress(self.store.read_artifact(run, path)):
                return content
        raise DamagedFileError(self.store.locate_artifact(run, path))

    def _write_compressed(self, run: StoredRun, path: str, content: bytes) -> None:
        """Write the artifact `path`, unless it already ends with the gzip trailer of `content`."""
        trailer = struct.pack("<II", zlib.crc32(content), len(content) % 2**32)
        exists = bool(self.store.get_artifact_sizes(run, [path]))
        if not (exists and self.store.read_artifact(run, path).endswith(trailer)):
            self.store.write_artifact(run, path, gzip.compress(content, compresslevel=1))


def read_stored_manifest(store: TrackingStore, study_name: str | None) -> Manifest:
    """Return the latest manifest of `study_name`, or without a name that of the only study."""
    with store.wrap_errors("open"):
        if study_name and (manifest := SummaryExperiment(store, study_name).read_manifest()):
            return manifest
        names = [
            name.removesuffix(NAME_SUFFIX)
            for name in store.list_experiments()
            if name.endswith(NAME_SUFFIX)
        ]
        use_only_study = not study_name and len(names) == 1
        if use_only_study and (manifest := SummaryExperiment(store, names[0]).read_manifest()):
            return manifest
    if study_name and names:
        raise UserError(f"--study: {format_unknown_name_error('study', study_name, names)}")
    if len(names) > 1:
        raise UserError(f"{store} holds several studies; give --study: {', '.join(sorted(names))}")
    raise UserError(f"{store} holds no study")


def _sanitize_metric_name(name: str) -> str:
    """Return a form of `name` that MLflow accepts. A hash keeps altered names distinct."""
    stripped = re.sub(r"[(),]", "", name)
    sanitized = re.sub(r"[^\w /-]|/(?=/|$)", "_", stripped)[:240]
    if sanitized == stripped:
        return sanitized
    return f"{sanitized} {hashlib.sha256(name.encode()).hexdigest()[:6]}"
