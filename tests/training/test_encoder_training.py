"""Training and meta-training of the `pretrained` model."""

import pytest

from harness.corpora.sentences import Example, get_labels
from harness.evaluation.metrics import ACCURACY
from harness.methods.built_in import META_LEARNERS
from harness.models.settings import MetaSettings, Settings
from harness.training.meta_trainer import MetaSource, MetaTrainer, MetaTrainerSpec
from harness.training.trainer import TaggerSpec, Trainer
from tests.support.encoders import build_pretrained_model, write_encoder
from tests.support.models import parametrize_device


@pytest.fixture(scope="module")
def encoder_directory(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def examples(english):
    sentences = english.get_examples("train", "upos")[:6]
    return [Example.of(example.words[:6], example.labels[:6]) for example in sentences]


@parametrize_device
def test_fine_tuning_updates_the_encoder_at_encoder_rate(encoder_directory, examples, device):
    model = build_pretrained_model(encoder_directory, fine_tune=True, encoder_rate=1e-4)
    spec = TaggerSpec(model=model, settings=Settings(epochs=1, learning_rate=0.01), seed=1)
    trainer = Trainer(spec, {"upos": examples[:1]}, device)
    initial = {name: weight.clone() for name, weight in trainer.tagger.network.state_dict().items()}
    trained = trainer.fit(dev=[]).network.state_dict()
    steps = {name: (trained[name] - initial[name]).abs().max().item() for name in trained}
    # The size of Adam's first step is its learning rate.
    encoder_step = max(step for name, step in steps.items() if "transformer" in name)
    assert encoder_step == pytest.approx(1e-4, rel=0.01)
    assert steps["heads.0.weight"] == pytest.approx(0.01, rel=0.01)
    assert steps["encoded.transformer.network.embeddings.word_embeddings.weight"] == 0


@parametrize_device
@pytest.mark.parametrize("fine_tune", [False, True])
def test_pretrained_model_fits_its_training_data_deterministically(
    encoder_directory, examples, fine_tune, device
):
    spec = TaggerSpec(
        model=build_pretrained_model(encoder_directory, fine_tune=fine_tune),
        settings=Settings(epochs=30, batch_size=6, learning_rate=0.02, dropout=0.05),
        seed=1,
    )
    train = examples[:3]
    first, second = (Trainer(spec, {"upos": train}, device).fit(dev=[]) for _ in range(2))
    assert first.history.losses == pytest.approx(second.history.losses, rel=1e-4)
    predicted = first.tag([example.words for example in train])
    assert ACCURACY.compute_score(get_labels(train), predicted) > 70


@parametrize_device
@pytest.mark.parametrize("learner", META_LEARNERS)
def test_meta_trainer_supports_a_frozen_encoder(encoder_directory, examples, learner, device):
    model = build_pretrained_model(encoder_directory)
    meta_spec = MetaTrainerSpec(
        model=model,
        learner=META_LEARNERS[learner].class_reference,
        task="upos",
        settings=Settings(),
        meta_settings=MetaSettings(iterations=6, inner_steps=1, reptile_step=0.5),
        ways=1,
        shots=2,
        seed=1,
    )
    result = MetaTrainer(meta_spec, [MetaSource(examples[:4], vectors=None)], device).fit()
    assert result.curves["meta_loss"][-1] < result.curves["meta_loss"][0]
    spec = TaggerSpec(
        model=model, settings=Settings(epochs=1), seed=1, initialization=result.initialization
    )
    Trainer(spec, {"upos": examples}, device).fit(dev=[])
