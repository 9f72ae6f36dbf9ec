"""The biaffine dependency parser of Dozat and Manning (2017), over a network's word features.

It is plain torch except for its decoder, so it has second derivatives. There is no root token: a
word that selects itself as its head is the root.

Shapes: W words, R relations, and a group of B sentences that is padded to T words.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from harness.evaluation.arcs import is_root_relation
from harness.kernels import Ints
from harness.kernels.spanning_tree import find_spanning_trees
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.dropout import Dropout
from harness.models.layers.linear import Linear
from harness.models.layers.tensors import gather_rows
from harness.models.ragged import Ragged
from harness.models.vocabulary import IGNORED

FEATURE_SIZE, ARC_SIZE, RELATION_SIZE = 200, 96, 64
BUCKET_STARTS = np.array([1, 2, 3, 4, 5, 7, 10, 15, 25, 40])  # of the distance to the head
BUCKET_COUNT = 2 * len(BUCKET_STARTS) + 1  # leftward, the root, and rightward
MAX_GROUP_ARC_COUNT = 2**17  # B * T * T, so that a long sentence does not pad all others
ROOT_MISMATCH_PENALTY = 1e3  # finite, because a corpus may have no relation `root`


class Projections(NamedTuple):
    """Each word as a dependent and as a head."""

    arc_dependents: Tensor  # [W, ARC_SIZE]
    arc_heads: Tensor
    relation_dependents: Tensor  # [W, RELATION_SIZE]
    relation_heads: Tensor


class ArcGroup(NamedTuple):
    scores: Tensor  # [B, T, T], by dependent and head
    positions: Ints  # [B, T], indices into the W words
    is_word: NDArray[np.bool_]  # [B, T], false for padding


class Trees(NamedTuple):
    label_ids: Ints  # [W]
    confidences: NDArray[np.float32]  # [W], the head's probability times the relation's


class BiaffineParser(nn.Module):
    """A label id is `HEAD * R + relation id`, where HEAD is 1-based and 0 for the root."""

    def __init__(self, relations: Sequence[str], dropout: float) -> None:
        super().__init__()
        self.relation_count = len(relations)
        self.is_root_relation = np.array(list(map(is_root_relation, relations)))
        self.dropout = Dropout(dropout)
        self.context = BiLSTM(FEATURE_SIZE, FEATURE_SIZE // 2)
        self.projection = Linear(FEATURE_SIZE, 2 * ARC_SIZE + 2 * RELATION_SIZE)
        self.bilinear = Linear(ARC_SIZE, ARC_SIZE)
        self.dependent_distances = Linear(ARC_SIZE, BUCKET_COUNT)
        self.head_distances = Linear(ARC_SIZE, BUCKET_COUNT)
        self.relations = Linear(3 * RELATION_SIZE, self.relation_count)
        self.relation_distances = nn.Parameter(torch.zeros(BUCKET_COUNT, self.relation_count))
        for weight in self.bilinear.parameters():
            nn.init.zeros_(weight)

    def compute_loss(self, features: Tensor, gold: Ragged, label_smoothing: float) -> Tensor:
        """Return the summed cross-entropy of the heads in `gold`, and of their relations.

        `features` is [W, FEATURE_SIZE]. `label_smoothing` applies to the relations.
        """
        projections, is_labeled = self._project_words(features, gold), gold.values != IGNORED
        head_numbers, relation_ids = np.divmod(gold.values, self.relation_count)
        heads = np.where(head_numbers > 0, head_numbers - 1, gold.depths)
        loss = cross_entropy(
            self._score_relations(projections, heads, gold),
            torch.as_tensor(np.where(is_labeled, relation_ids, IGNORED), device=features.device),
            ignore_index=IGNORED,
            reduction="sum",
            label_smoothing=label_smoothing,
        )
        for scores, positions, is_word in self._score_arcs(projections, gold):
            targets = np.where(is_word & is_labeled[positions], heads[positions], IGNORED)
            loss = loss + cross_entropy(
                scores.flatten(0, 1),
                torch.as_tensor(targets.ravel(), device=features.device),
                ignore_index=IGNORED,
                reduction="sum",
            )
        return loss

    @torch.no_grad()
    def decode_trees(self, features: Tensor, sentences: Ragged) -> Trees:
        """Return the best tree of each of `sentences`, from `features` [W, FEATURE_SIZE]."""
        projections = self._project_words(features, sentences)
        heads, confidences = np.empty(len(features), np.int64), np.empty(len(features), np.float32)
        for scores, positions, is_word in self._score_arcs(projections, sentences):
            log_probabilities = scores.log_softmax(dim=2).to("cpu", torch.float32).numpy()
            best = find_spanning_trees(log_probabilities, is_word.sum(axis=1))  # [B, T]
            heads[positions[is_word]] = best[is_word]
            confidences[positions[is_word]] = np.exp(log_probabilities[is_word, best[is_word]])

        is_root = heads == sentences.depths
        scores = self._score_relations(projections, heads, sentences).cpu()  # [W, R]
        scores[is_root[:, None] != self.is_root_relation] -= ROOT_MISMATCH_PENALTY
        probabilities, relation_ids = scores.softmax(dim=1).max(dim=1)
        confidences *= probabilities.numpy()
        label_ids = np.where(is_root, 0, heads + 1) * self.relation_count + relation_ids.numpy()
        return Trees(label_ids, confidences)

    def _project_words(self, features: Tensor, sentences: Ragged) -> Projections:
        states = features + self.dropout(self.context(features, sentences.enumerate_positions()))
        hidden = self.dropout(nn.functional.leaky_relu(self.projection(states), 0.1))
        return Projections(*hidden.split([ARC_SIZE] * 2 + [RELATION_SIZE] * 2, dim=1))

    def _score_arcs(self, projections: Projections, sentences: Ragged) -> Iterator[ArcGroup]:
        """Yield the biaffine scores, plus each word's scores for the signed length of an arc."""
        dependents, heads = projections.arc_dependents, projections.arc_heads
        queries = self.bilinear(dependents)  # its bias gives each head a prior
        dependent_distances = self.dependent_distances(dependents)  # [W, BUCKET_COUNT]
        head_distances = self.head_distances(heads)
        lengths = sentences.lengths
        all_buckets = _build_bucket_matrix(int(lengths.max())).to(heads.device)
        for rows in _group_by_length(lengths):
            indices = np.arange(length := lengths[rows[0]])
            is_word = indices < lengths[rows, None]
            positions = np.where(is_word, sentences.first_positions[rows, None] + indices, 0)
            buckets = all_buckets[:length, :length].expand(len(rows), -1, -1)  # [B, T, T]
            scores = gather_rows(queries, positions) @ gather_rows(heads, positions).mT
            scores += gather_rows(dependent_distances, positions).gather(2, buckets)
            scores += gather_rows(head_distances, positions).mT.gather(1, buckets)
            is_padding = torch.as_tensor(~is_word[:, None], device=heads.device)
            yield ArcGroup(scores.masked_fill_(is_padding, -torch.inf), positions, is_word)

    def _score_relations(self, projections: Projections, heads: Ints, sentences: Ragged) -> Tensor:
        """Return the scores [W, R] of each word's arc from `heads`, its head's sentence index.

        Each relation's bilinear matrix is diagonal, which takes 1/64 of the weights.
        """
        distances, dependents = heads - sentences.depths, projections.relation_dependents
        selected = gather_rows(projections.relation_heads, np.arange(len(heads)) + distances)
        scores = self.relations(torch.cat([dependents, selected, dependents * selected], dim=1))
        return scores + gather_rows(self.relation_distances, _find_buckets(distances))


def _find_buckets(distances: Ints) -> Ints:
    magnitudes = np.searchsorted(BUCKET_STARTS, np.abs(distances), side="right")
    return len(BUCKET_STARTS) + np.sign(distances) * magnitudes


def _build_bucket_matrix(length: int) -> Tensor:
    """Return the distance bucket [length, length] of each dependent and head."""
    buckets = _find_buckets(np.arange(1 - length, length))
    return torch.from_numpy(sliding_window_view(buckets, length)[::-1].copy())


def _group_by_length(lengths: Ints) -> Iterator[Ints]:
    """Yield the sentence indices of each group, longest first."""
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        sentence_count = max(MAX_GROUP_ARC_COUNT // lengths[remaining[0]] ** 2, 1)
        yield remaining[:sentence_count]
        remaining = remaining[sentence_count:]
