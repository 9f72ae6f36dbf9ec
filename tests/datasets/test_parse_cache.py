"""The cache of parsed corpus files."""

import os

import pytest

from harness.corpora.formats.reader import DEFAULT_COLUMN_SPEC, read_document
from harness.corpora.sentences import ColumnSpec
from harness.datasets import parse_cache
from harness.errors import UserError
from tests.support.helpers import read_sample_sentences

TEXTS = {
    "a.conllu": "".join(read_sample_sentences("hindi") + read_sample_sentences("english")) * 4,
    "a.txt": "-DOCSTART- X O\n\n" + "Dogs NOUN B-X\nbark VERB O\n\n\U0001f415 SYM _\n\n" * 2000,
}


@pytest.fixture(params=TEXTS)
def file(request, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    (path := tmp_path / request.param).write_text(TEXTS[request.param], encoding="utf-8")
    return path


def list_entries(file):
    return list(file.parent.glob("cache/parsed/*"))


def assert_cache_matches_reader(file, column_spec=DEFAULT_COLUMN_SPEC):
    actual, expected = (
        d._replace(sentences=[(s.words, list(s.labels.items()), s.source) for s in d.sentences])
        for d in (
            parse_cache.read_cached_document(file, column_spec),
            read_document(file, column_spec),
        )
    )
    assert actual == expected


def test_cached_document_equals_the_parsed_one(file):
    assert_cache_matches_reader(file)
    (entry,) = list_entries(file)
    inode = entry.stat().st_ino
    assert_cache_matches_reader(file)
    assert entry.stat().st_ino == inode
    assert_cache_matches_reader(file, ColumnSpec((("other", 3),)))


def test_edit_with_the_same_size_and_mtime_invalidates_the_entry(file):
    assert_cache_matches_reader(file)
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"NOUN", b"VERB"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_cache_matches_reader(file)
    assert len(list_entries(file)) == 1
    file.unlink()
    with pytest.raises(UserError, match="cannot be read"):
        assert_cache_matches_reader(file)


def test_change_to_the_reader_source_invalidates_the_entry(file, monkeypatch):
    assert_cache_matches_reader(file)
    (entry,) = list_entries(file)
    inode = entry.stat().st_ino
    monkeypatch.setattr(parse_cache, "hash_source", lambda *_: "edited")
    assert_cache_matches_reader(file)
    assert entry.stat().st_ino != inode


def test_corrupt_or_unwritable_cache_gives_the_same_document(file, monkeypatch):
    assert_cache_matches_reader(file)
    (entry,) = list_entries(file)
    content = entry.read_bytes()
    for corrupt in (content[:1000], content.replace(b"NOUN", b"VERB")):
        entry.write_bytes(corrupt)
        assert_cache_matches_reader(file)
    monkeypatch.setenv("HARNESS_CACHE", str(file))
    assert_cache_matches_reader(file)


def test_long_unused_entry_is_deleted(file):
    assert_cache_matches_reader(file)
    (old,) = list_entries(file)
    os.utime(old, (0, 0))
    assert_cache_matches_reader(file.rename(file.with_stem("b")))
    assert not old.exists()
