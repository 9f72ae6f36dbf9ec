"""The output directory: its lock, plan, test sets and report files."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import filelock

from harness.errors import UserError
from harness.paths import RUNS_DIRECTORY, resolve_output_path
from harness.study.plan import Plan
from harness.tracking.file_io import (
    DamagedFileError,
    hash_content,
    read_hashed_file,
    write_atomically,
)
from harness.tracking.manifest import Manifest

logger = logging.getLogger(__name__)

PLAN_FILE, LOCK_FILE, REPORT_RECORD_FILE = "plan.json", ".lock", ".report"
TAGGERS_DIRECTORY = "taggers"


class ForeignFileError(UserError):
    """The output directory has files of the user under names that harness writes."""

    def __init__(self, *paths: Path) -> None:
        super().__init__(
            *(f"{path} was not written by harness; give another --out" for path in paths)
        )


class ReportRecord(NamedTuple):
    """The content of `.report`, which lists the files that harness may replace.

    The field names are a stored format.
    """

    study: str
    files: list[str]
    checksum: str = ""  # of the report's fingerprint and files; empty until all are written


@dataclass(frozen=True)
class OutputDirectory:
    path: Path

    @classmethod
    def from_study_name(cls, study_name: str, path: Path | None) -> OutputDirectory:
        return cls(resolve_output_path(path or RUNS_DIRECTORY / study_name))

    @classmethod
    def find_planned(cls, path: Path | None) -> OutputDirectory:
        """Return the directory `path`, or if it is None the last planned one under `runs/`."""
        if not (directory := cls.find_containing(PLAN_FILE, path)):
            searched_path = resolve_output_path(path or RUNS_DIRECTORY)
            raise UserError(
                f"{searched_path} holds no study; run `harness run-grid`, or give --out"
            )
        return directory

    @classmethod
    def find_containing(cls, file_name: str, path: Path | None) -> OutputDirectory | None:
        """Return the directory `path` if it contains `file_name`.

        If `path` is None, return the directory under `runs/` with the newest such file.
        """
        pattern = file_name if path else f"*/{file_name}"
        files = list(resolve_output_path(path or RUNS_DIRECTORY).glob(pattern))
        return cls(max(files, key=lambda file: file.stat().st_mtime).parent) if files else None

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Exclude other writers. The lock is also released if the process is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK_FILE).acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"another run is writing to {self.path}") from None
        with lock:
            yield

    def save_plan(self, manifest: Manifest, plan: Plan) -> None:
        if not (self.has_plan() or self.read_report_record()):
            self._write_report_record(ReportRecord(manifest.name, []))
        for corpus in {planned.seeded_corpus.context.corpus for planned in plan.cells.values()}:
            if read_hashed_file(path := self.get_test_set_path(corpus.test_source_id)) is None:
                if path.exists():
                    logger.warning("%s", DamagedFileError(path))
                write_atomically(path, corpus.test_source)
        write_atomically(self.path / PLAN_FILE, manifest.to_json())

    def has_plan(self) -> bool:
        return (self.path / PLAN_FILE).exists()

    def read_manifest(self) -> Manifest:
        path = self.path / PLAN_FILE
        return _parse_manifest(path.read_bytes(), path)

    def resolve_device(self, requested: str) -> str:
        """Return `requested`, except that `auto` yields the device of the stored plan, if any."""
        stored_device = self.read_manifest().device if self.has_plan() else requested
        return stored_device if requested == "auto" else requested

    def get_test_set_path(self, test_set_id: str) -> Path:
        return self.path / "test-sets" / f"{test_set_id}.txt"

    def get_tagger_directory(self, job_id: str) -> Path:
        return self.path / TAGGERS_DIRECTORY / job_id

    def list_tagger_directories(self) -> list[Path]:
        return list(self.path.glob(f"{TAGGERS_DIRECTORY}/*/"))

    def find_report_files(self, fingerprint: str) -> dict[str, Path]:
        """Return the report's files by name if all are intact and match `fingerprint`."""
        record = self.read_report_record()
        files = {name: self.path / name for name in record.files} if record else {}
        if not (record and all(map(Path.is_file, files.values()))):
            return {}
        contents = {name: path.read_bytes() for name, path in files.items()}
        return files if record.checksum == _hash_report(fingerprint, contents) else {}

    def write_report(
        self, study_name: str, fingerprint: str, files: Iterable[tuple[str, str | bytes]]
    ) -> dict[str, Path]:
        """Write `files`, and delete the previous report's other files but none of the user's."""
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise UserError(
                f"cannot write report.html, tables/ and figures/: {self.path} is read-only;"
                " copy it, and give the copy as --out"
            )
        contents = {name: c.encode() if isinstance(c, str) else c for name, c in files}
        paths = {name: self.path / name for name in contents}
        if record := self.read_report_record():
            unlisted = (path for name, path in paths.items() if name not in record.files)
            if foreign := list(filter(os.path.lexists, unlisted)):
                raise ForeignFileError(*foreign)
        elif (record_path := self.path / REPORT_RECORD_FILE).exists():
            logger.warning("%s is damaged, so the report is written again", record_path)
        obsolete = set(record.files if record else ()) - contents.keys()
        self._write_report_record(ReportRecord(study_name, [*contents, *obsolete]))
        for name, content in contents.items():
            write_atomically(paths[name], content)
        for path in [*self.path.glob("figures/*"), *self.path.glob("tables/*")]:
            if f"{path.parent.name}/{path.name}" in obsolete:
                path.unlink()
        checksum = _hash_report(fingerprint, contents)
        self._write_report_record(ReportRecord(study_name, list(contents), checksum))
        return paths

    def read_report_record(self) -> ReportRecord | None:
        """Return None if `.report` is missing or damaged."""
        try:
            text = (self.path / REPORT_RECORD_FILE).read_text("utf-8")
            if re.fullmatch(r"[0-9a-f]{20}\n(.+\n)*report\.html", text):  # the line-based format
                return ReportRecord("", text.split("\n")[1:])
            return ReportRecord(**json.loads(text))
        except FileNotFoundError, NotADirectoryError, ValueError, TypeError:
            return None

    def _write_report_record(self, record: ReportRecord) -> None:
        write_atomically(self.path / REPORT_RECORD_FILE, json.dumps(record._asdict()))


@lru_cache(maxsize=1)  # a command reads the same plan several times, and a large one parses slowly
def _parse_manifest(content: bytes, path: Path) -> Manifest:
    return Manifest.from_json(content, path)


def _hash_report(fingerprint: str, contents: Mapping[str, bytes]) -> str:
    return hash_content(" ".join([fingerprint, *map(hash_content, contents.values())]).encode())
