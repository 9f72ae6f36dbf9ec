"""Train a tagger on one or more tasks."""

import copy
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from harness.corpora.sentences import Examples, get_labels
from harness.evaluation.span_schemes import infer_scheme
from harness.evaluation.tasks import Task, get_task, infer_task
from harness.kernels import Ints
from harness.models.encoders.feature_extractor import FeatureExtractor
from harness.models.encoders.transformer import Transformer
from harness.models.initialization import initialize_network
from harness.models.layers.feature_table import FeatureTable
from harness.models.layers.linear import use_mixed_precision
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.settings import Settings
from harness.models.word_vector_table import WordVectorTable
from harness.training.dev_scorer import DevScorer
from harness.training.linear_steps import LinearSteps, supports_linear_steps
from harness.training.loop import Progress, run_epochs
from harness.training.optimizer import Optimizer, clip_gradients
from harness.training.row_adagrad import RowAdagrad
from harness.training.seeding import RandomGenerators
from harness.training.tagger import Tagger


@dataclass(frozen=True, kw_only=True)
class TaggerSpec:
    """Everything that determines a tagger, except its data."""

    model: ModelSpec
    settings: Settings
    seed: int
    vectors: NamedArrays | None = None  # the language's word vectors
    initialization: NamedArrays | None = None  # a meta-trained checkpoint
    features: Sequence[NamedArrays] = ()  # precomputed by a frozen encoder
    task: Task | None = None  # the main task; by default it is inferred from the data


class Trainer:
    """Trains `self.tagger` on `data`, whose first task is the main one.

    The constructor and `fit` neither depend on nor change the global random state.
    """

    def __init__(self, spec: TaggerSpec, data: Mapping[str, Examples], device: str) -> None:
        sentence_counts = [len(examples) for examples in data.values()]
        self.min_epochs = spec.settings.count_min_epochs(sentence_counts)  # before early stopping
        self.task = _resolve_task(spec.task, data)
        self.spec = spec = replace(spec, settings=spec.settings.resolve_epochs(sentence_counts))
        self._shuffle_generator = np.random.RandomState(spec.seed)
        self._network_generators = RandomGenerators(spec.seed, device)  # for weights and dropout
        spec.model.class_reference.load_class()  # import-time code must not advance them
        with self._network_generators.activate():
            self.tagger = _initialize_tagger(spec, self.task, data, device)
        self.inputs = {
            task: self.tagger.encode_sentences([example.words for example in examples])
            for task, examples in data.items()
        }
        self.targets = {
            task: self.tagger.vocabulary.encode_labels(task, examples)
            for task, examples in data.items()
        }

    def fit(self, dev: Examples) -> Tagger:
        """Train, and keep the last epoch with the best score on `dev`, which may be empty."""
        progress = self.track_progress(dev)
        with self._network_generators.activate():
            run_epochs(_SingleEngine(self, dev), [progress])
        if error := progress.error:
            raise error
        return self.tagger

    def track_progress(self, dev: Examples) -> Progress:
        scorer = DevScorer(self.task, self.tagger.vocabulary, dev) if dev else None
        history, stops_early = self.tagger.history, self.spec.model.stops_early
        return Progress(history, self.spec.settings, self.min_epochs, scorer, stops_early)

    def train_epoch(self) -> None:
        """Run the next epoch with the active generators, and add it to the tagger's history."""
        network, settings = self.tagger.network, self.spec.settings
        start_time = time.perf_counter()
        losses: list[torch.Tensor] = []
        network.train()
        schedule = self.schedule_epoch()
        for task, linear_steps in self._linear_steps.items():
            task_losses = linear_steps.run_steps([step[1:] for step in schedule if step[0] == task])
            if task == self.tagger.main_task:
                losses += torch.tensor(task_losses)
        for task, rows, learning_rate in schedule:
            if task in self._linear_steps:
                continue
            with use_mixed_precision(settings.mixed_precision):
                loss = self.compute_loss(task, rows)
                loss.backward()
            if settings.max_gradient_norm:
                clip_gradients(network.parameters(), settings.max_gradient_norm)
            for optimizer, multiplier in self._optimizers.items():
                optimizer.step(multiplier * learning_rate)
            if task == self.tagger.main_task:
                losses.append(loss.detach())
        self.record_epoch(torch.stack(losses).mean().item(), time.perf_counter() - start_time)

    def record_epoch(self, mean_loss: float, seconds: float) -> None:
        history = self.tagger.history
        history.losses.append(mean_loss)
        history.word_count += sum(len(labels.values) for labels in self.targets.values())
        history.seconds += seconds

    def schedule_epoch(self) -> list[tuple[str, Ints, float]]:
        """Return the task, the sentence indices and the learning rate of the next epoch's steps."""
        epoch, batches = len(self.tagger.history.losses), self.shuffle_batches()
        return [
            (task, rows, self.spec.settings.compute_learning_rate(epoch + step / len(batches)))
            for step, (task, rows) in enumerate(batches)
        ]

    def shuffle_batches(self) -> list[tuple[str, Ints]]:
        """Return the task and the sentence indices of each batch of an epoch.

        Each task gets one pass, so auxiliary data does not change the main task's update count.
        """
        batches = []
        for task, labels in self.targets.items():
            order = self._shuffle_generator.permutation(len(labels.lengths))
            batch_count = self.spec.settings.count_batches(len(order))
            batches += [(task, rows) for rows in np.array_split(order, batch_count)]
        return [batches[i] for i in self._shuffle_generator.permutation(len(batches))]

    def compute_loss(self, task: str, rows: Ints) -> torch.Tensor:
        batch = self.inputs[task].select_sentences(rows)
        return self.tagger.network(batch, task, self.targets[task].select_sequences(rows))

    @cached_property
    def _linear_steps(self) -> dict[str, LinearSteps]:
        """A faster equivalent of the steps, for each task that has one."""
        network = self.tagger.network
        return {
            task: LinearSteps(network, task, self.inputs[task], targets)
            for task, targets in self.targets.items()
            if supports_linear_steps(network, task)
        }

    @cached_property
    def _optimizers(self) -> dict[Optimizer | RowAdagrad, float]:
        """The learning rate multiplier of each optimizer. An encoder has a much lower rate."""
        network, settings = self.tagger.network, self.spec.settings
        encoder = self.spec.model.encoder
        transformers = [module for module in network.modules() if isinstance(module, Transformer)]
        encoder_weights = dict.fromkeys(w for module in transformers for w in module.parameters())
        tables = {m.weight: m for m in network.modules() if isinstance(m, FeatureTable)}
        other_weights = [w for w in network.parameters() if w not in encoder_weights | tables]
        encoder_multiplier = ((encoder and encoder.learning_rate) or 0) / settings.learning_rate
        return {
            Optimizer(other_weights, settings.optimiser, settings.momentum): 1,
            Optimizer(encoder_weights, settings.optimiser, settings.momentum): encoder_multiplier,
            **{RowAdagrad(weight): table.rate_multiplier for weight, table in tables.items()},
        }


