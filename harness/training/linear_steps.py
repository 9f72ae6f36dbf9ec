"""The training steps of `feature-crf` without torch, whose overhead is most of so small a step.

They compute what autograd, `Optimizer` and `RowAdagrad` do.
"""

from collections.abc import Sequence
from itertools import batched, pairwise
from typing import TypeGuard

import numpy as np

from harness.kernels import Floats, Ints
from harness.kernels.crf import compute_loss_and_gradients
from harness.kernels.feature_rows import add_feature_rows, update_feature_rows
from harness.models.architectures.feature_crf import FeatureCRF
from harness.models.batch import Batch
from harness.models.network import Network
from harness.models.ragged import Ragged
from harness.training.row_adagrad import INITIAL_ACCUMULATOR

CHUNK_BATCH_COUNT = 32  # whose features are extracted together
ADAM_BETA2, ADAM_EPSILON = 0.999, 1e-8


def supports_linear_steps(network: Network, task: str) -> TypeGuard[FeatureCRF]:
    settings = network.settings
    return (
        type(network) is FeatureCRF
        and network.has_crf(task)
        and network.crf(task).transitions.is_cpu
        and settings.optimiser == "adam"
        and not settings.max_gradient_norm
    )


class LinearSteps:
    """Trains one task of `network`. No other task shares its weights, so their order is free."""

    def __init__(self, network: FeatureCRF, task: str, inputs: Batch, targets: Ragged) -> None:
        self._network, self._task, self._inputs, self._targets = network, task, inputs, targets
        self._weights = (
            network.scorers[network.tasks[task]].get_parameter("weight").detach().numpy()
        )
        self._accumulators = np.full((len(self._weights), 1), INITIAL_ACCUMULATOR, np.float32)
        self._moments = np.zeros((2, *network.crf(task).build_transition_matrix().shape))
        self._step_count = 0

    def run_steps(self, steps: Sequence[tuple[Ints, float]]) -> list[float]:
        """Return the loss of each of `steps`, which are sentence indices and a learning rate."""
        network, losses = self._network, []
        transitions = network.crf(self._task).build_transition_matrix().detach().numpy()
        for chunk in batched(steps, CHUNK_BATCH_COUNT, strict=False):
            rows = np.concatenate([batch_rows for batch_rows, _ in chunk])
            feature_ids = network.extract_features(self._inputs.select_sentences(rows))
            gold = self._targets.select_sequences(rows)
            margins = network.get_margins(self._task, gold)
            bounds = pairwise(np.cumsum([0, *(len(batch_rows) for batch_rows, _ in chunk)]))
            for (first, end), (_, rate) in zip(bounds, chunk, strict=True):
                offsets = gold.offsets[first : end + 1]
                words = slice(offsets[0], offsets[-1])
                add_feature_rows(scores := margins[words], self._weights, feature_ids[words])
                loss, d_scores, d_transitions = compute_loss_and_gradients(
                    scores.astype(np.float64), transitions, gold.values[words], offsets - offsets[0]
                )
                update_feature_rows(
                    self._weights,
                    self._accumulators,
                    feature_ids[words],
                    d_scores.astype(np.float32),
                    rate * network.rate_multiplier,
                )
                transitions -= rate * self._compute_adam_step(d_transitions)
                losses.append(loss)
        network.crf(self._task).load_transition_matrix(transitions)
        return losses

    def _compute_adam_step(self, gradient: Floats) -> Floats:
        beta1, (mean, square) = self._network.settings.momentum, self._moments
        self._step_count += 1
        mean += (1 - beta1) * (gradient - mean)
        square += (1 - ADAM_BETA2) * (gradient * gradient - square)
        deviation = np.sqrt(square / (1 - ADAM_BETA2**self._step_count)) + ADAM_EPSILON
        return mean / (1 - beta1**self._step_count) / deviation
