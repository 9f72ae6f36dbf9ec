"""The data that the planner gives to meta-learning cells."""

import itertools
from dataclasses import replace

import pytest

from harness.errors import UserError
from harness.methods.built_in import META_LEARNERS, METHODS
from tests.support.helpers import (
    build_test_plan,
    get_cell_jobs,
    read_sample_sentences,
    run_job_in_process,
    write_treebank,
)
from tests.support.models import parametrize_meta_model

LANGUAGES = ["english", "dutch", "hindi", "marathi"]
SAMPLES = f"[{', '.join(f'sample-{language}' for language in LANGUAGES)}]"
FEW_SHOT = {"few_shot": "true", "sizes": None}


def build_meta_plan(directory, **keys):
    defaults = {"corpora": SAMPLES, "tasks": "upos", "models": "residual-crf", "methods": "maml"}
    return build_test_plan(directory, **defaults | keys)


def get_sentences(examples):
    return {example.words for example in examples}


def get_source_sentences(job):
    return get_sentences(itertools.chain.from_iterable(job.initialization.spec.sources))


@pytest.mark.parametrize(
    "protocol", [FEW_SHOT, {"resample": "true"}], ids=["few-shot", "resampled"]
)
def test_no_sentence_of_a_held_out_language_reaches_meta_training(tmp_path, protocol):
    write_treebank(tmp_path / "UD_Dutch-Other", "dutch")
    corpora = SAMPLES.replace("]", ", ./UD_Dutch-Other]")
    plan = build_meta_plan(tmp_path, corpora=corpora, seeds="[1, 2, 3, 4]", **protocol)
    language_by_sentence = {
        sentence.words: cell.language
        for cell, planned in plan.cells.items()
        for split in planned.seeded_corpus.context.corpus.splits[:3]
        for sentence in split
    }
    for cell, job in get_cell_jobs(plan).items():
        held_out = {c.language for c in plan.cells if c.ways and c.seed == cell.seed}
        seen = {language_by_sentence.get(sentence) for sentence in get_source_sentences(job)}
        assert not seen & {cell.language, *held_out}
        assert len(seen) == (2 if cell.ways else 3)


def test_few_shot_split_holds_out_each_script_and_shares_one_initialization(tmp_path):
    jobs = get_cell_jobs(build_meta_plan(tmp_path, seeds=list(range(8)), **FEW_SHOT))
    splits = set()
    for seed in range(8):
        split = {cell.language: job for cell, job in jobs.items() if cell.seed == seed}
        assert len(split) == 2
        assert len(split.keys() & {"Hindi", "Marathi"}) == 1
        assert len({job.initialization.id for job in split.values()}) == 1
        splits.add(frozenset(split))
    assert len(splits) > 1


def test_few_shot_methods_adapt_identically_without_dev_labels(tmp_path):
    methods = f"[single, {', '.join(META_LEARNERS)}]"
    jobs = get_cell_jobs(build_meta_plan(tmp_path, methods=methods, shots="[1, 5]", **FEW_SHOT))
    for cell, job in jobs.items():
        assert job.spec == jobs[replace(cell, method="single")].spec
        assert len(job.spec.data["upos"]) == cell.size
        assert not job.spec.dev
        assert len(job.gold) == 13


@pytest.mark.parametrize(
    "protocol",
    [FEW_SHOT | {"shots": 20, "ways": 1}, {"resample": "true", "sizes": "all"}, {"sizes": "all"}],
    ids=["few-shot", "resampled", "official"],
)
def test_no_cell_is_scored_on_a_sentence_that_it_trained_on(tmp_path, protocol):
    bank = write_treebank(tmp_path / "bank", train=25)
    with (bank / "train.conllu").open("a") as train:  # the test sentences, many times over
        train.write("".join(read_sample_sentences()[:10]) * 3)
    plan = build_meta_plan(
        tmp_path, corpora="./bank", sources="sample-hindi", seeds="[1, 2]", **protocol
    )
    assert len(plan.cells) == 2
    for job in get_cell_jobs(plan).values():
        assert not get_sentences(job.gold) & get_sentences([*job.spec.data["upos"], *job.spec.dev])


