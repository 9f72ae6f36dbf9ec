"""Reptile (Nichol et al., 2018): Algorithm 5.2 of the meta-learning chapter (docs/citing.md)."""

from collections.abc import Sequence

from harness.models.settings import MetaSettings
from harness.training.episodes import Episode, Loss, MetaLearner, Parameters
from harness.training.optimizer import Optimizer


class Reptile(MetaLearner):
    supports_mixed_precision = True

    def __init__(self, weights: Parameters, meta: MetaSettings) -> None:
        super().__init__(weights, meta)
        self.optimizer = Optimizer(weights.values(), "sgd", momentum=0)

    def step(self, episodes: Sequence[Episode]) -> float:
        """Move towards the mean of the adapted weights, and return the mean loss before it.

        Equation 5.10 as printed moves away from them, which would raise the loss.
        """
        total = 0.0
        for episode in episodes:
            weights = episode.select(self.weights)
            adapted, loss = self.adapt_weights(weights, episode.support)
            total += loss
            for name, weight in weights.items():  # the difference serves as the gradient
                weight.backward((weight - adapted[name]).detach() / len(episodes))
        self.optimizer.step(self.meta.reptile_step)
        return total / len(episodes)

    def adapt_weights(self, initial: Parameters, support: Loss) -> tuple[Parameters, float]:
        """Return the weights after `inner_steps` steps of a new Adam, and the initial loss."""
        weights = {
            name: weight.detach().clone().requires_grad_() for name, weight in initial.items()
        }
        optimizer = Optimizer(weights.values(), "adam", momentum=0.9)
        losses = []
        for _ in range(self.meta.inner_steps):
            losses.append(support(weights))
            losses[-1].backward()
            optimizer.step(self.meta.inner_rate)
        return weights, losses[0].item()
