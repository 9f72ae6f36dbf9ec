"""Read files with one word per line: CoNLL-style columns, CSV and WebAnno TSV."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.corpora.formats import pmb, rows
from harness.corpora.formats.blocks import (
    MAX_SENTENCE_LINES,
    PADDING,
    Block,
    LineChunks,
    WordTable,
    make_length_error,
    make_line_error,
    split_blocks,
    split_cells,
)
from harness.corpora.formats.patterns import (
    DOCUMENT_MARKER,
    RANGE_OR_EMPTY_NODE_ID,
    is_standard_label,
)
from harness.corpora.layout import Layout

COMMENT_MARKER = re.compile(r"#+[ \t]?")
# Unlike a hashtag that lacks its label, this is a comment even inside a sentence.
EVIDENT_COMMENT = re.compile(r"#+( +\S|\w[\w.:-]*=|end\b)")
KEY_VALUE_COMMENT = re.compile(r"#+ [\w .:-]+ =( .*)?")


def read_tables(
    chunks: LineChunks, path: Path, layout: Layout, first_line: int
) -> Iterator[WordTable]:
    """Yield each sentence's words. A table without words holds comments or a document marker."""
    if layout.format == "csv" or layout.sentence_id_columns or layout.word_id_column is not None:
        yield from _parse_lines(rows.number_lines(chunks, path, layout, first_line), path, layout)
        return
    separator = " " if layout.format == "spaces" else "\t"
    irregularities = ("\ufeff", DOCUMENT_MARKER, *(["\t"] if separator == " " else []))
    for block, lines in split_blocks(chunks, path, first_line, strip=False):
        # Fast path: every line is a word, with a single separator between its columns.
        cells = split_cells(lines, separator, layout.width)
        is_regular = all(cells) and not any(map(block.text.__contains__, irregularities))
        if cells and is_regular and not _may_have_non_word_rows(block, cells, layout):
            yield WordTable(block, range(len(lines)), cells)
        else:
            yield from _parse_lines(enumerate([*lines, ""], block.first_line), path, layout)


def is_comment(line: str, cells: list[str], layout: Layout, is_leading: bool) -> bool:
    """Classify a `line` that starts with `#`. `is_leading` is whether no word precedes it."""
    if 0 in (layout.word_id_column, *layout.sentence_id_columns) and cells[0].startswith("#"):
        return is_leading or layout.word_id_column == 0 or not all(cells[1:])
    if len(cells) != layout.width or not any(cells[1:]):
        is_word = layout.width == 1 or (
            len(cells) == layout.width and "" in layout.hash_word_labels
        )
        return bool(EVIDENT_COMMENT.match(line)) or (is_leading and not is_word)
    if KEY_VALUE_COMMENT.fullmatch(line) or pmb.LAYER_HEADER.match(line):
        return not is_standard_label(cells[-1])
    is_label = cells[-1] in layout.hash_word_labels or is_standard_label(cells[-1])
    return is_leading and get_comment_marker(line) in layout.comment_markers and not is_label


def get_comment_marker(line: str) -> str:
    match = COMMENT_MARKER.match(line)
    return match[0] if match else ""


def _may_have_non_word_rows(block: Block, cells: list[str], layout: Layout) -> bool:
    if block.text[0] in "# " or "\n# " in block.text:
        return True
    return bool(layout.names) and layout.names[0] in cells  # a repeated header


