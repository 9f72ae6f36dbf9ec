"""Convert documents and examples to and from NumPy arrays, which are compact and load fast."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate, chain, count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.corpora.formats.conllu import build_sentences
from harness.corpora.layout import Layout
from harness.corpora.sentences import (
    Document,
    Example,
    HashedExamples,
    Words,
)

Arrays = Mapping[str, NDArray[Any]]


def pack_document(document: Document) -> Arrays:
    """Encode words and labels as ids into one string table, which is part of the metadata."""
    sentences = document.sentences
    task_names = [n for n in document.layout.tasks if n not in document.layout.deferred_tasks]
    string_ids = defaultdict[str, int](count().__next__)
    rows = [[s.words for s in sentences]]
    rows += ([s.labels[name] for s in sentences] for name in task_names)
    cells = [np.fromiter(map(string_ids.__getitem__, chain(*row)), np.uint32) for row in rows]
    sources = [sentence.source.encode() for sentence in sentences]
    metadata = {
        "layout": document.layout.to_dict(),
        "first_line": document.first_line,
        "notes": document.notes,
        "header": document.header,
        "span_tasks": document.span_tasks,
        "non_span_labels": dict(document.non_span_labels),
        "task_names": task_names,
        "strings": list(string_ids),
    }
    return {
        "metadata": np.frombuffer(json.dumps(metadata).encode(), np.uint8),
        "cells": np.array(cells, np.min_scalar_type(len(string_ids))),  # [1 + tasks, words]
        # [2, sentences]: the word count and the source size in bytes
        "lengths": np.array([[len(s.words) for s in sentences], list(map(len, sources))]),
        "sources": np.frombuffer(b"".join(sources), np.uint8),
    }


def unpack_document(path: Path, arrays: Arrays) -> Document:
    metadata = json.loads(arrays["metadata"].tobytes())
    task_names = metadata["task_names"]
    word_slices, source_slices = map(_build_slices, arrays["lengths"].tolist())
    rows = map(tuple, np.array(metadata["strings"], object)[arrays["cells"]].tolist())
    words, *label_rows = (map(row.__getitem__, word_slices) for row in rows)
    sources = list(map(bytes.decode, map(arrays["sources"].tobytes().__getitem__, source_slices)))
    layout = Layout(**metadata["layout"])
    labels = dict(zip(task_names, label_rows, strict=True))
    return Document(
        path,
        layout=layout,
        sentences=build_sentences(words, labels, sources, layout),
        first_line=metadata["first_line"],
        notes=tuple(metadata["notes"]),
        header=metadata["header"],
        span_tasks=tuple(metadata["span_tasks"]),
        non_span_labels=tuple(metadata["non_span_labels"].items()),
    )


class PackedSequences(NamedTuple):
    """The words or the labels of sentences, as ids into a string table."""

    strings: list[str]
    ids: NDArray[Any]  # [words]
    lengths: NDArray[Any]  # [sentences]


class PackedExamples(NamedTuple):
    """Examples without their words, which are in tables of unlabeled sentences."""

    table_indices: NDArray[Any]  # [sentences]
    row_indices: NDArray[Any]  # [sentences]
    labels: PackedSequences
    labeled_counts: NDArray[Any]  # [sentences]
    digests: NDArray[np.void]  # [sentences]


def pack_sequences(sequences: Sequence[tuple[str, ...]]) -> PackedSequences:
    string_ids = defaultdict[str, int](count().__next__)
    ids = np.fromiter(map(string_ids.__getitem__, chain.from_iterable(sequences)), np.uint32)
    lengths = np.fromiter(map(len, sequences), np.uint32)
    return PackedSequences(list(string_ids), narrow_integers(ids), narrow_integers(lengths))


def unpack_sequences(packed: PackedSequences) -> list[tuple[str, ...]]:
    strings = tuple(np.array(packed.strings, object)[packed.ids].tolist())
    return list(map(strings.__getitem__, _build_slices(packed.lengths.tolist())))


def unpack_examples(packed: PackedExamples, tables: Sequence[Sequence[Words]]) -> HashedExamples:
    locations = zip(packed.table_indices.tolist(), packed.row_indices.tolist(), strict=True)
    fields = zip(
        [tables[table_index][row_index] for table_index, row_index in locations],
        unpack_sequences(packed.labels),
        packed.labeled_counts.tolist(),
        packed.digests.tolist(),
        strict=True,
    )
    return HashedExamples(map(partial(tuple.__new__, Example), fields))


def narrow_integers(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def _build_slices(lengths: list[int]) -> list[slice]:
    return [slice(start, end) for start, end in pairwise(accumulate(lengths, initial=0))]
