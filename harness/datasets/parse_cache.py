"""Cache parsed corpus files, so that the next study does not parse them again.

An entry is valid only for the same file content, columns and reader source code. It consists of
arrays, never a pickle. A corrupt or unwritable cache only costs time.
"""

import hashlib
import logging
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np

from harness.corpora.formats.reader import read_document
from harness.corpora.packing import pack_document, unpack_document
from harness.corpora.sentences import ColumnSpec, Document
from harness.hashing import hash_file, hash_source
from harness.paths import get_cache_directory

logger = logging.getLogger(__name__)

MIN_CACHED_WORD_COUNT = 5_000  # parsing a smaller file takes negligible time
MAX_UNUSED_SECONDS = 30 * 24 * 3600


def read_cached_document(path: Path, column_spec: ColumnSpec) -> Document:
    if not (key := _compute_cache_key(path)):
        return read_document(path, column_spec)
    # The entry is named after the path, so that an edit or an upgrade replaces it.
    name = hashlib.sha256(ascii((path.absolute(), column_spec)).encode()).hexdigest()[:20]
    entry_path = get_cache_directory() / "parsed" / f"{name}.npz"
    with suppress(Exception), np.load(entry_path) as arrays:  # a corrupt zip raises many types
        if arrays["key"] == key:
            with suppress(OSError):
                entry_path.touch()
            logger.debug("loading %s from the parse cache", path)
            return unpack_document(path, arrays)
    logger.debug("parsing %s", path)
    document = read_document(path, column_spec)
    word_count = sum(len(sentence.words) for sentence in document.sentences)
    # The key differs if the file was edited during parsing.
    if word_count >= MIN_CACHED_WORD_COUNT and _compute_cache_key(path) == key:
        with suppress(OSError):
            _write_entry(entry_path, key, document)
    return document


def _compute_cache_key(path: Path) -> str:
    """Return "" for a directory, a pipe, or an unreadable file, whose error the reader reports."""
    with suppress(OSError):
        if content_hash := hash_file(path):
            return ascii((content_hash, path, hash_source("evaluation", "corpora"), sys.version))
    return ""


def _write_entry(entry_path: Path, key: str, document: Document) -> None:
    entry_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # a corpus may be confidential
    _delete_unused_entries(entry_path.parent)
    # The name is unique, because several processes may write the same entry.
    temporary_path = entry_path.with_name(f"{uuid.uuid4().hex}.npz")
    try:
        np.savez(temporary_path, allow_pickle=False, key=key, **pack_document(document))
        temporary_path.replace(entry_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _delete_unused_entries(directory: Path) -> None:
    for entry_path in directory.iterdir():
        with suppress(OSError):
            if time.time() - entry_path.stat().st_mtime > MAX_UNUSED_SECONDS:
                entry_path.unlink()
