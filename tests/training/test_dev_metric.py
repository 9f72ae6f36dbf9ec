"""What early stopping selects by, and when it may stop."""

import pytest
from seqeval.metrics import accuracy_score, f1_score

from harness.corpora.sentences import Example
from tests.support.helpers import build_test_plan, run_job_in_process, write_treebank
from tests.support.models import build_trainer
from tests.support.task_corpora import read_column, write_entity_corpus


def test_early_stopping_selects_by_span_f1(tmp_path):
    path = write_entity_corpus(tmp_path / "news") / "train.txt"
    words, gold = read_column(path, 0), read_column(path, 1)
    # Most of these dev labels are O, so that learning the entities lowers the accuracy.
    dev_gold = [gold[0], *(["O"] * len(labels) for labels in gold[1:])]
    train, dev = (list(map(Example.of, words, rows, strict=True)) for rows in (gold, dev_gold))
    tagger = build_trainer("hier-bilstm", {"ner": train}, epochs=5, batch_size=30).fit(dev)
    history, predicted = tagger.history, tagger.tag(words)
    assert max(history.dev_scores) == pytest.approx(100 * f1_score(dev_gold, predicted))
    accuracy = history.dev_accuracies[history.best_epoch]
    assert accuracy == pytest.approx(100 * accuracy_score(dev_gold, predicted))
    assert accuracy < max(history.dev_accuracies)


@pytest.mark.parametrize(("method", "expected_epochs"), [("single", 6), ("mtl", 3)])
def test_min_updates_gives_every_method_the_same_step_count(tmp_path, method, expected_epochs):
    write_treebank(tmp_path / "bank")
    settings = "{epochs: 1, patience: 1, batch_size: 2, min_updates: 12, learning_rate: 1}"
    (job,) = build_test_plan(tmp_path, methods=method, sizes=4, settings=settings).jobs.values()
    result = job.bind_inputs(run_job_in_process)("cpu")
    assert result.metrics["epochs_trained"] == expected_epochs
