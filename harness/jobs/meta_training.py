"""The job that meta-trains an initialization on source languages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any, Self

from harness.corpora.sentences import Examples, count_words, hash_examples
from harness.evaluation.tasks import get_task
from harness.jobs.encoder_features import EncoderFeaturesJob
from harness.jobs.job import (
    FEATURES_KEY,
    VECTORS_KEY,
    ArraysJob,
    BoundJob,
    Job,
    JobResult,
    OutputGetter,
    index_dependencies,
)
from harness.jobs.overrides import override_class, override_model, override_settings
from harness.jobs.word_vectors import WordVectorsJob
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.settings import MetaSettings, Settings
from harness.plugins.class_reference import ClassReference

STEP_OVERHEAD = 150  # in words: a step on a few sentences is dominated by the weight update
NETWORK_SETTING_NAMES = ("dropout", "label_smoothing", "mixed_precision")  # read from `Settings`


@dataclass(frozen=True)
class MetaLearnerSpec:
    name: str
    description: str
    class_reference: ClassReference  # a subclass of `MetaLearner`
    setting_names: tuple[str, ...]  # the `MetaSettings` that it reads; only these enter a job id
    cost: float  # of an inner step, relative to MAML
    every_source: bool = False  # whether each step visits all sources, regardless of `ways`


@dataclass(frozen=True)
class MetaTrainingSpec:
    learner: MetaLearnerSpec
    model: ModelSpec
    task_name: str
    sources: Sequence[Examples]
    settings: Settings
    meta_settings: MetaSettings
    ways: int
    shots: int
    seed: int

    @property
    def learner_settings(self) -> dict[str, Any]:
        """The values of the `meta_settings` that the learner reads."""
        return {name: vars(self.meta_settings)[name] for name in self.learner.setting_names}

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "learner": self.learner.name,
            "task": self.task_name,
            **get_task(self.task_name).parameters,
            "ways": self.ways,
            "shots": self.shots,
            "seed": self.seed,
            **self.learner_settings,
            **{name: vars(self.settings)[name] for name in NETWORK_SETTING_NAMES},
            **self.learner.class_reference.parameters,
            **self.model.parameters,
            **self.model.get_crf_parameters([chain.from_iterable(self.sources)]),
        }

    @property
    def data_digests(self) -> list[str]:
        return [hash_examples(examples) for examples in self.sources]

    @property
    def cost(self) -> float:
        length_sum = sum(count_words(source) / len(source) for source in self.sources)
        step_words = self.ways * (self.shots * length_sum / len(self.sources) + STEP_OVERHEAD)
        step_count = self.meta_settings.iterations * self.meta_settings.inner_steps
        return step_count * self.learner.cost * self.model.cost * step_words

    def run(
        self, device: str, vectors: Sequence[NamedArrays] = (), features: Sequence[NamedArrays] = ()
    ) -> JobResult[NamedArrays]:
        """Meta-train on `device`. `vectors` is empty, or has one item per source."""
        # Imported here because planning does not import torch.
        from harness.training.devices import configure_torch
        from harness.training.meta_trainer import MetaSource, MetaTrainer, MetaTrainerSpec

        for reference in (self.model.class_reference, self.learner.class_reference):
            reference.load_class()  # first, since import-time code can reconfigure torch
        configure_torch()
        trainer_spec = MetaTrainerSpec(
            model=self.model,
            learner=self.learner.class_reference,
            task=self.task_name,
            settings=self.settings,
            meta_settings=self.meta_settings,
            ways=self.ways,
            shots=self.shots,
            seed=self.seed,
            features=features,
        )
        sources = [
            MetaSource(examples=examples, vectors=source_vectors)
            for examples, source_vectors in zip_longest(self.sources, vectors)
        ]
        result = MetaTrainer(trainer_spec, sources, device).fit()
        return JobResult(result.initialization, result.metrics, result.curves)


@dataclass(frozen=True, eq=False)
class MetaTrainingJob(ArraysJob):
    spec: MetaTrainingSpec
    vectors: tuple[WordVectorsJob, ...] = ()  # empty, or one per source
    features: tuple[EncoderFeaturesJob, ...] = ()

    @property
    def dependencies(self) -> dict[str, Job[Any]]:
        vectors = index_dependencies(VECTORS_KEY, self.vectors)
        return vectors | index_dependencies(FEATURES_KEY, self.features)

    def apply_settings(self, values: Mapping[str, Any]) -> Self:
        """Return a copy of the job with those of `values` that apply to it."""
        learner = self.spec.learner
        spec = replace(
            self.spec,
            settings=override_settings(self.spec.settings, values),
            model=override_model(self.spec.model, values),
            learner=replace(
                learner, class_reference=override_class(learner.class_reference, values)
            ),
            meta_settings=override_settings(self.spec.meta_settings, values),
        )
        return replace(self, spec=spec)

    def _bind_spec(self, get_output: OutputGetter) -> BoundJob[NamedArrays]:
        return partial(
            self.spec.run,
            vectors=[get_output(job) for job in self.vectors],
            features=[get_output(job) for job in self.features],
        )
