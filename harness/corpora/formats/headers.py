"""Tell the title, the header and the comments of a column file from its words."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.corpora.formats import rows
from harness.corpora.formats.blocks import PADDING
from harness.corpora.formats.columns import get_comment_marker, is_comment
from harness.corpora.formats.patterns import (
    DOCUMENT_MARKER,
    ID_NAME,
    LABEL_NAME,
    SENTENCE_ID_NAME,
    TEXT_NAME,
    WORD_ID_NAME,
    WORD_NAME,
    compute_share,
    is_span_cell,
    is_standard_label,
    normalize_name,
)
from harness.corpora.formats.records import parse_list
from harness.corpora.layout import Layout

MAX_TITLE_ROWS = 8
MAX_TAG_SET_SIZE = 200
LABEL_SAMPLE_ROW_COUNT = 300
CHARACTER_CLASSES = [re.compile(p) for p in ("[A-Z]", "[a-z]", r"\d", r"[^\W\x00-\x7f]", "[ =]")]
COMMENT_KEYWORD = re.compile(r"new(doc|par)|doc(ument)?|sent(ence)?|comment|header")


class Row(NamedTuple):
    line_number: int  # of its last line
    line: str
    cells: list[str]  # stripped; empty for a blank row

    @property
    def is_data(self) -> bool:
        """Whether the row cannot be blank, a comment or a document marker."""
        return bool(self.cells) and not self.cells[0].startswith(("#", DOCUMENT_MARKER))


def detect_header(sample: list[Row], layout: Layout) -> Layout:
    """Add the column names and the number of lines above the data to `layout`."""
    data = [row for row in sample if row.is_data]
    fitting = [row for row in data if _is_fitting(row, layout)]
    last_line = data[: MAX_TITLE_ROWS + 1][-1].line_number if data else 0
    for row in sample:
        if row.line_number > last_line:
            break
        if len(row.cells) != layout.width:
            continue
        body = [other.cells for other in fitting if other.line_number > row.line_number]
        is_first = bool(fitting) and row is fitting[0]
        if _has_column_names(row, layout) or (is_first and _differs_from_labels(row.cells, body)):
            # The header can follow a title that happens to fit the columns.
            titles = [other for other in fitting if other.line_number < row.line_number]
            if not any(_is_word_row(title.cells, body) for title in titles):
                layout = replace(layout, names=row.cells, header_line_count=row.line_number)
                if _has_column_names(row, layout):
                    return layout
    return layout if layout.names else _detect_title(sample, layout)


def detect_comments(lines: list[str], layout: Layout) -> Layout:
    """Decide by all `lines` which of those that start with `#` and fit the columns are comments."""
    candidates: list[tuple[str, list[str]]] = []  # the marker and the cells
    word_lines: list[str] = []
    sentence_count, is_leading = 0, True
    for line in lines[layout.header_line_count :]:
        if not line.strip(PADDING + layout.delimiter):
            is_leading = True
        elif is_leading and line[0] == "#":
            cells = rows.split_row(line, layout)
            is_known = is_comment(line.strip(PADDING), cells, layout, is_leading)
            if not (is_known or is_standard_label(cells[-1])):
                candidates.append((get_comment_marker(line), cells))
        else:
            word_lines.append(line)
            sentence_count, is_leading = sentence_count + is_leading, False
    if not word_lines or layout.width == 1:
        return layout
    # Where most words have no label, as when O is left empty, a hashtag needs none either.
    first_rows = (rows.split_row(line, layout) for line in word_lines[:LABEL_SAMPLE_ROW_COUNT])
    if compute_share(not any(cells[1:]) for cells in first_rows) > 0.5:
        layout = replace(layout, hash_word_labels=[""])
    if not candidates:
        return layout
    table = [rows.split_row(line, layout) for line in set(word_lines)]
    labels, inner_cells = {row[-1] for row in table}, {tuple(row[1:-1]) for row in table} - {()}
    unknown_counts = Counter(marker for marker, cells in candidates if cells[-1] not in labels)
    classes, has_spans = _find_character_classes(labels), all(map(is_span_cell, labels))

    def is_word(marker: str, cells: list[str]) -> bool:
        if (label := cells[-1]) in labels or tuple(cells[1:-1]) in inner_cells:
            return True
        starts_most_sentences = unknown_counts[marker] >= max(3, sentence_count / 2)
        is_prose = COMMENT_KEYWORD.fullmatch(label) or (has_spans and label != label.upper())
        return _find_character_classes([label]) <= classes and not (
            is_prose or starts_most_sentences
        )

    markers = {marker for marker, cells in candidates if not is_word(marker, cells)}
    word_labels = {c[-1] for marker, c in candidates if marker in markers and is_word(marker, c)}
    word_labels.update(layout.hash_word_labels)
    return replace(layout, comment_markers=sorted(markers), hash_word_labels=sorted(word_labels))


def _is_fitting(row: Row, layout: Layout) -> bool:
    """A spreadsheet pads a title with empty cells, so one cell is not enough."""
    return len(row.cells) == layout.width and sum(map(bool, row.cells)) >= min(2, layout.width)


def _has_column_names(row: Row, layout: Layout) -> bool:
    if any(map(is_standard_label, row.cells)) or "=" in row.line:
        return False
    names = [normalize_name(cell.removeprefix("#") or cell) for cell in row.cells]
    word_names = [name for name in names if WORD_NAME.fullmatch(name) or TEXT_NAME.fullmatch(name)]
    if not word_names or layout.width == 1:
        return bool(word_names) and layout.format == "csv"
    names.remove(word_names[-1])
    is_comment_line = not row.is_data and row.cells[0] != "#"
    patterns = [LABEL_NAME] + [SENTENCE_ID_NAME, WORD_ID_NAME, ID_NAME] * (not is_comment_line)
    return any(pattern.fullmatch(name) for pattern in patterns for name in names if name != "#")


def _collect_label_sets(body: list[list[str]]) -> dict[int, set[str]]:
    """Return the distinct items of each column that holds a small set of labels or numbers."""
    label_sets = {}
    for index, cells in enumerate(zip(*body, strict=True)):
        counts = Counter(item for cell in cells for item in parse_list(cell))
        is_closed = index > 0 and len(counts) <= min(counts.total() / 3, MAX_TAG_SET_SIZE)
        if counts and (is_closed or all(map(is_standard_label, counts))):
            label_sets[index] = set(counts)
    return label_sets


def _is_word_row(cells: Sequence[str], body: list[list[str]]) -> bool:
    label_sets = _collect_label_sets(body)
    return any(map(is_standard_label, cells[1:])) or any(
        labels.intersection(parse_list(cells[index])) for index, labels in label_sets.items()
    )


def _differs_from_labels(cells: Sequence[str], body: list[list[str]]) -> bool:
    """Return whether `cells` are a header with unknown names, given the rows `body` below it."""
    return not _is_word_row(cells, body) and any(
        _is_column_name(cells[index], labels, all(map(str.isupper, cells)))
        for index, labels in _collect_label_sets(body).items()
    )


def _is_column_name(cell: str, labels: set[str], is_upper_case_row: bool) -> bool:
    """Return whether `cell` is unlike a rare label of the column that has `labels`."""
    if LABEL_NAME.fullmatch(normalize_name(cell)):
        return True
    if cell.isupper():  # `I PRON` and `USA PROPN` are words, and `WORT WORTART` is not
        return is_upper_case_row and cell.isalpha() and len(cell) > max(6, *map(len, labels))
    is_unusual = all(map(is_standard_label, labels)) or len(cell) > max(map(len, labels))
    has_other_characters = _find_character_classes(parse_list(cell)) - _find_character_classes(
        labels
    )
    return (cell.istitle() and is_unusual) or bool(has_other_characters)


def _detect_title(sample: list[Row], layout: Layout) -> Layout:
    """Skip the leading lines of prose that do not fit the columns, if a blank line follows them."""
    title_row_count = 0
    for row in sample:
        if not row.cells and title_row_count:
            layout = replace(layout, header_line_count=row.line_number)
        elif row.is_data:
            words = " ".join(row.cells).split()
            is_prose = not is_standard_label(words[-1]) and (len(words) > 1 or len(row.cells) > 1)
            if _is_fitting(row, layout) or not is_prose or title_row_count == MAX_TITLE_ROWS:
                break
            title_row_count += 1
    return layout


def _find_character_classes(cells: Collection[str]) -> set[re.Pattern[str]]:
    text = "".join(cells)
    return {pattern for pattern in CHARACTER_CLASSES if pattern.search(text)}
