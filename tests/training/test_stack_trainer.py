"""A stack against the same taggers trained one by one, and against other stacks."""

import numpy as np
import pytest
import torch

from harness.corpora.sentences import Example
from harness.models.built_in import MODELS
from harness.models.layers.dropout import WordDropout
from harness.models.settings import Settings
from harness.models.stacking.backend import create_backend
from harness.models.stacking.layers import StackedWordDropout
from harness.training.stack_check import find_stack_error
from harness.training.stack_trainer import StackTrainer
from harness.training.trainer import TaggerSpec, Trainer
from tests.support.models import build_word_vectors, needs_gpu, parametrize_device
from tests.support.stacks import BACKEND_FACTORIES, parametrize_backend


def build_trainer(data, seed, vectors=None, **settings):
    model = MODELS["hier-bilstm"]
    spec = TaggerSpec(model=model, settings=Settings(**settings), seed=seed, vectors=vectors)
    return Trainer(spec, data, "cpu")


def flatten_weights(trainer):
    return torch.cat([weight.detach().flatten() for weight in trainer.tagger.network.parameters()])


@pytest.fixture
def without_word_dropout(monkeypatch):
    """A stack draws other random numbers than a single tagger."""
    for layer in (WordDropout, StackedWordDropout):
        monkeypatch.setattr(layer, "forward", lambda _, batch, __: torch.from_numpy(batch.word_ids))


@pytest.mark.usefixtures("without_word_dropout")
@parametrize_backend
def test_stack_takes_the_steps_of_single_taggers(backend_name):
    """The data is tiny, because Triton's interpreter runs this test too."""
    first, second = [Example.of("ab", "XY"), Example.of("b", "_")], [Example.of("aa", "PQ")]
    common = {"epochs": 1, "dropout": 0, "mixed_precision": False, "optimiser": "sgd"}
    cells = [
        ({"main": first, "other": second}, {"batch_size": 2, "learning_rate": 1}),
        ({"main": second}, {"learning_rate": 2, "max_gradient_norm": 0.1, "loss_reduction": "sum"}),
    ]
    stacked, single = (
        [build_trainer(data, seed, **common, **rest) for seed, (data, rest) in enumerate(cells)]
        for _ in range(2)
    )
    StackTrainer(stacked, BACKEND_FACTORIES[backend_name]()).fit([[], []])
    for actual, expected in zip(stacked, single, strict=True):
        initial_weights = flatten_weights(expected)
        assert actual.tagger.history.losses == pytest.approx(expected.fit([]).history.losses, 1e-4)
        steps = (flatten_weights(trainer) - initial_weights for trainer in (actual, expected))
        torch.testing.assert_close(*steps, rtol=1e-3, atol=1e-6)


def build_mixed_cells(english, **common):
    """Return trainers that differ in all that a stack allows, and their dev sets."""
    upos, deprel = (english.get_examples("train", task) for task in ("upos", "deprel"))
    dev, vectors = upos[40:60], build_word_vectors(upos[:30], size=64)
    schedule = {"schedule": "inverse", "loss_reduction": "sentence_mean", "max_gradient_norm": 1}
    cells = [
        ({"upos": upos[:8]}, dev, {"epochs": 6, "patience": 1, "learning_rate": 0.05}),
        ({"deprel": deprel[:5], "upos": upos[:12]}, deprel[40:50], {"epochs": 2, "momentum": 0.9}),
        ({"upos": upos[8:12]}, [], {"epochs": 3, "label_smoothing": 0.0, "vectors": vectors}),
        ({"upos": upos[20:27]}, dev, {"epochs": 2, "batch_size": 2, **schedule}),
    ]
    trainers = [
        build_trainer(data, seed, **common, **rest) for seed, (data, _, rest) in enumerate(cells)
    ]
    return trainers, [cell[1] for cell in cells]


@pytest.mark.usefixtures("without_word_dropout")
@parametrize_device
def test_stack_follows_the_single_taggers_through_their_epochs(english, device):
    (stacked, dev_sets), (single, _) = (
        build_mixed_cells(english, dropout=0, mixed_precision=False) for _ in range(2)
    )
    stack = StackTrainer(stacked, create_backend(device, mixed_precision=False))
    stack.fit(dev_sets)
    text = english.get_examples("train", "upos")[60:70]
    all_labels = stack.predict_labels([text] * len(stacked))
    for trainer, other, dev, labels in zip(stacked, single, dev_sets, all_labels, strict=True):
        actual, expected = trainer.tagger.history, other.fit(dev).history
        assert actual.losses == pytest.approx(expected.losses, rel=2e-3)
        assert actual.dev_accuracies == pytest.approx(expected.dev_accuracies, abs=1)
        assert actual.word_count == expected.word_count
        errors = (flatten_weights(trainer) - flatten_weights(other)).abs()
        assert errors.quantile(0.99) < 1e-3  # Adam amplifies the noise in gradients near 0
        assert trainer.tagger.tag(example.words for example in text) == labels
    assert len(stacked[0].tagger.history.losses) < 6  # it stopped early


@parametrize_device
def test_result_is_independent_of_the_other_cells(english, device):
    def train_cells(indices, is_first_broken=False):
        trainers, dev_sets = build_mixed_cells(english)
        if is_first_broken:
            trainers[indices[0]].tagger.network.heads[0].bias.data[0] = torch.nan
        stack = StackTrainer([trainers[i] for i in indices], create_backend(device, True))
        progress = stack.fit([dev_sets[i] for i in indices])
        assert [bool(p.error) for p in progress] == [is_first_broken] + [False] * (len(indices) - 1)
        return trainers

    expected = train_cells([0, 1, 2, 3])
    alone, after_divergence = train_cells([1]), train_cells([1, 3, 2, 0], is_first_broken=True)
    for index in range(4):
        actual = (alone if index == 1 else after_divergence)[index]
        assert actual.tagger.history.losses == expected[index].tagger.history.losses
        assert torch.equal(flatten_weights(actual), flatten_weights(expected[index]))


def test_word_dropout_has_the_rates_of_a_single_tagger():
    words = [f"word{i}" for i in range(2000)]
    trainer = build_trainer({"main": [Example.of(words + words[1000:] * 3, "X" * 5000)]}, seed=1)
    stack = StackTrainer(
        [build_trainer({"main": [Example.of("a", "X")]}, 1), trainer], create_backend("cpu", False)
    )
    layer = stack.network.module.word_dropout
    batch = layer.context.batch = stack.inputs
    first, second = (layer(batch, "cpu").numpy()[1:] == batch.unknown_ids[1] for _ in range(2))
    np.testing.assert_allclose(first.reshape(2, -1).mean(axis=1), [1 / 5, 1 / 17], atol=0.03)
    assert (first != second).any()


def test_check_reports_wrong_results_and_errors(monkeypatch):
    assert find_stack_error("cpu") is None
    if not torch.cuda.is_available():
        assert "Error" in find_stack_error("cuda")
    backends = [create_backend("cpu", False) for _ in range(2)]
    backends[1].update_weights = lambda *arguments: None
    monkeypatch.setattr(
        "harness.training.stack_check.create_backend", lambda *_, **__: backends.pop(0)
    )
    assert "losses" in find_stack_error("cpu")


@needs_gpu
def test_check_passes_on_cuda():
    assert find_stack_error("cuda") is None
