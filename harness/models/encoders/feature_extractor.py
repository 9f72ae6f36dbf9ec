"""Contextual word features from a frozen encoder."""

from collections.abc import Sequence
from functools import cached_property
from itertools import batched
from typing import Self
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from harness.corpora.sentences import Words
from harness.models.encoders.encoder import Encoder
from harness.models.encoders.transformer import Transformer
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays

type Features = NDArray[np.float16]  # [words, width]

CHUNK_SENTENCE_COUNT = 512  # bounds the memory of the float32 states


class FeatureIndex(dict[Words, Features]):
    def __init__(self, precomputed: Sequence[NamedArrays]) -> None:
        self._sources = list(precomputed)  # keeps their ids, the key in `_INDICES`, unique
        for names, arrays in precomputed:
            sentences = [tuple(line.split("\t")) for line in names["sentences"]]
            self.update(_index_by_sentence(sentences, arrays["features"]))


# The cells of a stack share the index of their corpus.
_INDICES: WeakValueDictionary[tuple[int, ...], FeatureIndex] = WeakValueDictionary()


class FeatureExtractor:
    """The encoder is loaded only for a sentence that is not in `precomputed`."""

    def __init__(
        self, encoder: Encoder, device: str, precomputed: Sequence[NamedArrays] = ()
    ) -> None:
        self.encoder, self.device = encoder, device
        key = tuple(map(id, precomputed))
        self._precomputed = _INDICES.get(key) or _INDICES.setdefault(key, FeatureIndex(precomputed))

    @classmethod
    def from_model(
        cls, model: ModelSpec, device: str, precomputed: Sequence[NamedArrays] = ()
    ) -> Self | None:
        """Return None if `model` has no frozen encoder."""
        return cls(model.frozen_encoder, device, precomputed) if model.frozen_encoder else None

    @cached_property
    def transformer(self) -> Transformer:
        with torch.random.fork_rng(devices=[]):  # loading must not advance a trainer's generator
            return Transformer(self.encoder).to(self.device).eval()

    def get_features(self, sentences: Sequence[Words]) -> Features:
        missing = [words for words in dict.fromkeys(sentences) if words not in self._precomputed]
        # These are not cached, because the input can be an unbounded stream.
        computed = _index_by_sentence(missing, self._compute_features(missing)) if missing else {}
        return np.concatenate(
            [computed[s] if s in computed else self._precomputed[s] for s in sentences]
        )

    def extract_features(self, sentences: Sequence[Words]) -> NamedArrays:
        """Compute the features of `sentences`, in the form that `precomputed` takes."""
        lines = ["\t".join(words) for words in sentences]
        return NamedArrays({"sentences": lines}, {"features": self._compute_features(sentences)})

    @torch.no_grad()
    def _compute_features(self, sentences: Sequence[Words]) -> Features:
        chunks = batched(sentences, CHUNK_SENTENCE_COUNT, strict=False)
        return np.concatenate([self.transformer(chunk).half().cpu().numpy() for chunk in chunks])


def _index_by_sentence(sentences: Sequence[Words], features: Features) -> dict[Words, Features]:
    ends = np.cumsum([len(words) for words in sentences])
    return dict(zip(sentences, np.split(features, ends[:-1]), strict=True))
