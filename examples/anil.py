"""A meta-learner: ANIL (Raghu et al., 2020), MAML whose inner loop adapts only the output layer."""

import torch
from torch import Tensor

from harness import Episode, Joint

OUTPUT_LAYERS = ("heads.", "crfs.", "labels.")


class ANIL(Joint):
    """`Joint` is the outer loop: Adam, on the sum of the episodes' objectives."""

    def objective(self, episode: Episode) -> Tensor:
        weights = dict(episode.select(self.weights))
        names = [name for name in weights if name.startswith(OUTPUT_LAYERS)]
        for _ in range(self.meta.inner_steps):
            loss = episode.support(weights)
            gradients = torch.autograd.grad(loss, [weights[n] for n in names], create_graph=True)
            for name, gradient in zip(names, gradients, strict=True):
                weights[name] = weights[name] - self.meta.inner_rate * gradient
        return episode.query(weights)
