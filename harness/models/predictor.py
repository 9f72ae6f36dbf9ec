"""Inference with a network."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch

from harness.corpora.sentences import Words
from harness.errors import UserError
from harness.evaluation.tasks import get_task
from harness.kernels import Ints
from harness.models.batch import Batch
from harness.models.encoders.feature_extractor import FeatureExtractor
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.network import Network
from harness.models.vocabulary import Vocabulary
from harness.models.word_vector_table import WordVectorTable

BATCH_WORD_COUNT = 8000  # large, because the words of a batch share their forms' embeddings

type Sentences = Sequence[Sequence[str]]  # the words of each sentence


@dataclass(eq=False, repr=False, kw_only=True)
class Predictor:
    """A network, and the state that encodes its input and decodes its output."""

    model: ModelSpec
    vocabulary: Vocabulary
    network: Network
    main_task: str
    vector_table: WordVectorTable | None = None
    feature_extractor: FeatureExtractor | None = None

    @property
    def vectors(self) -> NamedArrays | None:
        """The word vectors before normalization."""
        return self.vector_table.raw_vectors if self.vector_table else None

    def tag(self, sentences: Iterable[Iterable[str]]) -> list[list[str]]:
        """Return the main task's value for each word of `sentences`, as a file has it."""
        return get_task(self.main_task).decode_predictions(self.predict_labels(sentences))

    def confidences(self, sentences: Iterable[Iterable[str]]) -> list[list[float]]:
        """Return the probability of each label that `tag` predicts for `sentences`."""
        text = _materialize_sentences(sentences)
        batches = self.iterate_batches(text)
        values = (value for batch in batches for value in self._run_network("confidence", batch))
        return split_by_sentence(values, text)

    def predict_labels(self, sentences: Iterable[Iterable[str]]) -> list[list[str]]:
        """Return the main task's label for each word of `sentences`, as an example has it."""
        text = _materialize_sentences(sentences)
        labels: list[str] = []
        for batch in self.iterate_batches(text):
            words = batch.forms[batch.sentences.values].tolist()
            labels += self.vocabulary.decode_labels(self.main_task, words, self._decode(batch))
        return split_by_sentence(labels, text)

    def predict_label_ids(self, batches: Iterable[Batch]) -> Ints:
        """Return the label ids [words] of all words in `batches`."""
        return np.concatenate([np.empty(0, np.int64), *map(self._decode, batches)])

    def iterate_batches(self, sentences: Sentences) -> Iterator[Batch]:
        """Encode the non-empty `sentences` in batches of about BATCH_WORD_COUNT words."""
        normalize_word = partial(unicodedata.normalize, "NFC")  # as the corpus readers do
        pending, word_count = [], 0
        for words in filter(None, sentences):
            pending.append(tuple(map(normalize_word, words)))
            if (word_count := word_count + len(words)) >= BATCH_WORD_COUNT:
                yield self.encode_sentences(pending)
                pending, word_count = [], 0
        if pending:
            yield self.encode_sentences(pending)

    def encode_sentences(self, sentences: Sequence[Words]) -> Batch:
        extractor = self.feature_extractor
        features = extractor.get_features(sentences) if extractor else None
        return Batch.from_sentences(sentences, self.vocabulary, self.vector_table, features)

    def _decode(self, batch: Batch) -> Ints:
        network, task = self.network, self.main_task
        label_ids = self._run_network("decode", batch)
        if type(network).decode is Network.decode:
            return np.array(label_ids, np.int64)
        # A user-defined `decode` can return anything.
        label_count = len(self.vocabulary.labels[task])
        for label_id in set(label_ids):
            if not (isinstance(label_id, int) and 0 <= label_id < label_count):
                raise UserError(
                    f"{type(network).__name__}.decode must return label ids from 0 to"
                    f" {label_count - 1}, and it returned {label_id!r}"
                )
        if (constraints := network.label_constraints[task]).transitions is None:
            return np.array(label_ids, np.int64)
        # The legal sequence that changes the fewest labels.
        matches = torch.nn.functional.one_hot(torch.tensor(label_ids).long(), label_count)
        return constraints.decode_scores(matches, batch)

    @torch.no_grad()
    def _run_network(self, method_name: Literal["decode", "confidence"], batch: Batch) -> list[Any]:
        """Return the per-word results of the network's method `method_name` on `batch`."""
        self.network.eval()
        result = getattr(self.network, method_name)(batch, self.main_task)
        if not isinstance(result, torch.Tensor):
            result = np.asarray(result)
        if result.shape != (word_count := len(batch.sentences.values),):
            raise UserError(
                f"{type(self.network).__name__}.{method_name} must return one value per word;"
                f" for {word_count} words it returned the shape {list(result.shape)}"
            )
        return result.tolist()


def split_by_sentence[T](values: Iterable[T], sentences: Sentences) -> list[list[T]]:
    """Split `values`, one per word, into a list for each of `sentences`."""
    remaining = iter(values)
    return [list(itertools.islice(remaining, len(words))) for words in sentences]


def _materialize_sentences(sentences: Iterable[Iterable[str]]) -> Sentences:
    """Convert to tuples: an iterator can be read only once, and an array has no truth value."""
    text = list(sentences)
    if any(isinstance(words, str) for words in text):
        raise TypeError("each of `sentences` must be a list of words, not a string")
    return [tuple(words) for words in text]
