"""The input of a stacked network: the batches of its cells, end to end."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harness.kernels import Ints
from harness.models.batch import Batch
from harness.models.ragged import Ragged
from harness.models.stacking.segments import Segments, StackedRagged, compute_offsets
from harness.models.vocabulary import UNKNOWN, Vocabulary


class Part(NamedTuple):
    """The batch of one cell, for one of its tasks."""

    cell: int
    task: str
    batch: Batch


class StackedBatch(NamedTuple):
    """The counterpart of `Batch`, with a segment per part. Ids index the stacked embeddings."""

    word_ids: Ints  # [forms]
    counts: Ints  # [forms]
    spellings: StackedRagged
    sentences: StackedRagged
    vectors: NDArray[np.float32]  # [forms, size]
    feature_table: Tensor  # [rows, width], on the device
    feature_rows: Ints  # [words]
    unknown_ids: Ints  # [segments], the id of the unknown word
    heads: Ints  # [segments], the index of the output layer

    @property
    def cells(self) -> Ints:
        return self.sentences.segments.owners

    @property
    def form_segments(self) -> Segments:
        return self.spellings.segments

    @property
    def word_segments(self) -> Segments:
        return self.sentences.position_segments

    def find_segments(self, row_count: int) -> Segments:
        """Return the segments of a tensor with a row per form or per word.

        No segment has more forms than words, so if the totals are equal, then so are the segments.
        """
        return self.form_segments if row_count == len(self.word_ids) else self.word_segments

    def select_sentences(self, parts: Ints, rows: Sequence[Ints]) -> tuple[StackedBatch, Ints]:
        """Return a batch of the sentences `rows` of each of `parts`, and its words' positions."""
        cells, row_counts = self.cells[parts], list(map(len, rows))
        first_rows = np.repeat(self.sentences.segments.offsets[parts], row_counts)
        positions, offsets = self.sentences.ragged.select_positions(
            np.concatenate(rows) + first_rows
        )
        segments = Segments(compute_offsets(row_counts), cells)
        word_segments = Segments(offsets[segments.offsets], cells)
        forms, form_segments, values = word_segments.factorize_values(
            self.sentences.values[positions]
        )
        spellings = self.spellings.ragged.select_sequences(forms)
        batch = StackedBatch(
            word_ids=self.word_ids[forms],
            counts=self.counts[forms],
            spellings=StackedRagged(*spellings, form_segments, form_segments),
            sentences=StackedRagged(values, offsets, segments, form_segments),
            vectors=self.vectors[forms],
            feature_table=self.feature_table,
            feature_rows=self.feature_rows[positions],
            unknown_ids=self.unknown_ids[parts],
            heads=self.heads[parts],
        )
        return batch, positions


class BatchBuilder:
    """Concatenates any of `parts`, which belong to cells with these `vocabularies`."""

    def __init__(
        self, vocabularies: Sequence[Vocabulary], parts: Iterable[Part], device: torch.device
    ) -> None:
        self._word_offsets = compute_offsets(len(v.word_counts) for v in vocabularies)
        self._character_offsets = compute_offsets(v.character_ids for v in vocabularies)
        tasks = [(cell, task) for cell, v in enumerate(vocabularies) for task in v.labels]
        self._heads = {cell_and_task: head for head, cell_and_task in enumerate(tasks)}
        # Cells that tag the same text share its features, and the device gets them once.
        arrays = {id(part.batch.features): part.batch.features for part in parts}
        offsets = compute_offsets(map(len, arrays.values()))
        self._feature_offsets = dict(zip(arrays, offsets, strict=False))
        width = max((array.shape[1] for array in arrays.values()), default=0)
        self._feature_table = torch.empty(offsets[-1], width, dtype=torch.float16, device=device)
        for offset, array in zip(offsets, arrays.values() if width else (), strict=False):
            self._feature_table[offset : offset + len(array)] = torch.from_numpy(array)

    def concatenate_parts(self, parts: Sequence[Part]) -> StackedBatch:
        cells, batches = np.array([part.cell for part in parts]), [part.batch for part in parts]
        form_segments = Segments(compute_offsets(len(b.word_ids) for b in batches), cells)
        segments = Segments(compute_offsets(len(b.sentences.offsets) - 1 for b in batches), cells)
        first_word_ids = self._word_offsets[cells]
        word_ids = np.concatenate([b.word_ids for b in batches])
        spellings = _concatenate([b.spellings for b in batches], self._character_offsets[cells])
        sentences = _concatenate([b.sentences for b in batches], form_segments.offsets[:-1])
        feature_rows = [
            self._feature_offsets[id(b.features)] + np.arange(len(b.features)) for b in batches
        ]
        # If some cells have no vectors, the others used theirs only to initialize an embedding.
        vector_size = min(b.vectors.shape[1] for b in batches)
        return StackedBatch(
            word_ids=word_ids + np.repeat(first_word_ids, form_segments.lengths),
            counts=np.concatenate([b.counts for b in batches]),
            spellings=StackedRagged(*spellings, form_segments, form_segments),
            sentences=StackedRagged(*sentences, segments, form_segments),
            vectors=np.concatenate([b.vectors[:, :vector_size] for b in batches]),
            feature_table=self._feature_table,
            feature_rows=np.concatenate(feature_rows),
            unknown_ids=first_word_ids + UNKNOWN,
            heads=np.array([self._heads[part.cell, part.task] for part in parts]),
        )


def _concatenate(sequences: Sequence[Ragged], shifts: Ints) -> Ragged:
    """Concatenate `sequences`, and add to the values of each its element of `shifts`."""
    values = [ragged.values + shift for ragged, shift in zip(sequences, shifts, strict=True)]
    lengths = np.concatenate([[0], *(ragged.lengths for ragged in sequences)])
    return Ragged(np.concatenate(values), lengths.cumsum())