def test_resampled_splits_have_separate_vectors_and_can_share_an_initialization(tmp_path):
    keys = {"corpora": "sample-dutch", "sources": SAMPLES, "seeds": "[1, 2]", "resample": "true"}
    first, second = get_cell_jobs(build_meta_plan(tmp_path, **keys)).values()
    assert get_sentences(first.gold) != get_sentences(second.gold)
    assert first.initialization.id != second.initialization.id
    for job in (first, second):
        assert not get_sentences(job.gold) & get_sentences(job.vectors.spec.text)
    first, second = get_cell_jobs(build_meta_plan(tmp_path, meta_seed=1, **keys)).values()
    assert first.initialization.id == second.initialization.id


def test_same_script_and_source_sizes_restrict_the_sources(tmp_path):
    keys = {
        "sources": SAMPLES,
        "same_script": "true",
        "source_sizes": "{sample-hindi: [10, 30, 999]}",
    }
    plan = build_meta_plan(tmp_path, corpora="sample-marathi", **keys)
    small, large = map(get_source_sentences, get_cell_jobs(plan).values())
    assert (len(small), len(large)) == (10, 30)
    assert small < large
    assert plan.method_labels[0] == "maml (same script, sample-hindi 10)"
    assert list(plan.skipped.values()) == [
        "too few distinct sentences in a source: sample-hindi has 104 of 999"
    ]


@pytest.mark.parametrize(
    ("setting", "affected"),
    [
        ("epochs: 3", set()),
        ("reptile_step: 0.5", {"reptile"}),
        ("inner_steps: 2", {"maml", "fomaml", "reptile"}),
        ("dropout: 0.4", set(META_LEARNERS)),
    ],
)
def test_setting_changes_only_the_initializations_that_use_it(tmp_path, setting, affected):
    def get_initialization_ids(**keys):
        plan = build_meta_plan(tmp_path, methods=f"[{', '.join(META_LEARNERS)}]", **keys)
        return {cell.method: job.initialization.id for cell, job in get_cell_jobs(plan).items()}

    before, after = get_initialization_ids(), get_initialization_ids(settings=f"{{{setting}}}")
    assert {method for method in before if before[method] != after[method]} == affected


@parametrize_meta_model
def test_every_model_runs_with_self_training_vectors_and_meta_learning(tmp_path, model):
    write_treebank(tmp_path / "bank", train=12, dev=2, test=2)
    write_treebank(tmp_path / "source", "dutch", train=12, dev=2, test=2)
    plan = build_meta_plan(
        tmp_path,
        corpora="./bank",
        sources="./source",
        tasks="deprel",
        models=model,
        methods=f"[{', '.join(METHODS)}]",
        settings="{epochs: 1, iterations: 1, inner_steps: 1}",
    )
    assert not plan.skipped
    for cell, job in get_cell_jobs(plan).items():
        if cell.method in ("aux-st", "mtl-test-vectors", "maml"):
            assert list(map(len, run_job_in_process(job))) == [
                len(example.words) for example in job.gold
            ]


def test_copy_of_the_target_is_rejected_as_a_source(tmp_path):
    write_treebank(tmp_path / "bank")  # English, but neither its name nor its path says so
    with pytest.raises(UserError, match="sample-english holds test sentences of bank"):
        build_meta_plan(tmp_path, corpora="./bank", sources=SAMPLES)


def test_few_shot_cell_with_fewer_sources_than_ways_is_skipped(tmp_path):
    plan = build_meta_plan(tmp_path, corpora="sample-dutch", sources="sample-hindi", **FEW_SHOT)
    assert list(plan.skipped.values()) == ["fewer sources than ways: 1 of 2"]


@pytest.mark.parametrize("with_vectors", [False, True])
def test_vectors_reach_any_model_or_log_a_warning(tmp_path, caplog, with_vectors):
    (tmp_path / "raw.txt").write_text("meer tekst\n")
    plan = build_meta_plan(
        tmp_path,
        corpora="[{name: sample-dutch, text: raw.txt}]",
        sources="sample-english",
        models="ncrf",
        with_vectors=with_vectors,
        settings="{epochs: 1, iterations: 1}",
    )
    (job,) = get_cell_jobs(plan).values()
    assert (job.vectors is not None) == bool(job.initialization.dependencies) == with_vectors
    assert ("no cell uses the word vectors" in caplog.text) != with_vectors
    assert len(run_job_in_process(job)) == 13
