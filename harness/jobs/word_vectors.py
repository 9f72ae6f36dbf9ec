"""The job that provides the word vectors of a corpus: trained by word2vec, or from a file."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from harness.corpora.sentences import Examples, count_words, hash_examples
from harness.install_gensim import require_gensim
from harness.jobs.job import ArraysJob, BoundJob, Job, JobResult, OutputGetter
from harness.models.named_arrays import NamedArrays

# Summed over all epochs: a small text needs many epochs before its vectors are useful.
TARGET_WORD_COUNT = 1_000_000
MIN_EPOCHS, MAX_EPOCHS = 5, 50


@dataclass(frozen=True)
class Word2VecSpec:
    text: Examples  # without labels
    vector_size: int

    @property
    def epochs(self) -> int:
        return min(max(TARGET_WORD_COUNT // count_words(self.text), MIN_EPOCHS), MAX_EPOCHS)

    @property
    def parameters(self) -> dict[str, Any]:
        """Gensim's arguments. A narrow window groups words by syntax more than by topic."""
        return {
            "vector_size": self.vector_size,
            "sg": 1,
            "window": 2,
            "min_count": 1,
            "epochs": self.epochs,
        }

    @property
    def data_digests(self) -> list[str]:
        return [hash_examples(self.text)]

    @property
    def cost(self) -> float:
        return self.epochs * count_words(self.text) / 15

    def run(self, device: str) -> JobResult[NamedArrays]:
        from gensim.models import Word2Vec

        sentences = [list(example.words) for example in self.text]
        # One worker and a fixed seed make the vectors reproducible.
        vectors = Word2Vec(sentences, workers=1, seed=1, **self.parameters).wv
        output = NamedArrays({"words": list(vectors.index_to_key)}, {"vectors": vectors.vectors})
        return JobResult(output, {"vector_words": len(vectors)})


@dataclass(frozen=True)
class PretrainedVectorsSpec:
    """Vectors from a user's file, as a job so that they are hashed and stored like the others."""

    vectors: NamedArrays  # of the words of every split
    text: Examples  # the training text: only its words may determine the centering

    @property
    def vector_size(self) -> int:
        return int(self.vectors.arrays["vectors"].shape[1])

    @property
    def parameters(self) -> dict[str, Any]:
        return {"vector_size": self.vector_size}

    @property
    def data_digests(self) -> list[str]:
        words = "\n".join(self.vectors.names["words"]).encode()
        content = words + self.vectors.arrays["vectors"].tobytes()
        return [hashlib.sha256(content).hexdigest(), hash_examples(self.text)]

    @property
    def cost(self) -> float:
        return 1

    def run(self, device: str) -> JobResult[NamedArrays]:
        words = self.vectors.names["words"]
        basis = sorted({word for example in self.text for word in example.words} & set(words))
        output = NamedArrays({"words": words, "basis": basis}, self.vectors.arrays)
        return JobResult(output, {"vector_words": len(words)})


@dataclass(frozen=True, eq=False)
class WordVectorsJob(ArraysJob):
    spec: Word2VecSpec | PretrainedVectorsSpec

    is_device_independent = True  # it runs on the CPU of any worker

    def _bind_spec(self, get_output: OutputGetter) -> BoundJob[NamedArrays]:
        return self.spec.run


def require_word2vec(jobs: Iterable[Job[Any]]) -> None:
    """Raise a `UserError` if one of `jobs` trains word2vec and gensim is not installed."""
    if job := next((job for job in jobs if isinstance(job.spec, Word2VecSpec)), None):
        require_gensim(f"training word2vec vectors for {job.cell.corpus}")
