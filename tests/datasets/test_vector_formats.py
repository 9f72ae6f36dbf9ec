"""The file formats of pretrained word vectors."""

import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from harness.datasets.vector_files import read_vectors
from harness.errors import UserError


@pytest.fixture
def vectors():
    keyed = KeyedVectors(3)
    keyed.add_vectors(["the", "unused", "café"], np.random.default_rng(0).normal(size=(3, 3)))
    return keyed


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("v.vec", {}),
        ("v.vec.gz", {}),
        ("glove.txt", {"write_header": False}),
        ("v.bin", {"binary": True}),
    ],
)
def test_read_vectors_reads_the_formats_that_gensim_writes(tmp_path, vectors, name, options):
    vectors.save_word2vec_format(str(tmp_path / name), **options)
    loaded = read_vectors(tmp_path / name, {"the", "café", "absent"})
    assert loaded.names["words"] == ["café", "the"]
    np.testing.assert_array_equal(loaded.arrays["vectors"], vectors[["café", "the"]])


def test_read_vectors_accepts_spaces_in_words_and_crlf(tmp_path):
    text = "\ufeff3 2\r\n10 000 1 2 \r\ncafe\u0301 3 4\r\n\r\n10 5 6"
    (tmp_path / "v.vec.gz").write_bytes(gzip.compress(text.encode()))
    loaded = read_vectors(tmp_path / "v.vec.gz", {"10", "10 000", "café"})
    assert loaded.arrays["vectors"].tolist() == [[5, 6], [1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        (b"a 1,5 2\n", "line 1: expected"),
        (b"a 1 nan\n", "not finite"),
        (b"z 1 2\n", "no word of the corpus"),
        (b"a\xe9 1 2\n", "UTF-8"),
    ],
)
def test_read_vectors_rejects_an_invalid_file(tmp_path, content, message):
    (tmp_path / "v.vec").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_vectors(tmp_path / "v.vec", {"a"})


@pytest.mark.parametrize("name", ["v.vec", "v.bin"])
def test_read_vectors_skips_a_word_that_is_cut_inside_a_character(tmp_path, vectors, caplog, name):
    vectors.save_word2vec_format(str(path := tmp_path / name), binary=name == "v.bin")
    path.write_bytes(path.read_bytes().replace(b"unused", b"the\xd0"))
    loaded = read_vectors(path, {"the", "café"})
    np.testing.assert_array_equal(loaded.arrays["vectors"], vectors[["café", "the"]])
    assert "skipped 1 word with invalid UTF-8" in caplog.text
