"""Tasks: where their labels are stored, how they are encoded and which metrics score them.

A file's cell is a value. An example has labels, in which `_` always marks a missing one.
A network predicts classes. `Task` maps values to labels, and its `encoding` labels to classes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import override

from harness.evaluation.arcs import ARCS
from harness.evaluation.edit_scripts import EDIT_SCRIPTS
from harness.evaluation.encodings import PLAIN, LabelEncoding
from harness.evaluation.labels import NO_FEATURES, NO_LABEL, LabelSequences
from harness.evaluation.metrics import (
    ACCURACY,
    LAS,
    LEMMAS,
    SPAN_F1,
    UAS,
    UFEATS,
    Metric,
    select_head_and_relation,
    select_universal_features,
)
from harness.evaluation.span_schemes import SPAN_SCHEMES, SpanScheme, infer_scheme
from harness.evaluation.spans import is_span_scheme

NER_TASK, FEATS_TASK, LEMMA_TASK, PARSE_TASK = "ner", "feats", "lemma", "parse"
ENCODINGS = {encoding.name: encoding for encoding in (PLAIN, EDIT_SCRIPTS, ARCS, *SPAN_SCHEMES)}


@dataclass(frozen=True)
class Task:
    name: str
    display_name: str
    description: str
    conllu_column: int | None = None  # 1-based
    primary_metric: Metric = ACCURACY  # the one that early stopping, tuning and the tables use
    word_metric: Metric = ACCURACY  # counts correct words, and is stored as the accuracy
    secondary_metrics: tuple[Metric, ...] = ()
    encoding: LabelEncoding = PLAIN
    drops_subtypes: bool = False  # whether `nmod:poss` is encoded as `nmod`

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """All metrics that its runs store."""
        metrics = self.word_metric, self.primary_metric, *self.secondary_metrics
        return tuple(dict.fromkeys(metrics))

    @property
    def span_scheme(self) -> SpanScheme | None:
        return self.encoding if isinstance(self.encoding, SpanScheme) else None

    @property
    def parameters(self) -> dict[str, str]:
        """The task's part of a job id, which is empty for plain labels scored by accuracy."""
        if self.encoding == PLAIN and self.primary_metric == ACCURACY:
            return {}
        return {"label_encoding": self.encoding.name, "dev_metric": self.primary_metric.name}

    def encode_labels(self, values: Iterable[str]) -> tuple[str, ...]:
        """Convert one sentence's column `values` to the labels that are trained on and scored."""
        return tuple(map(_strip_subtype, values) if self.drops_subtypes else values)

    def decode_predictions(self, labels: list[list[str]]) -> list[list[str]]:
        """Convert the predicted `labels` of each sentence to the values that a file has."""
        return labels

    def encode_predictions(self, values: LabelSequences) -> LabelSequences:
        """Invert `decode_predictions`."""
        return values


class FeaturesTask(Task):
    """In FEATS, `_` is the value of a word that has no features."""

    @override
    def encode_labels(self, values: Iterable[str]) -> tuple[str, ...]:
        return tuple(NO_FEATURES if value == NO_LABEL else value for value in values)

    @override
    def decode_predictions(self, labels: list[list[str]]) -> list[list[str]]:
        return [[NO_LABEL if label == NO_FEATURES else label for label in row] for row in labels]

    @override
    def encode_predictions(self, values: LabelSequences) -> LabelSequences:
        return list(map(self.encode_labels, values))


class ParseTask(Task):
    """A value is HEAD and DEPREL, such as `3:nmod:poss`."""

    @override
    def encode_labels(self, values: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(select_head_and_relation, values) if self.drops_subtypes else values)


TASKS = {
    task.name: task
    for task in (
        Task("upos", "UPOS", "universal part-of-speech tags", conllu_column=4),
        Task("xpos", "XPOS", "language-specific part-of-speech tags", conllu_column=5),
        # The official UD scorer ignores subtypes.
        Task("deprel", "DepRel", "dependency relations", conllu_column=8, drops_subtypes=True),
        Task("semtag", "SemTag", "semantic tags of the Parallel Meaning Bank"),
        Task(NER_TASK, "NER", "named entities, scored as spans", primary_metric=SPAN_F1),
        FeaturesTask(
            FEATS_TASK,
            "Feats",
            "morphological features, scored by UFeats",
            conllu_column=6,
            primary_metric=UFEATS,
            word_metric=UFEATS,
        ),
        Task(
            LEMMA_TASK,
            "Lemma",
            "lemmas, predicted as edit scripts",
            conllu_column=3,
            primary_metric=LEMMAS,
            word_metric=LEMMAS,
            encoding=EDIT_SCRIPTS,
        ),
        ParseTask(
            PARSE_TASK,
            "Parse",
            "dependency trees, scored by LAS and UAS",
            conllu_column=7,
            primary_metric=LAS,
            word_metric=LAS,
            secondary_metrics=(UAS,),
            encoding=ARCS,
            drops_subtypes=True,
        ),
    )
}


@cache
def get_task(name: str, keep_subtypes: bool = False) -> Task:
    """Return the built-in task `name`, or else a task for the user-defined column `name`."""
    task = TASKS.get(name) or Task(name, display_name=name, description="a user-defined column")
    return replace(task, drops_subtypes=False) if keep_subtypes else task


def as_span_task(task: Task) -> Task:
    """Return `task` scored by spans, whatever its labels are. `infer_task` adds the scheme."""
    return replace(task, primary_metric=SPAN_F1)


def infer_task(task: Task, labels: LabelSequences) -> Task:
    """Return `task` with the metrics and the encoding that suit `labels`."""
    label_set = set[str]().union(*labels) - {NO_LABEL}
    features = label_set - {NO_FEATURES} if task.name == FEATS_TASK else ()
    if features and not any(map(select_universal_features, features)):
        # UFeats would ignore all features of another notation, and always be 100.
        return replace(task, primary_metric=ACCURACY, word_metric=ACCURACY)
    if task.primary_metric not in (ACCURACY, SPAN_F1):
        return task
    if task.primary_metric == SPAN_F1 or is_span_scheme(label_set):
        return replace(as_span_task(task), encoding=infer_scheme(labels))
    return task


@cache
def _strip_subtype(label: str) -> str:
    return label.partition(":")[0]
