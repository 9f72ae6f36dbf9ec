"""Verify the source and data files of a saved tagger. This module imports no torch.

`code` is always the value of that key in tagger.json.
"""

import ast
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.hashing import hash_file

CHECKSUMS_KEY = "sha256"  # in `code`; taggers of the first release lack it


def get_source_file_name(import_path: str) -> str:
    return "code." + import_path.replace("/", ".")


def compute_checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def list_changed_files(directory: Path, code: Mapping[str, Any]) -> list[Path]:
    """Return the files that are missing or differ from their checksums.

    Without checksums, return the source files that are missing or visibly truncated.
    """
    if CHECKSUMS_KEY in code:
        checksums = dict(code[CHECKSUMS_KEY])
        return [directory / n for n in checksums if hash_file(directory / n) != checksums[n]]
    # Only the module of the class is known not to have been empty.
    stem = code["location"].partition(":")[0]
    class_files = {get_source_file_name(stem + suffix) for suffix in (".py", "/__init__.py")}
    paths = [directory / get_source_file_name(import_path) for import_path in code["files"]]
    return [p for p in paths if not _is_valid_source(p, allow_empty=p.name not in class_files)]


def is_edited_source(path: Path, code: Mapping[str, Any]) -> bool:
    """Return whether the changed file `path` is a source that is neither empty nor unparsable."""
    return path.name in map(get_source_file_name, code["files"]) and _is_valid_source(path)


def _is_valid_source(path: Path, allow_empty: bool = False) -> bool:
    try:
        return bool(ast.parse(path.read_text("utf-8")).body) or allow_empty
    except FileNotFoundError, SyntaxError, ValueError:
        return False
