"""Test sentences that occur in a meta-learning source or in a `text` file."""

import pytest

from harness.study.load import build_study
from harness.workflows.train_tagger import plan_single_cell
from tests.support.helpers import (
    build_test_plan,
    get_cell_jobs,
    read_sample_sentences,
    write_treebank,
)
from tests.support.searches import collect_read_sentences, plan_test_searches

META_LEARNING = {"tasks": "upos", "models": "residual-crf", "methods": "maml"}
FEW_SHOT = {"few_shot": "true", "sizes": None}


def get_words(examples):
    return {example.words for example in examples}


def get_vector_text(job):
    return get_words(job.vectors.spec.text)


def append_sentences(path, sentences):
    with path.open("a", encoding="utf-8") as file:
        file.writelines(sentences)


def write_raw_text(path, sentences):
    path.write_text("".join(" ".join(words) + "\n" for words in sentences), encoding="utf-8")


@pytest.fixture
def directory(tmp_path):
    """Write the target `bank` with 100 test sentences, and the source `source`."""
    write_treebank(tmp_path / "bank", train=20, test=100)
    write_treebank(tmp_path / "source", "dutch", train=30)
    return tmp_path


@pytest.mark.parametrize("keys", [{}, {"source_sizes": "{source: [29]}"}, FEW_SHOT | {"ways": 1}])
def test_test_sentences_are_removed_from_a_source_and_its_vectors(directory, keys):
    append_sentences(directory / "source/train.conllu", read_sample_sentences()[:3])
    (job,) = get_cell_jobs(
        build_test_plan(directory, sources="./source", **META_LEARNING | keys)
    ).values()
    initialization = job.initialization
    assert not collect_read_sentences(initialization) & get_words(job.gold)
    assert len(initialization.spec.sources[0]) == (29 if "source_sizes" in keys else 30)


def test_train_removes_test_sentences_from_a_source(directory):
    append_sentences(directory / "source/train.conllu", read_sample_sentences()[:3])
    keys = {"corpora": str(directory / "bank"), "sources": str(directory / "source"), "seeds": 1}
    (job,) = get_cell_jobs(
        plan_single_cell(build_study(META_LEARNING | keys, "train", None), ())
    ).values()
    assert not collect_read_sentences(job.initialization) & get_words(job.gold)


def test_test_sentences_are_removed_from_the_raw_text_of_a_source(directory):
    (job,) = get_cell_jobs(build_test_plan(directory, sources="./source", **META_LEARNING)).values()
    write_raw_text(directory / "raw.txt", get_words(job.gold))
    plan = build_test_plan(directory, sources="[{path: source, text: raw.txt}]", **META_LEARNING)
    assert job.id in plan.jobs


def test_only_the_target_with_an_overlap_gets_a_separate_initialization(directory):
    append_sentences(directory / "source/train.conllu", read_sample_sentences()[:3])
    corpora = "[sample-hindi, ./bank, sample-marathi]"
    keys = META_LEARNING | FEW_SHOT | {"ways": 1}
    jobs = get_cell_jobs(build_test_plan(directory, corpora=corpora, sources="./source", **keys))
    hindi, english, marathi = (job.initialization for job in jobs.values())
    assert hindi is marathi
    assert [len(initialization.spec.sources[0]) for initialization in (hindi, english)] == [33, 30]


def test_no_held_out_target_of_a_few_shot_split_is_meta_trained_on(tmp_path):
    languages = ["english", "dutch", "hindi", "marathi"]
    for language in languages:
        path = write_treebank(tmp_path / language, language, train=20, test=100) / "train.conllu"
        append_sentences(
            path, [read_sample_sentences(other)[0] for other in languages if other != language]
        )
    corpora = f"[{', '.join(languages)}]"
    jobs = get_cell_jobs(build_test_plan(tmp_path, corpora=corpora, **META_LEARNING | FEW_SHOT))
    assert len(jobs) == 2
    for job in jobs.values():
        assert not collect_read_sentences(job.initialization) & get_words(job.gold)


