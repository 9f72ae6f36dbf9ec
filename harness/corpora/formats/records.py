"""Read files with one sentence per line: lists in JSON Lines or in cells, word/TAG, and text."""

import ast
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.corpora.formats import rows
from harness.corpora.formats.blocks import (
    PADDING,
    Block,
    LineChunks,
    WordTable,
    make_line_error,
)
from harness.corpora.formats.patterns import COMPOUND_TAG_TOKEN, DOCUMENT_MARKER, WORD
from harness.corpora.layout import Layout
from harness.evaluation.labels import NO_LABEL
from harness.formatting import format_count

JSON_FORMATS = ("jsonl", "parquet")  # the rows of a Parquet file are converted to JSON Lines
# pandas writes a list to CSV as Python prints it, or as NumPy does, without commas.
LIST_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++"""
LIST_LITERAL = re.compile(rf"\[\s*+(?:(?:{LIST_ITEM}),?+\s*+)*+\]")
TAB_OR_LINE_BREAK = re.compile(r"[\t\r\n]")
ESCAPED_SURROGATE = re.compile(r"\\ud[89a-f]|\\u0000", re.IGNORECASE)
INTEGER = re.compile(r"-?\d+")
COMMENT = re.compile(r"#+ ")

type CellUpdate = Callable[[str], str]


def read_tables(
    chunks: LineChunks, path: Path, layout: Layout, first_line: int
) -> Iterator[WordTable]:
    for line_number, line in rows.number_lines(chunks, path, layout, first_line):
        if not line.strip(PADDING + layout.delimiter * (layout.format == "csv")):
            continue
        block = Block(path, line_number, line + "\n")
        if layout.format == "text":
            cells = WORD.findall(line.strip(PADDING))
        elif layout.format == "word/tag":
            cells = _parse_tagged_words(block, line, layout)
        else:
            cells = _parse_lists(block, line, layout)
        yield WordTable(block, [0] * (len(cells) // layout.width), cells)


def parse_object(block: Block) -> dict[str, Any]:
    try:
        record = json.loads(block.text.lstrip(PADDING))
        if ESCAPED_SURROGATE.search(block.text):
            json.dumps(record, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "invalid Unicode or nesting")
        message = f"is not valid JSON ({reason}); JSON Lines has one whole object on each line"
        raise block.make_parse_error(0, message) from None
    if not isinstance(record, dict):
        raise block.make_parse_error(0, "expected a JSON object with a list of tokens")
    return record


def parse_list(value: Any) -> list[str]:
    """Return the items of a JSON list, a printed list, or a string with spaces between them."""
    if isinstance(value, str):
        if not LIST_LITERAL.fullmatch(value := value.strip(PADDING)):
            # NumPy abbreviates a long array with `...`, which must not be read as words.
            is_broken_list = value.startswith(("['", '["')) and value.endswith(("']", '"]'))
            return [] if is_broken_list else WORD.findall(value)
        items = re.findall(LIST_ITEM, value)
        value = [_unquote_item(item) if item[0] in "'\"" else item for item in items]
    if not isinstance(value, list):
        return []
    types = set(map(type, value))
    if types & {list, dict}:
        return []
    if types - {str}:
        value = [NO_LABEL if item is None else str(item) for item in value]
    if TAB_OR_LINE_BREAK.search("".join(value)):
        value = [TAB_OR_LINE_BREAK.sub(" ", item) for item in value]
    return value


def write_labels(
    line: str, layout: Layout, column: int, new_name: str, updates: Sequence[CellUpdate]
) -> str:
    """Apply one of `updates` to each word's item in `column`. `new_name` names a new JSON key."""
    if layout.format == "word/tag":
        remaining_updates = iter(updates)

        def update_token(match: re.Match[str]) -> str:
            cells = [*_split_token(match[0], layout), ""]
            cells[column] = next(remaining_updates)(cells[column])
            return layout.delimiter.join(cells[: max(layout.width, column + 1)])

        content = line.strip(PADDING)
        return line.replace(content, WORD.sub(update_token, content), 1)

    def update_list(value: Any) -> list[Any]:
        items = parse_list(value)
        if len(items) != len(updates):
            items = [""] * len(updates)
        labels = [update(item) for update, item in zip(updates, items, strict=True)]
        has_integers = not isinstance(value, list) or int in map(type, value)
        is_numeric = has_integers and all(map(INTEGER.fullmatch, labels))
        return list(map(int, labels)) if is_numeric else labels

    def update_text(cell: str, template: str) -> str:
        labels = update_list(cell)
        is_literal = LIST_LITERAL.fullmatch((cell or template).strip())
        return str(labels) if is_literal else " ".join(map(str, labels))

    if layout.format not in JSON_FORMATS:
        words = rows.split_row(line.rstrip("\r\n"), layout)[layout.word_column]
        return rows.update_cell(line, layout, column, lambda cell: update_text(cell, words))
    content = line.strip(PADDING)
    record, name = json.loads(content), [*layout.names, new_name][column]
    value = record.get(name)
    record[name] = update_text(value, "") if isinstance(value, str) else update_list(value)
    return line.replace(content, json.dumps(record, ensure_ascii=False), 1)


def _unquote_item(item: str) -> str:
    if "\\" in item:
        with suppress(SyntaxError, ValueError):
            return ast.literal_eval(item).encode().decode()
    return item[1:-1]


def _split_token(token: str, layout: Layout) -> list[str]:
    if layout.has_compound_tags and (match := COMPOUND_TAG_TOKEN.fullmatch(token)):
        return list(match.groups())
    return token.rsplit(layout.delimiter, layout.width - 1)


def _parse_tagged_words(block: Block, line: str, layout: Layout) -> list[str]:
    cells: list[str] = []
    for token in WORD.findall(content := line.strip(PADDING)):
        if len(row := _split_token(token, layout)) != layout.width:
            if not cells and COMMENT.match(content):
                return []
            message = f"expected word{layout.delimiter}TAG, but found '{token[:50]}'"
            raise block.make_parse_error(0, message)
        cells += row
    return cells


def _parse_lists(block: Block, line: str, layout: Layout) -> list[str]:
    """Return row-major cells, in which a column that holds no list is filled with `_`."""
    values: list[Any]
    if layout.format in JSON_FORMATS:
        values = list(map(parse_object(block).get, layout.names))
        if not isinstance(values[layout.word_column], list | str):
            raise block.make_parse_error(0, f"has no list '{layout.names[layout.word_column]}'")
    elif len(values := rows.split_row(line, layout)) != layout.width or values == layout.names:
        if line.startswith("#") or values == layout.names:
            return []
        raise rows.make_width_error(block.path, block.first_line, line, layout)
    words = parse_list(values[layout.word_column])
    if not words and values[layout.word_column] not in ([], "", "[]"):
        raise block.make_parse_error(0, "expected a list of strings as the words")
    if words == [DOCUMENT_MARKER]:
        return []
    columns = [[NO_LABEL] * len(words)] * layout.width
    for index in layout.list_columns:
        items = words if index == layout.word_column else parse_list(values[index])
        if len(items) == len(words):
            columns[index] = items
        elif values[index] not in (None, "", []):  # which mark an unlabeled sentence
            raise make_line_error(
                block.path,
                block.first_line,
                f"has {format_count(len(words), 'word')}, but {format_count(len(items), 'label')}"
                f" in {layout.describe_column(index)}",
            )
    return list(itertools.chain.from_iterable(zip(*columns, strict=True)))
