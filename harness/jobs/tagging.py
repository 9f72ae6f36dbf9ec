"""The final job of every method, as the driver sees it: its dependencies and its scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from harness.corpora.sentences import Examples, get_labels, hash_examples
from harness.evaluation.edit_scripts import EDIT_SCRIPTS
from harness.evaluation.metrics import Metric
from harness.evaluation.scoring import compute_scores
from harness.evaluation.tasks import Task
from harness.jobs.artifact_formats import (
    PREDICTIONS_FORMAT,
    ArtifactFormat,
    Predictions,
    SerializedOutput,
)
from harness.jobs.encoder_features import EncoderFeaturesJob
from harness.jobs.job import (
    FEATURES_KEY,
    INITIALIZATION_KEY,
    SILVER_TAGGER_KEY,
    VECTORS_KEY,
    BoundJob,
    Job,
    OutputGetter,
    StackShape,
    index_dependencies,
)
from harness.jobs.meta_training import MetaTrainingJob
from harness.jobs.overrides import (
    ENCODER_RATE_SETTING,
    get_class_settings,
    override_class,
    override_model,
    override_settings,
)
from harness.jobs.stack_shapes import estimate_stack_shape
from harness.jobs.tagging_spec import BoundTaggingJob, TaggingInputs, TaggingSpec
from harness.jobs.training_comparison import get_training_comparison
from harness.jobs.word_matches import flatten_test_set
from harness.jobs.word_vectors import WordVectorsJob
from harness.plugins.input_files import InputFile


@dataclass(frozen=True, eq=False)
class TaggingJob(Job[Predictions]):
    spec: TaggingSpec
    task: Task
    gold: Examples  # the test sentences with their labels, which stay on the driver
    vectors: WordVectorsJob | None = None
    features: tuple[EncoderFeaturesJob, ...] = ()
    initialization: MetaTrainingJob | None = None
    silver_tagger: TaggingJob | None = None  # labels the target text for the auxiliary task

    @property
    def dependencies(self) -> dict[str, Job[Any]]:
        jobs: dict[str, Job[Any] | None] = {
            VECTORS_KEY: self.vectors,
            SILVER_TAGGER_KEY: self.silver_tagger,
            **index_dependencies(FEATURES_KEY, self.features),
            INITIALIZATION_KEY: self.initialization,
        }
        return {key: job for key, job in jobs.items() if job}

    @property
    def test_digest(self) -> str:
        return hash_examples(self.gold)

    @property
    def test_metrics(self) -> tuple[Metric, ...]:
        return self.task.metrics

    @cached_property
    def stack_shape(self) -> StackShape | None:
        return estimate_stack_shape(self)

    @property
    def prefers_gpu(self) -> bool:
        model = self.spec.model
        return model.encoder is not None and model.frozen_encoder is None

    @property
    def keeps_tagger(self) -> bool:
        return self.spec.keep_tagger

    @property
    def artifact_format(self) -> ArtifactFormat[Predictions]:
        return PREDICTIONS_FORMAT

    def _bind_spec(self, get_output: OutputGetter) -> BoundJob[Predictions]:
        inputs = TaggingInputs(
            vectors=get_output(self.vectors) if self.vectors else None,
            silver_labels=get_output(self.silver_tagger) if self.silver_tagger else None,
            silver_task_name=self.silver_tagger.task.name if self.silver_tagger else "",
            features=[get_output(job) for job in self.features],
            initialization=get_output(self.initialization) if self.initialization else None,
        )
        return BoundTaggingJob(self.spec, inputs)

    def serialize_output(
        self, output: Predictions, *, withhold_text: bool = False
    ) -> SerializedOutput:
        labels = self.task.encode_predictions(output)
        test_set = flatten_test_set(self.gold)
        is_correct = test_set.match_labels(labels)
        accuracy_counts = test_set.count_accuracy(is_correct)
        scores = compute_scores(self.task, get_labels(self.gold), labels, accuracy_counts)
        train = self.spec.data[self.spec.task_name]
        comparison = get_training_comparison(self.task, train, self.gold)
        metrics = scores.values and scores.values | comparison.compute_scores(labels, is_correct)
        # Lemmas nearly spell out the test sentences.
        is_private = withhold_text and self.task.encoding == EDIT_SCRIPTS
        return PREDICTIONS_FORMAT.serialize(output, scores._replace(values=metrics), is_private)

    def compute_score(self, predictions: Predictions) -> float:
        """Return the task's primary metric of `predictions`, in percent."""
        labels = self.task.encode_predictions(predictions)
        return self.task.primary_metric.compute_score(get_labels(self.gold), labels)

    def with_kept_tagger(self) -> Self:
        return replace(self, spec=replace(self.spec, keep_tagger=True))

    def get_tunable_settings(self) -> dict[str, Any]:
        """Return the settings that affect this job or its initialization, with their values."""
        model = self.spec.model
        values = {
            name: value
            for name, value in vars(self.spec.settings).items()
            if name not in model.unsupported_settings
        }
        if model.encoder and model.encoder.learning_rate:
            values[ENCODER_RATE_SETTING] = model.encoder.learning_rate
        references = [model.class_reference, self.spec.method]
        if self.initialization:
            values |= self.initialization.spec.learner_settings
            references.append(self.initialization.spec.learner.class_reference)
        for reference in references:
            values |= get_class_settings(reference)
        return values

    def apply_settings(self, values: Mapping[str, Any]) -> Self:
        """Return a copy of the job and its initialization with the settings in `values`.

        `silver_tagger` keeps its settings, because several methods share it.
        """
        spec = replace(
            self.spec,
            settings=override_settings(self.spec.settings, values),
            model=override_model(self.spec.model, values),
            method=override_class(self.spec.method, values),
        )
        initialization = self.initialization and self.initialization.apply_settings(values)
        return replace(self, spec=spec, initialization=initialization)

    def validate_setting(self, name: str, value: Any) -> Any:
        """Return the validated `value`, as an `InputFile` if `name` is a `Path` setting."""
        applied = self.apply_settings({name: value}).get_tunable_settings()[name]
        return applied if value is not None and isinstance(applied, InputFile) else value
