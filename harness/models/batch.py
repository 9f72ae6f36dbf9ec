"""The input of a network."""

from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.corpora.sentences import Words
from harness.kernels import Ints
from harness.models.ragged import Ragged
from harness.models.vocabulary import Vocabulary, get_ids
from harness.models.word_vector_table import WordVectorTable


class Batch(NamedTuple):
    """Sentences as indices into a table of distinct forms, so that each form is embedded once."""

    word_ids: Ints  # [forms]
    counts: Ints  # [forms], the frequency of each in the training data
    spellings: Ragged  # the character ids of each form
    sentences: Ragged  # the form index of each word
    vectors: NDArray[np.float32]  # [forms, size], frozen; size is 0 without word vectors
    forms: NDArray[np.object_]  # [forms], as text
    features: NDArray[np.float16]  # [words, width], of a frozen encoder; width is 0 without one

    @classmethod
    def from_sentences(
        cls,
        sentences: Sequence[Words],
        vocabulary: Vocabulary,
        vector_table: WordVectorTable | None = None,
        features: NDArray[np.float16] | None = None,
    ) -> Batch:
        words = list(chain.from_iterable(sentences))
        forms = dict(zip(dict.fromkeys(words), count()))
        return cls(
            sentences=Ragged(get_ids(forms, words), np.cumsum([0, *map(len, sentences)])),
            forms=np.array(list(forms), object),
            features=np.empty((len(words), 0), np.float16) if features is None else features,
            **_encode_forms(forms, vocabulary, vector_table),
        )

    def with_vocabulary(
        self, vocabulary: Vocabulary, vector_table: WordVectorTable | None
    ) -> Batch:
        """Return the same sentences as the input of another network."""
        return self._replace(**_encode_forms(self.forms.tolist(), vocabulary, vector_table))

    @property
    def words(self) -> list[Words]:
        """Each sentence as text."""
        text = self.forms[self.sentences.values]
        return [tuple(words) for words in np.split(text, self.sentences.offsets[1:-1])]

    def select_sentences(self, rows: Ints) -> Batch:
        """Return a batch of the sentences at the indices `rows`, with only their forms."""
        positions, offsets = self.sentences.select_positions(rows)
        form_rows, sentences = Ragged(self.sentences.values[positions], offsets).factorize_values()
        return Batch(
            word_ids=self.word_ids[form_rows],
            counts=self.counts[form_rows],
            spellings=self.spellings.select_sequences(form_rows),
            sentences=sentences,
            vectors=self.vectors[form_rows],
            forms=self.forms[form_rows],
            features=self.features[positions],
        )


def _encode_forms(
    forms: Collection[str], vocabulary: Vocabulary, vector_table: WordVectorTable | None
) -> dict[str, Any]:
    """Return the fields of a `Batch` that depend on the network."""
    word_ids, no_vectors = get_ids(vocabulary.words, forms), np.empty((len(forms), 0), np.float32)
    return {
        "word_ids": word_ids,
        "counts": vocabulary.word_counts[word_ids],
        "spellings": vocabulary.encode_spellings(forms),
        "vectors": vector_table.get_vectors(forms) if vector_table else no_vectors,
    }
