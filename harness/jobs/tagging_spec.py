"""What a worker does for a tagging job: train a tagger, and tag the test sentences."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from harness.corpora.sentences import Example, Examples, count_words, hash_examples
from harness.errors import UserError
from harness.evaluation.tasks import Task, get_task
from harness.jobs.artifact_formats import (
    Predictions,
)
from harness.jobs.job import (
    JobResult,
)
from harness.jobs.lesson import Lesson, SupportsTag, TaskData
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.settings import Settings
from harness.plugins.class_reference import ClassReference

if TYPE_CHECKING:  # planning does not import torch
    from harness.training.tagger import Tagger
    from harness.training.trainer import Trainer

SUPERVISED = ClassReference("harness.jobs.lesson:Method")
SUPERVISED_PROCEDURE = "Tagging"  # stands for `SUPERVISED` in job ids; other methods use their name
SURROGATE = re.compile(r"[\ud800-\udfff]")
LESSON_VERSION = 2  # in the job id of a user-defined method: increment it when `Lesson` changes


@dataclass(frozen=True)
class TaggingInputs:
    """The outputs of the dependencies of a `TaggingJob`."""

    vectors: NamedArrays | None = None
    features: Sequence[NamedArrays] = ()
    initialization: NamedArrays | None = None
    silver_labels: Predictions | None = None  # of `TaggingSpec.target_text`
    silver_task_name: str = ""


NO_INPUTS = TaggingInputs()


@dataclass(frozen=True)
class TaggingSpec:
    model: ModelSpec
    settings: Settings
    seed: int
    task: Task  # the main task, as the whole training split defines it
    data: TaskData  # the main task, then any auxiliary task
    dev: Examples
    target_text: Examples  # the sentences to tag, without labels
    method: ClassReference = SUPERVISED  # a subclass of `Method`
    unused_text: Examples = ()  # the rest of the training split, if the method requests it
    keep_tagger: bool = False  # whether the result has `tagger_files`

    @property
    def task_name(self) -> str:
        return self.task.name

    @property
    def unlabelled(self) -> Examples:
        """The value of `Lesson.unlabelled`, as examples."""
        is_transductive = self.method.load_class().unlabelled == "target"
        return self.target_text if is_transductive else self.unused_text

    @property
    def parameters(self) -> dict[str, Any]:
        procedure = SUPERVISED_PROCEDURE if self.method == SUPERVISED else self.method.name
        return {
            **self.model.parameters,
            **self.model.get_crf_parameters(self.data.values()),
            "procedure": procedure,
            "tasks": ", ".join(self.data),
            **self.task.parameters,
            **self.method.parameters,
            **({"lesson_version": LESSON_VERSION} if self.method.is_user_defined else {}),
            **self.settings.parameters,
            "seed": self.seed,
            **({"keep_tagger": True} if self.keep_tagger else {}),
        }

    @property
    def data_digests(self) -> list[str]:
        datasets = [*self.data.values(), self.dev, self.target_text]
        if self.unused_text:
            datasets.append(self.unused_text)
        return [hash_examples(examples) for examples in datasets]

    @property
    def cost(self) -> float:
        epochs = self.settings.resolve_epochs(map(len, self.data.values())).epochs
        trained_words = epochs * sum(map(count_words, [*self.data.values(), self.unlabelled]))
        tagged_words = epochs * count_words(self.dev) + count_words(self.target_text)
        return self.model.cost * (trained_words + tagged_words / 4)

    def run(self, device: str, inputs: TaggingInputs = NO_INPUTS) -> JobResult[Predictions]:
        from harness.training.devices import configure_torch
        from harness.training.seeding import set_seed
        from harness.training.tagger import Tagger

        for reference in (self.model.class_reference, self.method):
            # Before seeding, since only a worker's first job runs import-time code.
            reference.load_class()
        configure_torch()
        set_seed(self.seed)  # a user-defined method can draw from the global generators
        tagger = self.method.create_instance().train(self.build_lesson(device, inputs))
        if not isinstance(tagger, Tagger):  # an ensemble, which has no history or saved format
            if self.keep_tagger or not isinstance(tagger, SupportsTag):
                condition = (
                    "for the tagger to be saved"
                    if self.keep_tagger
                    else "or an object with a method `tag`"
                )
                raise UserError(
                    f"{self.method.name}.train must return what lesson.train returns,"
                    f" not {type(tagger).__name__}, {condition}"
                )
            return JobResult(self._predict_labels(tagger), metrics={})
        return self.build_result(tagger, self._predict_labels(tagger))

    def build_result(self, tagger: Tagger, predictions: Predictions) -> JobResult[Predictions]:
        history = tagger.history
        metrics = {
            "train_words_per_second": history.word_count / history.seconds,
            "epochs_trained": len(history.losses),
        }
        curves = {"epoch_loss": history.losses, "epoch_dev_accuracy": history.dev_accuracies}
        if self.dev:
            metrics["dev_accuracy"] = history.dev_accuracies[history.best_epoch]
        if self.dev and self.task.primary_metric != self.task.word_metric:
            metrics[f"dev_{self.task.primary_metric.name}"] = max(history.dev_scores)
            curves[f"epoch_dev_{self.task.primary_metric.name}"] = history.dev_scores
        if not self.keep_tagger:
            return JobResult(predictions, metrics, curves)
        from harness.models.serialization import serialize_tagger

        return JobResult(predictions, metrics, curves, tagger_files=serialize_tagger(tagger))

    def build_lesson(self, device: str, inputs: TaggingInputs = NO_INPUTS) -> Lesson:
        """Return the method's input. Its lists are copies, which the method may modify."""
        silver = []
        if inputs.silver_labels is not None:
            sentences = [example.words for example in self.target_text]
            labels = get_task(inputs.silver_task_name).encode_predictions(inputs.silver_labels)
            silver = list(map(Example.of, sentences, labels, strict=True))
        return Lesson(
            task=self.task_name,
            data={task_name: list(examples) for task_name, examples in self.data.items()},
            dev=list(self.dev),
            unlabelled=[example.words for example in self.unlabelled],
            silver=silver,
            seed=self.seed,
            train=partial(self._train_tagger, device, inputs),
        )

    def _train_tagger(
        self, device: str, inputs: TaggingInputs, data: TaskData, seed: int | None = None
    ) -> Tagger:
        return self.build_trainer(device, inputs, data, seed).fit(self.dev)

    def build_trainer(
        self, device: str, inputs: TaggingInputs, data: TaskData, seed: int | None
    ) -> Trainer:
        from harness.training.trainer import TaggerSpec, Trainer

        data = self._validate_data(data)
        tagger_spec = TaggerSpec(
            model=self.model,
            settings=self.settings,
            seed=self.seed if seed is None else operator.index(seed) % 2**32,
            vectors=inputs.vectors,
            initialization=inputs.initialization,
            features=inputs.features,
            task=self.task,
        )
        return Trainer(tagger_spec, data, device)

    def _validate_data(self, data: TaskData) -> TaskData:
        """Return the argument of `lesson.train` as lists, main task first, without empty tasks."""
        prefix = f"{self.method.name}.train: lesson.train"
        if not isinstance(data, Mapping):
            raise UserError(f"{prefix} takes a dict of examples by task, not {type(data).__name__}")
        lists = {task: list(examples) for task, examples in data.items() if examples is not None}
        if not lists.get(self.task_name):
            raise UserError(f"{prefix} needs examples of the main task, '{self.task_name}'")
        for task, examples in lists.items():
            for index, example in enumerate(examples):
                if len(example.words) != len(example.labels):
                    raise UserError(
                        f"{prefix} needs a label or _ for every word, but data['{task}'][{index}]"
                        f" has {len(example.words)} words and {len(example.labels)} labels"
                    )
        nonempty = {task: examples for task, examples in lists.items() if examples}
        return {self.task_name: lists[self.task_name]} | nonempty

    def _predict_labels(self, tagger: SupportsTag) -> Predictions:
        """Tag `target_text` and validate the labels, since a method can override `tagger.tag`."""
        sentences = [example.words for example in self.target_text]
        predictions = [list(labels) for labels in tagger.tag(sentences)]
        prefix = f"{self.method.name}.train returned a tagger whose tag() gave"
        if len(predictions) != len(sentences):
            raise UserError(f"{prefix} {len(predictions)} results for {len(sentences)} sentences")
        for words, labels in zip(sentences, predictions, strict=True):
            if len(labels) != len(words):
                raise UserError(f"{prefix} {len(labels)} labels for {len(words)} words")
            for label in labels:
                if not isinstance(label, str):
                    raise UserError(f"{prefix} the label {label!r}, which is not a string")
        if match := SURROGATE.search("".join(set[str]().union(*predictions))):
            raise UserError(f"{prefix} a label with {match[0]!r}, which UTF-8 cannot encode")
        return self.task.decode_predictions(predictions)


@dataclass(frozen=True)
class BoundTaggingJob:
    spec: TaggingSpec
    inputs: TaggingInputs = NO_INPUTS

    def __call__(self, device: str) -> JobResult[Predictions]:
        return self.spec.run(device, self.inputs)