def test_tuning_reads_no_test_sentence_from_a_source(directory):
    append_sentences(directory / "source/train.conllu", read_sample_sentences()[:2])
    append_sentences(directory / "source/dev.conllu", read_sample_sentences()[2:4])
    keys = META_LEARNING | {"sources": "[./source, sample-hindi]", "sizes": "all"}
    (job,) = get_cell_jobs(build_test_plan(directory, **keys)).values()
    (search,) = plan_test_searches(directory, **keys)
    assert len(search.jobs) == 2
    for trial_job in search.jobs:
        assert not collect_read_sentences(trial_job) & get_words(job.gold)


@pytest.fixture
def corpus_with_text(tmp_path):
    """Provide a corpus entry whose `text` file has every sentence of the corpus, and one more."""
    write_treebank(tmp_path / "bank")
    (planned,) = build_test_plan(tmp_path).cells.values()
    sentences = [sentence.words for sentence in planned.seeded_corpus.context.corpus.sentences]
    write_raw_text(tmp_path / "raw.txt", [*sentences, ("a", "quokka")])
    return "[{path: bank, text: raw.txt}]"


@pytest.mark.parametrize(
    "keys",
    [
        {"methods": "mtl-vectors"},
        {"with_vectors": "true", "resample": "true", "seeds": "[1, 2]"},
        {"models": "residual-crf", "folds": 3},
    ],
)
def test_test_sentences_are_removed_from_raw_text(tmp_path, corpus_with_text, keys):
    for job in get_cell_jobs(build_test_plan(tmp_path, corpora=corpus_with_text, **keys)).values():
        assert ("a", "quokka") in get_vector_text(job)
        assert not get_vector_text(job) & get_words(job.gold)


def test_a_transductive_method_keeps_the_whole_raw_text(tmp_path, corpus_with_text):
    plan = build_test_plan(tmp_path, corpora=corpus_with_text, methods="mtl-test-vectors")
    (job,) = get_cell_jobs(plan).values()
    assert len(job.vectors.spec.text) == 60 + 81 + 10


def test_tuning_reads_no_test_sentence_from_raw_text(tmp_path, corpus_with_text):
    keys = {"corpora": corpus_with_text, "methods": "[mtl-vectors, mtl-test-vectors]"}
    test_sentences = get_words(
        next(iter(get_cell_jobs(build_test_plan(tmp_path, **keys)).values())).gold
    )
    inductive, transductive = (search.jobs[0] for search in plan_test_searches(tmp_path, **keys))
    assert not get_vector_text(inductive) & (test_sentences | get_words(inductive.gold))
    assert not get_vector_text(transductive) & test_sentences


def test_tuning_reads_no_test_sentence_from_the_vectors_of_an_auxiliary_corpus(tmp_path):
    write_treebank(tmp_path / "bank")
    corpora = "[{path: bank, auxiliary: sample-english}]"
    keys = {"corpora": corpora, "methods": "aux-st", "with_vectors": "true"}
    (job,) = get_cell_jobs(build_test_plan(tmp_path, **keys)).values()
    (search,) = plan_test_searches(tmp_path, **keys)
    assert not collect_read_sentences(search.jobs[0]) & get_words(job.gold)


@pytest.mark.parametrize("line", ["Pay 10 000 now .", "Pay 10\u00a0000 now.", "pay 10 000 now ."])
def test_raw_text_matches_regardless_of_white_space_and_case(tmp_path, line):
    directory = write_treebank(tmp_path / "bank")
    words = enumerate(["Pay", "10 000", "now", "."], start=1)
    rows = [f"{index}\t{word}\t_\tX\t_\t_\t0\troot\t_\t_\n" for index, word in words]
    append_sentences(directory / "test.conllu", rows)
    (tmp_path / "raw.txt").write_text(f"{line}\n", encoding="utf-8")
    with_text = build_test_plan(
        tmp_path, corpora="[{path: bank, text: raw.txt}]", methods="mtl-vectors"
    )
    assert list(with_text.jobs) == list(build_test_plan(tmp_path, methods="mtl-vectors").jobs)
