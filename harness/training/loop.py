"""The training loop, for one tagger or for a stack of them: epochs, dev scores, early stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.kernels import Ints
from harness.models.settings import Settings
from harness.training.dev_scorer import DevScorer
from harness.training.tagger import History


class Engine(Protocol):
    """Computes for the taggers whose indices are in `cells`."""

    def train_epoch(self, cells: list[int]) -> None:
        """Take the steps of one epoch, and add it to each tagger's history."""

    def predict_dev(self, cells: list[int]) -> list[Ints]:
        """Return each tagger's label ids for the words of its dev set."""

    def save_weights(self, cells: list[int]) -> None: ...

    def restore_weights(self) -> None:
        """Give each tagger the weights that were last saved for it, or else its latest."""


@dataclass(frozen=True)
class Progress:
    """The state of one tagger's training."""

    history: History
    settings: Settings
    min_epochs: int  # before early stopping
    scorer: DevScorer | None  # None without a dev set
    stops_early: bool = True  # if not, only the last epoch is scored

    @property
    def needs_dev_scores(self) -> bool:
        return self.scorer is not None and (self.stops_early or self.is_done)

    @property
    def error(self) -> FloatingPointError | None:
        if math.isfinite(self.history.losses[-1]):
            return None
        return FloatingPointError("training diverged; lower settings.learning_rate")

    @property
    def epochs_since_best(self) -> int:
        if not (self.scorer and self.stops_early):
            return 0
        return len(self.history.losses) - 1 - self.history.best_epoch

    @property
    def is_done(self) -> bool:
        epoch_count = len(self.history.losses)
        has_stalled = self.epochs_since_best >= self.settings.patience
        return epoch_count >= self.settings.epochs or (
            has_stalled and epoch_count >= self.min_epochs
        )

    def record_dev_scores(self, label_ids: Ints) -> None:
        assert self.scorer
        scores = self.scorer.compute_scores(label_ids)
        self.history.dev_scores.append(scores.primary)
        self.history.dev_accuracies.append(scores.accuracy)


def run_epochs(engine: Engine, progress: Sequence[Progress]) -> None:
    """Train each tagger until it is done or diverges, and keep its last best epoch on dev data."""
    cells = list(range(len(progress)))
    while cells:
        engine.train_epoch(cells)
        cells = [cell for cell in cells if not progress[cell].error]
        if scored := [cell for cell in cells if progress[cell].needs_dev_scores]:
            for cell, label_ids in zip(scored, engine.predict_dev(scored), strict=True):
                progress[cell].record_dev_scores(label_ids)
            if improved := [cell for cell in scored if not progress[cell].epochs_since_best]:
                engine.save_weights(improved)
        cells = [cell for cell in cells if not progress[cell].is_done]
    engine.restore_weights()
