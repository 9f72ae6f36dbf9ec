"""One column of labels of a whole file, with the line number of each label."""

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from harness.corpora.formats.blocks import CellNormalizer, WordTable
from harness.corpora.layout import Layout
from harness.corpora.sentences import Labels


class LineIndex:
    """The line number of each word of a file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._first_lines: list[int] = []
        self._line_indices: list[Sequence[int]] = []

    def add_sentence(self, table: WordTable) -> None:
        self._first_lines.append(table.block.first_line)
        self._line_indices.append(table.line_indices)

    def get_line_number(self, sentence_index: int, word_index: int) -> int:
        return self._first_lines[sentence_index] + self._line_indices[sentence_index][word_index]

    def locate_value(self, sentences: list[Labels], value: str) -> tuple[str, int]:
        """Return the file and line of the first `value` in `sentences`, and its total count."""
        index = next(index for index, values in enumerate(sentences) if value in values)
        line_number = self.get_line_number(index, sentences[index].index(value))
        return f"{self.path}, line {line_number}", sum(values.count(value) for values in sentences)


class LabelColumn:
    def __init__(self, index: int, layout: Layout, line_index: LineIndex) -> None:
        self.line_index = line_index
        self.description = layout.describe_column(index)
        self.normalizer = CellNormalizer.for_labels(layout)
        self.sentences: list[Labels] = []

    @cached_property
    def counts(self) -> Counter[str]:
        """The count of each label, in order of first occurrence."""
        return Counter(itertools.chain.from_iterable(self.sentences))

    def locate_label(self, label: str) -> str:
        return self.line_index.locate_value(self.sentences, label)[0]

    def map_labels(self, convert: Callable[[str], str]) -> LabelColumn:
        converted = {label: convert(label) for label in self.counts}
        return self.replace_sentences(
            [tuple(map(converted.__getitem__, s)) for s in self.sentences]
        )

    def replace_sentences(self, sentences: list[Labels]) -> LabelColumn:
        column = copy.copy(self)
        column.sentences = sentences
        vars(column).pop("counts", None)
        return column
