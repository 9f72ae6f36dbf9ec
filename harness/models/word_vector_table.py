"""One language's word vectors, normalized for input to a network."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from harness.models.named_arrays import NamedArrays


class WordVectorTable:
    """Vectors are centered and have unit norm, so that no setting depends on their source.

    On a small corpus, word2vec gives vectors that have tiny norms and are nearly parallel.
    """

    def __init__(self, vectors: NamedArrays) -> None:
        self.raw_vectors = vectors
        self.word_to_index = {word: i for i, word in enumerate(vectors.names["words"])}
        unit_vectors = _normalize_rows(vectors.arrays["vectors"].astype(np.float32))
        self.size: int = unit_vectors.shape[1]
        centering_words = vectors.names.get("basis", self.word_to_index)
        centering_vectors = unit_vectors[[self.word_to_index[word] for word in centering_words]]
        mean = centering_vectors.sum(axis=0) / np.float32(max(len(centering_vectors), 1))
        self._matrix = np.pad(_normalize_rows(unit_vectors - mean), [(0, 1), (0, 0)])

    def get_vectors(self, words: Iterable[str]) -> NDArray[np.float32]:
        """Return the vectors [words, size] of `words`, with zeros for an unknown word."""
        return self._matrix[[self.word_to_index.get(word, -1) for word in words]]


def _normalize_rows(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.divide(matrix, norms, out=np.zeros_like(matrix), where=norms > 0)
