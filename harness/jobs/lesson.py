"""The interface of built-in and user-defined methods: build a tagger from a cell's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol, runtime_checkable

from harness.corpora.sentences import Examples, Words

# ruff: noqa: UP037 (unquoted, `Tagger` would fail `inspect.signature` in users' code)
if TYPE_CHECKING:  # planning does not import torch
    from harness.training.tagger import Tagger

TaskData = Mapping[str, Examples]  # by task name


class TrainFunction(Protocol):
    def __call__(self, data: TaskData, seed: int | None = None) -> "Tagger":
        """Train a new tagger of the cell's model on `data`, with early stopping on the dev set.

        `seed`, by default the cell's, determines the initial weights, batches and dropout.
        """


@runtime_checkable
class SupportsTag(Protocol):
    """The result of a method: a `Tagger`, or any other object that tags, such as an ensemble."""

    def tag(self, sentences: Sequence[Words], /) -> Sequence[Sequence[str]]: ...


@dataclass(frozen=True)
class Lesson:
    """The input of `Method.train`. It contains no test label."""

    task: str
    data: TaskData  # of the main task, and of any auxiliary task
    dev: Examples
    unlabelled: Sequence[Words]  # the text that `Method.unlabelled` requests
    silver: Examples  # the target text with the labels that `Method.silver` requests
    seed: int
    train: TrainFunction


class Method:
    """A subclass declares its inputs in the class attributes, and overrides `train`."""

    # UPOS labels: of the cell's N sentences, of as many more as the test set has, or of all.
    auxiliary: ClassVar[Literal["N", "N+test", "all"] | None] = None
    # The text to be tagged, which makes the method transductive, or the unused training text.
    unlabelled: ClassVar[Literal["target", "train"] | None] = None
    # What tags the target text with UPOS: a tagger trained on all data, or on the auxiliary data.
    silver: ClassVar[Literal["tagger", "matched tagger"] | None] = None

    def train(self, lesson: Lesson) -> SupportsTag:
        return lesson.train(lesson.data)
