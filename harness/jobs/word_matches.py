"""Compare predictions with a test set word by word.

The driver does this for every job, so all that depends only on the test set is cached as arrays.
"""

from functools import lru_cache
from itertools import chain, count, repeat
from operator import eq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.corpora.packing import PackedSequences, pack_sequences
from harness.corpora.sentences import Examples, HashedExamples, get_labels
from harness.evaluation.labels import NO_LABEL, LabelSequences
from harness.evaluation.metrics import SentenceCounts

type WordFlags = NDArray[np.bool]  # [words]


class FlatTestSet(NamedTuple):
    words: PackedSequences
    form_ids: dict[str, int]  # the inverse of `words.strings`
    packed_labels: PackedSequences
    labels: list[str]  # [words]
    is_labeled: WordFlags

    def match_labels(self, predicted: LabelSequences) -> WordFlags:
        """Return whether each word has a gold label, and the same one in `predicted`."""
        if list(map(len, predicted)) != self.words.lengths.tolist():
            raise ValueError("`predicted` must have one label for each word of the test set")
        is_equal = bytes(map(eq, self.labels, chain.from_iterable(predicted), strict=True))
        return np.frombuffer(is_equal, np.bool) & self.is_labeled

    def count_accuracy(self, is_correct: WordFlags) -> SentenceCounts:
        """Return what `ACCURACY.count` does, given the result `is_correct` of `match_labels`."""
        offsets = np.cumulative_sum(self.words.lengths, include_initial=True)
        totals = np.cumulative_sum([is_correct, self.is_labeled], axis=1, include_initial=True)
        return SentenceCounts(*np.diff(totals[:, offsets]).tolist())

    def find_forms(self, examples: Examples) -> NDArray[np.int64]:
        """Return the form id of each word of `examples`, or -1 if the test set lacks the form."""
        words = chain.from_iterable([example.words for example in examples])
        return np.fromiter(map(self.form_ids.get, words, repeat(-1), strict=False), np.int64)

    def compute_floor(self, train_form_ids: NDArray[np.int64], train: Examples) -> float:
        """Return the accuracy of a `MajorityTable` of `train`, without building the table."""
        train_labels = pack_sequences(get_labels(train))
        label_count = len(train_labels.strings)
        is_label = np.array([label != NO_LABEL for label in train_labels.strings], np.bool)
        if not is_label.any():
            return 0
        # Label ids are in order of first occurrence, so the earliest label wins a tie.
        default_id = np.argmax(np.bincount(train_labels.ids) * is_label)
        is_counted = (train_form_ids >= 0) & is_label[train_labels.ids]
        pairs, first_indices, pair_counts = np.unique(
            (train_form_ids * label_count + train_labels.ids)[is_counted],
            return_index=True,
            return_counts=True,
        )
        ranked_pairs = pairs[np.lexsort((first_indices, -pair_counts))]
        form_ids, best_ranks = np.unique(ranked_pairs // label_count, return_index=True)
        label_ids = np.full(len(self.form_ids), default_id)  # [forms]
        label_ids[form_ids] = ranked_pairs[best_ranks] % label_count

        gold_ids = dict(zip(self.packed_labels.strings, count(), strict=False))
        to_gold_id = np.array([gold_ids.get(label, -1) for label in train_labels.strings])
        is_correct = to_gold_id[label_ids][self.words.ids] == self.packed_labels.ids
        return 100 * int(is_correct.sum()) / max(int(self.is_labeled.sum()), 1)


def flatten_test_set(gold: Examples) -> FlatTestSet:
    return _flatten_examples(HashedExamples.from_examples(gold))


@lru_cache(maxsize=256)  # about 25 bytes a word each
def _flatten_examples(gold: HashedExamples) -> FlatTestSet:
    labels = list(chain.from_iterable(get_labels(gold)))
    is_labeled = np.array([label != NO_LABEL for label in labels], np.bool)
    words = pack_sequences([example.words for example in gold])
    form_ids = dict(zip(words.strings, count(), strict=False))
    return FlatTestSet(words, form_ids, pack_sequences(get_labels(gold)), labels, is_labeled)
