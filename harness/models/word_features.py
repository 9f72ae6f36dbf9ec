"""Sparse features of a word and its neighbors: the word, its affixes and its shape.

Shapes: W words, F forms, A attributes, T features per word.
"""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, groupby, repeat
from operator import itemgetter

import numpy as np

from harness.kernels import Ints
from harness.models.batch import Batch
from harness.models.ragged import Ragged
from harness.models.vocabulary import UNKNOWN, Vocabulary

AFFIX_LENGTHS = 1, 2, 3, 4, 5
AFFIXES = [slice(n) for n in AFFIX_LENGTHS] + [slice(-n, None) for n in AFFIX_LENGTHS]
# For each attribute of `compute_attributes`, the offsets of the words that a word reads it from.
CONTEXT_WINDOWS = [(-2, -1, 0, 1, 2), (-1, 0, 1), (0,), *[(0,)] * len(AFFIXES)]
NO_CONTEXT = [(0,)] * len(CONTEXT_WINDOWS)

BOUNDARY = UNKNOWN + 1  # the entry of the positions before and after a sentence
FIRST_WORD = BOUNDARY + 1


def compute_attributes(forms: Collection[str]) -> Iterator[Iterable[str]]:
    """Yield the values of each attribute for `forms`."""
    yield (lowercase := list(map(str.lower, forms)))
    yield map(compute_shape, forms)
    yield forms
    for affix in AFFIXES:
        yield map(itemgetter(affix), lowercase)


class WordFeatures:
    """Gives an id to each value of an attribute in `vocabulary`, at each offset in `windows`.

    Ids follow the order of the words, so an extended vocabulary keeps them, and none is stored.
    """

    def __init__(self, vocabulary: Vocabulary, windows: Sequence[tuple[int, ...]]) -> None:
        window_sizes = list(map(len, windows))
        self._attributes = np.repeat(np.arange(len(windows)), window_sizes)  # [T]
        self._offsets = np.concatenate(windows)  # [T]
        self._window_indices = np.concatenate([np.arange(size) for size in window_sizes])  # [T]

        # A value is identified by its entry: the index of the first word that has it.
        self._entries: list[dict[str, int]] = [{} for _ in windows]
        own_entries = np.arange(FIRST_WORD + len(vocabulary.words))[:, None]
        entries = np.tile(own_entries, len(windows))  # [entries, A]
        for attribute, values in enumerate(compute_attributes(vocabulary.words)):
            first_entries = map(self._entries[attribute].setdefault, values, count(FIRST_WORD))
            entries[FIRST_WORD:, attribute] = np.fromiter(first_entries, np.int64)
        id_counts = (entries == own_entries) * window_sizes  # a new value takes an id per offset
        first_ids = id_counts.cumsum().reshape(entries.shape) - id_counts
        self._first_ids = np.take_along_axis(first_ids, entries, axis=0)  # [entries, A]

        # The frequency of each feature in the training data. The boundary counts as frequent.
        word_counts = vocabulary.word_counts[1:]
        entry_counts = np.concatenate([[0, word_counts.sum()], word_counts])
        ids = self._expand_ids(self._first_ids)
        self.counts = np.bincount(ids.ravel(), np.repeat(entry_counts, ids.shape[1]))
        self.unknown_ids, self._boundary_ids = ids[:FIRST_WORD].copy()  # [T] each

    def __len__(self) -> int:
        return len(self.counts)

    def encode_forms(self, batch: Batch) -> Ints:
        """Return the feature ids [F, T] that each form gives to itself and to its neighbors."""
        first_ids = self._first_ids[batch.word_ids + BOUNDARY]
        if len(unknown := np.flatnonzero(batch.word_ids == UNKNOWN)):
            for attribute, values in enumerate(compute_attributes(batch.forms[unknown].tolist())):
                entries = map(self._entries[attribute].get, values, repeat(UNKNOWN))
                rows = np.fromiter(entries, np.int64, len(unknown))
                first_ids[unknown, attribute] = self._first_ids[rows, attribute]
        return self._expand_ids(first_ids)

    def encode_words(self, batch: Batch) -> Ints:
        """Return the feature ids [W, T] of each word of `batch`."""
        ids = np.vstack([self.encode_forms(batch), self._boundary_ids])  # [F + 1, T]
        forms = _gather_neighbors(batch.sentences, self._offsets, padding=len(ids) - 1)
        return ids.take(forms * ids.shape[1] + np.arange(ids.shape[1]))

    def drop_features(self, ids: Ints, rate: float, pseudo_count: float) -> Ints:
        """Replace random `ids` [N, T] by unknown features, so that training sees those too.

        A feature is kept with probability (1 - rate) * count / (count + pseudo_count).
        """
        counts = self.counts.take(ids)
        is_kept = np.random.random(ids.shape) * (counts + pseudo_count) < (1 - rate) * counts
        return np.where(is_kept, ids, self.unknown_ids)

    def _expand_ids(self, first_ids: Ints) -> Ints:
        """Return the ids [N, T] at all offsets, given those at the first, `first_ids` [N, A]."""
        return first_ids.take(self._attributes, axis=1) + self._window_indices


def _gather_neighbors(sequences: Ragged, offsets: Ints, padding: int) -> Ints:
    """Return the value at each of `offsets` from each position, or `padding` past either end."""
    margin, lengths = np.abs(offsets).max(), sequences.lengths
    positions = np.arange(len(sequences.values))
    positions += np.repeat(margin * np.arange(1, len(lengths) + 1), lengths)
    padded = np.full(positions[-1] + margin + 1, padding)
    padded[positions] = sequences.values
    return padded.take(positions[:, None] + offsets)


class _CharacterClasses(dict[int, str]):
    """A table for `str.translate`. A symbol is its own class, and a combining mark has none."""

    def __missing__(self, code_point: int) -> str:
        category = unicodedata.category(chr(code_point))
        classes = {"L": "X" if category in ("Lu", "Lt") else "x", "M": "", "N": "0"}
        return self.setdefault(code_point, classes.get(category[0], chr(code_point)))


_CHARACTER_CLASSES = _CharacterClasses()


def compute_shape(form: str) -> str:
    """Return the character classes of `form` without repeats: `Covid-19` has the shape `Xx-0`."""
    if form.isalpha() and form.islower():  # most words, at a tenth of the cost
        return "x"
    return "".join(map(itemgetter(0), groupby(form.translate(_CHARACTER_CLASSES))))
