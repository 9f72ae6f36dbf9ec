"""Checks on real treebanks, which run when HARNESS_TEST_DATA is set."""

import lzma

import pandas as pd
import pytest

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.corpora.formats.reader import read_document
from harness.datasets.catalogue import get_catalogue, get_languages
from tests.support.helpers import run_harness, write_study
from tests.support.ud_scorer import compute_official_counts


@pytest.fixture
def manifest(real_data):
    return pd.read_csv(real_data / "manifest.tsv", sep="\t", na_values="-")


def test_reader_matches_the_counts_of_the_manifest(real_data, manifest):
    files = manifest.dropna(subset="words")
    assert len(files) > 180
    for file in files.itertuples():
        document = read_document(real_data / file.path)
        sentences = document.sentences
        assert sum(len(sentence.words) for sentence in sentences) == file.words, file.path
        assert pd.isna(file.sentences) or len(sentences) == file.sentences, file.path
        if file.path.startswith("pmb"):
            tags = {tag for sentence in sentences for tag in sentence.labels["semtag"]}
            assert all(len(tag) == 3 and tag.isupper() for tag in tags), file.path
        else:
            assert "upos" in document.layout.tasks, file.path


def test_catalogue_agrees_with_the_manifest(manifest):
    for file in manifest[manifest["path"].str.fullmatch(r"ud/.*\.conllu\.xz")].itertuples():
        entry = get_catalogue()[file.path.split("/")[1]]
        language = get_languages()[entry["language"]]
        assert (entry["release"], entry["licence"]) == (file.tag_or_commit, file.licence)
        assert (language["family"], language["script"]) == (file.family_genus, file.script)


def test_pmb_release_documents_have_the_words_of_their_token_files(real_data):
    release = real_data / "pmb/formats/pmb-4.0.0"
    tokens = [file.read_text("utf-8").splitlines() for file in sorted(release.rglob("*.tok.off"))]
    expected = [tuple("~".join(line.split()[3:]) for line in lines) for lines in tokens]
    assert [s.words for s in Corpus(find_files(release)).sentences] == expected


def test_transductive_study_plans_86_combinations(real_data, tmp_path):
    smaller = "--set=seeds=1", "--set=sizes=100"
    output = run_harness(
        "run-grid", "transductive", "--dry-run", "--data", real_data, *smaller, cwd=tmp_path
    )
    assert "86 language–task combinations" in output


def test_bhojpuri_test_split_is_disjoint_from_train_and_dev(real_data):
    splits = Corpus(find_files(real_data / "ud/UD_Bhojpuri-BHTB")).splits
    assert not {s.words for s in splits.test} & {s.words for s in splits.train + splits.dev}
    assert len(splits.test) == pytest.approx(35.7, abs=1)


def test_accuracy_matches_the_official_scorer_with_multiword_tokens(real_data, tmp_path):
    study = write_study(
        tmp_path, corpora="UD_French-ParTUT", tasks="[upos, deprel]", methods="single", sizes=50
    )
    run_harness("run-grid", study, "--data", real_data, "--out=out", cwd=tmp_path)
    run_harness("report", "--out=out", "--predictions", cwd=tmp_path)
    (compressed,) = real_data.glob("ud/UD_French-ParTUT/*-test.conllu.xz")
    (gold := tmp_path / "gold.conllu").write_bytes(lzma.decompress(compressed.read_bytes()))
    cells = pd.read_csv(tmp_path / "out/tables/cells.csv")
    assert len(cells) == 2
    for cell in cells.itertuples():
        predicted = tmp_path / f"out/predictions/{cell.job}.conllu"
        assert compute_official_counts(gold, predicted, cell.task) == (cell.correct, cell.words)
