"""The result of training."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import override

from harness.models.predictor import Predictor


@dataclass
class History:
    losses: list[float] = field(default_factory=list)  # the main task's mean loss, by epoch
    dev_accuracies: list[float] = field(default_factory=list)  # by epoch
    dev_scores: list[float] = field(default_factory=list)  # of the primary metric, by epoch
    word_count: int = 0  # of training words, over all tasks and epochs
    seconds: float = 0.0  # of training, excluding evaluation

    @property
    def best_epoch(self) -> int:
        """The index of the last epoch with the best dev score."""
        return max(reversed(range(len(self.dev_scores))), key=self.dev_scores.__getitem__)


@dataclass(eq=False, repr=False, kw_only=True)
class Tagger(Predictor):
    """A predictor with the history of its training."""

    history: History = field(default_factory=History)

    @override
    def tag(self, sentences: Iterable[Iterable[str]]) -> list[list[str]]:
        """Return labels instead of a file's values, so that a method can train on them."""
        return self.predict_labels(sentences)
