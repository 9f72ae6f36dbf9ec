"""A parsed and validated corpus, with its splits and the examples of each task."""

import copy
import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.corpora.files import SPLIT_NAMES, SplitFiles
from harness.corpora.formats.blocks import format_sentence
from harness.corpora.formats.reader import read_document
from harness.corpora.layout import Layout
from harness.corpora.predictions import build_test_layout
from harness.corpora.sentences import (
    Document,
    Example,
    Examples,
    HashedExamples,
    Labels,
    Sentence,
)
from harness.corpora.splits import Splits, build_fold, build_splits, resample_splits
from harness.corpora.trees import check_heads, read_arcs
from harness.errors import UserError
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.tasks import FEATS_TASK, PARSE_TASK, TASKS, Task, as_span_task, get_task

MISSING_FORM = "_"
MAX_MISSING_FORM_RATIO = 0.5  # of a file's words; treebanks that include their text have about 1%
MAX_DEV_OVERLAP_RATIO = 0.5  # of the distinct dev sentences
REQUIRED_IN_ALL_FILES = ("upos", "xpos", "deprel", "semtag")


class Corpus:
    def __init__(
        self,
        files: SplitFiles,
        resplit: bool = False,
        keep_subtypes: bool = False,
        read_file: Callable[[Path], Document] = read_document,
    ) -> None:
        by_split = {
            split: list(map(read_file, files[split])) for split in SPLIT_NAMES if split in files
        }
        self.documents = [document for documents in by_split.values() for document in documents]
        self.notes = [note for document in self.documents for note in document.notes]
        self.notes += [note for document in self.documents for note in _check_word_forms(document)]
        self.task_names = list(
            dict.fromkeys(name for document in self.documents for name in document.layout.tasks)
        )
        for name in REQUIRED_IN_ALL_FILES:
            self._check_task_column(name)
        self.file_splits = {  # as the files define them; `splits` may differ
            split: [sentence for document in documents for sentence in document.sentences]
            for split, documents in by_split.items()
        }
        self.splits = build_splits(self.file_splits, resplit)
        self.keep_subtypes = keep_subtypes
        span_task_names = {name for document in self.documents for name in document.span_tasks}
        self._span_tasks = {n: as_span_task(get_task(n, keep_subtypes)) for n in span_task_names}
        self._split_examples: dict[tuple[str, str | None], Examples] = {}
        self._test_layouts: dict[str, dict[str, Any]] = {}  # by task name
        # By task name. The copies that `replace_splits` makes share this cache.
        self._sentence_examples: dict[str | None, dict[Sentence, Example]] = defaultdict(dict)

    @property
    def sentences(self) -> list[Sentence]:
        return [sentence for sentences in self.file_splits.values() for sentence in sentences]

    @property
    def test_text(self) -> Examples:
        """The test sentences without labels, which is the only form in which jobs receive them."""
        return self.get_examples("test", None)

    @cached_property
    def test_source(self) -> str:
        """The test split as file content, into which `insert_predictions` writes labels."""
        if document := self._test_document:
            return document.header + "".join(sentence.source for sentence in self.splits.test)
        return "".join(
            format_sentence(s.words, *(_get_values(s, name) for name in self.task_names))
            for s in self.splits.test
        )

    @cached_property
    def test_source_id(self) -> str:
        return hashlib.sha256(self.test_source.encode()).hexdigest()[:20]

    def get_test_layout(self, task_name: str) -> dict[str, Any]:
        """Return the JSON-serializable layout of `test_source` for `insert_predictions`."""
        if task_name not in self._test_layouts:
            task_columns = {name: column for column, name in enumerate(self.task_names, start=1)}
            layout = Layout("tabs", 1 + len(task_columns), tasks=task_columns)
            layout = self._test_document.layout if self._test_document else layout
            self._test_layouts[task_name] = build_test_layout(layout, task_name)
        return self._test_layouts[task_name]

    def get_task(self, name: str) -> Task:
        return self._span_tasks.get(name) or get_task(name, self.keep_subtypes)

    def get_examples(self, split: str, task_name: str | None) -> Examples:
        """Return all sentences of `split` in file order, unlabeled if `task_name` is `None`."""
        if (key := (split, task_name)) not in self._split_examples:
            if task_name in TASKS:
                self._check_task_column(task_name)
            examples = self._sentence_examples[task_name]
            if task_name == PARSE_TASK and not examples:
                check_heads(self.documents)
            sentences = self.splits.get_sentences(split)
            for sentence in sentences:
                if sentence not in examples:
                    labels = self.get_labels(sentence, task_name) if task_name else ()
                    examples[sentence] = Example.of(sentence.words, labels)
            self._split_examples[key] = HashedExamples(map(examples.__getitem__, sentences))
        return self._split_examples[key]

    def get_labels(self, sentence: Sentence, task_name: str) -> Labels:
        """Return the encoded labels, which are all `NO_LABEL` if the corpus lacks the task."""
        if task_name == FEATS_TASK and sentence in self._sentences_without_features:
            return (NO_LABEL,) * len(sentence.words)
        return read_task_labels(sentence, self.get_task(task_name))

    def resample_splits(self, seed: int) -> Corpus:
        """Return a copy with all sentences divided 80/10/10 according to `seed`."""
        return self.replace_splits(resample_splits(self.sentences, seed))

    def select_fold(self, index: int, fold_count: int) -> Corpus:
        """Return a copy whose test split is the 0-based fold `index` of all sentences."""
        return self.replace_splits(build_fold(self.sentences, index, fold_count))

    def replace_splits(self, splits: Splits) -> Corpus:
        """Return a shallow copy that has `splits`."""
        corpus = copy.copy(self)
        corpus.splits, corpus._split_examples, corpus._test_layouts = splits, {}, {}
        for cached_attribute in ("test_source", "test_source_id", "_test_document"):
            vars(corpus).pop(cached_attribute, None)
        return corpus

    def count_test_overlap(self, split: str) -> int:
        """Count the test sentences whose words equal those of a sentence in `split`."""
        sentences = {sentence.words for sentence in self.splits.get_sentences(split)}
        return sum(sentence.words in sentences for sentence in self.splits.test)

    def find_dev_errors(self) -> list[str]:
        """Return an error message if the dev files are mostly a copy of the test files."""
        if not {"dev", "test"} <= self.file_splits.keys():
            return []
        # Distinct sentences, because speech corpora repeat a few short utterances in every split.
        dev = {sentence.words for sentence in self.splits.dev}
        shared_count = len(dev.intersection(sentence.words for sentence in self.splits.test))
        if shared_count <= MAX_DEV_OVERLAP_RATIO * len(dev):
            return []
        other_splits = ", ".join(split for split in self.file_splits if split != "dev")
        return [
            f"{shared_count:,} of {len(dev):,} distinct dev sentences are also in the test set, so"
            " early stopping would select on test data; leave out the dev split: remove its file,"
            f" or give the corpus `use: [{other_splits}]`"
        ]

    def describe_missing_labels(self, task_name: str) -> str:
        """Return an error message with the file, line and reason that `task_name` lacks labels."""
        for document in self.documents:
            location = f"{document.path}, line {document.first_line}"
            if task_name not in document.layout.tasks:
                return (
                    f"{location}: no column is known to hold {task_name};"
                    f" if one does, give its number or name in `columns: {{{task_name}: NUMBER}}`"
                )
            if all(label == NO_LABEL for s in document.sentences for label in s.labels[task_name]):
                column = f"column {document.layout.tasks[task_name] + 1} ({task_name})"
                key = document.layout.keys.get(task_name)
                problem = f"never has the key '{key}'" if key else "holds only _"
                return f"{location} to the end: {column} {problem}"
        path = self.documents[0].path
        return f"{path}: too few sentences have {task_name} labels to fill each split"

    @cached_property
    def _sentences_without_features(self) -> set[Sentence]:
        """The sentences of the files whose FEATS is always `_`, which therefore marks no value."""
        return {
            sentence
            for document in self.documents
            if all(set(s.labels.get(FEATS_TASK, ())) <= {NO_LABEL} for s in document.sentences)
            for sentence in document.sentences
        }

    @cached_property
    def _test_document(self) -> Document | None:
        """The first document with test sentences, unless another one has a different layout."""
        test_sentences = set(self.splits.test)
        documents = [d for d in self.documents if not test_sentences.isdisjoint(d.sentences)]
        layouts = [replace(document.layout, header_line_count=0) for document in documents]
        return documents[0] if layouts and layouts.count(layouts[0]) == len(layouts) else None

    def _check_task_column(self, name: str) -> None:
        """Require the task's column in all files or none, so that no file is silently unused."""
        if name in self.task_names and any(name not in d.layout.tasks for d in self.documents):
            raise UserError(self.describe_missing_labels(name))


