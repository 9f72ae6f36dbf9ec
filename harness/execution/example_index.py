"""Index the examples of a run's jobs as arrays, from which each set of them is cut."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.corpora.packing import PackedExamples, PackedSequences, narrow_integers, pack_sequences
from harness.corpora.sentences import Example, Examples, HashedExamples, Words
from harness.jobs.job import Job

ROW_BITS = 32  # a sentence's location is `table index << ROW_BITS | row index`


class ExampleIndex:
    """`tables` has the sentences of each corpus, without labels.

    Examples and sentences are keyed by `id`, which is fast. By value, a sentence such as "." would
    also link unrelated corpora.
    """

    def __init__(self, jobs: Iterable[Job[Any]]) -> None:
        self.tables: list[list[Words]] = []
        examples_by_id: dict[int, Example] = {}
        locations: dict[int, int] = {}  # by `id(words)`
        for datasets in _group_datasets(jobs):
            corpus_examples: dict[int, Example] = {}
            for dataset in datasets:
                corpus_examples.update(zip(map(id, dataset), dataset, strict=True))
            added = {
                id(e.words): e.words
                for e in corpus_examples.values()
                if id(e.words) not in locations
            }
            locations.update(zip(added, count(len(self.tables) << ROW_BITS), strict=False))
            self.tables.append(list(added.values()))
            examples_by_id |= corpus_examples

        self._examples = examples = list(examples_by_id.values())  # keeps their ids unique
        self._indices = dict(zip(examples_by_id, count(), strict=False))
        self._locations = np.array([locations[id(e.words)] for e in examples], np.int64)
        self._labels = pack_sequences([e.labels for e in examples])
        self._label_ends = np.cumsum(self._labels.lengths, dtype=np.int64)
        self._labeled_counts = np.array([e.labelled_words for e in examples], np.uint32)
        self._digests = np.array([e.digest for e in examples], np.void)

    def pack_examples(self, examples: Examples) -> tuple[PackedExamples, list[int]] | None:
        """Return `examples` with only their own labels, and the indices of their `tables`.

        Return None if one of them belongs to none of the jobs.
        """
        try:
            indices = np.fromiter(map(self._indices.__getitem__, map(id, examples)), np.int64)
        except KeyError:
            return None
        locations = self._locations[indices]
        table_indices, local_table_indices = _renumber_ids(locations >> ROW_BITS)
        packed = PackedExamples(
            table_indices=local_table_indices,
            row_indices=narrow_integers(locations % 2**ROW_BITS),
            labels=self._select_labels(indices),
            labeled_counts=narrow_integers(self._labeled_counts[indices]),
            digests=self._digests[indices],
        )
        return packed, table_indices

    def _select_labels(self, indices: NDArray[np.int64]) -> PackedSequences:
        lengths = self._labels.lengths[indices]
        shifts = self._label_ends[indices] - np.cumsum(lengths, dtype=np.int64)  # [sentences]
        positions = np.arange(lengths.sum(), dtype=np.int64) + np.repeat(shifts, lengths)  # [words]
        used_ids, ids = _renumber_ids(self._labels.ids[positions])
        return PackedSequences([self._labels.strings[i] for i in used_ids], ids, lengths)


def _renumber_ids(ids: NDArray[Any]) -> tuple[list[int], NDArray[Any]]:
    """Return the distinct `ids`, and the index among them of each of `ids`, without sorting."""
    is_used = np.bincount(ids) > 0
    return np.flatnonzero(is_used).tolist(), narrow_integers((np.cumsum(is_used) - 1)[ids])


def _group_datasets(jobs: Iterable[Job[Any]]) -> list[Iterable[Examples]]:
    """Return the distinct sets of examples of `jobs`, for each corpus."""
    datasets_by_corpus = defaultdict[str, dict[int, Examples]](dict)
    for job in jobs:
        datasets_by_corpus[job.cell.corpus] |= {id(e): e for e in _find_datasets(job)}
    return [datasets.values() for datasets in datasets_by_corpus.values()]


def _find_datasets(job: Job[Any]) -> Iterator[HashedExamples]:
    """Yield the `HashedExamples` that are a field of `job.spec`, or an item of one."""
    for value in vars(job.spec).values():
        if isinstance(value, HashedExamples):
            yield value
        elif isinstance(value, Mapping | list | tuple):
            items = value.values() if isinstance(value, Mapping) else value
            yield from (item for item in items if isinstance(item, HashedExamples))
