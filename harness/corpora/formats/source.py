"""Open a file of any format as a stream of sentences. Every command reads through this module."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.corpora.formats import columns, conllu, detection, parquet, records, webanno
from harness.corpora.formats.blocks import (
    LineChunks,
    WordTable,
    open_text,
    read_chunks,
    split_lines,
    wrap_read_errors,
)
from harness.corpora.formats.structure import LayoutDetector
from harness.corpora.layout import Layout
from harness.corpora.sentences import ColumnSpec
from harness.errors import UserError, format_unknown_name_error

SAMPLE_CHARACTER_COUNT = 2**19  # the start of a file, from which its layout is detected


class Source:
    """The text of a file with its detected layout. It can be read once."""

    def __init__(
        self,
        chunks: Iterable[str],
        path: Path,
        column_spec: ColumnSpec,
        format: str | None = None,
        is_unlabeled: bool = False,
    ) -> None:
        """Each of `chunks` has whole lines. See `LayoutDetector` for the other parameters."""
        if format and format not in detection.INPUT_FORMATS:
            raise UserError(format_unknown_name_error("format", format, detection.INPUT_FORMATS))
        self.path, self.chunks = path, iter(chunks)
        sample = self._peek_sample()
        if is_parquet := sample.startswith(parquet.MAGIC_BYTES):
            if not path.is_file():
                raise UserError(f"{path}: Parquet cannot be read from a pipe; give the file")
            self.chunks, format = parquet.read_as_json_lines(path), None
            sample = self._peek_sample()
        detection.check_supported(sample, path)
        (lines,) = split_lines([sample], path)
        layout = LayoutDetector(lines, path, column_spec, format, is_unlabeled).detect_layout()
        self.layout = replace(layout, format="parquet") if is_parquet and sample else layout
        self.header = "".join(line + "\n" for line in lines[: layout.header_line_count])

    def read_tables(self) -> Iterator[WordTable]:
        """Yield each sentence, and tables without words for the lines that are skipped."""
        with wrap_read_errors(self.path):
            yield from read_tables(self.chunks, self.path, self.layout)

    def _peek_sample(self) -> str:
        """Return whole lines up to a fixed size, which does not depend on the chunk size."""
        head, size = [], 0
        for chunk in self.chunks:
            head.append(chunk)
            if (size := size + len(chunk)) > SAMPLE_CHARACTER_COUNT:
                break
        self.chunks, text = itertools.chain(head, self.chunks), "".join(head)
        return text[: text.find("\n", SAMPLE_CHARACTER_COUNT) + 1 or None]


@contextmanager
def open_chunks(path: Path) -> Iterator[Iterator[str]]:
    with wrap_read_errors(path):
        file = open_text(path)
    with file:
        yield read_chunks(file)


def read_tables(chunks: Iterable[str], path: Path, layout: Layout) -> Iterator[WordTable]:
    """Parse the text `chunks` with the reader for `layout`."""
    lines = _skip_lines(split_lines(chunks, path), layout.header_line_count)
    first_line = layout.header_line_count + 1
    if layout.format == "conllu":
        return conllu.read_tables(lines, path, layout, first_line)
    if layout.has_sentence_lines:
        return records.read_tables(lines, path, layout, first_line)
    tables = columns.read_tables(lines, path, layout, first_line)
    if layout.format == "webanno":
        return (webanno.clean_table(table, layout.width) for table in tables)
    return tables


def _skip_lines(chunks: LineChunks, count: int) -> Iterator[list[str]]:
    for lines in chunks:
        yield lines[count:] if count else lines
        count = max(count - len(lines), 0)
