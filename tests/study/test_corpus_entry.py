"""The keys of a corpus entry."""

import pytest

from harness.datasets.reading import read_corpora
from harness.errors import UserError
from harness.study.corpus_contexts import CorpusContexts
from harness.study.load import load_study
from tests.support.helpers import write_study, write_treebank


@pytest.fixture
def directory(tmp_path):
    write_treebank(tmp_path / "bank")
    (tmp_path / "names.txt").write_text("".join(f"w{i} B-PER\nis O\n\n" for i in range(30)))
    return tmp_path


def read_entries(directory, corpora, data_directory=None):
    study = load_study(str(write_study(directory, corpora=corpora)), data_directory)
    return read_corpora(study.corpus_specs, keep_subtypes=False)


def test_auxiliary_corpus_is_read_once_and_shared_by_folds_and_resampled_splits(directory):
    corpora = "[{path: names.txt, columns: {ner: 2}, auxiliary: bank}, bank]"
    path = write_study(directory, corpora=corpora, grids="[{folds: 3}, {resample: true}]")
    study = load_study(str(path))
    names_spec, bank_spec = study.corpus_specs[:2]
    assert names_spec.auxiliary == bank_spec
    contexts = CorpusContexts(study)
    folds, resampled = (contexts.get_by_fold("names", grid, seed=1) for grid in study.grids)
    assert folds[1].auxiliary is resampled[0].auxiliary is contexts.by_name["bank"]
    assert contexts.by_name["names"].corpus.get_examples("test", "ner")[0].labels == ("B-PER", "O")


def test_file_shared_by_two_corpora_is_read_once(directory):
    corpora = read_entries(directory, "[bank, {name: part, path: bank, use: [test, dev]}]")
    assert corpora["part"][1].documents[0] is corpora["bank"][1].documents[1]
    assert corpora["part"][1].splits.description == "official test, dev divided 90/10"


def test_family_and_script_default_to_those_of_the_language(directory):
    entries = "[{path: bank, language: hi, script: Latin, text: names.txt}, names.txt]"
    (hindi, _), (unknown, _) = read_entries(directory, entries).values()
    assert (hindi.family, hindi.script) == ("Indo-European/Indic", "Latin")
    assert hindi.text_files == [directory / "names.txt"]
    assert (unknown.family, unknown.script, unknown.vectors_file) == ("", "", None)


def test_directory_that_names_the_release_is_preferred_under_data(directory):
    write_treebank(directory / "data/ud/UD_Tamil-TTB", train=50)
    write_treebank(directory / "data/old/ud-treebanks-v2.6/UD_Tamil-TTB", train=20)
    for entry, size in [("UD_Tamil-TTB", 50), ("[{name: UD_Tamil-TTB, release: r2.6}]", 20)]:
        assert (
            len(read_entries(directory, entry, directory / "data")["UD_Tamil-TTB"][1].splits.train)
            == size
        )


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{path: bank, use: tset}", "did you mean 'test'"),
        ("{path: bank/dev.conllu, use: train}", "no train split to use, only dev"),
        ("{path: bank, release: r2.6}", "give no files with it"),
        ("{name: UD_Tamil-TTB, release: ../x}", "should have only letters"),
        ("{path: bank, columns: {ner: 0}}", "a column number from 1"),
        ("{path: bank, columns: {ner: 11}}", "there is no column 11"),
        ("{path: bank, auxiliary: ./nowhere}", "nowhere does not exist"),
        (
            "{path: names.txt, auxiliary: {path: bank, auxiliary: bank}}",
            "cannot have an auxiliary corpus",
        ),
        ("{path: bank, vectors: nowhere.vec}", "nowhere.vec does not exist"),
        ("{path: bank, text: bank}", "is a directory"),
    ],
)
def test_invalid_entry_raises_a_specific_error(directory, entry, message):
    with pytest.raises(UserError, match=message):
        read_entries(directory, f"[{entry}]")
