import pytest

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.corpora.predictions import insert_predictions
from harness.corpora.sentences import ColumnSpec
from tests.support.corpora import (
    format_conllu_line,
    get_word_label_pairs,
    parse_conllu,
    parse_file,
    tag_text,
)


def test_insert_predictions_preserves_ranges_and_empty_nodes(tmp_path):
    text = (
        "# text = del\n"
        + format_conllu_line("1-2", "del")
        + format_conllu_line(1, "de")
        + format_conllu_line("1.1", "e")
        + format_conllu_line(2, "el")
    )
    (sentence,) = parse_conllu(tmp_path, text)
    assert sentence.words == ("de", "el")
    expected = text.replace("\tde\t_\tX", "\tde\t_\tADP").replace("\tel\t_\tX", "\tel\t_\tDET")
    corpus = Corpus({"test": [tmp_path / "file.conllu"]})
    result = insert_predictions(corpus.test_source, corpus.get_test_layout("upos"), ["ADP", "DET"])
    assert result == (".conllu", expected + "\n")


def test_insert_predictions_preserves_the_lines_of_conll_2003(tmp_path):
    text = "-DOCSTART- -X- -X- O\n\n# sent_id = 1\n# SYM I-NP O\nOslo NNP I-NP B-LOC\n\n"
    column_spec = ColumnSpec((("ner", 4),))
    document = parse_file(tmp_path, text, column_spec)
    assert get_word_label_pairs(document) == [[("#", "O"), ("Oslo", "B-LOC")]]
    corpus = Corpus({"test": [document.path]}, read_file=lambda _: document)
    result = insert_predictions(corpus.test_source, corpus.get_test_layout("ner"), ["O", "B-PER"])
    assert result == (".txt", text.replace("B-LOC", "B-PER"))


def test_insert_predictions_unifies_files_of_different_layouts(tmp_path):
    (tmp_path / "train.tsv").write_text("".join(f"a{i}\tDT\tDET\n\n" for i in range(50)))
    (tmp_path / "test.txt").write_text("".join(f"b{i} NOUN\n\n" for i in range(50)))
    corpus = Corpus(find_files(tmp_path), resplit=True)
    _, text = insert_predictions(corpus.test_source, corpus.get_test_layout("upos"), ["X"] * 10)
    expected = [[(example.words[0], "X")] for example in corpus.test_text]
    assert get_word_label_pairs(parse_file(tmp_path, text, ColumnSpec()), "upos") == expected


@pytest.mark.parametrize("padding", ["", "\t", " \t"])
def test_tag_stream_aligns_labels_with_lines_across_batches(monkeypatch, padding):
    monkeypatch.setattr("harness.corpora.stream.BATCH_WORD_COUNT", 7)
    rows = (padding + f"w{i}\t{{0}}{{1}}\tx\r\n" + "\n" * (i % 3) for i in range(200))
    rows = [(row.format("_", ""), row.format("w", i)) for i, row in enumerate(rows)]
    source, expected = map("".join, zip(*rows, strict=True))
    assert tag_text(source, lambda text: text, "columns", word_column=1, column=2) == expected
