"""Plain multilingual training on the sentences that MAML sees: the control for meta-learning."""

from collections.abc import Sequence

import torch
from torch import Tensor

from harness.models.settings import MetaSettings
from harness.training.episodes import Episode, MetaLearner, Parameters
from harness.training.optimizer import Optimizer

# An inner loop occasionally overshoots, and would distort Adam's moments for hundreds of steps.
MAX_GRADIENT_NORM = 1.0


class Joint(MetaLearner):
    def __init__(self, weights: Parameters, meta: MetaSettings) -> None:
        super().__init__(weights, meta)
        self.optimizer = Optimizer(weights.values(), "adam", momentum=0.9)

    def step(self, episodes: Sequence[Episode]) -> float:
        """Descend the sum of the episodes' objectives, and return their mean."""
        total = 0.0
        for episode in episodes:  # one at a time, so that memory holds one graph
            objective = self.objective(episode)
            objective.backward()
            total += objective.item()
        torch.nn.utils.clip_grad_norm_(self.weights.values(), MAX_GRADIENT_NORM)
        self.optimizer.step(self.meta.meta_rate)
        return total / len(episodes)

    def objective(self, episode: Episode) -> Tensor:
        weights = episode.select(self.weights)
        return (episode.support(weights) + episode.query(weights)) / 2
