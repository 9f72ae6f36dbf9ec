"""Seeded property tests: each format is read, tagged and exported without loss."""

import gzip
import itertools
import random
import sys
import tracemalloc
import unicodedata

import pytest

from harness.corpora.corpus import Corpus
from harness.corpora.formats.reader import read_document
from harness.corpora.predictions import insert_predictions, resolve_output_columns, tag_stream
from harness.corpora.stream import open_stream
from harness.errors import UserError
from tests.support.corpora import get_word_label_pairs, parse_file
from tests.support.corpus_writers import SPACE_SEPARATED, WRITERS, get_column_spec

SEED_COUNT = 12
UNUSUAL_WORDS = [
    *"#\",;|/_*[]{}'=\\-",
    *("##", "#tag", '""', '"a"', "1", "2", "1-2", "2.5", "3,5", "1/2", "word", "tag", "O", "NA"),
    *("null", "=A1", "de:x", "->", "['a']", "café", "Őr", "жук", "क़ि", "中", "😀"),
]
TEXT_TRANSFORMS = [
    lambda text: text.rstrip("\r\n"),
    lambda text: text + "\n\n",
    lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n"),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: "\ufeff" + text,
]


def generate_labels(rng, count):
    labels = []
    while len(labels) < count:
        span_type = rng.choice(["PER", "LOC"])
        labels += rng.choice(
            [["O"], ["O"], [f"B-{span_type}"], [f"B-{span_type}", f"I-{span_type}"]]
        )
    return labels[:count]


def generate_corpus(rng, name, sentence_count=25):
    unusual_words = UNUSUAL_WORDS + ["New York", "10 000"] * (name not in SPACE_SEPARATED)
    unusual_words = [unicodedata.normalize("NFC", word) for word in unusual_words]

    def generate_word():
        letters = rng.choices("abcdeKLM", k=rng.randint(2, 6))
        return rng.choice(unusual_words) if rng.random() < 0.3 else "".join(letters)

    lengths = [rng.randint(1, 9) for _ in range(sentence_count)]
    return [[(generate_word(), label) for label in generate_labels(rng, n)] for n in lengths]


def write_random_file(directory, name, seed):
    """Return a random corpus, and its `Document` after it is saved in a random way."""
    rng = random.Random(seed)
    corpus = generate_corpus(rng, name)
    content, column_spec = WRITERS[name](corpus), get_column_spec(name)
    if isinstance(content, str):
        for transform in TEXT_TRANSFORMS:
            content = transform(content) if rng.random() < 0.4 else content
        if rng.random() < 0.3:
            content, name = gzip.compress(content.encode()), f"{name}.gz"
    return corpus, parse_file(directory, content, column_spec, name)


def replace_labels(corpus, seed):
    rng = random.Random(-seed - 1)
    return [list(zip([w for w, _ in s], generate_labels(rng, len(s)), strict=True)) for s in corpus]


@pytest.mark.parametrize("name", WRITERS)
def test_reader_returns_the_written_corpus(tmp_path, name):
    for seed in range(SEED_COUNT):
        corpus, document = write_random_file(tmp_path, name, seed)
        assert get_word_label_pairs(document) == corpus, seed
        assert document.span_tasks[-1] == "ner"


@pytest.mark.parametrize("name", WRITERS)
def test_insert_predictions_writes_the_format_that_was_read(tmp_path, name):
    for seed in range(SEED_COUNT // 3):
        gold, document = write_random_file(tmp_path, name, seed)
        files = {"train": [tmp_path], "test": [tmp_path]}
        corpus = Corpus(files, read_file=lambda _, document=document: document)
        expected = replace_labels(gold, seed)
        labels = [label for sentence in expected for _, label in sentence]
        suffix, content = insert_predictions(
            corpus.test_source, corpus.get_test_layout("ner"), labels
        )
        actual = parse_file(tmp_path, content, get_column_spec(name), f"predicted{suffix}")
        assert get_word_label_pairs(actual) == expected, seed
        assert (actual.layout.format, actual.header) == (document.layout.format, document.header)


@pytest.mark.parametrize("name", WRITERS)
def test_tag_stream_sees_the_words_of_the_reader_and_keeps_the_format(tmp_path, monkeypatch, name):
    monkeypatch.setattr("harness.corpora.stream.BATCH_WORD_COUNT", 20)
    for seed in range(SEED_COUNT // 3):
        gold, document = write_random_file(tmp_path, name, seed)
        expected = replace_labels(gold, seed)
        remaining = iter(expected)

        def tag_batch(sentences, remaining=remaining):
            batch = list(itertools.islice(remaining, len(sentences)))
            assert list(map(list, sentences)) == [[word for word, _ in s] for s in batch]
            return [[label for _, label in sentence] for sentence in batch]

        requested = {"misc.conllu": "MISC.name", "plus.cupt": "PROJECT:NE"}.get(name)
        with open_stream(document.path, None) as source:
            columns = resolve_output_columns("ner", source, requested)
            content = b"".join(tag_stream(source, tag_batch, columns))
        column_spec = get_column_spec(name)._replace(is_prediction=True)
        actual = parse_file(tmp_path, content, column_spec, f"tagged-{name}")
        assert get_word_label_pairs(actual) == expected, seed
        assert actual.layout.format == document.layout.format


@pytest.mark.parametrize("name", WRITERS)
def test_reader_parses_a_corrupt_file_or_raises_user_error(tmp_path, name):
    for seed in range(SEED_COUNT):
        rng = random.Random(seed)
        content = WRITERS[name](generate_corpus(rng, name, sentence_count=rng.randint(1, 4)))
        content = bytearray(content if isinstance(content, bytes) else content.encode())
        for _ in range(3):
            index = rng.randrange(len(content) + 1)
            content[index : index + 1] = rng.choice(
                [b"", *(bytes([b]) for b in b'\t \n\r#",1\xff')]
            )
        try:
            assert parse_file(tmp_path, bytes(content), get_column_spec(name), name).sentences
        except UserError as error:
            assert str(error).startswith(str(tmp_path / name))


@pytest.mark.parametrize(
    "name",
    ["tabs.txt", "misc.conllu", "ids.csv", "records.parquet", "slashes.txt", "webanno.tsv"],
)
def test_reader_call_count_and_memory_grow_linearly(tmp_path, name):
    def measure_cost(sentence_count):
        corpus = [[(f"w{i}x{j}", "B-PER") for j in range(8)] for i in range(sentence_count)]
        path = parse_file(tmp_path, WRITERS[name](corpus), get_column_spec(name), name).path
        calls = itertools.count()
        tracemalloc.start()
        sys.setprofile(lambda *_: next(calls))
        try:
            read_document(path, get_column_spec(name))
            return next(calls), tracemalloc.get_traced_memory()[1]
        finally:
            sys.setprofile(None)
            tracemalloc.stop()

    for small, large in zip(measure_cost(150), measure_cost(900), strict=True):
        assert large < 9 * small  # not 6, as a dictionary grows in steps
