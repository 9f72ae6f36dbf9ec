"""The taggers that `keep_taggers` saves. Checking them imports no torch."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.models.tagger_checksums import list_changed_files
from harness.tracking.file_io import write_atomically

DESCRIPTION_FILE, TENSORS_FILE = "tagger.json", "weights.safetensors"
# Runs of one job share a directory, even if their data files differ.
DATA_KEYS_FILE = ".data-files"


def write_tagger(directory: Path, files: Mapping[str, bytes], data_keys: Sequence[str]) -> None:
    """Write `files` in order. The description is last, so an interrupted write leaves none."""
    for name in (DESCRIPTION_FILE, DATA_KEYS_FILE):
        (directory / name).unlink(missing_ok=True)
    if data_keys:
        write_atomically(directory / DATA_KEYS_FILE, " ".join(data_keys))
    for name, content in files.items():
        write_atomically(directory / name, content)


def read_data_keys(directory: Path) -> list[str]:
    """Return the keys of the data files that the tagger was trained with."""
    path = directory / DATA_KEYS_FILE
    return path.read_text("ascii", "replace").split() if path.exists() else []


def find_damaged_file(directory: Path) -> Path | None:
    """Return a file of the tagger that is missing or truncated, if there is one."""
    from safetensors import SafetensorError, safe_open

    try:
        code = json.loads((directory / DESCRIPTION_FILE).read_bytes())["code"]
        changed_files = list_changed_files(directory, code) if code else []
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return directory / DESCRIPTION_FILE
    try:
        with safe_open(directory / TENSORS_FILE, "numpy"):  # compares the header with the file size
            return next(iter(changed_files), None)
    except FileNotFoundError, SafetensorError:
        return directory / TENSORS_FILE
