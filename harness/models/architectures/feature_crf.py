"""A linear CRF over word, affix, shape and neighbor features."""

import numpy as np
import torch
from torch import Tensor, nn

from harness.evaluation.span_schemes import SpanScheme
from harness.evaluation.spans import is_outside
from harness.kernels import Floats, Ints
from harness.models.batch import Batch
from harness.models.layers.feature_table import FeatureTable
from harness.models.layers.linear import Linear
from harness.models.network import CRFNetwork
from harness.models.ragged import Ragged
from harness.models.settings import Settings
from harness.models.vocabulary import IGNORED, Vocabulary
from harness.models.word_features import CONTEXT_WINDOWS, WordFeatures

MARGIN = 4.0  # for each wrong label
RECALL_MARGIN = 3.0  # in addition, for O on a word of a span
PSEUDO_COUNT = 0.5  # of feature dropout
RANK = 64  # of the weights [features, labels] of a task that has too many labels for a CRF


class FeatureCRF(CRFNetwork):
    """Each task has separate weights, so an auxiliary task does not affect the main one.

    The CRFs have the softmax-margin loss: in training, each wrong label's score is raised, so the
    gold path must win by that margin.
    """

    max_crf_labels = 100
    rate_multiplier = 10  # of the feature tables

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.features = WordFeatures(vocabulary, CONTEXT_WINDOWS)
        self.feature_dropout = settings.dropout
        self.scorers = nn.ModuleList(map(self._build_scorer, self.tasks))
        self._margins = {
            task: _build_margins(vocabulary, task) for task in self.tasks if self.has_crf(task)
        }

    def _build_scorer(self, task: str) -> nn.Module:
        if task == self.parse_task:
            return nn.Module()
        label_count = self.label_counts[self.tasks[task]]
        if self.has_crf(task):
            return FeatureTable(len(self.features), label_count, self.rate_multiplier)
        table = FeatureTable(len(self.features), RANK, self.rate_multiplier)
        return nn.Sequential(table, Linear(RANK, label_count))

    def scores(self, batch: Batch, task: str) -> Tensor:
        return self.scorers[self.tasks[task]](self.extract_features(batch))

    def extract_features(self, batch: Batch) -> Ints:
        """Return the feature ids [words, features] of `batch`, with dropout in training."""
        feature_ids = self.features.encode_words(batch)
        if not self.training:
            return feature_ids
        return self.features.drop_features(feature_ids, self.feature_dropout, PSEUDO_COUNT)

    def summed_loss(self, scores: Tensor, task: str, gold: Ragged) -> Tensor:
        if self.training and self.has_crf(task):
            scores = scores + torch.as_tensor(self.get_margins(task, gold), device=scores.device)
        return super().summed_loss(scores, task, gold)

    def get_margins(self, task: str, gold: Ragged) -> Floats:
        """Return the margin of each label for each word of `gold`, [words, labels]."""
        return self._margins[task][np.where(gold.values == IGNORED, -1, gold.values)]


def _build_margins(vocabulary: Vocabulary, task: str) -> Floats:
    """Return the margins [labels + 1, labels] by gold label. The last row is a missing label's."""
    labels = vocabulary.labels[task]
    margins = MARGIN * (1 - np.eye(len(labels)))
    if isinstance(vocabulary.encodings[task], SpanScheme):
        outside = np.array(list(map(is_outside, labels)))
        margins += RECALL_MARGIN * np.outer(~outside, outside)
    return np.pad(margins, ((0, 1), (0, 0))).astype(np.float32)
