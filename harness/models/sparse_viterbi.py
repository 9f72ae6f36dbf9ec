"""Decode under the constraints of a span scheme, in time that is linear in the labels.

Shapes: W words, L labels. Index L is the sentence boundary.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from harness.kernels import Floats, Ints


class SparseViterbi:
    """Any label that can end a sentence can precede any that can start one.

    Each label has only a few other predecessors, which are of its own span type.
    """

    def __init__(self, is_legal: NDArray[np.bool]) -> None:
        """`is_legal` [L + 1, L + 1] says which label can precede which."""
        self._can_start, self._can_end = is_legal[-1, :-1], is_legal[:-1, -1]
        is_other = is_legal[:-1, :-1] & ~np.outer(self._can_end, self._can_start)
        width = is_other.sum(axis=0).max()
        others = np.argsort(~is_other, axis=0, kind="stable")[:width]  # [width, L]
        # Row 0 is overwritten at each word, with the best label that can end a sentence.
        self._predecessors = np.vstack([np.zeros(len(is_other), np.int64), others])
        is_valid = np.vstack([self._can_start, np.take_along_axis(is_other, others, axis=0)])
        self._penalties = np.where(is_valid, 0, -np.inf)

    def decode_labels(self, emissions: Floats, offsets: Ints) -> Ints:
        """Return the labels [W] on the best legal path through each sentence of `emissions`."""
        paths = (self._decode_sentence(emissions[start:end]) for start, end in pairwise(offsets))
        return np.concatenate(list(paths))

    def _decode_sentence(self, emissions: Floats) -> Ints:
        labels = np.arange(emissions.shape[1])
        backpointers = np.zeros(emissions.shape, np.int32)
        scores = emissions[0] + self._penalties[0]
        for word in range(1, len(emissions)):
            self._predecessors[0] = np.where(self._can_end, scores, -np.inf).argmax()
            candidates = scores[self._predecessors] + self._penalties  # [1 + width, L]
            best = candidates.argmax(axis=0)
            backpointers[word] = self._predecessors[best, labels]
            scores = candidates[best, labels] + emissions[word]
        path = np.full(len(emissions), np.where(self._can_end, scores, -np.inf).argmax())
        for word in range(len(emissions) - 1, 0, -1):
            path[word - 1] = backpointers[word, path[word]]
        return path