class _SingleEngine:
    """The `Engine` of one tagger, so `cells` is always [0]."""

    def __init__(self, trainer: Trainer, dev: Examples) -> None:
        self._trainer, self._tagger = trainer, trainer.tagger
        self._dev_batches = list(self._tagger.iterate_batches([example.words for example in dev]))
        self._saved_weights: dict[str, torch.Tensor] = {}

    def train_epoch(self, cells: list[int]) -> None:
        self._trainer.train_epoch()

    def predict_dev(self, cells: list[int]) -> list[Ints]:
        with use_mixed_precision(self._trainer.spec.settings.mixed_precision):
            return [self._tagger.predict_label_ids(self._dev_batches)]

    def save_weights(self, cells: list[int]) -> None:
        self._saved_weights = copy.deepcopy(self._tagger.network.state_dict())

    def restore_weights(self) -> None:
        if self._saved_weights:
            self._tagger.network.load_state_dict(self._saved_weights)


def _resolve_task(task: Task | None, data: Mapping[str, Examples]) -> Task:
    """Return the main task of `data`. A method can convert its labels to another span scheme."""
    name, examples = next(iter(data.items()))
    if not task:
        return infer_task(get_task(name), get_labels(examples))
    scheme = task.span_scheme
    if scheme and not scheme.covers_labels(set[str]().union(*get_labels(examples))):
        return replace(task, encoding=infer_scheme(get_labels(examples)))
    return task


def _initialize_tagger(
    spec: TaggerSpec, task: Task, data: Mapping[str, Examples], device: str
) -> Tagger:
    model, settings = spec.model, spec.settings
    vector_table = WordVectorTable(spec.vectors) if spec.vectors else None
    vocabulary, network = initialize_network(
        model,
        data,
        settings,
        vector_tables=[vector_table] if vector_table else [],
        checkpoint=spec.initialization,
        encodings={task.name: task.encoding},
    )
    network.to(device)
    is_built_in = not model.class_reference.is_user_defined
    if is_built_in and model.has_word_embedding and settings.optimiser == "adam":
        network.words.sparse = True  # so that a step's time is independent of the vocabulary size
    return Tagger(
        model=model,
        vocabulary=vocabulary,
        network=network,
        main_task=task.name,
        vector_table=vector_table,
        feature_extractor=FeatureExtractor.from_model(model, device, spec.features),
    )
