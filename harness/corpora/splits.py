"""Divide a corpus into train, dev and test splits.

Sentences are assigned by a hash of their words, so the result depends on neither the labels nor
a random generator, and duplicate sentences are in the same split.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from harness.corpora.sentences import Sentence, Words

Partition = tuple[list[Sentence], list[Sentence]]  # (remaining, held out)


class Splits(NamedTuple):
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    description: str

    def get_sentences(self, split: str) -> list[Sentence]:
        return {"train": self.train, "dev": self.dev, "test": self.test}[split]


def build_splits(file_splits: Mapping[str, list[Sentence]], resplit: bool = False) -> Splits:
    """Keep the official `file_splits` unless `resplit` is true, and create the missing ones."""
    train, dev, test = (file_splits.get(split, []) for split in ("train", "dev", "test"))
    if resplit or len(file_splits) == 1:
        return _split_80_10_10(train + dev + test, salt="", description="80/10/10")
    if train and dev and test:
        return Splits(train, dev, test, "official")
    if not dev:
        pool, description = train, "official test, train divided 90/10"
    elif not train:
        pool, description = dev, "official test, dev divided 90/10"
    else:
        pool, test, description = train, dev, "official dev as test, train divided 90/10"
    train, dev = _split_holdout(pool, len(pool) / 10)
    return Splits(train, dev, test, description)


def resample_splits(pool: list[Sentence], seed: int) -> Splits:
    return _split_80_10_10(pool, salt=f"{seed}\n", description="80/10/10, resampled for each seed")


def build_fold(pool: list[Sentence], index: int, fold_count: int) -> Splits:
    """Return the splits of fold `index`. Each sentence is in the test split of exactly one fold."""
    folds: list[list[Words]] = [[] for _ in range(fold_count)]
    # Assign the most frequent sentences first, so that the unique ones balance the fold sizes.
    for words, count in sorted(_shuffle_distinct(pool, salt=""), key=lambda item: -item[1]):
        min(folds, key=len).extend([words] * count)
    remaining, test = _partition_sentences(pool, set(folds[index]))
    train, dev = _split_holdout(remaining, len(remaining) / 10, salt=f"fold {index}\n")
    return Splits(train, dev, test, f"{fold_count}-fold cross-validation")


def _split_80_10_10(pool: list[Sentence], salt: str, description: str) -> Splits:
    remaining, test = _split_holdout(pool, len(pool) / 10, salt)
    train, dev = _split_holdout(remaining, len(pool) / 10, salt)
    return Splits(train, dev, test, description)


def _split_holdout(sentences: list[Sentence], holdout_size: float, salt: str = "") -> Partition:
    """Hold out approximately `holdout_size` of `sentences`."""
    capacity = max(1, round(holdout_size))
    held_out: set[Words] = set()
    for words, count in _shuffle_distinct(sentences, salt):
        if count <= capacity:
            held_out.add(words)
            capacity -= count
    return _partition_sentences(sentences, held_out)


def _shuffle_distinct(sentences: list[Sentence], salt: str) -> list[tuple[Words, int]]:
    """Return each distinct sentence with its count, sorted by a hash of `salt` and its words."""
    return sorted(
        Counter(sentence.words for sentence in sentences).items(),
        key=lambda item: hashlib.sha256((salt + "\t".join(item[0])).encode()).digest(),
    )


def _partition_sentences(sentences: list[Sentence], held_out: set[Words]) -> Partition:
    return (
        [sentence for sentence in sentences if sentence.words not in held_out],
        [sentence for sentence in sentences if sentence.words in held_out],
    )
