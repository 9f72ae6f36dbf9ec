import random

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from harness.corpora.sentences import Example, get_labels
from harness.evaluation.metrics import ACCURACY
from harness.training.seeding import set_seed
from tests.support.models import build_trainer, parametrize_device

MODEL = "hier-bilstm"


def compute_accuracy(tagger, examples):
    predicted = tagger.tag([example.words for example in examples])
    return ACCURACY.compute_score(get_labels(examples), predicted)


def flatten_weights(tagger):
    return parameters_to_vector(tagger.network.parameters())


def draw_global_numbers():
    return random.random(), np.random.random(), torch.rand(1).item()


@pytest.fixture
def examples(english):
    return english.get_examples("train", "upos")


@parametrize_device
def test_trainer_learns_deterministically(english, examples, device):
    dev, test = (english.get_examples(split, "upos") for split in ("dev", "test"))
    first, second = (build_trainer(MODEL, {"upos": examples}, device).fit(dev) for _ in range(2))
    assert compute_accuracy(first, test) > 70
    assert torch.equal(flatten_weights(first), flatten_weights(second))


def test_trainer_neither_reads_nor_changes_the_global_random_state(examples):
    expected_weights = flatten_weights(build_trainer(MODEL, {"upos": examples[:4]}).fit(dev=[]))
    set_seed(7)
    expected_numbers = [draw_global_numbers() for _ in range(2)]

    set_seed(7)
    trainer = build_trainer(MODEL, {"upos": examples[:4]})
    assert draw_global_numbers() == expected_numbers[0]
    tagger = trainer.fit(dev=[])
    assert draw_global_numbers() == expected_numbers[1]
    assert torch.equal(flatten_weights(tagger), expected_weights)


def test_trainer_stops_early_and_keeps_the_best_epoch(examples):
    # The most frequent label is always correct on this dev set, so training lowers its accuracy.
    dev = [Example.of(e.words, ["NOUN"] * len(e.words)) for e in examples[:30]]
    tagger = build_trainer(MODEL, {"upos": examples[:30]}, epochs=20, patience=2).fit(dev)
    accuracies = tagger.history.dev_accuracies
    assert len(accuracies) < 20
    assert accuracies[-1] < accuracies[-3] == max(accuracies) == compute_accuracy(tagger, dev)


def test_trainer_counts_a_tie_as_an_improvement_and_keeps_the_latest_epoch(examples):
    # No training sentence has this label, so the dev accuracy is 0 after every epoch.
    dev = [Example.of(("dog",), ["UNSEEN"])]
    with_dev, without_dev = (
        build_trainer(MODEL, {"upos": examples[:5]}, epochs=6, patience=2).fit(dev_examples)
        for dev_examples in (dev, [])
    )
    assert with_dev.history.dev_accuracies == [0] * 6
    assert torch.equal(flatten_weights(with_dev), flatten_weights(without_dev))


def test_trainer_interleaves_auxiliary_batches_and_keeps_the_main_batch_count(english, examples):
    main = english.get_examples("train", "deprel")[:20]
    single_task = build_trainer(MODEL, {"deprel": main}).shuffle_batches()
    multitask = build_trainer(MODEL, {"deprel": main, "upos": examples}).shuffle_batches()
    tasks = [task for task, _ in multitask]
    assert tasks.count("deprel") == len(single_task)
    assert tasks not in (sorted(tasks), sorted(tasks, reverse=True))
    for task, size in (("deprel", 20), ("upos", len(examples))):
        assert sorted(i for t, rows in multitask if t == task for i in rows) == list(range(size))


def test_loss_ignores_a_word_without_a_label():
    data = {"upos": [Example.of(("a", "b", "c"), ["X", "_", "Y"])]}
    trainer = build_trainer(MODEL, data, label_smoothing=0)
    network = trainer.tagger.network.eval()
    scores = network.scores(trainer.inputs["upos"], "upos").log_softmax(dim=1)
    ((_, rows),) = trainer.shuffle_batches()
    assert trainer.tagger.vocabulary.labels == {"upos": ["X", "Y"]}
    expected = -(scores[0, 0] + scores[2, 1]) / 2
    torch.testing.assert_close(trainer.compute_loss("upos", rows), expected)


def test_loss_reduction_divides_by_the_labeled_word_or_sentence_count():
    data = {"upos": [Example.of(("a", "b", "c"), "X_Y"), Example.of(("d",), "X")]}

    def compute_loss(reduction):
        trainer = build_trainer(MODEL, data, loss_reduction=reduction)
        trainer.tagger.network.eval()
        return trainer.compute_loss("upos", np.arange(2)).item()

    assert compute_loss("sum") == pytest.approx(3 * compute_loss("word_mean"))
    assert compute_loss("sum") == pytest.approx(2 * compute_loss("sentence_mean"))


def test_clipped_sgd_step_has_the_norm_learning_rate_times_max_gradient_norm(examples):
    settings = {"optimiser": "sgd", "learning_rate": 2, "max_gradient_norm": 0.01, "epochs": 1}
    trainer = build_trainer(MODEL, {"upos": examples[:1]}, **settings)
    initial_weights = flatten_weights(trainer.tagger)
    step = flatten_weights(trainer.fit(dev=[])) - initial_weights
    assert step.norm().item() == pytest.approx(0.02, rel=1e-3)


def test_trainer_raises_on_divergence(examples):
    trainer = build_trainer(MODEL, {"upos": examples[:4]})
    trainer.tagger.network.heads[0].bias.data[0] = torch.nan
    with pytest.raises(FloatingPointError, match="diverged"):
        trainer.fit(dev=[])
