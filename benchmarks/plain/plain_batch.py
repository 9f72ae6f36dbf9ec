"""The input of the plain networks."""

from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence


class PlainSentence(NamedTuple):
    word_ids: torch.Tensor
    character_ids: list[torch.Tensor]
    vectors: torch.Tensor | None
    label_ids: torch.Tensor


def encode_example(example, vocabulary, vector_table=None):
    (labels,) = vocabulary.labels.values()
    character_ids = [[vocabulary.characters.get(c, 0) for c in word] for word in example.words]
    return PlainSentence(
        word_ids=torch.tensor([vocabulary.words.get(word, 0) for word in example.words]),
        character_ids=[torch.tensor([1, *ids, 2]) for ids in character_ids],  # with boundary ids
        vectors=vector_table and torch.tensor(vector_table.get_vectors(example.words)),
        label_ids=torch.tensor([labels.index(label) for label in example.labels]),
    )


class PlainBatch:
    """The words of all sentences are concatenated, and their characters are padded."""

    def __init__(self, sentences, like):
        """Collate `sentences`, with the device and dtype of the tensor `like`."""
        character_ids = [ids for sentence in sentences for ids in sentence.character_ids]
        self.sentence_lengths = [len(sentence.label_ids) for sentence in sentences]
        self.word_ids = torch.cat([sentence.word_ids for sentence in sentences]).to(like.device)
        self.label_ids = torch.cat([sentence.label_ids for sentence in sentences]).to(like.device)
        self.character_ids = pad_sequence(character_ids).to(like.device)  # [max length, words]
        self.word_lengths = torch.tensor([len(ids) for ids in character_ids])
        if sentences[0].vectors is not None:
            self.vectors = torch.cat([sentence.vectors for sentence in sentences]).to(like)
        lengths = torch.tensor(self.sentence_lengths)
        mask = torch.arange(max(self.sentence_lengths)) < lengths[:, None]
        self.mask = mask.to(like.device)  # [sentences, max length]

    def pad_sentences(self, words):
        """Pad `words` [words, ...] to [max length, sentences, ...]."""
        return pad_sequence(words.split(self.sentence_lengths))
