"""Find the columns of words, ids and lists in a sample of a file's rows."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Literal

from harness.corpora.formats.patterns import (
    ID_NAME,
    LABEL_NAME,
    RANGE_OR_EMPTY_NODE_ID,
    SENTENCE_ID_NAME,
    TEXT_NAME,
    WORD_ID,
    WORD_ID_NAME,
    WORD_NAME,
    compute_share,
    is_standard_label,
    normalize_name,
)
from harness.corpora.formats.records import JSON_FORMATS, LIST_LITERAL, parse_list
from harness.corpora.layout import Layout
from harness.evaluation.labels import NO_LABEL

MIN_ROW_COUNT = 10  # fewer words can be equal, or all look like labels, by chance
MIN_VOCABULARY_SIZE = 200  # of a sample, to be told from a tag set
COMPOSITE_ID = re.compile(r"[A-Za-z]*\d+([-.:_][A-Za-z]?\d+)+")  # 3-12, s3_12, or offsets
LANGUAGE_PREFIX = re.compile(r"([a-z]{2,3}(-[a-z]+)*|simple):")  # a Wikipedia edition

type Blocks = Sequence[Sequence[list[str]]]  # [block between blank lines][row][column]


def detect_list_columns(
    table: Sequence[Sequence[Any]], layout: Layout, word_column: int | None
) -> Layout:
    """Add the word column and the list columns to `layout` if each row of `table` is a sentence."""
    is_json = layout.format in JSON_FORMATS
    columns = [list(map(parse_list, cells)) for cells in zip(*table, strict=True)]
    has_literals = [
        compute_share(
            isinstance(cell, list) or (isinstance(cell, str) and LIST_LITERAL.fullmatch(cell))
            for cell in cells
        )
        > 0.5
        for cells in zip(*table, strict=True)
    ]
    names = _get_names(layout)
    candidates = sorted(
        range(len(columns)),
        key=lambda i: (
            not WORD_NAME.fullmatch(names[i]),
            not has_literals[i],
            not TEXT_NAME.fullmatch(names[i]),
        ),
    )
    for index in candidates if word_column is None else [word_column] * bool(columns):
        items = list(itertools.chain(*columns[index]))
        is_named = index == word_column or WORD_NAME.fullmatch(names[index])
        has_no_words = _are_labels(items) or all(map(str.isdecimal, items))
        if not items or (not is_named and (has_no_words or LABEL_NAME.fullmatch(names[index]))):
            continue
        parallel = [
            other
            for other in range(len(columns))
            if other != index and _is_parallel(columns[index], columns[other], names[other])
        ]
        has_sentences = compute_share(len(words) > 1 for words in columns[index]) >= 0.5
        is_evident = has_literals[index] and (is_named or is_json)
        if is_evident or (is_json and is_named) or (has_sentences and parallel):
            return replace(layout, word_column=index, list_columns=sorted([index, *parallel]))
        if is_named:
            break
    return layout


def detect_word_and_id_columns(
    blocks: Blocks, layout: Layout, word_column: int | None, task_columns: Collection[int]
) -> Layout:
    """Add the word column and the id columns to `layout`. `task_columns` hold labels."""
    names = _get_names(layout)
    values = [[row[index] for block in blocks for row in block] for index in range(layout.width)]
    id_types = {
        index: _classify_ids([[row[index] for row in block] for block in blocks], layout.width)
        for index in range(layout.width)
        if index not in task_columns
    }
    if word_column is None:
        word_column = _choose_word_column(values, names, id_types)
    word_id_column, sentence_id_columns = None, []
    for index, id_type in id_types.items():
        name = names[index]
        if index == word_column:
            continue
        if SENTENCE_ID_NAME.fullmatch(name):
            sentence_id_columns.append(index)
        elif index < word_column or WORD_ID_NAME.fullmatch(name) or ID_NAME.fullmatch(name):
            if id_type == "word":
                word_id_column = index
            elif id_type == "sentence" and not LABEL_NAME.fullmatch(name):
                sentence_id_columns.append(index)
        elif id_type == "sentence" and len(blocks) == 1 and _is_counter(values[index]):
            sentence_id_columns.append(index)
    return replace(
        layout,
        word_column=word_column,
        word_id_column=word_id_column,
        sentence_id_columns=sentence_id_columns,
        ignores_blank_lines=any(_marks_sentences_alone(blocks, i) for i in sentence_id_columns),
    )


def describe_non_words(blocks: Blocks, layout: Layout) -> str:
    """Return "numbers" or "labels" if the word column holds those, since no other has words."""
    cells = [[row[layout.word_column] for row in block] for block in blocks]
    words = list(itertools.chain(*cells))
    if _classify_ids(cells, layout.width) and compute_share(map(WORD_ID.fullmatch, words)) >= 0.9:
        return "numbers"
    return "labels" if layout.width > 1 and _are_labels(words) else ""


def detect_word_prefix(words: Sequence[str]) -> str:
    """Return the language prefix, such as WikiANN's `en:`, that all of `words` have, or ""."""
    match = LANGUAGE_PREFIX.match(words[0]) if len(set(words)) > 1 else None
    return match[0] if match and all(word.startswith(match[0]) for word in words) else ""


def _get_names(layout: Layout) -> list[str]:
    return list(map(normalize_name, layout.names)) or [""] * layout.width


