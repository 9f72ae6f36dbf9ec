"""The data, dependencies and job ids of the built-in methods."""

import random

import pytest

from harness.corpora.sentences import Example
from harness.errors import UserError
from harness.jobs.lesson import Lesson
from harness.methods.built_in import META_LEARNERS, METHODS
from harness.methods.self_training import TransductiveFreqBin
from harness.training import trainer
from tests.support.helpers import (
    build_test_plan,
    edit_column,
    get_cell_jobs,
    run_job_in_process,
    write_treebank,
)

UPOS, XPOS, DEPREL = 3, 4, 7
METHOD_NAMES = [name for name in METHODS if name not in META_LEARNERS]
EVERY_METHOD = f"[{', '.join(METHOD_NAMES)}]"


@pytest.fixture
def treebank(tmp_path):
    return write_treebank(tmp_path / "bank", train=30, dev=5, test=8)


def plan_method_jobs(directory, **keys):
    plan = build_test_plan(directory, **{"methods": EVERY_METHOD, "settings": "{epochs: 2}"} | keys)
    return {cell.method: job for cell, job in get_cell_jobs(plan).items()}


def get_words(examples):
    return [example.words for example in examples]


@pytest.mark.parametrize(
    ("method", "main", "auxiliary", "with_test", "silver_tagger_size"),
    [
        ("single", 10, None, False, None),
        ("mtl", 10, 10, False, None),
        ("aux-st", 10, 10, True, 30),
        ("aux-st-ceiling", 10, 10, True, None),
        ("extra-aux", 10, 18, False, None),
        ("extra-main", 18, 10, False, None),
        ("freqbin", 10, 10, False, None),
        ("aux-st-freqbin", 10, 10, True, None),
        ("mtl-vectors", 10, 10, False, None),
        ("mtl-test-vectors", 10, 10, False, None),
        ("aux-st-matched", 10, 10, True, 10),
        ("mtl-full-aux", 10, 30, False, None),
        ("aux-st-full", 10, 30, True, 30),
    ],
)
def test_each_method_trains_on_the_expected_sentences(
    treebank, monkeypatch, method, main, auxiliary, with_test, silver_tagger_size
):
    training_data = []

    class RecordingTrainer(trainer.Trainer):
        def __init__(self, spec, data, device):
            training_data.append({task: get_words(examples) for task, examples in data.items()})
            super().__init__(spec, data, device)

    monkeypatch.setattr(trainer, "Trainer", RecordingTrainer)
    order = get_words(plan_method_jobs(treebank.parent, sizes="all")["single"].spec.data["deprel"])
    job = plan_method_jobs(treebank.parent)[method]
    run_job_in_process(job)

    expected = {"deprel": order[:main]}
    if auxiliary:
        test = get_words(job.gold) if with_test else []
        expected["frequency bin" if "freqbin" in method else "upos"] = order[:auxiliary] + test
    assert training_data == [{"upos": order[:silver_tagger_size]}] * bool(silver_tagger_size) + [
        expected
    ]


def test_shuffled_test_labels_change_only_the_predictions_of_aux_st_ceiling(treebank):
    def predict_labels():
        return {m: run_job_in_process(job) for m, job in plan_method_jobs(treebank.parent).items()}

    before = predict_labels()
    for column in (UPOS, XPOS, DEPREL):
        edit_column(treebank / "test.conllu", column, lambda v: random.Random(0).sample(v, len(v)))
    after = predict_labels()
    assert [method for method in METHOD_NAMES if before[method] != after[method]] == [
        "aux-st-ceiling"
    ]


def test_single_never_predicts_a_label_that_only_the_test_set_has(treebank):
    edit_column(treebank / "test.conllu", UPOS, lambda values: ["NEW"] * len(values))
    predictions = run_job_in_process(plan_method_jobs(treebank.parent, tasks="upos")["single"])
    assert "NEW" not in {label for labels in predictions for label in labels}


def test_transductive_freqbin_labels_words_by_log_frequency():
    main = [Example.of(("a",) * 8 + ("b",) * 3 + ("c",) * 2)]
    lesson = Lesson("deprel", {"deprel": main}, [], [("a", "b", "c", "unseen")], [], 1, train=dict)
    _, binned = TransductiveFreqBin().train(lesson)["frequency bin"]
    assert binned.labels == ("2", "1", "0", "0")


def test_silver_tagger_is_the_upos_job_of_its_corpus_and_seed(treebank):
    plan = build_test_plan(
        treebank.parent,
        tasks="[upos, xpos, deprel]",
        methods="[single, aux-st, aux-st-full]",
        sizes="[10, all]",
        seeds="[1, 2]",
    )
    taggers = {
        dependency.id
        for job in get_cell_jobs(plan).values()
        for dependency in job.dependencies.values()
    }
    upos = {j.id for c, j in get_cell_jobs(plan).items() if (c.task, c.size) == ("upos", "all")}
    assert len(taggers) == 2
    assert taggers == upos
    assert set(plan.jobs) == {job.id for job in get_cell_jobs(plan).values()}


