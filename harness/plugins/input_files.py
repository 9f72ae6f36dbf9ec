"""The content of a `Path` setting, which a job hashes and carries to its worker."""

import atexit
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

SAVED_KEY = "$input_file"  # marks an `InputFile` among the options of a saved tagger


class InputFile(str):
    """The path of a file or directory, with a snapshot of its content.

    It is a string so that a search can use it as a choice, and store that as JSON.
    """

    name: str
    contents: Mapping[str, bytes]  # by path relative to the parent directory
    digest: str

    @classmethod
    def from_contents(cls, path: Path, contents: Mapping[str, bytes]) -> Self:
        digest = hashlib.sha256()
        for name, content in sorted(contents.items()):
            digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
        file = cls(path)
        file.name, file.contents, file.digest = path.name, contents, digest.hexdigest()[:20]
        return file

    def __repr__(self) -> str:
        """A search id hashes this, so an edit starts a new search."""
        return f"{self} {self.digest}"

    def get_fingerprint(self) -> str:
        """Return the job-id input: the class can see the name and content, but not the location."""
        return f"{self.name} {self.digest}"

    def write_local_copy(self) -> Path:
        """Write the snapshot even if the original exists, since it may have changed."""
        root = get_copy_directory()
        if not (root.is_dir() and root.stat().st_uid == os.getuid()):
            root.mkdir(mode=0o700)
        if not (path := root / self.digest / self.name).exists():
            (path.parent if self.name in self.contents else path).mkdir(parents=True, exist_ok=True)
            for name, content in self.contents.items():
                (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
                (path.parent / name).write_bytes(content)
        return path


def read_input_file(path: Path) -> InputFile:
    """All jobs share one snapshot for as long as the files are unchanged."""
    files = filter(
        Path.is_file, path.rglob("*", recurse_symlinks=True) if path.is_dir() else [path]
    )
    return _read_snapshot(path, tuple((file, get_file_version(file)) for file in sorted(files)))


@lru_cache(maxsize=64)
def _read_snapshot(path: Path, versions: tuple[tuple[Path, object], ...]) -> InputFile:
    contents = {file.relative_to(path.parent).as_posix(): file.read_bytes() for file, _ in versions}
    return InputFile.from_contents(path, contents)


def get_file_version(path: Path) -> tuple[int, ...]:
    """Return a cache key that changes when `path` is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def get_copy_directory() -> Path:
    """The path is constant per process, so that a user's cache keyed by path hits in later jobs."""
    atexit.register(remove_local_copies)
    return Path(tempfile.gettempdir(), f"harness-inputs-{secrets.token_hex(8)}")


def remove_local_copies() -> None:
    shutil.rmtree(get_copy_directory(), ignore_errors=True)


def map_leaves[Leaf](value: Any, leaf_type: type[Leaf], convert: Callable[[Leaf], Any]) -> Any:
    """Copy the lists and dicts of `value`, applying `convert` to each `leaf_type` instance."""
    if isinstance(value, list):
        return [map_leaves(item, leaf_type, convert) for item in value]
    if isinstance(value, dict):
        return {key: map_leaves(item, leaf_type, convert) for key, item in value.items()}
    return convert(value) if isinstance(value, leaf_type) else value


def serialize_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return `options` as JSON without absolute paths, and the files to save with it, by name."""
    saved_files: dict[str, bytes] = {}

    def serialize_file(file: InputFile) -> dict[str, Any]:
        saved_names = {}
        for name, content in file.contents.items():
            saved_names[name] = f"data.{len(saved_files)}.{Path(name).name}"
            saved_files[saved_names[name]] = content
        return {SAVED_KEY: file.name, "files": saved_names}

    return map_leaves(dict(options), InputFile, serialize_file), saved_files


def deserialize_options(value: Any, directory: Path) -> Any:
    """Invert `serialize_options`, reading its files from `directory`."""
    if isinstance(value, list):
        return [deserialize_options(item, directory) for item in value]
    if not isinstance(value, dict):
        return value
    if SAVED_KEY not in value:
        return {key: deserialize_options(item, directory) for key, item in value.items()}
    contents = {name: (directory / saved).read_bytes() for name, saved in value["files"].items()}
    return InputFile.from_contents(Path(value[SAVED_KEY]), contents)