def _is_parallel(sentences: list[list[str]], lists: list[list[str]], name: str) -> bool:
    """Return whether `lists` have one label for each word of `sentences`."""
    pairs = [pair for pair in zip(sentences, lists, strict=True) if all(pair)]
    pairs = [pair for pair in pairs if len(pair[0]) > 1] or pairs
    equal_share = compute_share(len(words) == len(items) for words, items in pairs)
    copied_share = compute_share(str(words).lower() == str(items).lower() for words, items in pairs)
    if LABEL_NAME.fullmatch(name) or all(is_standard_label(i) for _, items in pairs for i in items):
        return equal_share >= 0.5
    is_excluded = TEXT_NAME.fullmatch(name) or ID_NAME.fullmatch(name)
    return equal_share >= 0.9 and copied_share < 0.5 and not is_excluded


def _choose_word_column(
    values: list[list[str]], names: list[str], id_types: dict[int, Literal["word", "sentence", ""]]
) -> int:
    """Return the column that is named for words, or else the first without ids or labels."""

    def rank_column(index: int) -> tuple[bool, bool]:
        cells, is_last_pair = values[index], index + 2 >= len(values)
        has_ids = bool(id_types.get(index) or SENTENCE_ID_NAME.fullmatch(names[index])) or (
            len(cells) > 1 and not is_last_pair and all(map(COMPOSITE_ID.fullmatch, cells))
        )
        # A corpus without its text has `_` for each word, and its tags must not replace those.
        is_constant = len(cells) >= MIN_ROW_COUNT and len(set(cells)) == 1 and cells[0] != NO_LABEL
        is_tag_set = len(values) == 2 and _is_tag_set(cells, words=values[1 - index])
        is_metadata = not is_last_pair and _is_metadata(cells)
        has_no_words = has_ids or is_constant or is_tag_set or is_metadata or _are_labels(cells)
        is_named = WORD_NAME.fullmatch(names[index]) or (
            names[index] == "text" and not has_no_words
        )
        has_only_labels = index > 0 and all(map(is_standard_label, cells))
        return not is_named, has_no_words or has_only_labels

    return min(range(len(values)), key=rank_column)


def _is_metadata(cells: list[str]) -> bool:
    """Return whether `cells` mostly repeat, as a genre does, or ascend, as character offsets do."""
    if len(cells) < MIN_ROW_COUNT:
        return False
    pairs = list(itertools.pairwise(cells))
    if all(map(str.isdecimal, cells)):
        return compute_share((len(a), a) <= (len(b), b) for a, b in pairs) > 0.7
    return compute_share(first == second not in ("", NO_LABEL) for first, second in pairs) > 0.6


def _is_tag_set(cells: list[str], words: list[str]) -> bool:
    """Return whether `cells` have far fewer distinct values than the column `words`."""
    distinct_count = len(set(words))
    has_numbers = compute_share(re.search(r"\d", word) for word in words) > 0.5
    return distinct_count >= max(MIN_VOCABULARY_SIZE, 3 * len(set(cells))) and not has_numbers


def _are_labels(cells: Sequence[str]) -> bool:
    distinct = set(cells)
    is_large = len(distinct) > 2 or len(cells) >= MIN_ROW_COUNT
    return is_large and compute_share(map(is_standard_label, cells)) >= 0.9


def _classify_ids(blocks: list[list[str]], width: int) -> Literal["word", "sentence", ""]:
    """Return what the values of one column identify, given in `blocks` between blank lines."""
    cells = [cell for block in blocks for cell in block if cell]
    if not cells or width == 1 or compute_share(re.search(r"\d", cell) for cell in cells) < 0.9:
        return ""
    if compute_share(map(WORD_ID.fullmatch, cells)) >= 0.9 and any(map(str.isdecimal, cells)):
        blocks = [[c for c in block if not RANGE_OR_EMPTY_NODE_ID.fullmatch(c)] for block in blocks]
    pairs = [pair for block in blocks for pair in itertools.pairwise(block)]
    if not pairs:
        return "word" if width > 2 and all(cell in ("0", "1") for cell in cells) else ""
    repeated_share = compute_share(second in (first, "") for first, second in pairs)
    next_share = compute_share(
        first.isdecimal() and second == str(int(first[:9]) + 1) for first, second in pairs
    )
    # The morphemes of a word can share its id, but only word ids restart in each sentence.
    restarts = len(blocks) > 1 and len({block[0] for block in blocks if block}) == 1
    if next_share > max(repeated_share, 0.4) or (
        restarts and 0 < next_share > 0.9 - repeated_share
    ):
        return "word"
    return "sentence" if repeated_share >= 0.4 else ""


def _marks_sentences_alone(blocks: Blocks, column: int) -> bool:
    """Return whether the id in `column` changes more often than blank lines divide one id."""
    ids = [[row[column] for row in block if row[column]] for block in blocks]
    change_count = sum(
        first != second for block in ids for first, second in itertools.pairwise(block)
    )
    division_count = sum(
        not second or first[-1:] == second[:1] for first, second in itertools.pairwise(ids)
    )
    is_double_spaced = len(blocks) >= MIN_ROW_COUNT and all(len(block) == 1 for block in blocks)
    return change_count > division_count or is_double_spaced


def _is_counter(cells: list[str]) -> bool:
    numbers = [int(cell[:9]) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) and len(set(numbers)) > 2 and numbers == sorted(numbers)
