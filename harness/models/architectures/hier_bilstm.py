"""The hierarchical BiLSTM of Plank et al. (2016), as used by Bjerva et al. (2019, section 2.2)."""

import torch
from torch import Tensor, nn

from harness.models.batch import Batch
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.dropout import WordDropout
from harness.models.layers.linear import Linear
from harness.models.network import Network
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary

CHAR_EMBEDDING_SIZE, HIDDEN_SIZE = 100, 100


class HierBiLSTM(Network):
    """All tasks share every layer except the output layer (hard parameter sharing)."""

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.characters = nn.Embedding(vocabulary.character_ids, CHAR_EMBEDDING_SIZE)
        self.words = nn.Embedding(len(vocabulary.word_counts), word_size)
        self.word_dropout = WordDropout()
        self.spelling = BiLSTM(CHAR_EMBEDDING_SIZE, HIDDEN_SIZE)
        self.context = BiLSTM(word_size + 2 * HIDDEN_SIZE, HIDDEN_SIZE)
        self.heads = self.for_each_task(lambda label_count: Linear(2 * HIDDEN_SIZE, label_count))
        nn.init.normal_(self.words.weight, std=0.1)

    def scores(self, batch: Batch, task: str) -> Tensor:
        device = self.words.weight.device
        word_ids = self.word_dropout(batch, device)  # [forms]
        character_ids, spellings = batch.spellings.factorize_values()
        characters = self.characters(torch.as_tensor(character_ids, device=device))  # [unique, 100]
        # [forms, 200]
        character_features = self.spelling.compute_final_states(characters, spellings)
        forms = torch.cat([self.words(word_ids), character_features], dim=1)  # [forms, 264]
        states = self.context(self.dropout(forms), batch.sentences)  # [words, 200]
        return self.heads[self.tasks[task]](self.dropout(states))
