"""Hashes of files, and of this package's source, including uncommitted edits."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent


def hash_file(path: Path) -> str:
    """Return the SHA-256 of `path`, or "" unless it is a regular file: a pipe cannot be reread."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def hash_source(*subdirectories: str) -> str:
    """Hash the source in `subdirectories` of the package, or by default all of it."""
    source_hash = hashlib.sha256()
    for subdirectory in subdirectories or [""]:
        # Strict, because a misspelled name would hash to a constant.
        for path in sorted((PACKAGE_DIRECTORY / subdirectory).resolve(strict=True).rglob("*")):
            if path.suffix in (".py", ".html"):
                source_hash.update(path.read_bytes())
    return source_hash.hexdigest()[:20]
