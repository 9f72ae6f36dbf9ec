"""A small BiLSTM over a pretrained encoder."""

import torch
from torch import Tensor

from harness.models.batch import Batch
from harness.models.encoders.encoded_words import EncodedWords
from harness.models.encoders.encoder import Encoder
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.linear import Linear
from harness.models.network import Network
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary

HIDDEN_SIZE = 128


class Pretrained(Network):
    """Word vectors, if the method or study provides any, are appended to the encoder's features."""

    def __init__(
        self, vocabulary: Vocabulary, settings: Settings, word_size: int, *, encoder: Encoder
    ) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.encoded = EncodedWords(encoder)
        self.context = BiLSTM(encoder.width + word_size, HIDDEN_SIZE)
        self.heads = self.for_each_task(lambda label_count: Linear(2 * HIDDEN_SIZE, label_count))

    def scores(self, batch: Batch, task: str) -> Tensor:
        features = self.encoded(batch)  # [words, width]
        vectors = torch.as_tensor(batch.vectors[batch.sentences.values]).to(features)
        words = self.dropout(torch.cat([features, vectors], dim=1))
        states = self.context(words, batch.sentences.enumerate_positions())  # [words, 256]
        return self.heads[self.tasks[task]](self.dropout(states))
