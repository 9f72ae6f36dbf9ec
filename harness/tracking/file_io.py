"""Atomic writes, and files that are named by a hash of their content."""

import hashlib
from contextlib import suppress
from pathlib import Path

from harness.errors import UserError

PRIVATE_DIRECTORY = Path("artifacts", "private")


class DamagedFileError(UserError):
    """Files that harness wrote are missing or corrupt."""

    MAX_LISTED = 5

    def __init__(self, *paths: object) -> None:
        self.paths = [str(path) for path in paths]
        messages = [
            f"{path} is missing or damaged; `harness run-grid` creates it again"
            for path in self.paths[: self.MAX_LISTED]
        ]
        if (unlisted_count := len(paths) - self.MAX_LISTED) > 0:
            messages.append(f"more missing or damaged files: {unlisted_count:,}")
        super().__init__(*messages)


def hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def read_hashed_file(path: Path) -> bytes | None:
    """Return the content of `path`, or None unless the stem of `path` is its hash."""
    content = path.read_bytes() if path.is_file() else None
    return content if content is not None and hash_content(content) == path.stem else None


class PrivateFiles:
    """Content that runs refer to by hash, and that is never uploaded to a tracking server."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def write_content(self, content: bytes) -> str:
        """Store `content`, and return its key."""
        if self.read_content(key := hash_content(content)) is None:
            write_atomically(self.directory / key, content)
        return key

    def read_content(self, key: str) -> bytes | None:
        return read_hashed_file(self.directory / key)


def write_atomically(path: Path, content: str | bytes) -> None:
    partial_path = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial_path.write_bytes(content.encode() if isinstance(content, str) else content)
        partial_path.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial_path.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None  # a full disk names no file
