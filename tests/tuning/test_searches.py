"""Which data a search may read, and which trial it selects."""

import pytest

from harness.errors import UserError
from harness.tracking.trials import TrialResult
from harness.tuning.tuned import Tuned
from tests.support.helpers import build_test_plan, edit_column, write_treebank
from tests.support.searches import (
    FEW_SHOT,
    SAMPLES,
    collect_read_sentences,
    make_search_result,
    plan_test_searches,
)


@pytest.mark.parametrize(
    "keys",
    [
        {"methods": "[mtl, aux-st, aux-st-ceiling, mtl-test-vectors]"},
        {"methods": "[mtl, aux-st]", "resample": "true"},
        {"methods": "[mtl, aux-st]", "folds": 3},
        {"methods": "mtl-full-aux", "corpora": "[{path: bank, auxiliary: sample-english}]"},
        {"corpora": SAMPLES, "methods": "[single, maml]", "tasks": "upos", "resample": "true"},
        FEW_SHOT | {"methods": "[single, reptile, maml]", "models": "residual-crf"},
    ],
)
def test_every_cell_has_one_search_which_reads_none_of_its_test_sentences(tmp_path, keys):
    write_treebank(tmp_path / "bank")
    keys = keys | {"seeds": "[1, 2, 3]"}
    searches, plan = plan_test_searches(tmp_path, **keys), build_test_plan(tmp_path, **keys)
    for cell, planned in plan.cells.items():
        (search,) = [search for search in searches if make_search_result(search).matches_cell(cell)]
        read_sentences = set().union(*map(collect_read_sentences, search.jobs))
        assert read_sentences
        assert not read_sentences & {example.words for example in planned.job.gold}
        if cell.ways or cell.method == "maml":  # nor any other sentence of the target
            assert not read_sentences & {
                s.words for s in planned.seeded_corpus.context.corpus.sentences
            }
    tuned = Tuned(searches=list(map(make_search_result, searches))).apply_to_plan(plan)
    assert all(planned.tuned for planned in tuned.cells.values())


def test_a_dev_sentence_that_the_test_set_repeats_is_not_scored(tmp_path):
    bank = write_treebank(tmp_path / "bank")
    with (bank / "dev.conllu").open("a") as dev:
        dev.write((bank / "test.conllu").read_text())
    (search,) = plan_test_searches(tmp_path)
    assert len(search.jobs[0].gold) == 10


def test_test_labels_change_no_search(tmp_path):
    bank = write_treebank(tmp_path / "bank")
    before = plan_test_searches(tmp_path, methods="aux-st-ceiling")
    for column in (3, 7):
        edit_column(bank / "test.conllu", column, lambda labels: labels[::-1])
    after = plan_test_searches(tmp_path, methods="aux-st-ceiling")
    assert [job.id for job in before[0].jobs] == [job.id for job in after[0].jobs]


def test_methods_are_tuned_on_the_same_cells_with_separate_spaces(tmp_path):
    searches = plan_test_searches(tmp_path, **FEW_SHOT, methods="[single, joint, reptile, maml]")
    assert len({tuple(job.cell.corpus for job in search.jobs) for search in searches}) == 1
    assert [set(search.space) for search in searches] == [
        {"learning_rate"},
        {"meta_rate"},
        {"inner_rate", "reptile_step", "inner_steps"},
        {"inner_rate", "meta_rate", "inner_steps"},
    ]


def test_a_language_that_one_method_lacks_is_tuned_on_last(tmp_path):
    for name in "abcdefg":
        write_treebank(tmp_path / name, train=15 if name in "ace" else 60)
    corpora = f"[{', '.join(f'./{name}' for name in 'abcdefg')}]"
    searches = plan_test_searches(tmp_path, corpora=corpora, methods="[mtl, extra-main]")
    (scored_corpora,) = {tuple(job.cell.corpus for job in search.jobs) for search in searches}
    assert sorted(scored_corpora) == list("bdfg")


@pytest.mark.parametrize("keys", [{"dev_size": 0}, {"methods": "maml", "sources": "sample-hindi"}])
def test_a_study_without_dev_data_is_rejected(tmp_path, keys):
    with pytest.raises(UserError, match="cannot tune"):
        plan_test_searches(tmp_path, corpora="sample-dutch", **keys)


def test_best_result_ignores_stopped_trials_and_prefers_the_defaults_in_a_tie(tmp_path):
    (search,) = plan_test_searches(tmp_path, corpora="sample-dutch", seeds="[1, 2]")
    default = TrialResult({"epochs": 1}, scores=[40, 60])
    stopped = TrialResult({"epochs": 2}, scores=[90])
    tied = TrialResult({"epochs": 3}, scores=[60, 40])
    result = search.select_best_result([default, stopped, tied])
    assert (result.settings, result.dev_score, result.trials) == ({"epochs": 1}, 50, 3)

    diverged = TrialResult({"epochs": 1}, scores=[], error="FloatingPointError")
    assert search.select_best_result([diverged, tied]).default_dev_score is None
    assert search.select_best_result([diverged, stopped]) is None
