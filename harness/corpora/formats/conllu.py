"""Read CoNLL-U and CoNLL-U Plus files.

The `conllu` package parses only FEATS and MISC fields, because it does not check column counts,
reports no line numbers and is several times slower.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness.corpora.formats.blocks import (
    MAX_SENTENCE_LINES,
    Block,
    LineChunks,
    WordTable,
    get_uncompressed_name,
    split_blocks,
    split_cells,
)
from harness.corpora.layout import CONLLU_NAMES, Layout
from harness.corpora.sentences import Labels, Sentence, Words
from harness.evaluation.labels import NO_LABEL

WIDTH = len(CONLLU_NAMES)
GLOBAL_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.*)")
RANGE_OR_EMPTY_NODE_LINE = re.compile(r"\d+[-.]\d+\t")
WORD_IDS = [str(word_id) for word_id in range(1, MAX_SENTENCE_LINES + 1)]


class DeferredLabels(dict[str, Labels]):
    """A sentence's labels by task, which parses each of `layout.deferred_tasks` on first use."""

    __slots__ = ("layout", "source")
    layout: Layout
    source: str

    def __missing__(self, task_name: str) -> Labels:
        if task_name not in self.layout.deferred_tasks:
            raise KeyError(task_name)
        index = self.layout.tasks[task_name]
        rows = (line.split("\t", index + 1) for line in self.source.split("\n"))
        self[task_name] = tuple([_normalize_cell(row[index]) for row in rows if row[0].isdecimal()])
        return self[task_name]

    def get(self, task_name: str, default: Any = None) -> Any:
        return self[task_name] if task_name in self.layout.tasks else default


def build_sentences(
    words: Iterable[Words],
    labels: Mapping[str, Iterable[Labels]],
    sources: list[str],
    layout: Layout,
) -> list[Sentence]:
    """Combine each sentence's `words`, its `labels` by parsed task, and its text in `sources`."""
    mappings = [DeferredLabels() if layout.deferred_tasks else {} for _ in sources]
    for task_name, column in labels.items():
        for mapping, values in zip(mappings, column, strict=True):
            mapping[task_name] = values
    for mapping, source in zip(mappings, sources, strict=True):
        if isinstance(mapping, DeferredLabels):
            mapping.layout, mapping.source = layout, source
    return list(map(Sentence, words, mappings, sources, strict=True))


def has_conllu_suffix(path: Path) -> bool:
    return get_uncompressed_name(path).lower().endswith((".conllu", ".conllup", ".cupt"))


def find_global_columns(lines: list[str]) -> tuple[list[str], int]:
    """Return the column names that a leading comment declares and its line number, or `[], 0`."""
    for line_number, line in enumerate(lines, start=1):
        if match := GLOBAL_COLUMNS.match(line):
            return match[1].split(), line_number
        if line.strip() and line[0] != "#":
            break
    return [], 0


def read_tables(
    chunks: LineChunks, path: Path, layout: Layout, first_line: int
) -> Iterator[WordTable]:
    """Yield the syntactic words of each sentence, without multiword ranges and empty nodes."""
    for block, lines in split_blocks(chunks, path, first_line):
        start = 0
        while start < len(lines) and lines[start][0] == "#":
            start += 1
        table = _parse_regular_lines(block, lines, start, layout.width)
        if (table := table or _parse_line_by_line(block, lines, layout.width)).line_indices:
            yield table


def parse_field(cell: str) -> dict[str, str | None]:
    """Return the keys and values of the FEATS or MISC field `cell`."""
    from conllu.parser import parse_dict_value  # slow to import, and few studies need it

    return parse_dict_value(cell) or {}


def set_field_value(cell: str, key: str, value: str) -> str:
    """Return the FEATS or MISC field `cell` with `key` set to `value`, or removed for `_`."""
    from conllu.serializer import serialize_field

    values = parse_field(cell) | {key: value}
    if value == NO_LABEL:
        del values[key]
    return serialize_field(values)


@lru_cache(maxsize=2**16)  # also shares the strings of equal cells
def _normalize_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip(" ")) or NO_LABEL


def _parse_regular_lines(
    block: Block, lines: list[str], start: int, width: int
) -> WordTable | None:
    """The fast path, which returns `None` unless `lines[start:]` are all valid rows."""
    cells = split_cells(lines[start:], "\t", width)
    ids = cells[::width]
    line_indices: range | list[int] = range(start, len(lines))
    if ids and ids[-1] != WORD_IDS[len(ids) - 1]:
        line_indices = list(line_indices)
        for row in reversed([row for row, cell in enumerate(ids) if not cell.isdecimal()]):
            if not RANGE_OR_EMPTY_NODE_LINE.match(lines[start + row]):
                return None
            del cells[row * width : (row + 1) * width], ids[row], line_indices[row]
    return WordTable(block, line_indices, cells) if ids and ids == WORD_IDS[: len(ids)] else None


def _parse_line_by_line(block: Block, lines: list[str], width: int) -> WordTable:
    rows = {index: line.split("\t") for index, line in enumerate(lines) if line[0] != "#"}
    # Universal Propositions adds one column per predicate of the sentence.
    has_equal_widths = len({len(row) for row in rows.values() if row[0].isdecimal()}) == 1
    line_indices: list[int] = []
    cells: list[str] = []
    for index, row in rows.items():
        if len(row) < width or (len(row) > width and not has_equal_widths):
            hint = "; write _ in empty cells" if 1 < len(row) < width else ""
            raise block.make_parse_error(
                index, f"CoNLL-U has {width} tab-separated columns, but found {len(row)}{hint}"
            )
        if row[0] == WORD_IDS[len(line_indices)]:
            line_indices.append(index)
            cells += row[:width]
        elif not RANGE_OR_EMPTY_NODE_LINE.match(lines[index]):
            hint = "; is a blank line missing before it?" if row[0] == "1" else ""
            raise block.make_parse_error(
                index, f"expected word id {len(line_indices) + 1}, but found '{row[0]}'{hint}"
            )
    return WordTable(block, line_indices, cells)