def _parse_lines(
    numbered_lines: Iterable[tuple[int, str]], path: Path, layout: Layout
) -> Iterator[WordTable]:
    sentence = _SentenceBuilder(path, layout)
    word_id_column, names = layout.word_id_column, layout.names
    id_width = int(word_id_column == 0)
    for line_number, line in numbered_lines:
        if not (content := line.strip(PADDING + layout.delimiter)):
            yield from sentence.add_blank_line(line_number, line if layout.delimiter else "")
            continue
        cells = rows.split_row(line, layout)
        if content[0] in '#"' and cells[0].startswith("#"):
            content = cells[0] if content[0] == '"' else content
            if is_comment(content, cells, layout, is_leading=not sentence.cells):
                sentence.add_line(line_number, line)
                continue
        if DOCUMENT_MARKER in line and DOCUMENT_MARKER in (
            cells[0],
            *cells[layout.word_column :][:1],
        ):
            yield from sentence.finish(None)
            sentence.add_line(line_number, line)
        elif layout.format == "csv" and not any(cells[id_width:] or cells):
            # A blank row can have quoted empty cells, and pandas gives it an index.
            yield from sentence.add_blank_line(line_number, line)
        elif names and len(cells) >= len(names) - 1 > 0 and cells == names[: len(cells)]:
            yield from sentence.finish(None)  # concatenated files repeat the header
            sentence.add_line(line_number, line)
        elif word_id_column is not None and _is_range(cells[word_id_column : word_id_column + 1]):
            sentence.add_line(line_number, line)
        else:
            if len(cells) != layout.width and not sentence.accepts_extra_columns(len(cells)):
                raise rows.make_width_error(path, line_number, line, layout)
            if "\n" in line and "\n" in cells[layout.word_column].strip():
                raise make_line_error(path, line_number, rows.UNCLOSED_QUOTE)
            if sentence.update_ids(cells):
                yield from sentence.finish(None)
            sentence.add_word(line_number, line, cells)
    yield from sentence.finish(None if layout.sentence_id_columns else "")


def _is_range(id_cells: list[str]) -> bool:
    return any(map(RANGE_OR_EMPTY_NODE_ID.fullmatch, id_cells))


class _SentenceBuilder:
    """The lines and words since the last sentence boundary."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.first_line = self.row_width = self.word_id = 0
        self.lines: list[str] = []
        self.line_indices: list[int] = []
        self.cells: list[str] = []
        self.sentence_ids = dict.fromkeys(layout.sentence_id_columns, "")

    def add_line(self, line_number: int, line: str) -> None:
        if not self.lines:
            self.first_line = line_number
        self.lines.append(line)
        if len(self.lines) > MAX_SENTENCE_LINES:
            raise make_length_error(self.path, self.first_line)

    def add_word(self, line_number: int, line: str, cells: list[str]) -> None:
        self.add_line(line_number, line)
        self.line_indices.append(line_number - self.first_line)
        self.row_width = len(cells)
        self.cells += cells[: self.layout.width]

    def add_blank_line(self, line_number: int, line: str) -> Iterator[WordTable]:
        if self.layout.ignores_blank_lines:
            self.add_line(line_number, line)
        else:
            yield from self.finish(line)

    def accepts_extra_columns(self, row_width: int) -> bool:
        is_consistent = not self.cells or row_width == self.row_width
        is_ragged = self.layout.format != "csv" and self.layout.width >= rows.MIN_RAGGED_WIDTH
        return is_ragged and is_consistent and row_width > self.layout.width

    def update_ids(self, cells: list[str]) -> bool:
        """Record the ids in `cells`, and return whether they start a new sentence."""
        is_new = False
        for column, sentence_id in self.sentence_ids.items():
            if (cell := cells[column].strip()) and cell != sentence_id:  # empty continues it
                self.sentence_ids[column], is_new = cell, True
        if (index := self.layout.word_id_column) is not None and cells[index].isdecimal():
            word_id = int(cells[index][:9])
            is_new |= word_id < self.word_id and word_id <= 1
            self.word_id = word_id
        return is_new and bool(self.cells)

    def finish(self, separator_line: str | None) -> Iterator[WordTable]:
        """Yield the sentence, if any. Its text ends with `separator_line` unless that is `None`."""
        if not self.lines or (separator_line is None and not self.cells):
            return
        if separator_line is not None:
            self.lines.append(separator_line)
        block = Block(self.path, self.first_line, "\n".join(self.lines) + "\n")
        yield WordTable(block, self.line_indices, self.cells)
        self.lines, self.line_indices, self.cells = [], [], []
