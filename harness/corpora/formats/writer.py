"""Write labels into the lines of a file, and preserve all other content."""

import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from harness.corpora.formats import conllu, records, rows, webanno
from harness.corpora.formats.blocks import LINE_WITH_ENDING, PADDING
from harness.corpora.layout import Layout
from harness.evaluation.labels import PARSE_SEPARATOR


class OutputColumn(NamedTuple):
    position: int  # 0-based; from the file's width on, the column is new
    key: str = ""  # in a field of KEY=VALUE pairs
    new_name: str = ""
    label_names: Sequence[str] = ()  # a label is written as its index in these


class LabelWriter:
    """Writes labels to one of `columns`, or the HEAD and DEPREL of a parse to two."""

    def __init__(self, layout: Layout, columns: Sequence[OutputColumn]) -> None:
        self.columns = columns
        self.layouts: list[Layout] = []  # of the lines before each column is written
        for column in columns:
            self.layouts.append(layout)
            if column.position == layout.width:
                names = [*layout.names, column.new_name] if layout.names else []
                layout = replace(layout, width=layout.width + 1, names=names)
        self._span_ids = itertools.count(1)

    def write_header(self, lines: list[str]) -> None:
        """Name the new columns in `lines`, which start at the first line of the file."""
        for layout, column in zip(self.layouts, self.columns, strict=True):
            if column.position < layout.width or not (layout.names and layout.header_line_count):
                continue
            index = max(index for index in range(layout.header_line_count) if lines[index])
            if layout.format == "webanno":
                ending = lines[index][len(lines[index].rstrip("\r\n")) :]
                lines[index] += webanno.format_layer_line(column.new_name) + ending
            else:
                update = partial(_update_value, "", column.new_name)
                lines[index] = rows.update_cell(lines[index], layout, column.position, update)

    def write_sentence(
        self, lines: list[str], indices: Sequence[int], labels: Sequence[str]
    ) -> None:
        """Write each of a sentence's `labels` to its line, whose index is in `indices`."""
        parts: Sequence[Sequence[str]] = [labels]
        if len(self.columns) > 1:
            pairs = [label.partition(PARSE_SEPARATOR) for label in labels]
            parts = [[pair[0] for pair in pairs], [pair[2] or pair[0] for pair in pairs]]
        for layout, column, values in zip(self.layouts, self.columns, parts, strict=True):
            if names := column.label_names:
                values = [str(names.index(value)) if value in names else value for value in values]
            if layout.format == "webanno":
                values = webanno.encode_labels(values, self._span_ids)
            _write_column(lines, indices, values, layout, column)


def split_raw_lines(chunks: Iterable[str], layout: Layout) -> Iterator[str]:
    """Yield each line with its ending. A CSV row is one line, followed by "" for each other one."""
    lines = itertools.chain.from_iterable(
        LINE_WITH_ENDING.findall(chunk) if "\r" in chunk else io.StringIO(chunk) for chunk in chunks
    )
    if layout.format != "csv":
        return lines
    groups = rows.group_csv_lines(lines, layout.delimiter)
    return (line for group in groups for line in ["".join(group), *[""] * (len(group) - 1)])


def _write_column(
    lines: list[str],
    indices: Sequence[int],
    values: Sequence[str],
    layout: Layout,
    column: OutputColumn,
) -> None:
    position, key = column.position, column.key
    if layout.has_sentence_lines:
        updates = [partial(_update_value, key, value) for value in values]
        line = lines[indices[0]]
        lines[indices[0]] = records.write_labels(line, layout, position, column.new_name, updates)
        return
    # Fast paths: an inner column needs only a partial split, and a new one needs none.
    is_inner = layout.format == "conllu" and position < layout.width - 1 and not key
    is_new = layout.format in ("tabs", "spaces") and position == layout.width
    separator = " " if layout.format == "spaces" else "\t"
    for index, value in zip(indices, values, strict=True):
        line = lines[index]
        if is_inner and line[0] not in PADDING:
            cells = line.split("\t", position + 1)
            cells[position] = value
            lines[index] = "\t".join(cells)
        elif is_new and (content := line.rstrip("\r\n"))[-1] not in PADDING:
            lines[index] = content + separator + value + line[len(content) :]
        else:
            update = partial(_update_value, key, value)
            lines[index] = rows.update_cell(lines[index], layout, position, update)


def _update_value(key: str, value: str, cell: str) -> str:
    return conllu.set_field_value(cell, key, value) if key else value
