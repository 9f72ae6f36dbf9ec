"""Transductive auxiliary task self-training (Bjerva, Kann and Augenstein, 2019).

The paper's conditions and our controls are options of one procedure, its Algorithm 1.
docs/self-training.md lists our choices where the paper does not specify one.
"""

import itertools
import math
from collections import Counter
from typing import TYPE_CHECKING

from harness.corpora.sentences import Example, Examples, HashedExamples
from harness.jobs.cell import Cell, CellSkipped, Size
from harness.jobs.lesson import Lesson, Method
from harness.jobs.tagging import TaggingJob
from harness.methods.method_spec import SINGLE, MethodSpec
from harness.methods.seeded_corpus import SeededCorpus, TaggerConfig, take_prefix

if TYPE_CHECKING:  # planning does not import torch
    from harness.training.tagger import Tagger

AUXILIARY_TASK = "upos"
FREQUENCY_TASK = "frequency bin"


def plan_tagging_job(
    cell: Cell, seeded_corpus: SeededCorpus, config: TaggerConfig, method: MethodSpec
) -> TaggingJob:
    """Return the job of `cell`, or raise `CellSkipped` if the corpus lacks the data for it."""
    context = seeded_corpus.context
    test_count = len(context.corpus.test_text)
    vectors = None
    if method.vectors:
        vectors = context.get_vectors_job(config.model, with_test=method.vectors == "train+test")

    # Line 2: the main task's training data.
    order = seeded_corpus.get_train_order(cell.task)
    seeded_corpus.get_test_examples(cell.task)  # raises if they have no labels
    size = len(order) if cell.size == "all" else cell.size
    main_indices = take_prefix(size + (test_count if method.main == "N+test" else 0), order)
    data = {cell.task: seeded_corpus.sampler.get_train_examples(cell.task, main_indices)}

    silver_tagger = None
    if method.auxiliary:
        # Line 1: the auxiliary task's training data.
        auxiliary = _sample_auxiliary_examples(cell, seeded_corpus, method, size)

        # Line 7: the test sentences join the auxiliary data; silver labels do so at run time.
        if method.test_labels == "tagger":
            provider = seeded_corpus.auxiliary
            all_indices = provider.get_train_order(AUXILIARY_TASK)
            all_examples = provider.sampler.get_train_examples(AUXILIARY_TASK, all_indices)
            silver_tagger = _plan_silver_tagger(cell, seeded_corpus, config, "all", all_examples)
        elif method.test_labels == "matched tagger":
            silver_tagger = _plan_silver_tagger(cell, seeded_corpus, config, cell.size, auxiliary)
        elif method.test_labels == "gold":
            test_examples = seeded_corpus.get_test_examples(AUXILIARY_TASK)
            labeled = [example for example in test_examples if example.labelled_words]
            auxiliary = HashedExamples([*auxiliary, *labeled])
        data[AUXILIARY_TASK] = auxiliary

    # Line 8.
    return seeded_corpus.build_job(
        cell,
        config,
        data,
        method=method.class_reference,
        vectors=vectors,
        silver_tagger=silver_tagger,
    )


def _sample_auxiliary_examples(
    cell: Cell, seeded_corpus: SeededCorpus, method: MethodSpec, size: int
) -> Examples:
    """Start from the main task's `size` sentences, unless another corpus provides the labels."""
    if cell.task == AUXILIARY_TASK:
        raise CellSkipped("the main task is also the auxiliary task")
    provider = seeded_corpus.auxiliary
    all_indices = provider.get_train_order(AUXILIARY_TASK)
    if provider is seeded_corpus:
        indices = seeded_corpus.get_train_order(cell.task)[:size]
    elif cell.size == "all":
        indices = all_indices[:size]
    else:
        indices = take_prefix(size, all_indices, "auxiliary")

    if method.auxiliary == "all":
        indices = all_indices
    elif method.auxiliary == "N+test":
        count = size + len(seeded_corpus.context.corpus.test_text)
        remaining = itertools.filterfalse(set(indices).__contains__, all_indices)
        indices = take_prefix(count, [*indices, *itertools.islice(remaining, count)], "auxiliary")
    if not (examples := provider.sampler.get_train_examples(AUXILIARY_TASK, indices)):
        raise CellSkipped(f"none of its {size:,} sentences has {AUXILIARY_TASK} labels")
    return examples


def _plan_silver_tagger(
    cell: Cell, seeded_corpus: SeededCorpus, config: TaggerConfig, size: Size, examples: Examples
) -> TaggingJob:
    """Plan lines 4 to 6. Without an auxiliary corpus, this is the job of the `single` UPOS cell."""
    provider = seeded_corpus.auxiliary
    tagger_cell = Cell(
        corpus=provider.context.name,
        language=provider.context.language,
        task=AUXILIARY_TASK,
        model=cell.model,
        method=SINGLE.name,
        size=size,
        seed=cell.seed,
        fold=cell.fold,
    )
    data = {AUXILIARY_TASK: examples}
    config = config._replace(settings=config.silver_settings)
    return provider.build_job(tagger_cell, config, data, target=seeded_corpus.context)


# Job ids hash the names of the three classes below.


class SelfTraining(Method):
    """Adds the target text to the auxiliary data, with the silver tagger's labels."""

    unlabelled = "target"

    def train(self, lesson: Lesson) -> Tagger:
        auxiliary = [*lesson.data[AUXILIARY_TASK], *lesson.silver]
        return lesson.train({**lesson.data, AUXILIARY_TASK: auxiliary})


class FreqBin(Method):
    """Adds the task of Plank et al. (2016): each word's int(log frequency), or 0 if unseen."""

    def train(self, lesson: Lesson) -> Tagger:
        train_text = [example.words for example in lesson.data[lesson.task]]
        word_counts = Counter(itertools.chain.from_iterable(train_text))
        bins = {word: str(int(math.log(count))) for word, count in word_counts.items()}
        text = [*train_text, *lesson.unlabelled]
        examples = [Example.of(words, [bins.get(word, "0") for word in words]) for words in text]
        return lesson.train({**lesson.data, FREQUENCY_TASK: examples})


class TransductiveFreqBin(FreqBin):
    unlabelled = "target"
