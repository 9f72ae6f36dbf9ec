"""Record the data files that a user's class opened, and detect when they change."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.hashing import hash_file
from harness.tracking.file_io import PrivateFiles


class DataFile(NamedTuple):
    """One file that a job opened. The order of the fields is a stored format."""

    path: str  # absolute
    relative_path: str  # from the driver's working directory; empty if it is outside
    sha256: str  # on the worker; empty if the file was absent
    on_driver: bool  # False if only the worker had it


class DataFileIndex:
    """Lists of data files. They hold paths, so a run stores only their keys."""

    def __init__(self, private_files: PrivateFiles) -> None:
        self._private_files = private_files
        self._hash_file = cache(_hash_readable_file)
        self._changes: dict[str, list[str]] = {}  # by key

    def record_files(self, sha256_by_path: Mapping[str, str]) -> str:
        """Store the files of `sha256_by_path` as one list, and return its key."""
        files = [
            DataFile(path, _get_relative_path(Path(path)), sha256, Path(path).is_file())
            for path, sha256 in sorted(sha256_by_path.items())
        ]
        return self._private_files.write_content(json.dumps(files).encode())

    def read_files(self, key: str) -> list[DataFile] | None:
        content = self._private_files.read_content(key)
        return None if content is None else list(map(DataFile._make, json.loads(content)))

    def find_changes(self, keys: Iterable[str]) -> list[str]:
        """Return a message for each file in the lists `keys` that now differs on the driver."""
        return [message for key in keys for message in self._find_list_changes(key)]

    def _find_list_changes(self, key: str) -> list[str]:
        if key not in self._changes:
            files = self.read_files(key)
            self._changes[key] = (
                [f"the list of data files {self._private_files.directory / key} is missing"]
                if files is None
                else [f"{file.path} has changed" for file in files if self._has_changed(file)]
            )
        return self._changes[key]

    def _has_changed(self, file: DataFile) -> bool:
        # The class may have opened either path, and they differ once the project is copied.
        paths = [Path(path).absolute() for path in (file.path, file.relative_path) if path]
        if hashes := set(map(self._hash_file, paths)) - {""}:
            return hashes != {file.sha256}
        return file.on_driver and bool(file.sha256)


def _get_relative_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else ""


def _hash_readable_file(path: Path) -> str:
    """Return the SHA-256 of `path`, or "" unless it is a readable regular file."""
    try:
        return hash_file(path)
    except OSError:
        return ""
