"""The sentences that one seed samples from a corpus, and the job that trains on them."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from harness.corpora.sampling import SentenceSampler
from harness.corpora.sentences import Examples, HashedExamples, Words
from harness.jobs.cell import Cell, CellSkipped
from harness.jobs.encoder_features import EncoderFeaturesJob
from harness.jobs.lesson import TaskData
from harness.jobs.tagging import TaggingJob
from harness.jobs.tagging_spec import SUPERVISED, TaggingSpec
from harness.jobs.word_vectors import WordVectorsJob
from harness.methods.corpus_context import CorpusContext
from harness.models.model_spec import ModelSpec
from harness.models.settings import Settings
from harness.plugins.class_reference import ClassReference


class TaggerConfig(NamedTuple):
    model: ModelSpec
    settings: Settings
    silver_settings: Settings  # of a UPOS tagger, without the defaults of the cell's task


@dataclass(eq=False)
class SeededCorpus:
    context: CorpusContext
    seed: int
    dev_size: int | None = None
    excluded_sentences: Set[Words] = frozenset()  # never used for training or early stopping
    with_vectors: bool = False  # whether word vectors initialize a model's word embedding
    _train_orders: dict[str, list[int]] = field(default_factory=dict, init=False)
    _dev_examples: dict[str, Examples] = field(default_factory=dict, init=False)

    @cached_property
    def sampler(self) -> SentenceSampler:
        return SentenceSampler(self.context.corpus, self.seed, self.dev_size)

    @cached_property
    def auxiliary(self) -> SeededCorpus:
        """The corpus that provides the UPOS labels: this one, or its auxiliary corpus.

        The latter excludes this corpus's test sentences, whose labels would otherwise leak.
        """
        if not self.context.auxiliary:
            return self
        return SeededCorpus(
            context=self.context.auxiliary,
            seed=self.seed,
            dev_size=self.dev_size,
            excluded_sentences=self.context.test_sentences,
            with_vectors=self.with_vectors,
        )

    def get_train_order(self, task_name: str) -> list[int]:
        """Return the shuffled indices of the labeled training sentences. Each size is a prefix."""
        corpus = self.context.corpus
        if task_name not in self._train_orders:
            examples = corpus.get_examples("train", task_name)
            order = self.sampler.get_shuffled_indices(task_name)
            if self.excluded_sentences:
                order = [
                    index for index in order if examples[index].words not in self.excluded_sentences
                ]
            self._train_orders[task_name] = order
        if not self._train_orders[task_name]:
            raise CellSkipped(f"no {task_name} labels: {corpus.describe_missing_labels(task_name)}")
        return self._train_orders[task_name]

    def get_dev_examples(self, task_name: str) -> Examples:
        if task_name not in self._dev_examples:
            self._dev_examples[task_name] = HashedExamples(
                example
                for example in self.sampler.get_dev_examples(task_name)
                if example.words not in self.excluded_sentences
            )
        return self._dev_examples[task_name]

    def get_test_examples(self, task_name: str) -> Examples:
        """Raise `CellSkipped` if no test sentence has a label of `task_name`."""
        examples = self.context.corpus.get_examples("test", task_name)
        if not any(example.labelled_words for example in examples):
            raise CellSkipped(f"its test sentences have no {task_name} labels")
        return examples

    def get_unused_text(self, used: Examples) -> Examples:
        """Return the unlabeled training sentences that are neither in `used` nor test sentences."""
        excluded = {example.words for example in used} | self.context.test_sentences
        text = self.context.corpus.get_examples("train", None)
        return HashedExamples(example for example in text if example.words not in excluded)

    def build_job(
        self,
        cell: Cell,
        config: TaggerConfig,
        data: TaskData,
        *,
        method: ClassReference = SUPERVISED,
        vectors: WordVectorsJob | None = None,
        silver_tagger: TaggingJob | None = None,
        target: CorpusContext | None = None,
    ) -> TaggingJob:
        """Return the job that trains on `data` and tags `target`, by default this corpus."""
        target = target or self.context
        if not vectors and config.model.uses_vectors(self.with_vectors):
            # An auxiliary corpus's tagger may read the text that it tags, but no other test set.
            excluded = None if target is self.context else target.held_out_sentences
            vectors = self.context.get_vectors_job(config.model, excluded=excluded)
        contexts = [self.context, target]
        if len(data) > 1:
            contexts.append(self.auxiliary.context)
        reads_unused_text = method.load_class().unlabelled == "train"
        spec = TaggingSpec(
            model=config.model,
            settings=config.settings,
            seed=cell.seed,
            task=self.context.get_task(cell.task),
            data=data,
            dev=self.get_dev_examples(cell.task),
            target_text=target.target_text,
            method=method,
            unused_text=self.get_unused_text(data[cell.task]) if reads_unused_text else (),
        )
        return TaggingJob(
            cell=cell,
            spec=spec,
            task=target.get_task(cell.task),
            gold=target.corpus.get_examples("test", cell.task),
            vectors=vectors,
            features=get_features_jobs(config.model, contexts),
            silver_tagger=silver_tagger,
        )


def get_features_jobs(
    model: ModelSpec, contexts: Iterable[CorpusContext]
) -> tuple[EncoderFeaturesJob, ...]:
    """Return one job per distinct item of `contexts` if `model` has a frozen encoder."""
    if not (encoder := model.frozen_encoder):
        return ()
    return tuple(context.get_features_job(encoder) for context in dict.fromkeys(contexts))


def take_prefix(count: int, order: list[int], description: str = "training") -> list[int]:
    """Return the first `count` indices of `order`, or raise `CellSkipped` if it has fewer."""
    if count > len(order):
        raise CellSkipped(f"too few {description} sentences: {len(order):,} of {count:,}")
    return order[:count]
