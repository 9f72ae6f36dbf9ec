"""A model: each word and its neighbours, known by their forms and their endings."""

import zlib

import numpy as np
import torch
from torch import Tensor, nn

from harness import Batch, Network, Settings, Vocabulary

ENDINGS = 2**12  # rows of a hashed table


class WindowTagger(Network):
    def __init__(
        self, vocabulary: Vocabulary, settings: Settings, word_size: int, *, reach: int = 1
    ) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.shifts = np.arange(-reach, reach + 1)
        self.words = nn.Embedding(len(vocabulary.word_counts), word_size)
        self.endings = nn.Embedding(ENDINGS, word_size)
        self.hidden = nn.Sequential(nn.Linear(len(self.shifts) * word_size, 128), nn.Tanh())
        self.heads = self.for_each_task(lambda labels: nn.Linear(128, labels))
        for table in self.words, self.endings:
            nn.init.normal_(table.weight, std=0.1)

    def scores(self, batch: Batch, task: str) -> Tensor:
        def tensor(values: object) -> Tensor:
            return torch.as_tensor(values, device=self.words.weight.device)

        endings = [[zlib.crc32(f[-n:].encode()) % ENDINGS for n in (1, 2, 3)] for f in batch.forms]
        forms = self.words(tensor(batch.word_ids)) + self.endings(tensor(endings)).sum(dim=1)

        # The sentences lie end to end, so a window must not reach into the next one.
        sentences = batch.sentences
        depths = sentences.depths[:, None] + self.shifts  # [words, window]
        inside = (depths >= 0) & (depths < sentences.lengths.repeat(sentences.lengths)[:, None])
        places = np.arange(len(depths))[:, None] + self.shifts * inside
        windows = nn.functional.embedding(tensor(sentences.values[places]), forms)
        states = self.hidden(self.dropout(windows * tensor(inside)[..., None]).flatten(1))
        return self.heads[self.tasks[task]](states)  # [words, labels]
