"""Property tests of every text format. A generated corpus is lists of (word, label)."""

import bz2
import gzip
import lzma
import unicodedata
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.corpora.corpus import Corpus
from harness.corpora.predictions import insert_predictions
from harness.corpora.sentences import ColumnSpec
from harness.errors import UserError
from tests.support.corpora import get_word_label_pairs, parse_file

LETTERS = "abéŐßжक़ि中😀#_-=.\"'\u00a0\u2028\x0c\x85"
FORMATS = ["conllu", "tabs", "spaces"]
TEXT_TRANSFORMS = [
    lambda text: text.rstrip("\n"),
    lambda text: "\n" + text.replace("\n\n", "\n\n\n"),
    lambda text: text.replace("\n", "  \n"),
    lambda text: text.replace("\n", "\r\n"),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: "\ufeff" + text,
]
COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".BZ2": bz2.compress, ".xz": lzma.compress}
NER_IN_COLUMN_4 = ColumnSpec((("ner", 4),))
deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=30)


def build_corpus_strategy(file_format):
    word = st.text(LETTERS, min_size=1, max_size=5)
    if file_format != "spaces":
        word |= st.builds("{} {}".format, st.sampled_from(["10", "é", "#"]), word)
    word = word.map(partial(unicodedata.normalize, "NFC"))
    label = st.sampled_from(["_", "O", "B-É", "nmod:poss", "#", "PRP$"])
    sentence = st.lists(st.tuples(word, label), min_size=1, max_size=6)
    # The layout is inferred from the first word, so it must not look like a comment.
    return st.lists(sentence, max_size=6).map(lambda rest: [[("first", "O")], *rest])


def format_corpus(corpus, file_format):
    def format_line(word_id, word, label):
        if file_format != "conllu":
            return ("\t" if file_format == "tabs" else " ").join([word, "x", "x", label])
        range_line = "1-2\tab" + "\t_" * 8 + "\n" if word == "#" else ""
        return f"{range_line}{word_id}\t{word}\t_\t{label}" + "\t_" * 6

    return "".join(
        f"# sent_id = {number}\n"
        + "".join(format_line(word_id, *token) + "\n" for word_id, token in enumerate(sentence, 1))
        + "\n"
        for number, sentence in enumerate(corpus)
    )


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("file_format", FORMATS)
@deterministic
@given(data=st.data())
def test_reader_round_trips_a_corpus_in_any_encoding_variant(directory, file_format, data):
    corpus = data.draw(build_corpus_strategy(file_format))
    text = format_corpus(corpus, file_format)
    for transform in TEXT_TRANSFORMS:
        text = transform(text) if data.draw(st.booleans()) else text
    suffix = data.draw(st.sampled_from(list(COMPRESSORS)))
    content = COMPRESSORS[suffix](text.encode())
    document = parse_file(directory, content, NER_IN_COLUMN_4, f"a.txt{suffix}")
    assert get_word_label_pairs(document) == corpus


@pytest.mark.parametrize("file_format", FORMATS)
@deterministic
@given(data=st.data())
def test_insert_predictions_changes_only_the_labels(directory, file_format, data):
    gold = data.draw(build_corpus_strategy(file_format))
    document = parse_file(directory, format_corpus(gold, file_format), NER_IN_COLUMN_4)
    corpus = Corpus({"train": [directory], "test": [directory]}, read_file=lambda _: document)
    predicted = [[(word, data.draw(st.sampled_from("PQ"))) for word, _ in s] for s in gold]
    labels = [label for sentence in predicted for _, label in sentence]
    suffix, text = insert_predictions(corpus.test_source, corpus.get_test_layout("ner"), labels)
    assert text == format_corpus(predicted, file_format)
    reparsed = parse_file(directory, text, NER_IN_COLUMN_4, f"predicted{suffix}")
    assert get_word_label_pairs(reparsed) == predicted


@pytest.mark.parametrize("file_format", FORMATS)
@deterministic
@given(data=st.data())
def test_reader_parses_a_corrupt_file_or_raises_user_error(directory, file_format, data):
    corpus = data.draw(build_corpus_strategy(file_format))
    content = bytearray(format_corpus(corpus, file_format).encode())
    for _ in range(3):
        index = data.draw(st.integers(0, len(content)))
        replacement = data.draw(
            st.sampled_from([b"", b"\t", b" ", b"\n", b"\r", b"#", b"\xff", b"1"])
        )
        content[index : index + 1] = replacement
    try:
        assert all(get_word_label_pairs(parse_file(directory, bytes(content), NER_IN_COLUMN_4)))
    except UserError as error:
        assert ", line " in str(error)
