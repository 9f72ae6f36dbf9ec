"""The manifest of a study as last planned, and its stored format, `plan.json`."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from harness.datasets.catalogue import list_shipped_studies
from harness.errors import UserError
from harness.paths import resolve_output_path
from harness.study.cell_record import CellRecord, SkippedCell
from harness.study.description import assign_device_groups, describe_corpora, describe_settings
from harness.study.load import find_study_file
from harness.study.plan import Plan
from harness.study.schema import Study
from harness.tracking.file_io import hash_content
from harness.tracking.uris import normalize_tracking_uri, strip_credentials

FORMAT_KEY, FORMAT_VERSION = "format", 1
# The key in `plan.json` of each field of `Manifest`. A value here must never change.
STORED_KEYS = {
    "name": "name",
    "description": "description",
    "device": "device",
    "tracking_uri": "tracking_uri",
    "methods": "methods",
    "baseline": "baseline",
    "comparisons": "comparisons",
    "claim": "claim",
    "by_language": "by_language",
    "job_names": "jobs",
    "device_groups": "groups",
    "dependency_ids": "upstream",
    "cells": "cells",
    "skipped_cells": "left_out",
    "settings": "settings",
    "corpora": "corpora",
    "published": "published",
    "study_file_id": "study_file_id",
    "relative_study_file_id": "relative_study_file_id",
    "upload_text": "upload_text",
    "stale_run_ids": "stale_runs",
}


class StudyFile(NamedTuple):
    """Hashes of the location of a study file. They are None if the file is unknown."""

    id: str | None = None
    relative_id: str | None = None  # relative to the output directory, so both can move together


UNKNOWN_FILE = StudyFile()


class StudyIdentity(NamedTuple):
    """What distinguishes an edit of a stored study from another study."""

    name: str
    file: StudyFile
    get_job_ids: Callable[[], Iterable[str]]  # called only if the file and name do not match

    def matches_manifest(self, stored: Manifest) -> bool:
        if self.file.id and stored.study_file_id:
            same_origin = self.file.id == stored.study_file_id
        else:
            same_origin = self.name == stored.name
        return same_origin or not stored.job_names.keys().isdisjoint(self.get_job_ids())


def identify_study_file(name: str, study: Study, output_path: Path) -> StudyFile:
    """Identify the file of `study`, which the user gave as `name`: a shipped study or a path."""
    given_path = find_study_file(name)
    path = resolve_output_path(given_path).resolve()
    for shipped_name, shipped_path in list_shipped_studies().items():
        if shipped_path.resolve() == path:
            return StudyFile(shipped_name)
    if path != given_path.resolve():
        # Each submitted Ray job has a new working directory, so only corpora tell projects apart.
        corpus_names = sorted({spec.name for spec in study.corpus_specs})
        return StudyFile(hash_content(ascii((path, corpus_names)).encode()))
    relative_path = os.path.relpath(path, output_path.resolve())
    return StudyFile(hash_content(os.fsencode(path)), hash_content(os.fsencode(relative_path)))


@dataclass(frozen=True)
class Manifest:
    """All that a report needs except the runs. It has no path, so the output directory can move."""

    name: str
    description: str
    device: str  # cpu, cuda, or auto for the device on which each group started
    tracking_uri: str | None
    methods: list[str]
    baseline: str | None
    comparisons: list[tuple[str, str]]
    claim: str
    by_language: bool
    job_names: dict[str, str]  # by job id
    device_groups: dict[str, int]  # by job id; the jobs of a group run on one device type
    dependency_ids: list[str]  # the jobs whose outputs other jobs need
    cells: list[CellRecord]  # without results
    skipped_cells: list[SkippedCell]
    settings: dict[str, dict[str, dict[str, list[str]]]]
    corpora: list[dict[str, Any]]
    published: list[dict[str, Any]]
    # Optional keys, which `plan.json` omits at their defaults.
    study_file_id: str | None = None
    relative_study_file_id: str | None = None
    upload_text: bool = False
    stale_run_ids: list[str] | None = None  # the runs whose data files have changed

    @classmethod
    def from_plan(
        cls, plan: Plan, device: str, tracking_uri: str | None, study_file: StudyFile = UNKNOWN_FILE
    ) -> Manifest:
        study, jobs = plan.study, plan.jobs.values()
        return cls(
            name=study.name,
            description=study.description,
            device=device,
            tracking_uri=tracking_uri and strip_credentials(normalize_tracking_uri(tracking_uri)),
            methods=plan.method_labels,
            baseline=study.baseline,
            comparisons=study.comparisons,
            claim=study.claim,
            by_language=study.by_language,
            job_names={job_id: str(job.cell) for job_id, job in plan.jobs.items()},
            device_groups=assign_device_groups(plan),
            dependency_ids=sorted({d.id for job in jobs for d in job.dependencies.values()}),
            cells=plan.build_records(),
            skipped_cells=plan.build_skipped_cells(),
            settings=describe_settings(plan),
            corpora=describe_corpora(plan),
            published=[score for table in study.published for score in table.iterate_scores()],
            study_file_id=study_file.id,
            relative_study_file_id=study_file.relative_id,
            upload_text=study.upload_text,
        )

    @classmethod
    def from_json(cls, text: bytes, origin: object) -> Manifest:
        """Parse `text`, naming `origin` in errors.

        Unknown keys are ignored, because a later release only adds keys within a format version.
        """
        try:
            stored = json.loads(text)
            if stored[FORMAT_KEY] > FORMAT_VERSION:
                raise UserError(f"{origin} was written by a newer harness; upgrade to open it")
            values = {name: stored[key] for name, key in STORED_KEYS.items() if key in stored}
            values["cells"] = list(map(CellRecord.from_dict, values["cells"]))
            values["skipped_cells"] = list(map(SkippedCell.from_dict, values["skipped_cells"]))
            return cls(**values)
        except ValueError, KeyError, TypeError, AttributeError:
            raise UserError(
                f"{origin} was not written by harness, or is damaged; give another --out"
                " (after a damaged plan is moved away, the study resumes)"
            ) from None

    @property
    def identity(self) -> StudyIdentity:
        file = StudyFile(self.study_file_id, self.relative_study_file_id)
        return StudyIdentity(self.name, file, self.job_names.keys)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of `plan.json`."""
        defaults = {field.name: field.default for field in fields(self)}
        values = {
            name: value
            for name, value in vars(self).items()
            if defaults[name] is MISSING or value != defaults[name]
        }
        values["cells"] = [cell.to_dict() for cell in self.cells]
        values["skipped_cells"] = [cell.to_dict() for cell in self.skipped_cells]
        return {FORMAT_KEY: FORMAT_VERSION} | {STORED_KEYS[k]: v for k, v in values.items()}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())
