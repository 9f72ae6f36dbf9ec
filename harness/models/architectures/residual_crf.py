"""The Residual BiLSTM-CRF and its ablations.

It follows sections 5.3.1 and 5.5 of the meta-learning chapter (docs/citing.md).
"""

import torch
from torch import Tensor, nn

from harness.models.batch import Batch
from harness.models.layers.attention import SelfAttention
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.convolution import Convolution
from harness.models.layers.linear import Linear
from harness.models.layers.tensors import gather_rows
from harness.models.network import CRFNetwork
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary

CHAR_EMBEDDING_SIZE, HIDDEN_SIZE, HEAD_COUNT = 17, 256, 8
FILTER_COUNTS = {2: 2 * 64, 3: 2 * 64}  # four banks of 64, of widths 2, 2, 3 and 3


class ResidualCRF(CRFNetwork):
    """The BiLSTM reads only word vectors. They and the character features skip to its output."""

    has_characters, has_residual, has_attention = True, True, False

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        feature_size = 2 * HIDDEN_SIZE
        self.context = (
            SelfAttention(word_size, feature_size, HEAD_COUNT)
            if self.has_attention
            else BiLSTM(word_size, HIDDEN_SIZE)
        )
        if self.has_characters:
            self.characters = nn.Embedding(vocabulary.character_ids, CHAR_EMBEDDING_SIZE)
            self.spelling = Convolution(CHAR_EMBEDDING_SIZE, FILTER_COUNTS)
            feature_size += self.spelling.output_size
        if self.has_residual:
            feature_size += word_size
        self.heads = self.for_each_task(lambda label_count: Linear(feature_size, label_count))

        for name, weight in self.named_parameters():
            if weight.dim() == 2 and not name.startswith("spelling."):
                nn.init.xavier_uniform_(weight)

    def scores(self, batch: Batch, task: str) -> Tensor:
        head, form_indices = self.heads[self.tasks[task]], batch.sentences.values
        vectors = torch.as_tensor(batch.vectors).to(next(head.parameters()))  # [forms, D]
        features = [self.context(vectors, batch.sentences)]  # h of equation 5.2, [words, 512]
        if self.has_characters:  # c of equation 5.1, [words, 256]
            character_features = self.spelling(self.characters.weight, batch.spellings)
            features.append(gather_rows(character_features, form_indices))
        if self.has_residual:  # e, [words, D]
            features.append(gather_rows(vectors, form_indices))
        return head(self.dropout(torch.cat(features, dim=1)))  # equation 5.3


class WithoutCharacters(ResidualCRF):
    has_characters = False


class WithoutResidual(ResidualCRF):
    has_residual = False


class WithAttention(ResidualCRF):
    has_attention = True
