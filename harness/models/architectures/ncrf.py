"""The best configuration of NCRF++ (Yang and Zhang, 2018): character CNN, word BiLSTM, CRF."""

import torch
from torch import Tensor

from harness.models.batch import Batch
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.convolution import Convolution
from harness.models.layers.linear import Linear
from harness.models.layers.tensors import build_unit_norm_embedding, gather_rows
from harness.models.network import CRFNetwork
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary

CHAR_EMBEDDING_SIZE, HIDDEN_SIZE = 30, 100
FILTER_COUNTS = {3: 50}  # by filter width


class NCRF(CRFNetwork):
    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.characters = build_unit_norm_embedding(vocabulary.character_ids, CHAR_EMBEDDING_SIZE)
        self.words = build_unit_norm_embedding(len(vocabulary.word_counts), word_size)
        self.spelling = Convolution(CHAR_EMBEDDING_SIZE, FILTER_COUNTS)
        self.context = BiLSTM(word_size + self.spelling.output_size, HIDDEN_SIZE)
        self.heads = self.for_each_task(lambda label_count: Linear(2 * HIDDEN_SIZE, label_count))

    def scores(self, batch: Batch, task: str) -> Tensor:
        characters = self.dropout(gather_rows(self.characters.weight, batch.spellings.values))
        spellings = batch.spellings.enumerate_positions()
        character_features = self.spelling(characters, spellings)  # [forms, 50]
        word_ids = torch.as_tensor(batch.word_ids, device=character_features.device)
        forms = torch.cat([self.words(word_ids), character_features], dim=1)
        words = self.dropout(gather_rows(forms, batch.sentences.values))  # [words, 100]
        states = self.context(words, batch.sentences.enumerate_positions())  # [words, 200]
        return self.heads[self.tasks[task]](self.dropout(states))
