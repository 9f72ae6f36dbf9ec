"""Read unlabeled input in batches, from a file or a pipe of any length."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.corpora.formats.blocks import (
    DECODE_ERROR_HANDLER,
    CellNormalizer,
    read_chunks,
    wrap_read_errors,
)
from harness.corpora.formats.source import Source, open_chunks
from harness.corpora.layout import ColumnReference
from harness.corpora.sentences import ColumnSpec, Example, Examples, Words
from harness.errors import UserError

STANDARD_INPUT = Path("standard input")  # its name in error messages
BATCH_WORD_COUNT = 50_000


class TextBatch(NamedTuple):
    """Sentences to tag. Keeping their `WordTable`s instead would thrash the CPU cache."""

    sentences: list[Words]
    line_numbers: list[int]  # one per word
    raw_sentences: list[list[str]]  # the words before normalization; only for plain text


def read_batches(source: Source) -> Iterator[TextBatch]:
    layout = source.layout
    batch, normalizer = TextBatch([], [], []), CellNormalizer.for_words(layout)
    for table in source.read_tables():
        if not table.line_indices:
            continue
        batch.sentences.append(normalizer.read_column(table, layout.word_column))
        batch.line_numbers.extend(map(table.block.first_line.__add__, table.line_indices))
        if layout.format == "text":
            batch.raw_sentences.append(table.cells)
        if len(batch.line_numbers) >= BATCH_WORD_COUNT:
            yield batch
            batch, normalizer = TextBatch([], [], []), CellNormalizer.for_words(layout)
    if batch.line_numbers:
        yield batch


@contextmanager
def open_stream(
    file: Path, format: str | None, word_column: ColumnReference | None = None
) -> Iterator[Source]:
    """Open `file`, or standard input for `-`. `word_column` is ignored if it has one column."""
    column_spec = ColumnSpec(word=word_column)
    if str(file) == "-":
        stdin = io.TextIOWrapper(sys.stdin.buffer, "utf-8", DECODE_ERROR_HANDLER, newline="\n")
        yield Source(read_chunks(stdin), STANDARD_INPUT, column_spec, format, is_unlabeled=True)
        return
    with open_chunks(file) as chunks:
        with wrap_read_errors(file):
            source = Source(chunks, file, column_spec, format, is_unlabeled=True)
        yield source


def read_unlabeled_examples(
    file: Path, format: str | None, word_column: ColumnReference | None = None
) -> Examples:
    with open_stream(file, format, word_column) as source:
        examples = [
            Example.of(words) for batch in read_batches(source) for words in batch.sentences
        ]
    if not examples:
        raise UserError(f"{file}, line 1: the file holds no sentences")
    return examples