def test_planner_skips_cells_that_lack_data(treebank):
    edit_column(treebank / "train.conllu", XPOS, lambda values: ["_"] * len(values))
    plan = build_test_plan(
        treebank.parent, tasks="[upos, xpos, deprel]", methods="[mtl, extra-main]", sizes="[25, 31]"
    )
    assert [(c.task, c.method, c.size) for c in plan.cells] == [("deprel", "mtl", 25)]
    reasons = {(c.task, c.method, c.size): reason for c, reason in plan.skipped.items()}
    assert reasons["deprel", "mtl", 31] == "too few training sentences: 30 of 31"
    assert reasons["deprel", "extra-main", 25] == "too few training sentences: 30 of 33"
    assert "also the auxiliary task" in reasons["upos", "mtl", 25]
    assert "train.conllu" in reasons["xpos", "mtl", 25]


def find_changed_methods(edit, directory):
    before = plan_method_jobs(directory)
    edit()
    return {m for m, job in plan_method_jobs(directory).items() if job.id != before[m].id}


def replace_first_label(label):
    return lambda values: [label, *values[1:]]


@pytest.mark.parametrize(
    ("file", "column", "affected"),
    [
        ("test", DEPREL, set(METHOD_NAMES)),
        ("test", UPOS, {"aux-st-ceiling"}),
        ("dev", UPOS, {"aux-st", "aux-st-matched", "aux-st-full"}),
        ("train", XPOS, set()),
        # Seed 1 puts the first training sentence after the first 18.
        ("train", DEPREL, set()),
        ("train", UPOS, {"aux-st", "mtl-full-aux", "aux-st-full"}),
    ],
)
def test_edited_label_changes_only_the_job_ids_of_affected_methods(
    treebank, file, column, affected
):
    def edit_label():
        edit_column(treebank / f"{file}.conllu", column, replace_first_label("new"))

    assert find_changed_methods(edit_label, treebank.parent) == affected


def test_job_id_depends_on_settings_and_seed_but_not_on_paths(treebank):
    def get_job_id(**keys):
        return plan_method_jobs(treebank.parent, **keys)["aux-st"].id

    original = get_job_id()
    assert original == get_job_id(settings="{epochs: 2, patience: 5}")
    others = {
        get_job_id(settings="{epochs: 3}"),
        get_job_id(seeds=2),
        get_job_id(dev_size=2),
        original,
    }
    assert len(others) == 4
    treebank.rename(treebank.with_name("moved"))
    assert get_job_id(corpora="./moved") == original


def test_only_mtl_test_vectors_trains_vectors_on_test_text(treebank):
    jobs = plan_method_jobs(treebank.parent)
    train = get_words(jobs["mtl-full-aux"].spec.data["upos"])
    for method, test_text in (
        ("mtl-vectors", []),
        ("mtl-test-vectors", get_words(jobs["mtl"].gold)),
    ):
        vector_words = run_job_in_process(jobs[method].vectors).names["words"]
        assert set(vector_words) == {word for sentence in train + test_text for word in sentence}


def test_auxiliary_corpus_provides_no_test_sentence(treebank):
    edit_column(treebank / "test.conllu", UPOS, lambda values: ["_"] * len(values))
    # The auxiliary corpus is the sample that the bank's sentences were taken from.
    jobs = plan_method_jobs(treebank.parent, corpora="[{path: bank, auxiliary: sample-english}]")
    assert set(METHOD_NAMES) - set(jobs) == {"aux-st-ceiling"}
    tested = set(get_words(jobs["mtl"].gold))
    tagger = jobs["aux-st"].silver_tagger
    assert set(get_words(tagger.spec.target_text)) == tested
    assert 90 < len(tagger.spec.data["upos"]) < 104
    assert not tested & set(get_words(tagger.spec.data["upos"]))
    assert len(jobs["mtl"].spec.data["upos"]) == 10
    assert list(map(len, run_job_in_process(jobs["aux-st"]))) == [
        len(e.words) for e in jobs["mtl"].gold
    ]


def test_folds_test_every_sentence_once(treebank):
    jobs = get_cell_jobs(build_test_plan(treebank.parent, folds=4, sizes="all")).values()
    tested = [sentence for job in jobs for sentence in get_words(job.gold)]
    assert len(tested) == len(set(tested)) == 43
    for job in jobs:
        assert not set(get_words(job.gold)) & set(
            get_words([*job.spec.data["deprel"], *job.spec.dev])
        )


def test_silver_tagger_of_an_auxiliary_corpus_has_no_test_sentence_in_dev(treebank):
    corpora = "[{name: swapped, train: bank/test.conllu, test: bank/dev.conllu, auxiliary: ./bank}]"
    tagger = plan_method_jobs(treebank.parent, corpora=corpora, sizes=5)["aux-st"].silver_tagger
    assert not tagger.spec.dev


def test_planner_rejects_a_typo_among_span_labels(tmp_path):
    text = "".join(f"Ann{i} B-PER\nsings {'o' if i < 3 else 'O'}\n\n" for i in range(60))
    (tmp_path / "people.txt").write_text(text)
    corpora = "[{path: people.txt, columns: {ner: 2}}]"
    with pytest.raises(UserError, match=r"people\.txt, line 2: 'o' is no span label"):
        build_test_plan(tmp_path, corpora=corpora, tasks="ner", methods="single")
