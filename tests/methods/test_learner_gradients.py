"""The updates of MAML and Reptile, against plain PyTorch, finite differences and closed forms."""

import numpy as np
import pytest
import torch

from benchmarks.plain.plain_batch import PlainBatch, encode_example
from benchmarks.plain.plain_learners import STEP_BUILDERS, compute_adapted_loss
from benchmarks.plain.plain_networks import build_plain_copy
from harness.corpora.sentences import Example
from harness.methods.learners.maml import MAML, FirstOrderMAML
from harness.methods.learners.reptile import Reptile
from harness.models.layers import bilstm
from harness.models.settings import MetaSettings
from harness.training.episodes import Episode, EpisodeSample, sample_episodes
from tests.support.meta_training import META_SETTINGS, build_meta_sources, build_meta_trainer
from tests.support.models import needs_gpu, parametrize_meta_model

parametrize_backend = pytest.mark.parametrize(
    "backend", ["trie", "packed", pytest.param("cuda", marks=needs_gpu)]
)


@pytest.fixture
def sources(english):
    return build_meta_sources(english)


@pytest.fixture
def device(backend, monkeypatch):
    """The "packed" backend runs the GPU's code on the CPU."""
    if backend == "packed":
        monkeypatch.setattr(bilstm, "compute_trie_states", bilstm.compute_packed_states)
    with torch.backends.cudnn.flags(enabled=False):
        yield "cuda" if backend == "cuda" else "cpu"


def build_float64_trainer(learner, model, sources, device, **overrides):
    trainer = build_meta_trainer(learner, model, sources, device, seed=0, **overrides)
    trainer.network.double()
    return trainer


def build_plain_batches(trainer, sample):
    vocabulary, vector_table = trainer.vocabulary, trainer.vector_tables[sample.source_index]
    template = next(trainer.network.parameters())
    return [
        PlainBatch([encode_example(e, vocabulary, vector_table) for e in examples], template)
        for examples in (sample.support, sample.query)
    ]


def build_quadratic_loss(center):
    return lambda weights: ((weights["x"] - torch.tensor(center)) ** 2).sum()


@pytest.mark.parametrize("learner", ["maml", "reptile"])
def test_learner_step_matches_plain_pytorch(sources, learner):
    trainer = build_float64_trainer(learner, "residual-crf", sources, "cpu", dropout=0)
    plain = build_plain_copy("residual-crf", trainer.network, trainer.vocabulary)
    samples = sample_episodes(trainer.examples, 2, 2, np.random.default_rng(0))
    initial_weights = [weight.clone() for weight in plain.parameters()]
    run_plain_step = STEP_BUILDERS[learner](plain, META_SETTINGS)
    run_plain_step([build_plain_batches(trainer, sample) for sample in samples])
    trainer.run_iteration(samples)
    weights = plain.convert_layouts(trainer.weights.values())
    for initial, actual, expected in zip(initial_weights, weights, plain.parameters(), strict=True):
        assert (actual - expected).norm() < 1e-2 * (expected - initial).norm()


@parametrize_backend
def test_maml_gradient_matches_plain_autograd(sources, device):
    trainer = build_float64_trainer("maml", "residual-crf", sources, device, dropout=0)
    weights, meta_settings = list(trainer.weights.values()), MetaSettings(inner_rate=0.1)
    examples = sources[1].examples
    sample = EpisodeSample(1, examples[:2], query=[*examples[2:], Example.of(("a",), ["DET"])])
    plain = build_plain_copy("residual-crf", trainer.network, trainer.vocabulary)
    loss = compute_adapted_loss(plain, *build_plain_batches(trainer, sample), meta_settings)
    expected = torch.autograd.grad(loss, list(plain.parameters()))

    def compute_errors(learner_class):
        learner = learner_class(trainer.weights, meta_settings)
        objective = learner.objective(trainer.build_episode(sample))
        actual = plain.convert_layouts(torch.autograd.grad(objective, weights))
        return [(a - b).norm() / b.norm() for a, b in zip(actual, expected, strict=True)]

    assert torch.stack(compute_errors(MAML)).max() < 1e-5
    assert min(compute_errors(FirstOrderMAML)) > 1e-2  # so every weight's Hessian term was tested


@parametrize_meta_model
@parametrize_backend
def test_maml_gradient_of_every_weight_matches_finite_differences(sources, model, device):
    trainer = build_float64_trainer("maml", model, sources, device)
    meta_settings = MetaSettings(inner_steps=1, inner_rate=0.05)
    first, second, *query = sources[0].examples
    partly_labeled = Example.of(first.words, [first.labels[0], "_", *first.labels[2:]])
    episode = trainer.build_episode(EpisodeSample(0, [partly_labeled, second], query))

    def compute_objective(learner_class):
        torch.manual_seed(0)  # the same dropout masks in every call
        return learner_class(trainer.weights, meta_settings).objective(episode)

    compute_objective(MAML).backward()
    for name, weight in trainer.weights.items():
        # The gradient term gives a large derivative, and the noise tests the other directions.
        noise, origin = torch.randn_like(weight), weight.detach().clone()
        direction = weight.grad / weight.grad.norm().clamp(min=1e-6) + noise / noise.norm()
        values = []
        for step in (1e-7, -1e-7):
            weight.data = origin + step * direction
            values.append(compute_objective(FirstOrderMAML).item())  # the same value, faster
        weight.data = origin
        slope = (weight.grad * direction).sum().item()
        assert slope == pytest.approx((values[0] - values[1]) / 2e-7, rel=1e-4, abs=1e-7), name


@pytest.mark.parametrize(("learner_class", "expected"), [(MAML, -1.7408), (FirstOrderMAML, -2.72)])
def test_maml_gradient_matches_the_closed_form(learner_class, expected):
    # Two steps of x - 0.1 * 2(x - 1) take 2 to 1.64, with derivative 0.8². There 2(x - 3) = -2.72.
    weights = {"x": torch.tensor(2.0, requires_grad=True)}
    episode = Episode(support=build_quadratic_loss(1), query=build_quadratic_loss(3))
    learner = learner_class(weights, MetaSettings(inner_steps=2, inner_rate=0.1))
    learner.objective(episode).backward()
    assert weights["x"].grad.item() == pytest.approx(expected)


def test_reptile_step_matches_the_closed_form():
    # Adam's first step has size 0.5, to (0.5, 0.5) and (0.5, -0.5). Its second has gradients
    # of 1 after 2, so it is 0.5 * (0.28 / 0.19) / sqrt(0.004996 / 0.001999) = 0.46609.
    weights = {"x": torch.zeros(2, requires_grad=True)}
    meta_settings = MetaSettings(inner_steps=2, inner_rate=0.5, reptile_step=0.1)
    episodes = [Episode(build_quadratic_loss(center), query=None) for center in ([1, 1], [1, -1])]
    assert Reptile(weights, meta_settings).step(episodes) == 2
    assert weights["x"].tolist() == pytest.approx([0.096609, 0], abs=1e-6)
