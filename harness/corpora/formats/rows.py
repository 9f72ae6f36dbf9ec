"""Split a line into cells at tabs, spaces or a CSV delimiter, and change one of its cells."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.corpora.formats.blocks import PADDING, LineChunks, make_line_error
from harness.corpora.formats.patterns import is_standard_label
from harness.corpora.layout import Layout
from harness.errors import UserError

WHITE_SPACE = re.compile(r"[ \t]+")
DELIMITER_NAMES = {
    "\t": "tabs",
    " ": "spaces",
    ",": "commas",
    ";": "semicolons",
    "|": "vertical bars",
}
# From this width, a sentence can have more columns than the file, as in CoNLL-2012.
MIN_RAGGED_WIDTH = 8
UNCLOSED_QUOTE = 'opens a quote that its cell does not close; write the word " as """"'


def number_lines(
    chunks: LineChunks, path: Path, layout: Layout, first_line: int
) -> Iterator[tuple[int, str]]:
    """Yield each row's line number and text. A CSV row can have several lines."""
    lines = itertools.chain.from_iterable(chunks)
    if layout.format != "csv":
        yield from enumerate(lines, first_line)
        return
    line_number = first_line
    try:
        for row_lines in group_csv_lines(lines, layout.delimiter):
            yield line_number, "\n".join(row_lines)
            line_number += len(row_lines)
    except csv.Error:
        raise make_line_error(path, line_number, UNCLOSED_QUOTE) from None


def group_csv_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Yield the lines of each CSV row. Raise `csv.Error` for an endless quoted cell."""
    remaining_lines = iter(lines)
    row_lines: list[str] = []

    def continue_row() -> Iterator[str]:
        yield row_lines[0].lstrip("\ufeff")
        for line in remaining_lines:
            row_lines.append(line)
            yield line

    for line in remaining_lines:
        row_lines = [line]
        if '"' in line:  # the parser requests another line only while a quote is open
            next(csv.reader(continue_row(), delimiter=delimiter, skipinitialspace=True))
        yield row_lines


def group_sample_lines(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    """Like `group_csv_lines`, but stop at an endless cell, since `delimiter` may be wrong."""
    with suppress(csv.Error):
        yield from group_csv_lines(lines, delimiter)


def split_csv_row(line: str, delimiter: str, has_quotes: bool = True) -> list[str]:
    if has_quotes and '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter)


def split_row(line: str, layout: Layout) -> list[str]:
    """Return the cells of `line`. Their count differs from `layout.width` if it does not fit."""
    width, margin = layout.width, layout.margin
    if layout.format == "csv":
        cells = split_csv_row(line.lstrip("\ufeff"), layout.delimiter)
    else:
        content = line.strip(PADDING)
        if layout.format == "spaces":
            cells = WHITE_SPACE.split(content)
            has_blank_word = len(cells) == width - 1 and line[0] in PADDING
            return ["", *cells] if has_blank_word else cells
        if len(cells := content.split("\t")) == width:
            return cells
        # Editors align columns with several tabs, or replace a tab with spaces.
        aligned = WHITE_SPACE.split(content)
        if len(aligned) == width and is_standard_label(aligned[-1]):
            return aligned
        cells = line.split("\t")
    if margin and not any(cells[:margin]):
        del cells[:margin]
    while len(cells) > width and not cells[-1].strip(PADDING):
        cells.pop()
    return cells


def make_width_error(path: Path, line_number: int, line: str, layout: Layout) -> UserError:
    delimiter = DELIMITER_NAMES.get(layout.delimiter or "\t")
    expected = (
        f"{layout.width} columns between {'spaces' if layout.format == 'spaces' else delimiter}"
    )
    found = len(split_row(line, layout))
    message = f"the file starts with {expected}, but this line has {found}"
    if layout.format == "csv" and '"' in line and ("\n" in line or found < layout.width):
        message = UNCLOSED_QUOTE
    elif layout.format == "csv" and found > layout.width:
        message += f"; put a cell that contains '{layout.delimiter}' in quotes"
    return make_line_error(path, line_number, message)


def update_cell(line: str, layout: Layout, column: int, update: Callable[[str], str]) -> str:
    """Return `line` with `update` applied to the cell at `column`, or to a new last cell."""
    content = line.rstrip("\r\n")
    ending, is_new = line[len(content) :], column == layout.width
    if layout.format == "csv":
        byte_order_mark = "\ufeff" * content.startswith("\ufeff")
        cells = split_csv_row(content.lstrip("\ufeff"), layout.delimiter)
        index = layout.margin + column
        cells[index : index + (not is_new)] = [update("" if is_new else cells[index])]
        output = io.StringIO()
        csv.writer(output, delimiter=layout.delimiter).writerow(cells)
        return byte_order_mark + output.getvalue().removesuffix("\r\n") + ending

    # Locate the cell, so that the white space around it is preserved.
    cells = split_row(content, layout)
    start, end = 0, (0 if cells[0] else layout.margin) - 1
    for cell in cells[: column + (not is_new)]:
        start = content.index(cell, end + 1) if cell else end + 1
        end = start + len(cell)
    if is_new:
        return line[:end] + (" " if layout.format == "spaces" else "\t") + update("") + line[end:]
    return line[:start] + update(line[start:end]) + line[end:]
