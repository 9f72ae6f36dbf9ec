"""Per-user cache entries about encoders: probe results, and an index of encoder directories."""

import hashlib
import json
import logging
import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.paths import get_cache_directory

logger = logging.getLogger(__name__)


def read_probe_result(key: object) -> dict[str, Any] | None:
    """Return None if the entry is missing or corrupt."""
    with suppress(OSError, ValueError):
        return json.loads(_get_entry_path("probe", key).read_bytes())
    return None


def write_probe_result(key: object, result: dict[str, Any]) -> None:
    with suppress(OSError):  # the next plan repeats the probe
        _write_entry(_get_entry_path("probe", key), json.dumps(result).encode())


def register_directory(content_hash: str, directory: Path) -> None:
    """Index `directory` by its hash, so that a saved tagger need not store a path."""
    entry = _get_entry_path(content_hash, directory)
    try:
        if not entry.exists():
            _write_entry(entry, os.fsencode(directory))
    except OSError as error:
        logger.warning(
            "cannot index the encoder %s, so its saved taggers will need --encoder: %s",
            directory,
            error,
        )


def list_directories(content_hash: str) -> list[Path]:
    """Return the directories that had `content_hash` when they were registered."""
    with suppress(OSError):
        entries = [e for e in _get_cache_root().iterdir() if e.stem == content_hash]
        return sorted(Path(os.fsdecode(entry.read_bytes())) for entry in entries)
    return []


def _get_cache_root() -> Path:
    return get_cache_directory() / "encoders"


def _get_entry_path(stem: str, key: object) -> Path:
    return _get_cache_root() / f"{stem}.{hashlib.sha256(ascii(key).encode()).hexdigest()[:20]}"


def _write_entry(entry: Path, content: bytes) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # entries contain the user's paths
    temporary = entry.with_name(uuid.uuid4().hex)  # other processes may write the same entry
    try:
        temporary.write_bytes(content)
        temporary.replace(entry)
    finally:
        temporary.unlink(missing_ok=True)
