"""Sentence, word and label counts of a corpus."""

from collections import Counter
from itertools import chain
from typing import Any

from harness.corpora.corpus import Corpus
from harness.corpora.files import SPLIT_NAMES
from harness.corpora.sentences import Document, Sentence
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.metrics import SPAN_F1


def compute_statistics(corpus: Corpus) -> dict[str, Any]:
    """Return the data of `harness inspect --json`. docs/data.md describes each key."""
    vocabulary = {word for sentence in corpus.splits.train for word in sentence.words}
    label_counts = {
        name: Counter(chain.from_iterable(corpus.get_labels(s, name) for s in corpus.sentences))
        for name in corpus.task_names
        if not any(name in document.layout.deferred_tasks for document in corpus.documents)
    }
    unlabeled_counts = {name: counts.pop(NO_LABEL, 0) for name, counts in label_counts.items()}
    return {
        **_measure_size(corpus.sentences),
        "labels": {name: dict(counts.most_common()) for name, counts in label_counts.items()},
        "unlabelled": unlabeled_counts,
        "span_tasks": [
            name for name in label_counts if corpus.get_task(name).primary_metric == SPAN_F1
        ],
        "files": list(map(_describe_document, corpus.documents)),
        "split": corpus.splits.description,
        "splits": {
            split: _measure_split(corpus.splits.get_sentences(split), vocabulary)
            for split in SPLIT_NAMES
        },
        "test_sentences_in_train": corpus.count_test_overlap("train"),
        "test_sentences_in_dev": corpus.count_test_overlap("dev"),
    }


def _describe_document(document: Document) -> dict[str, Any]:
    layout, sentence = document.layout, document.sentences[0]
    task_names = [name for name in layout.tasks if name not in layout.deferred_tasks]
    return {
        "path": str(document.path),
        "format": layout.format,
        **_measure_size(document.sentences),
        "layout": {
            "delimiter": layout.delimiter,
            "sentence_per_line": layout.has_sentence_lines,
            "header": layout.names,
            "comment_markers": layout.comment_markers,
            "word_column": layout.word_column + 1,
            "word_id_column": None if layout.word_id_column is None else layout.word_id_column + 1,
            "sentence_id_columns": [index + 1 for index in layout.sentence_id_columns],
            "columns": {
                name: f"{index + 1}.{layout.keys[name]}" if name in layout.keys else index + 1
                for name, index in layout.tasks.items()
            },
        },
        "first_sentence": {
            "line": document.first_line,
            "words": sentence.words,
            "labels": {name: sentence.labels[name] for name in task_names},
        },
    }


def _measure_split(sentences: list[Sentence], vocabulary: set[str]) -> dict[str, Any]:
    size = _measure_size(sentences)
    oov_count = sum(word not in vocabulary for sentence in sentences for word in sentence.words)
    return size | {"oov_rate": 100 * oov_count / size["words"] if sentences else None}


def _measure_size(sentences: list[Sentence]) -> dict[str, int]:
    return {"sentences": len(sentences), "words": sum(len(s.words) for s in sentences)}
