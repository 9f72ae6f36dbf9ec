"""Tag a text for each cell of a stack."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import torch

from harness.corpora.sentences import Examples, hash_examples
from harness.kernels import Ints
from harness.models.batch import Batch
from harness.models.stacking.batch import BatchBuilder, Part
from harness.models.stacking.network import StackedNetwork
from harness.training.trainer import Trainer

CHUNK_WORD_COUNT = 64_000  # tagged at once: enough to fill a GPU, in about 1 GB


class StackText:
    """`texts` has the sentences of each of `trainers`. Labels in them are not read."""

    def __init__(
        self, trainers: Sequence[Trainer], texts: Sequence[Examples], network: StackedNetwork
    ) -> None:
        self._taggers, self._network = [trainer.tagger for trainer in trainers], network
        self._parts: list[list[Part]] = []  # by cell
        encoded: dict[Hashable, list[Batch]] = {}  # the cells of a corpus share its forms
        for cell, (tagger, text) in enumerate(zip(self._taggers, texts, strict=True)):
            key = hash_examples(text), *map(id, trainers[cell].spec.features)
            if key in encoded:
                batches = [
                    b.with_vocabulary(tagger.vocabulary, tagger.vector_table) for b in encoded[key]
                ]
            else:
                batches = encoded[key] = list(tagger.iterate_batches([e.words for e in text]))
            self._parts.append([Part(cell, tagger.main_task, batch) for batch in batches])
        vocabularies, parts = [t.vocabulary for t in self._taggers], chain(*self._parts)
        self._builder = BatchBuilder(vocabularies, parts, network.backend.device)

    @torch.no_grad()
    def predict_label_ids(self, cells: Sequence[int]) -> list[Ints]:
        """Return the main task's label ids for all words of the text of each of `cells`."""
        self._network.module.eval()
        label_ids = {cell: [np.empty(0, np.int64)] for cell in cells}
        for parts in self._iterate_chunks(cells):
            batch = self._builder.concatenate_parts(parts)
            scores = self._network.compute_scores(batch)  # [words, labels]
            best_ids = scores.argmax(dim=1).cpu().numpy()
            for index, (start, end) in enumerate(pairwise(batch.word_segments.offsets)):
                cell, task, own_batch = parts[index]
                network = self._taggers[cell].network
                if network.is_argmax(task):
                    label_ids[cell].append(best_ids[start:end])
                else:
                    own_scores = scores[start:end, : self._network.label_counts[batch.heads[index]]]
                    label_ids[cell].append(network.decode_scores(own_scores, own_batch, task))
        return [np.concatenate(arrays) for arrays in label_ids.values()]

    def _iterate_chunks(self, cells: Sequence[int]) -> Iterator[list[Part]]:
        chunk, word_count = [], 0
        for part in chain.from_iterable(self._parts[cell] for cell in cells):
            chunk.append(part)
            if (word_count := word_count + len(part.batch.sentences.values)) >= CHUNK_WORD_COUNT:
                yield chunk
                chunk, word_count = [], 0
        if chunk:
            yield chunk
