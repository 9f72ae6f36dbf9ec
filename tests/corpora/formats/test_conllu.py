import gzip
import lzma
import unicodedata

import conllu as oracle
import pytest

from harness.corpora.sentences import ColumnSpec
from harness.errors import UserError
from tests.support.corpora import format_conllu_line, parse_conllu, parse_file
from tests.support.helpers import read_sample_sentences


def get_words_and_labels(sentences):
    return [(sentence.words, sentence.labels) for sentence in sentences]


@pytest.mark.parametrize("language", ["english", "dutch", "hindi", "marathi"])
def test_reader_matches_the_conllu_package_on_the_samples(tmp_path, language):
    text = "".join(read_sample_sentences(language))
    actual = parse_conllu(tmp_path, text)
    expected = [[t for t in tokens if isinstance(t["id"], int)] for tokens in oracle.parse(text)]
    assert len({sentence.words for sentence in actual}) >= 100
    assert "model-labelled" in text
    assert [s.words for s in actual] == [tuple(t["form"] for t in s) for s in expected]
    for task in ("upos", "xpos", "deprel", "lemma"):
        assert [s.labels[task] for s in actual] == [
            tuple(t[task] or "_" for t in s) for s in expected
        ]


def test_reader_accepts_unusual_word_forms(tmp_path):
    forms = ("_", "#", "10 000", "a\u2028b", "\u00a0")
    (sentence,) = parse_conllu(
        tmp_path, "".join(format_conllu_line(i, form) for i, form in enumerate(forms, 1))
    )
    assert sentence.words == forms


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: "\n" + text.replace("\n\n", "\n\n\n\n"),
        lambda text: text.replace("\n", " \t\n"),
        lambda text: unicodedata.normalize("NFD", text),
    ],
    ids=["bom", "crlf", "no-final-newline", "blank-lines", "trailing-space", "nfd"],
)
def test_reader_normalizes_encoding_and_whitespace_variants(tmp_path, transform):
    clean = (
        format_conllu_line(1, "café")
        + format_conllu_line(2, "één")
        + "\n"
        + format_conllu_line(1, "Ő")
        + "\n"
    )
    assert get_words_and_labels(parse_conllu(tmp_path, transform(clean))) == get_words_and_labels(
        parse_conllu(tmp_path, clean)
    )


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("xz", lzma.compress)])
def test_reader_decompresses_files_and_rejects_truncated_ones(tmp_path, suffix, compress):
    text = "".join(read_sample_sentences())
    compressed = compress(text.encode())
    decompressed = parse_conllu(tmp_path, compressed, f"file.conllu.{suffix}")
    assert get_words_and_labels(decompressed) == get_words_and_labels(parse_conllu(tmp_path, text))
    with pytest.raises(UserError, match="cannot be read"):
        parse_conllu(tmp_path, compressed[:-200], f"file.conllu.{suffix}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no sentences"),
        (
            format_conllu_line(1, "a") + "2\tb\tNOUN\n",
            "line 2: .* 10 tab-separated columns, but found 3",
        ),
        (format_conllu_line(1, "a") + format_conllu_line(1, "b"), "line 2: .* blank line missing"),
        (
            format_conllu_line(1, "a") + "\n" + format_conllu_line(2, "b"),
            "line 3: expected word id 1",
        ),
        (format_conllu_line(1, "a", upos=""), "line 1: column 4 is empty"),
        (
            (format_conllu_line(1, "a") + format_conllu_line(2, "é")).encode("latin-1"),
            "line 2: is not UTF-8",
        ),
        (format_conllu_line(1, "a").encode("utf-16"), "line 1: is not UTF-8"),
        (format_conllu_line(1, "a" * 2001), "at most 2,000 characters"),
        ("".join(format_conllu_line(i + 1, "a") for i in range(5001)), "at most 5,000 words"),
    ],
    ids=range(9),
)
def test_reader_rejects_an_invalid_file_with_line_and_reason(tmp_path, content, message):
    with pytest.raises(UserError, match=f"file.conllu.*{message}"):
        parse_conllu(tmp_path, content)


def test_reader_detects_conllu_by_content_and_reads_extra_columns(tmp_path):
    (sentence,) = parse_file(
        tmp_path, read_sample_sentences()[0], ColumnSpec((("head", 7),)), "a.conll"
    ).sentences
    (tokens,) = oracle.parse(read_sample_sentences()[0])
    assert sentence.labels["head"] == tuple(str(token["head"]) for token in tokens)
    assert sentence.labels["upos"] == tuple(token["upos"] for token in tokens)
