"""The input formats, output and errors of `harness tag`."""

import gzip
import re

import pytest

import harness
from harness.errors import UserError
from tests.support.cli import capture_stdout

SENTENCES = [["The", "10\u00a0000", "dogs", "barked", "."], ["_", "#"], ["Go"]]
CONLLU = (
    "\ufeff# newdoc\r\n\r\n# text = a  b \r\n"
    "1-2\tcannot\t_\t_\t_\t_\t_\t_\t_\t_\r\n"
    "1\tcan\tcan\t{}\tMD\t_\t0\troot\t_\tA=b \r\n"
    "1.1\tgo\t_\tEMPTY\t_\t_\t_\t_\t1:x\t_\r\n"
    "2\tnot\t_\t{}\t_\t_\t1\tadvmod:x\t_\t_\r\n \r\n\r\n"
    "1\t10 000\t_\t{}\t_\t_\t_\t_\t_\t_\n"
    "2\tcafe\u0301\t_\t{}\t_\t_\t_\t_\t_\t_\n\n# the end"
)


def predict_labels(tagger_directory, sentences):
    return [
        tag for sentence in harness.load_tagger(tagger_directory).tag(sentences) for tag in sentence
    ]


@pytest.mark.parametrize("old_label", ["_", "OLD"])
def test_tag_changes_only_the_task_column_of_conllu(tagger_directory, tmp_path, old_label):
    content = CONLLU.format(*[old_label] * 4).encode()
    expected = CONLLU.format(
        *predict_labels(tagger_directory, [["can", "not"], ["10 000", "café"]])
    )
    (tmp_path / "text.gz").write_bytes(gzip.compress(content))
    assert capture_stdout("tag", tagger_directory, tmp_path / "text.gz") == expected
    assert capture_stdout("tag", tagger_directory, "-", stdin=content) == expected


@pytest.mark.parametrize(
    ("line", "tagged", "options"),
    [
        ("{word}", "{word}\t{tag}", []),
        ("{word}\tx", "{word}\tx\t{tag}", []),
        ("{word}   x  y\r", "{word}   x  y {tag}\r", []),
        ("{word}   x  y", "{word}   {tag}  y", ["--column", 2]),
        ("x\t{word}", "{tag}\t{word}", ["--column", 1, "--word-column", 2]),
    ],
)
def test_tag_appends_or_replaces_one_column(tagger_directory, line, tagged, options):
    def format_text(pattern):
        labels = iter(
            predict_labels(tagger_directory, sentences := [SENTENCES[0], ["_", "a", "#"]] * 2)
        )
        rows = ([pattern.format(word=w, tag=next(labels)) + "\n" for w in s] for s in sentences)
        return "-DOCSTART-\n\n" + "\n".join(map("".join, rows))

    assert capture_stdout(
        "tag", tagger_directory, *options, stdin=format_text(line)
    ) == format_text(tagged)


def test_tag_converts_one_sentence_per_line_to_columns(tagger_directory):
    text = "\ufeff" + "\r\n\r\n".join(" \u00a0".join(words) for words in SENTENCES)
    labels = iter(predict_labels(tagger_directory, SENTENCES))
    expected = "".join("".join(f"{w}\t{next(labels)}\n" for w in s) + "\n" for s in SENTENCES)
    assert capture_stdout("tag", tagger_directory, stdin=text) == expected
    assert capture_stdout("tag", tagger_directory, stdin="") == ""


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Dogs bark\nCats purr\n", [], "give --format text or --format columns"),
        ("a b c\nd\ncaf\udce9\n", [], "line 3: is not UTF-8"),
        ("a b c\n".encode("utf-16").decode("utf-8", "surrogateescape"), [], "is not UTF-8"),
        ("word\ttag\na\tX\n", ["--word-column", "form"], "no column 'form' for the words"),
        ("a b c\nd\n", ["--word-column", 2], "no column 2"),
        ("1\ta\n2\tb\n", ["--column", 1], "would replace the words or their numbers"),
        ("a\tX\nb\n", [], "line 2: the file starts with 2 columns"),
        ("a\tX\n", ["--column", 1], "would replace the words"),
        ("a\tX\n", ["--column", 4], "has 2 columns"),
        ("a\tX\n", ["--word-column", 3], "no column 3"),
        ("a b c\n", ["--format", "conllu"], "line 1: CoNLL-U has 10"),
        ("a b c\n", ["--format", "conll"], "did you mean 'conllu'"),
        ("a " * 5001, [], "at most 5,000 words"),
    ],
    ids=range(13),
)
def test_tag_rejects_ambiguous_or_malformed_input(tagger_directory, text, options, message):
    with pytest.raises(UserError, match=re.escape(message)):
        capture_stdout(
            "tag", tagger_directory, *options, stdin=text.encode(errors="surrogateescape")
        )