def _get_values(sentence: Sentence, task_name: str) -> Labels:
    return sentence.labels.get(task_name) or (NO_LABEL,) * len(sentence.words)


def read_task_labels(sentence: Sentence, task: Task) -> Labels:
    if task.name == PARSE_TASK:
        return task.encode_labels(read_arcs(sentence))
    return task.encode_labels(_get_values(sentence, task.name))


def _check_word_forms(document: Document) -> list[str]:
    """Raise `UserError` if most forms are `_`. Return a warning if whole sentences are `_`.

    Treebanks whose text is licensed separately are distributed in this form.
    """
    affected = [s.words for s in document.sentences if MISSING_FORM in s.words]
    missing_count = sum(words.count(MISSING_FORM) for words in affected)
    word_count = sum(len(sentence.words) for sentence in document.sentences)
    if missing_count > MAX_MISSING_FORM_RATIO * word_count:
        raise UserError(
            f"{document.path}: {missing_count:,} of {word_count:,} word forms are _, so the file"
            " has no text to tag; if the treebank is distributed without its text, restore the"
            " forms as its README describes, and otherwise check `word_column`"
        )
    # A one-word sentence can be a literal underscore.
    if count := sum(len(words) > 1 and set(words) == {MISSING_FORM} for words in affected):
        total = len(document.sentences)
        return [f"{document.path}: every word form is _ in {count:,} of {total:,} sentences"]
    return []
