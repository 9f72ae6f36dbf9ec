"""Model-agnostic meta-learning (Finn et al., 2017).

This is Algorithm 5.1 of the meta-learning chapter (docs/citing.md).
"""

import torch
from torch import Tensor

from harness.methods.learners.joint import Joint
from harness.training.episodes import Episode


class MAML(Joint):
    """Joint training's outer loop (equation 5.9), on the loss after adaptation (equation 5.8).

    Its gradient takes one Hessian-vector product for each inner step, which the kernels provide.
    """

    second_order = True

    def objective(self, episode: Episode) -> Tensor:
        weights = episode.select(self.weights)
        for _ in range(self.meta.inner_steps):
            gradients = torch.autograd.grad(
                episode.support(weights),
                list(weights.values()),
                create_graph=self.second_order,
                materialize_grads=True,  # a user's network may leave a weight unused
            )
            weights = {  # equation 5.7
                name: weight.add(gradient, alpha=-self.meta.inner_rate)
                for (name, weight), gradient in zip(weights.items(), gradients, strict=True)
            }
        return episode.query(weights)


class FirstOrderMAML(MAML):
    """Treats the inner gradients as constants, which drops the Hessian."""

    second_order = False
