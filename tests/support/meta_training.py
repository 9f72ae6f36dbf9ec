"""Builders for tests of meta-training."""

from harness.corpora.sentences import Example
from harness.methods.built_in import META_LEARNERS
from harness.models.built_in import MODELS
from harness.models.settings import MetaSettings
from harness.training.meta_trainer import MetaSource, MetaTrainer, MetaTrainerSpec
from tests.support.models import build_model_settings, build_word_vectors

META_SETTINGS = MetaSettings(iterations=3, inner_steps=2)


def build_meta_sources(corpus):
    """Return three sources of four short sentences each."""
    examples = [Example.of(e.words[:5], e.labels[:5]) for e in corpus.get_examples("train", "upos")]
    subsets = [examples[start : start + 4] for start in (0, 4, 8)]
    return [MetaSource(subset, build_word_vectors(subset)) for subset in subsets]


def build_meta_trainer(
    learner, model, sources, device="cpu", meta_settings=META_SETTINGS, seed=1, **overrides
):
    """`learner` and `model` are built-in names. `overrides` replace the model's settings."""
    spec = MetaTrainerSpec(
        model=MODELS[model],
        learner=META_LEARNERS[learner].class_reference,
        task="upos",
        settings=build_model_settings(model, mixed_precision=False, **overrides),
        meta_settings=meta_settings,
        ways=len(sources) if META_LEARNERS[learner].every_source else 2,
        shots=2,
        seed=seed,
    )
    return MetaTrainer(spec, sources, device)
