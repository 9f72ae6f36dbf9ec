"""Learn an initialization from several source languages."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from harness.corpora.sentences import Examples, Words
from harness.errors import UserError
from harness.models.batch import Batch
from harness.models.encoders.feature_extractor import FeatureExtractor
from harness.models.initialization import WORD_EMBEDDING_KEY, create_checkpoint, initialize_network
from harness.models.layers.linear import use_mixed_precision
from harness.models.layers.tensors import gather_rows
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.settings import MetaSettings, Settings
from harness.models.vocabulary import UNKNOWN
from harness.models.word_vector_table import WordVectorTable
from harness.plugins.class_reference import ClassReference
from harness.training.episodes import (
    Episode,
    EpisodeSample,
    Loss,
    MetaLearner,
    Parameters,
    sample_episodes,
)
from harness.training.seeding import RandomGenerators

CURVE_POINT_COUNT = 60


@dataclass(frozen=True, kw_only=True)
class MetaTrainerSpec:
    """Everything that determines an initialization, except its sources."""

    model: ModelSpec
    learner: ClassReference  # to a subclass of `MetaLearner`
    task: str
    settings: Settings
    meta_settings: MetaSettings
    ways: int  # sources per iteration
    shots: int  # sentences per support set and per query set
    seed: int
    features: Sequence[NamedArrays] = ()  # precomputed by a frozen encoder


class MetaSource(NamedTuple):
    """One source language."""

    examples: Examples  # at least 2 * shots
    vectors: NamedArrays | None


class MetaTrainingResult(NamedTuple):
    initialization: NamedArrays
    metrics: dict[str, float]
    curves: dict[str, list[float]]


class MetaTrainer:
    """Runs `spec.learner` on episodes that it samples from `sources`.

    The constructor and `fit` neither depend on nor change the global random state.
    """

    def __init__(self, spec: MetaTrainerSpec, sources: Sequence[MetaSource], device: str) -> None:
        self.spec = spec
        self.examples = [source.examples for source in sources]
        self.vector_tables = [WordVectorTable(s.vectors) if s.vectors else None for s in sources]
        if spec.model.needs_vectors and not all(self.vector_tables):
            raise ValueError(f"{spec.model.name} needs word vectors for every source")
        self._feature_extractor = FeatureExtractor.from_model(spec.model, device, spec.features)
        self._sentences_seen: list[tuple[int, Words]] = []  # counted once per episode
        self._word_count = 0  # counted at every inner step

        self._episode_generator = np.random.default_rng(spec.seed)
        self._network_generators = RandomGenerators(spec.seed, device)  # for weights and dropout
        for reference in spec.model.class_reference, spec.learner:
            reference.load_class()  # import-time code must not advance them
        with self._network_generators.activate():
            self.vocabulary, self.network = initialize_network(
                spec.model,
                {spec.task: [example for examples in self.examples for example in examples]},
                # One reduction for all models, so that `inner_rate` has the same scale in each.
                replace(spec.settings, loss_reduction="sentence_mean"),
                vector_tables=[table for table in self.vector_tables if table],
            )
            parameters = self.network.to(device).named_parameters()
            self.weights = {name: weight for name, weight in parameters if weight.requires_grad}
            self.learner: MetaLearner = spec.learner.create_instance(
                self.weights, spec.meta_settings
            )

    def fit(self) -> MetaTrainingResult:
        spec, start_time, losses = self.spec, time.perf_counter(), []
        # cuDNN's LSTM has no second derivative.
        with self._network_generators.activate(), torch.backends.cudnn.flags(enabled=False):
            for _ in range(spec.meta_settings.iterations):
                samples = sample_episodes(
                    self.examples, spec.ways, spec.shots, self._episode_generator
                )
                losses.append(self.run_iteration(samples))
                if not math.isfinite(losses[-1]):
                    raise FloatingPointError(
                        "meta-training diverged; lower inner_rate or meta_rate"
                    )
        seconds = time.perf_counter() - start_time
        loss_bins = np.array_split(losses, min(len(losses), CURVE_POINT_COUNT))
        return MetaTrainingResult(
            initialization=create_checkpoint(spec.model, self.vocabulary, self.network),
            metrics={
                "sentences_seen": len(self._sentences_seen),
                "distinct_sentences_seen": len(set(self._sentences_seen)),
                "train_words_per_second": self._word_count / seconds,
            },
            curves={"meta_loss": [float(loss_bin.mean()) for loss_bin in loss_bins]},
        )

    def run_iteration(self, samples: Sequence[EpisodeSample]) -> float:
        """Run one step of the learner on `samples`, and return its loss."""
        learner = self.learner
        mixed_precision = self.spec.settings.mixed_precision and learner.supports_mixed_precision
        with use_mixed_precision(mixed_precision):
            loss = learner.step([self.build_episode(sample) for sample in samples])
        try:
            return float(loss)
        except TypeError, ValueError, RuntimeError:
            name = type(learner).__name__
            raise UserError(f"{name}.step must return one number, not {loss!r:.60}") from None

    def build_episode(self, sample: EpisodeSample) -> Episode:
        """Use a compact word embedding, so that a large vocabulary does not slow inner steps."""
        index = sample.source_index
        support = self._encode_examples(index, sample.support)
        query = self._encode_examples(index, sample.query)
        if self.spec.model.class_reference.is_user_defined:  # it may index other tables by word id
            return Episode(
                support=self._build_loss(index, sample.support, support),
                query=self._build_loss(index, sample.query, query),
            )
        word_ids = np.unique(np.concatenate([[UNKNOWN], support.word_ids, query.word_ids]))

        def reindex_words(batch: Batch) -> Batch:
            return batch._replace(word_ids=word_ids.searchsorted(batch.word_ids))

        def select_weights(weights: Parameters) -> Parameters:
            return {
                name: gather_rows(weight, word_ids) if name == WORD_EMBEDDING_KEY else weight
                for name, weight in weights.items()
            }

        return Episode(
            support=self._build_loss(index, sample.support, reindex_words(support)),
            query=self._build_loss(index, sample.query, reindex_words(query)),
            select=select_weights,
        )

    def _encode_examples(self, source_index: int, examples: Examples) -> Batch:
        sentences, extractor = [example.words for example in examples], self._feature_extractor
        features = extractor.get_features(sentences) if extractor else None
        vector_table = self.vector_tables[source_index]
        return Batch.from_sentences(sentences, self.vocabulary, vector_table, features)

    def _build_loss(self, source_index: int, examples: Examples, batch: Batch) -> Loss:
        task = self.spec.task
        gold = self.vocabulary.encode_labels(task, examples)
        uncounted = [(source_index, example.words) for example in examples]

        def compute_loss(weights: Parameters) -> Tensor:
            self._sentences_seen += uncounted
            uncounted.clear()
            self._word_count += len(gold.values)
            return functional_call(self.network, dict(weights), (batch, task, gold))

        return compute_loss
