"""One network that computes what the networks of a stack's cells would."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from harness.kernels import Ints
from harness.models.network import Network
from harness.models.stacking.backend import Backend
from harness.models.stacking.batch import StackedBatch
from harness.models.stacking.layers import StackContext, stack_layers
from harness.models.stacking.weights import StackedWeight
from harness.models.vocabulary import IGNORED

ANY_TASK = ""  # each segment of a batch has its own


class StackedNetwork:
    """`networks` have one class and equal layer sizes. `seeds` determine their dropout."""

    def __init__(self, networks: Sequence[Network], seeds: Sequence[int], backend: Backend) -> None:
        self.backend, self._context = backend, StackContext(backend, seeds)
        self.module: Any = copy.copy(networks[0])
        self.module.tasks = {ANY_TASK: 0}
        self.module._modules = {
            name: stack_layers(name, [n.get_submodule(name) for n in networks], self._context)
            for name, _ in networks[0].named_children()
        }
        self.weights = [m for m in self.module.modules() if isinstance(m, StackedWeight)]
        self.label_counts = np.concatenate([network.label_counts for network in networks])
        settings = [network.settings for network in networks]
        self._smoothings = np.array([float(s.label_smoothing) for s in settings])
        self._reductions = np.array([s.loss_reduction for s in settings])

    def compute_scores(self, batch: StackedBatch) -> Tensor:
        """Return [words, at least the largest label count], padded with -inf."""
        self._context.batch = batch
        return self.module.scores(batch, ANY_TASK)

    def compute_losses(self, batch: StackedBatch, targets: Ints) -> Tensor:
        """Return the loss of each segment, given the label id of each word in `targets`."""
        offsets, cells = batch.word_segments
        losses = self.backend.sum_cross_entropy(
            self.compute_scores(batch),
            targets,
            offsets,
            self.label_counts[batch.heads],
            self._smoothings[cells],
        )
        labeled_counts = np.add.reduceat(targets != IGNORED, offsets[:-1])
        divisors = np.select(
            [self._reductions[cells] == "word_mean", self._reductions[cells] == "sentence_mean"],
            [np.maximum(labeled_counts, 1), batch.sentences.segments.lengths],
            default=1,
        )
        return losses / self.backend.upload_array(divisors.astype(np.float32))
