import pytest

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.errors import UserError
from tests.support.corpora import format_conllu_line, parse_conllu
from tests.support.helpers import build_test_plan, edit_column, write_treebank

FORM_COLUMN = 1


def test_describe_missing_labels_reports_file_line_and_reason(tmp_path):
    parse_conllu(tmp_path, "# text = a\n" + format_conllu_line(1, "a"))
    corpus = Corpus(find_files(tmp_path))
    assert corpus.get_examples("test", "ner")[0].labels == ("_",)
    assert "file.conllu, line 2 to the end: column 5 (xpos) holds only _" in (
        corpus.describe_missing_labels("xpos")
    )
    assert "file.conllu, line 2: no column is known to hold ner" in corpus.describe_missing_labels(
        "ner"
    )


def test_corpus_drops_deprel_subtypes_unless_keep_subtypes_is_set(tmp_path):
    files = find_files(write_treebank(tmp_path))
    for keep_subtypes in (False, True):
        examples = Corpus(files, keep_subtypes=keep_subtypes).get_examples("train", "deprel")
        assert any(":" in label for e in examples for label in e.labels) == keep_subtypes


def test_corpus_requires_a_upos_column_in_all_files_or_none(tmp_path):
    (tmp_path / "train.tsv").write_text("a\tDET\n")
    (tmp_path / "test.tsv").write_text("a\tDT\n")
    with pytest.raises(UserError, match=r"test\.tsv, line 1: no column is known to hold upos"):
        Corpus(find_files(tmp_path))


@pytest.mark.parametrize(("split", "unmasked_count"), [("train", 0), ("dev", 0), ("test", 5)])
def test_corpus_rejects_a_file_whose_forms_are_mostly_underscores(tmp_path, split, unmasked_count):
    path = write_treebank(tmp_path / "bank") / f"{split}.conllu"
    edit_column(
        path,
        FORM_COLUMN,
        lambda forms: [f if i < unmasked_count else "_" for i, f in enumerate(forms)],
    )
    with pytest.raises(UserError, match=rf"{split}\.conllu: \d+ of \d+ word forms are _"):
        build_test_plan(tmp_path)


def test_corpus_accepts_a_few_underscores_and_reports_masked_sentences(tmp_path, caplog):
    path = write_treebank(tmp_path / "bank") / "train.conllu"
    edit_column(
        path, FORM_COLUMN, lambda forms: [f if i % 10 else "_" for i, f in enumerate(forms)]
    )
    assert build_test_plan(tmp_path).cells
    assert "word form" not in caplog.text
    with path.open("a") as file:
        file.write("".join(f"{i}\t_\t_\tX\t_\t_\t0\troot\t_\t_\n" for i in (1, 2)))
    assert build_test_plan(tmp_path).cells
    assert "every word form is _ in 1 of 61 sentences" in caplog.text
