"""Sample training and dev sentences from a corpus with a seed."""

from collections.abc import Iterable

import numpy as np

from harness.corpora.corpus import Corpus
from harness.corpora.sentences import Examples, HashedExamples


class SentenceSampler:
    """A seeded permutation of each split.

    Every training set is a prefix of it, so sizes are nested and all methods share their data.
    """

    def __init__(self, corpus: Corpus, seed: int, dev_size: int | None = None) -> None:
        self.corpus, self.seed, self.dev_size = corpus, seed, dev_size
        self._shuffled_indices: dict[tuple[str, str], list[int]] = {}
        self._train_examples: dict[tuple[str, tuple[int, ...]], Examples] = {}

    def get_shuffled_indices(self, task_name: str, split: str = "train") -> list[int]:
        """Return the shuffled indices of the sentences in `split` that have a label of the task."""
        if (key := (task_name, split)) not in self._shuffled_indices:
            examples = self.corpus.get_examples(split, task_name)
            # NumPy guarantees that the stream of RandomState never changes.
            permutation = np.random.RandomState(self.seed).permutation(len(examples))
            is_labeled = np.array([example.labelled_words for example in examples], bool)
            self._shuffled_indices[key] = permutation[is_labeled[permutation]].tolist()
        return self._shuffled_indices[key]

    def get_train_examples(self, task_name: str, indices: Iterable[int]) -> Examples:
        """Return the training examples at `indices`, except those without a label of the task."""
        indices = tuple(indices)
        if (examples := self._train_examples.get((task_name, indices))) is None:
            selected = map(self.corpus.get_examples("train", task_name).__getitem__, indices)
            examples = HashedExamples([example for example in selected if example.labelled_words])
            self._train_examples[task_name, indices] = examples
        return examples

    def get_dev_examples(self, task_name: str) -> Examples:
        examples = self.corpus.get_examples("dev", task_name)
        indices = self.get_shuffled_indices(task_name, "dev")[: self.dev_size]
        return [examples[index] for index in indices]
