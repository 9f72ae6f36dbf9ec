import numpy as np
import pytest
import torch

from harness.jobs.job import PROCEDURE_VERSION
from harness.methods.built_in import META_LEARNERS
from harness.models.batch import Batch
from harness.models.built_in import MODELS
from harness.models.settings import MetaSettings
from harness.training.episodes import EpisodeSample
from tests.support.meta_training import build_meta_sources, build_meta_trainer
from tests.support.models import build_trainer, parametrize_device, parametrize_meta_model

# The loss of each of META_LEARNERS after one step. If these fail, increment the version of the
# model or of the training procedure, and add the losses of the new versions.
GOLDEN_LOSSES = {
    ("hier-bilstm", 1, 2): [12.468, 12.506, 13.072, 12.266],
    ("residual-crf", 1, 2): [11.624, 11.615, 13.499, 11.138],
    ("residual-crf-no-characters", 1, 2): [12.41, 12.418, 13.336, 12.266],
    ("residual-crf-no-residual", 1, 2): [11.825, 11.801, 13.373, 11.21],
    ("residual-crf-attention", 1, 2): [11.721, 11.826, 13.292, 11.551],
    ("ncrf", 1, 2): [12.865, 12.869, 13.244, 12.66],
    ("lan", 1, 2): [13.126, 13.126, 13.191, 13.075],
}


@pytest.fixture
def sources(english):
    return build_meta_sources(english)


@parametrize_meta_model
@pytest.mark.parametrize("learner", META_LEARNERS)
def test_meta_loss_matches_the_golden_loss_of_its_version(sources, model, learner):
    meta_settings = MetaSettings(iterations=2, inner_steps=2)
    result = build_meta_trainer(learner, model, sources, meta_settings=meta_settings).fit()
    golden_losses = GOLDEN_LOSSES[model, MODELS[model].version, PROCEDURE_VERSION]
    expected = golden_losses[[*META_LEARNERS].index(learner)]
    assert result.curves["meta_loss"][-1] == pytest.approx(expected, rel=2e-3)
    examples, vectors = sources[0]
    trainer = build_trainer(
        model, {"upos": examples}, vectors=vectors, initialization=result.initialization, epochs=1
    )
    trainer.fit(dev=[])


@parametrize_meta_model
def test_episode_has_the_gradient_of_the_whole_network(sources, model):
    trainer, examples = build_meta_trainer("maml", model, sources, seed=0), sources[2].examples
    network, vocabulary, weights = trainer.network.double(), trainer.vocabulary, trainer.weights
    episode = trainer.build_episode(EpisodeSample(2, support=examples[:2], query=examples[2:]))
    sentences = [example.words for example in examples[2:]]
    batch = Batch.from_sentences(sentences, vocabulary, trainer.vector_tables[2])
    gold = vocabulary.encode_labels("upos", examples[2:])
    torch.manual_seed(0)
    expected = torch.autograd.grad(network(batch, "upos", gold), [*weights.values()])
    torch.manual_seed(0)
    actual = torch.autograd.grad(episode.query(episode.select(weights)), [*weights.values()])
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize(
    ("learner", "expected"), [("maml", 24), ("fomaml", 24), ("joint", 24), ("reptile", 18)]
)
def test_meta_trainer_counts_the_sentences_seen(sources, learner, expected):
    """Reptile reads only support sets, but from all three sources."""
    metrics = build_meta_trainer(learner, "ncrf", sources).fit().metrics
    assert metrics["sentences_seen"] == expected
    assert 6 <= metrics["distinct_sentences_seen"] <= 12


@parametrize_device
@pytest.mark.parametrize("learner", META_LEARNERS)
def test_meta_trainer_reduces_the_loss_deterministically(sources, learner, device):
    meta_settings = MetaSettings(iterations=10, inner_steps=2, reptile_step=0.5)
    first, second = (
        build_meta_trainer(learner, "residual-crf", sources, device, meta_settings).fit()
        for _ in range(2)
    )
    assert first.curves["meta_loss"][-1] < 0.7 * first.curves["meta_loss"][0]
    np.testing.assert_equal(first.initialization.arrays, second.initialization.arrays)


def test_meta_trainer_raises_on_divergence(sources):
    meta_settings = MetaSettings(inner_rate=1e20)
    trainer = build_meta_trainer("maml", "residual-crf", sources, meta_settings=meta_settings)
    with pytest.raises(FloatingPointError, match="diverged"):
        trainer.fit()
