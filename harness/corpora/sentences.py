"""Data types for parsed files, their sentences, and the examples of one task."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from harness.corpora.layout import ColumnReference, Layout
from harness.evaluation.labels import NO_LABEL

Words = tuple[str, ...]
Labels = tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    words: Words
    labels: Mapping[str, Labels]  # by task name
    source: str  # its lines in the file, into which predictions are inserted


class ColumnSpec(NamedTuple):
    """How a study or the command line says to read a file. The pairs start with a task name."""

    tasks: tuple[tuple[str, ColumnReference], ...] = ()
    word: ColumnReference | None = None
    label_names: tuple[tuple[str, tuple[str, ...]], ...] = ()  # for integer labels
    spans: tuple[tuple[str, bool], ...] = ()  # whether the labels are spans, if the study says
    is_prediction: bool = False  # whether the last of several candidate columns holds a task


class Document(NamedTuple):
    """One parsed file, or one release of the Parallel Meaning Bank."""

    path: Path
    layout: Layout
    sentences: list[Sentence]
    first_line: int = 1  # the line number of the first word
    notes: tuple[str, ...] = ()  # warnings about skipped or converted content
    header: str = ""  # the text of the `layout.header_line_count` first lines
    span_tasks: tuple[str, ...] = ()
    # By task name, the file, line and value of the first label that is invalid in a span task.
    non_span_labels: tuple[tuple[str, str], ...] = ()


class Example(NamedTuple):
    """A sentence with the labels of one task."""

    words: Words
    labels: Labels
    # Precomputed, because thousands of jobs share the same examples.
    labelled_words: int
    digest: bytes

    @classmethod
    def of(cls, words: Iterable[str], labels: Iterable[str] = ()) -> Example:
        """Create an example from `words` and one label per word, where `_` is no label."""
        words, labels = tuple(words), tuple(labels)
        content = "\t".join((*words, "\n", *labels)).encode()
        labeled_count = len(labels) - labels.count(NO_LABEL)
        return tuple.__new__(cls, (words, labels, labeled_count, hashlib.sha256(content).digest()))


Examples = Sequence[Example]


class HashedExamples(list[Example]):
    """Examples that many jobs share, with a cached digest and word count. Do not mutate them."""

    @classmethod
    def from_examples(cls, examples: Examples) -> HashedExamples:
        return examples if isinstance(examples, cls) else cls(examples)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(map(attrgetter("digest"), self))).hexdigest()[:20]

    @cached_property
    def word_count(self) -> int:
        return sum(map(len, map(attrgetter("words"), self)))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_examples, (list(map(tuple, self)),)  # plain tuples pickle much faster


def _restore_examples(rows: list[tuple[Any, ...]]) -> HashedExamples:
    return HashedExamples(map(partial(tuple.__new__, Example), rows))


def hash_examples(examples: Examples) -> str:
    """Return an order-dependent digest of the words and labels of `examples`."""
    return HashedExamples.from_examples(examples).digest


def count_words(examples: Examples) -> int:
    return HashedExamples.from_examples(examples).word_count


def get_labels(examples: Examples) -> list[Labels]:
    return [example.labels for example in examples]
