"""Infer the whole layout of a file from a sample of its lines."""

import itertools
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.corpora.formats import conllu, detection, headers, pmb, records, roles, rows
from harness.corpora.formats.blocks import PADDING, Block, make_line_error
from harness.corpora.formats.headers import Row
from harness.corpora.formats.patterns import DOCUMENT_MARKER, compute_share
from harness.corpora.layout import CONLLU_NAMES, ColumnReference, Layout
from harness.corpora.sentences import ColumnSpec
from harness.errors import UserError

SAMPLE_ROW_COUNT = 1_000
SAMPLE_SENTENCE_COUNT = 100
SPACE_BETWEEN_WORDS = re.compile(r"\S +\S")


class LayoutDetector:
    """Detects the layout of `lines`, the first lines of the file `path`.

    If `is_unlabeled`, the file needs no labels, and can be text. `format` is the user's choice.
    """

    def __init__(
        self,
        lines: list[str],
        path: Path,
        column_spec: ColumnSpec,
        format: str | None,
        is_unlabeled: bool,
    ) -> None:
        self.lines, self.path, self.column_spec = lines, path, column_spec
        self.format, self.is_unlabeled = format, is_unlabeled
        self.first_line = 1  # the line that an error about the columns names

    def detect_layout(self) -> Layout:
        layout = detection.detect_format(self.lines, self.path, self.format, self.is_unlabeled)
        if layout.format == "jsonl":
            layout = self._complete_json_layout(layout)
        elif not layout.width:
            layout = self._complete_column_layout(layout)
        elif (word_column := self._find_word_column(layout)) is not None:
            layout = replace(layout, word_column=word_column)
        return self._add_task_columns(layout)

    def _make_error(self, message: str) -> UserError:
        return make_line_error(self.path, self.first_line, message)

    def _find_column(
        self, layout: Layout, reference: ColumnReference, purpose: str
    ) -> tuple[int, str]:
        try:
            return layout.find_column(reference, purpose)
        except UserError as error:
            raise self._make_error(str(error)) from None

    def _find_word_column(self, layout: Layout) -> int | None:
        if not self.column_spec.word or layout.width == 1:
            return None
        return self._find_column(layout, self.column_spec.word, "the words")[0]

    def _add_task_columns(self, layout: Layout) -> Layout:
        tasks, keys = dict(layout.tasks), dict(layout.keys)
        for name, reference in self.column_spec.tasks:
            tasks[name], key = self._find_column(layout, reference, name)
            keys |= {name: key} if key else {}
            if tasks[name] == layout.word_column:
                message = f"column {tasks[name] + 1} cannot hold both the words and {name}"
                raise self._make_error(f"{message}; set `word_column`")
        if layout.list_columns and (tasks or self.is_unlabeled):  # the others need not be valid
            layout = replace(layout, list_columns=sorted({layout.word_column, *tasks.values()}))
        elif layout.list_columns and not layout.label_columns:
            raise self._make_error(self._describe_missing_lists(layout))
        return replace(layout, tasks=tasks, keys=keys)

    def _describe_missing_lists(self, layout: Layout) -> str:
        fields = f" among {', '.join(layout.names)}" if layout.names else ""
        return (
            f"found no list of words with a list of as many labels{fields}; character offsets and"
            " nested objects are not read, so export one label per word, or else set `columns`"
            " and `word_column`"
        )

    def _complete_json_layout(self, layout: Layout) -> Layout:
        numbered_lines = (pair for pair in enumerate(self.lines, 1) if pair[1].strip(PADDING))
        objects = [
            records.parse_object(Block(self.path, line_number, line))
            for line_number, line in itertools.islice(numbered_lines, SAMPLE_SENTENCE_COUNT)
        ]
        names = list(dict.fromkeys(itertools.chain(*objects)))
        layout = replace(layout, width=len(names), names=names)
        table = [list(map(record.get, names)) for record in objects]
        word = self.column_spec.word
        word_column = self._find_column(layout, word, "the words")[0] if word else None
        if not (layout := roles.detect_list_columns(table, layout, word_column)).list_columns:
            if self.is_unlabeled:
                raise self._make_error("found no list of words; name its key with --word-column")
            raise self._make_error(self._describe_missing_lists(layout))
        return self._add_list_prefix(layout, table)

    def _complete_column_layout(self, layout: Layout) -> Layout:
        layout = _measure_width(self._split_sample(layout), layout)
        sample = self._split_sample(layout)
        names, line_number = conllu.find_global_columns(self.lines)
        if layout.format == "tabs" and len(names) == layout.width:  # CoNLL-U Plus, in any order
            layout = replace(layout, names=names, header_line_count=line_number)
        else:
            layout = headers.detect_header(sample, layout)
        sample = [row for row in sample if row.line_number > layout.header_line_count]
        if not (data := [row for row in sample if row.is_data]):
            has_words = any(row.cells and DOCUMENT_MARKER not in row.line for row in sample)
            if not (has_words or self.is_unlabeled):
                raise self._make_error("the file holds no sentences")
            return headers.detect_comments(self.lines, layout)
        self.first_line = data[0].line_number
        fitting = [row.cells for row in data if len(row.cells) == layout.width]
        self._check_width(layout, len(fitting) / len(data), len(data))

        word_column = self._find_word_column(layout)
        if layout.format != "spaces":
            table = fitting[:SAMPLE_SENTENCE_COUNT]
            if (layout := roles.detect_list_columns(table, layout, word_column)).list_columns:
                return self._add_list_prefix(layout, table)
        blocks = [
            [row.cells for row in group if row.is_data and len(row.cells) == layout.width]
            for _, group in itertools.groupby(sample, lambda row: bool(row.cells))
        ]
        blocks = [[row for row in block if row != layout.names] for block in blocks]
        blocks = list(filter(None, blocks))
        task_columns = [self._find_column(layout, c, name)[0] for name, c in self.column_spec.tasks]
        if not task_columns:
            comments = [row.line for row in sample if row.line_number < self.first_line]
            layout = replace(layout, tasks=pmb.detect_task_columns(comments, layout.width))
        layout = roles.detect_word_and_id_columns(blocks, layout, word_column, task_columns)
        if word_column is None and (content := roles.describe_non_words(blocks, layout)):
            raise self._make_error(
                f"{layout.describe_column(layout.word_column)} holds {content}, and no other column"
                " seems to hold words; say which does with `word_column` or --word-column"
            )
        if layout.delimiter and layout.word_id_column == 0 and layout.width == len(CONLLU_NAMES):
            layout = replace(layout, names=layout.names or CONLLU_NAMES)  # saved by a spreadsheet
        words = [row[layout.word_column] for block in blocks for row in block]
        self._check_words(layout, words, data)
        words = [word for word in words if word not in ("", DOCUMENT_MARKER)]
        layout = replace(layout, word_prefix=roles.detect_word_prefix(words))
        return headers.detect_comments(self.lines, layout)

    def _split_sample(self, layout: Layout) -> list[Row]:
        """Split the first rows by the width of `layout`, or at every delimiter if it has none."""
        groups = ([line] for line in self.lines)
        if layout.format == "csv":
            groups = (group for group in rows.group_sample_lines(self.lines, layout.delimiter))
        sample, line_number = [], 0
        for group in itertools.islice(groups, SAMPLE_ROW_COUNT):
            line, line_number = "\n".join(group), line_number + len(group)
            if layout.width or layout.format == "spaces":
                cells = rows.split_row(line, layout) if line else []
            else:
                cells = rows.split_csv_row(line, layout.delimiter or "\t", layout.format == "csv")
            cells = [cell.strip(PADDING) for cell in cells]
            sample.append(Row(line_number, line, cells if any(cells) else []))
        return sample

    def _check_width(self, layout: Layout, fitting_share: float, row_count: int) -> None:
        if self.is_unlabeled:
            return
        is_text = layout.format == "spaces" and fitting_share < 0.5 and row_count > 3
        if layout.width == 1 or is_text:
            raise self._make_error(
                "expected a word and its labels, between tabs, spaces, commas or semicolons, or"
                " else a sentence as word/TAG; text without labels is no corpus"
            )

    def _check_words(self, layout: Layout, words: list[str], data: list[Row]) -> None:
        """Raise `UserError` if the column that is read as words holds whole sentences."""
        if self.format or self.column_spec.word or layout.width == 1:
            return
        has_sentences = compute_share(word.count(" ") > 1 for word in words) > 0.5
        if self.is_unlabeled and layout.format == "tabs" and not layout.names:
            has_sentences |= not layout.sentence_id_columns and (
                compute_share(SPACE_BETWEEN_WORDS.search(row.line) for row in data) > 0.5
            )
        if has_sentences and self.is_unlabeled:
            raise UserError(
                f"{self.path}: {detection.AMBIGUOUS_MESSAGE}; give --format columns, or keep only"
                " the column of sentences and give --format text"
            )
        if has_sentences:
            raise self._make_error(
                f"{layout.describe_column(layout.word_column)} holds sentences, but no column has"
                " as many labels between spaces; if each cell is one word, set `word_column`"
            )

    def _add_list_prefix(self, layout: Layout, table: list[list[Any]]) -> Layout:
        words = [word for row in table for word in records.parse_list(row[layout.word_column])]
        return replace(layout, word_prefix=roles.detect_word_prefix(words))


def _measure_width(sample: list[Row], layout: Layout) -> Layout:
    """Add the width of most rows to `layout`, without the empty columns on either side."""
    table = [row.cells for row in sample if row.is_data] or [
        row.cells for row in sample if row.cells
    ]
    if not table:
        return replace(layout, width=1)
    ((raw_width, _),) = Counter(map(len, table)).most_common(1)
    filled = [[i for i, cell in enumerate(row) if cell] for row in table if len(row) == raw_width]
    filled = [indices for indices in filled if len(indices) > 1] or filled
    margin = min(indices[0] for indices in filled)
    width = max(indices[-1] for indices in filled) + 1 - margin
    if layout.format != "csv" and width >= rows.MIN_RAGGED_WIDTH:
        width = min(width, *(len(row) for row in table if len(row) >= rows.MIN_RAGGED_WIDTH))
    return replace(layout, width=width, margin=margin)
