"""One train/dev/test partition of a corpus, with the jobs that all its cells share."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from harness.corpora.corpus import Corpus
from harness.corpora.sentences import (
    Example,
    Examples,
    HashedExamples,
    Words,
    count_words,
    get_labels,
)
from harness.evaluation.tasks import Task, infer_task
from harness.jobs.cell import Cell, CellSkipped
from harness.jobs.encoder_features import EncoderFeaturesJob, EncoderFeaturesSpec
from harness.jobs.word_vectors import PretrainedVectorsSpec, Word2VecSpec, WordVectorsJob
from harness.models.encoders.encoder import Encoder
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays

# The stored `Cell.method` of the jobs that belong to no cell of the grid.
VECTORS_METHOD = "vectors"
FEATURES_METHOD = "features"


@dataclass(eq=False)
class CorpusContext:
    """A corpus with fixed splits. It caches the values and jobs that many cells request."""

    name: str
    language: str
    corpus: Corpus
    raw_text: Examples = ()  # additional text for word2vec
    pretrained_vectors: NamedArrays | None = None
    auxiliary: CorpusContext | None = None  # the corpus that provides the UPOS labels
    custom_target_text: Examples = ()  # tagged instead of the test sentences
    # The actual test sentences, when tuning substitutes the dev split for them.
    held_out_sentences: frozenset[Words] = frozenset()
    _features_jobs: dict[object, EncoderFeaturesJob] = field(default_factory=dict, init=False)
    _vectors_jobs: dict[object, WordVectorsJob] = field(default_factory=dict, init=False)
    _overlaps: dict[frozenset[Words], frozenset[Words]] = field(default_factory=dict, init=False)
    _test_shares: dict[CorpusContext, float] = field(default_factory=dict, init=False)
    _tasks: dict[str, Task] = field(default_factory=dict, init=False)

    @property
    def target_text(self) -> Examples:
        return self.custom_target_text or self.corpus.test_text

    @cached_property
    def train_sentences(self) -> set[Words]:
        return {sentence.words for sentence in self.corpus.splits.train}

    @cached_property
    def test_sentences(self) -> frozenset[Words]:
        return self.held_out_sentences.union(example.words for example in self.corpus.test_text)

    @cached_property
    def test_share_in_dev(self) -> float:
        return self._compute_test_share({sentence.words for sentence in self.corpus.splits.dev})

    def compute_test_share_in(self, other: CorpusContext) -> float:
        """Return the share of test words whose sentence is in the training split of `other`."""
        if other not in self._test_shares:
            self._test_shares[other] = self._compute_test_share(other.train_sentences)
        return self._test_shares[other]

    def _compute_test_share(self, sentences: set[Words]) -> float:
        test_text = self.corpus.test_text
        repeated = [example for example in test_text if example.words in sentences]
        return count_words(repeated) / max(count_words(test_text), 1)

    def find_overlap(self, sentences: frozenset[Words]) -> frozenset[Words]:
        """Return the subset of `sentences` that occurs in the training split or the raw text."""
        if sentences not in self._overlaps:
            overlap = sentences & self.train_sentences
            if self.raw_text:
                keys = set(self._raw_text_keys)
                overlap |= {words for words in sentences if _make_text_key(words) in keys}
            self._overlaps[sentences] = overlap
        return self._overlaps[sentences]

    def get_task(self, task_name: str) -> Task:
        """Return the task, with the metrics and encoding that suit the training labels."""
        if task_name not in self._tasks:
            labels = get_labels(self.corpus.get_examples("train", task_name))
            task = self.corpus.get_task(task_name)
            self._tasks[task_name] = infer_task(task, labels)
        return self._tasks[task_name]

    def get_vectors_job(
        self, model: ModelSpec, with_test: bool = False, excluded: frozenset[Words] | None = None
    ) -> WordVectorsJob:
        """Return the job that all tasks, sizes and seeds share, since it reads no label.

        By default the raw text is filtered against this corpus's test set. When the vectors serve
        another corpus, `excluded` has the sentences to remove from both train and raw text.
        """
        if with_test and self.pretrained_vectors:
            raise CellSkipped(
                "its word vectors come from a file, so the test text cannot train them"
            )
        if not model.accepts_vectors:
            raise CellSkipped(f"{model.name} has no word embedding for vectors to initialise")
        excluded = excluded and self.find_overlap(excluded)
        if (key := (model.vector_size, with_test, excluded)) not in self._vectors_jobs:
            text = self._collect_vectors_text(with_test, excluded)
            self._vectors_jobs[key] = WordVectorsJob(
                self._build_cell(VECTORS_METHOD),
                PretrainedVectorsSpec(self.pretrained_vectors, text)
                if self.pretrained_vectors
                else Word2VecSpec(text, model.vector_size),
            )
        return self._vectors_jobs[key]

    def _collect_vectors_text(self, with_test: bool, excluded: frozenset[Words] | None) -> Examples:
        train_text = self.corpus.get_examples("train", None)
        target_text = self.target_text if with_test else ()
        if excluded is None:
            excluded = self.test_sentences - {example.words for example in target_text}
        else:
            train_text = [example for example in train_text if example.words not in excluded]
        return HashedExamples([*train_text, *self._filter_raw_text(excluded), *target_text])

    def _filter_raw_text(self, excluded: frozenset[Words]) -> Examples:
        if not self.raw_text:
            return ()
        excluded_keys = set(map(_make_text_key, excluded))
        lines = zip(self.raw_text, self._raw_text_keys, strict=True)
        return [example for example, key in lines if key not in excluded_keys]

    @cached_property
    def _raw_text_keys(self) -> list[str]:
        return [_make_text_key(example.words) for example in self.raw_text]

    def get_features_job(self, encoder: Encoder) -> EncoderFeaturesJob:
        """Return the job that encodes every sentence. Its id does not depend on the splits."""
        if (key := (encoder.version, encoder.layers)) not in self._features_jobs:
            sentences = {sentence.words for sentence in self.corpus.sentences}
            sentences |= {example.words for example in self.custom_target_text}
            by_length = sorted(sentences, key=lambda words: (len(words), words))
            spec = EncoderFeaturesSpec(
                replace(encoder, pickle_files=True), HashedExamples(map(Example.of, by_length))
            )
            self._features_jobs[key] = EncoderFeaturesJob(self._build_cell(FEATURES_METHOD), spec)
        return self._features_jobs[key]

    def _build_cell(self, method: str) -> Cell:
        return Cell(self.name, self.language, task="", model="", method=method, size="all", seed=1)


def _make_text_key(words: Words) -> str:
    """Ignore white space and case: raw text can be tokenized differently, or lower-cased."""
    return "".join("".join(words).split()).casefold()
