"""BiLSTM-LAN, the label attention network of Cui and Zhang (2019), with two layers."""

import torch
from torch import Tensor, nn

from harness.evaluation.span_schemes import SpanScheme
from harness.evaluation.spans import is_outside
from harness.models.batch import Batch
from harness.models.layers.attention import apply_attention_weights, compute_attention_scores
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.linear import Linear
from harness.models.layers.tensors import build_unit_norm_embedding, gather_rows
from harness.models.network import Network
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary

CHAR_EMBEDDING_SIZE, CHAR_HIDDEN_SIZE, HIDDEN_SIZE, HEAD_COUNT = 30, 25, 200, 5
LABEL_SIZE = 2 * HIDDEN_SIZE
# Attention has no bias for a label, so it would saturate the last BiLSTM to learn that O is common.
OUTSIDE_BIAS = 4.0


class LAN(Network):
    """Each task has a separate label embedding. All other parameters are shared."""

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.characters = build_unit_norm_embedding(vocabulary.character_ids, CHAR_EMBEDDING_SIZE)
        self.words = build_unit_norm_embedding(len(vocabulary.word_counts), word_size)
        self.labels = nn.ParameterList(
            build_unit_norm_embedding(count, LABEL_SIZE).weight for count in self.label_counts
        )
        self.spelling = BiLSTM(CHAR_EMBEDDING_SIZE, CHAR_HIDDEN_SIZE)
        self.first = BiLSTM(word_size + 2 * CHAR_HIDDEN_SIZE, HIDDEN_SIZE)
        self.last = BiLSTM(2 * LABEL_SIZE, HIDDEN_SIZE)
        self.query, self.key, self.value, self.last_query, self.last_key = (
            nn.Sequential(Linear(LABEL_SIZE, LABEL_SIZE), nn.ReLU()) for _ in range(5)
        )
        self._biases = {
            task: OUTSIDE_BIAS * torch.tensor(list(map(is_outside, labels)))
            for task, labels in vocabulary.labels.items()
            if isinstance(vocabulary.encodings[task], SpanScheme)
        }

    def scores(self, batch: Batch, task: str) -> Tensor:
        labels = self.labels[self.tasks[task]]  # [labels, 400]
        characters = self.dropout(gather_rows(self.characters.weight, batch.spellings.values))
        spellings = batch.spellings.enumerate_positions()
        character_features = self.spelling.compute_final_states(characters, spellings)
        word_ids = torch.as_tensor(batch.word_ids, device=character_features.device)
        forms = torch.cat([self.words(word_ids), character_features], dim=1)
        words = self.dropout(gather_rows(forms, batch.sentences.values))  # [words, 150]

        sentences = batch.sentences.enumerate_positions()
        states = self.dropout(self.first(words, sentences))  # [words, 400]
        attention = compute_attention_scores(self.query(states), self.key(labels), HEAD_COUNT)
        weights = self.dropout(attention.softmax(dim=2))  # [heads, words, labels]
        attended = apply_attention_weights(weights, self.value(labels)) + states  # [words, 400]
        states = self.dropout(self.last(torch.cat([states, attended], dim=1), sentences))
        queries, keys = self.last_query(states), self.last_key(labels)
        scores = compute_attention_scores(queries, keys, head_count=1)[0]
        return scores + self._biases[task].to(scores) if task in self._biases else scores
