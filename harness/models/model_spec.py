"""The description of a model that planning uses. It must not import torch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.corpora.sentences import Example
from harness.evaluation.tasks import PARSE_TASK, Task
from harness.models.encoders.encoder import Encoder
from harness.plugins.class_reference import ClassReference

MAX_CRF_LABELS = 500


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    name: str
    description: str = ""
    class_reference: ClassReference  # to a subclass of `Network`
    version: int  # part of every job id: increment it when the model's results change
    defaults: Mapping[str, Any] = field(default_factory=dict)  # overrides of `Settings()`
    vector_size: int  # of its word vectors, unless given vectors have another size
    needs_vectors: bool = False  # whether it requires frozen word vectors
    has_word_embedding: bool = True  # a trainable one, which word vectors can initialize
    needs_encoder: bool = False
    appends_vectors: bool = False  # whether optional word vectors widen its input, frozen
    has_feature_tables: bool = False  # they are indexed through the vocabulary's words
    max_crf_labels: int | None = None  # that of its `CRFNetwork`
    stops_early: bool = True  # if not, it is scored on dev data only after the last epoch
    span_defaults: Mapping[str, Any] = field(default_factory=dict)  # for a main task of spans
    can_parse: bool = False  # whether its `scores` can feed the biaffine head
    parse_defaults: Mapping[str, Any] = field(default_factory=dict)  # override `defaults` there
    supports_stacks: bool = False  # whether `models.stacking` has a stacked form of each layer
    unsupported_settings: tuple[str, ...] = ()
    cost: float = 1  # per word, relative to `hier-bilstm`; for job order and time estimates
    encoder: Encoder | None = None  # set from the study's settings

    @property
    def parameters(self) -> dict[str, Any]:
        """The model's part of a job id."""
        return (
            {"model": self.name, "model_version": self.version}
            | self.class_reference.parameters
            | (self.encoder.parameters if self.encoder else {})
        )

    @property
    def frozen_encoder(self) -> Encoder | None:
        return self.encoder if self.encoder and not self.encoder.learning_rate else None

    @property
    def accepts_vectors(self) -> bool:
        has_vector_input = self.needs_vectors or self.appends_vectors or self.needs_encoder
        return has_vector_input or self.has_word_embedding

    def get_defaults(self, main_task: Task) -> Mapping[str, Any]:
        if main_task.name == PARSE_TASK:
            return {**self.defaults, **self.parse_defaults}
        return {**self.defaults, **self.span_defaults} if main_task.span_scheme else self.defaults

    def get_crf_parameters(self, datasets: Iterable[Iterable[Example]]) -> dict[str, Any]:
        """Return the limit as part of a job id if the labels of one of `datasets` exceed it."""
        label_counts = (len(set().union(*(e.labels for e in data))) for data in datasets)
        if self.max_crf_labels is None or max(label_counts) <= self.max_crf_labels:
            return {}
        return {"max_crf_labels": self.max_crf_labels}

    def uses_vectors(self, available: bool) -> bool:
        """Return whether a job needs word vectors, given whether optional ones are `available`."""
        return self.needs_vectors or (available and self.accepts_vectors)
