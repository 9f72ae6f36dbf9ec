"""Parsing that all formats share: blocks of lines between blank lines, cells and size limits."""

import bz2
import gzip
import itertools
import lzma
import re
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

from harness.corpora.layout import Layout
from harness.corpora.sentences import Words
from harness.errors import UserError
from harness.evaluation.labels import NO_LABEL

MAX_SENTENCE_WORDS = 5_000
MAX_WORD_CHARACTERS = 2_000
MAX_SENTENCE_LINES = 4 * MAX_SENTENCE_WORDS  # including comments, ranges and empty nodes
TOO_LONG_MESSAGE = (
    f"a sentence can have at most {MAX_SENTENCE_WORDS:,} words;"
    " a blank line or a new value in a sentence id column ends one"
)

# Invalid bytes decode to surrogates, so that the error can report their line number.
DECODE_ERROR_HANDLER = "surrogateescape"
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
READ_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile)
PADDING = " \t\r\n\ufeff"  # stripped from both ends of each line
BLANK_WORD = " "  # replaces a word that is empty or white space
# The endings that `split_lines` accepts. Python's csv module can write CR CR LF on Windows.
LINE_WITH_ENDING = re.compile(r"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")

type LineChunks = Iterable[list[str]]  # lines without their endings, in lists of any length


class Block(NamedTuple):
    """The consecutive lines of a file that hold one sentence."""

    path: Path
    first_line: int  # 1-based
    text: str

    def make_parse_error(self, line_index: int, message: str) -> UserError:
        return make_line_error(self.path, self.first_line + line_index, message)


class WordTable(NamedTuple):
    """The word lines of a block, split into cells."""

    block: Block
    line_indices: Sequence[int]  # for each word, the offset of its line from `block.first_line`
    cells: list[str]  # row-major: one flat list is much faster to build than a list per row

    @property
    def first_line(self) -> int:
        """The line number of the first word."""
        return self.block.first_line + self.line_indices[0]

    def make_parse_error(self, word_index: int, message: str) -> UserError:
        return self.block.make_parse_error(self.line_indices[word_index], message)


class InvalidCellError(Exception):
    def __init__(self, cell: str, reason: str) -> None:
        super().__init__(cell, reason)
        self.cell, self.reason = cell, reason


class CellNormalizer(dict[str, str]):
    """A cache from raw to validated NFC cells. Cells repeat, so it saves time and memory."""

    def __init__(self, empty_value: str = "", prefix: str = "") -> None:
        """An empty cell becomes `empty_value`, or is an error if that is "".

        `prefix` is removed from each cell.
        """
        self.empty_value, self.prefix, self.has_empty_cells = empty_value, prefix, False

    @classmethod
    def for_words(cls, layout: Layout) -> CellNormalizer:
        return cls(BLANK_WORD, layout.word_prefix)

    @classmethod
    def for_labels(cls, layout: Layout) -> CellNormalizer:
        return cls("" if layout.format == "conllu" else NO_LABEL)

    def __missing__(self, cell: str) -> str:
        normalized = unicodedata.normalize("NFC", cell.strip(" \t\r\n").removeprefix(self.prefix))
        if not normalized.strip(PADDING):
            if not self.empty_value:
                raise InvalidCellError(cell, "is empty; write _ for no value")
            normalized, self.has_empty_cells = self.empty_value, True
        if len(normalized) > MAX_WORD_CHARACTERS:
            raise InvalidCellError(cell, f"can have at most {MAX_WORD_CHARACTERS:,} characters")
        self[cell] = normalized
        return normalized

    def read_column(self, table: WordTable, column: int) -> Words:
        _, line_indices, cells = table
        cells = cells[column :: len(cells) // (word_count := len(line_indices))]
        if word_count > MAX_SENTENCE_WORDS:
            raise table.make_parse_error(MAX_SENTENCE_WORDS, TOO_LONG_MESSAGE)
        try:
            return itemgetter(*cells)(self) if word_count > 1 else (self[cells[0]],)
        except InvalidCellError as error:
            message = f"column {column + 1} {error.reason}"
            raise table.make_parse_error(cells.index(error.cell), message) from None


def make_line_error(path: Path, line_number: int, message: str) -> UserError:
    return UserError(f"{path}, line {line_number}: {message}")


@contextmanager
def wrap_read_errors(path: Path) -> Iterator[None]:
    """Raise `UserError` if `path` is missing or corrupt."""
    try:
        yield
    except READ_ERRORS as error:
        raise UserError(f"{path}: cannot be read: {error}") from error


def open_text(path: Path) -> IO[str]:
    """Open `path` without newline translation, and decompress it if its suffix is in `OPENERS`."""
    opener = OPENERS.get(path.suffix.lower(), open)
    return opener(path, "rt", encoding="utf-8", errors=DECODE_ERROR_HANDLER, newline="\n")


def get_uncompressed_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in OPENERS else path.name


def read_chunks(file: IO[str]) -> Iterator[str]:
    """Yield whole lines in chunks, because iterating over a compressed file's lines is slow."""
    return iter(lambda: file.read(2**16) + file.readline(), "")


def split_lines(chunks: Iterable[str], path: Path) -> Iterator[list[str]]:
    """Yield the lines of each of `chunks`. Raise `UserError` at a line that is not UTF-8."""
    line_count = 0
    for chunk in chunks:
        text = chunk if line_count else chunk.removeprefix("\ufeff")
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        lines = text.removesuffix("\n").split("\n")
        if not _is_utf8(text):
            index = next(index for index, line in enumerate(lines) if not _is_utf8(line))
            message = "is not UTF-8 text; save the file as UTF-8"
            raise make_line_error(path, line_count + index + 1, message)
        line_count += len(lines)
        yield lines


def split_blocks(
    chunks: LineChunks, path: Path, first_line: int = 1, strip: bool = True
) -> Iterator[tuple[Block, list[str]]]:
    """Yield each run of non-blank lines, as a block and as lines.

    `first_line` is the number of the first line. Without `strip`, the lines keep their padding.
    """
    lines: list[str] = []
    for chunk in itertools.chain(chunks, [[""]]):
        if strip:
            lines += map(str.strip, chunk, itertools.repeat(PADDING))
        else:
            lines += [line if line.strip(PADDING) else "" for line in chunk]
        start = 0
        lines.append("")  # a sentinel
        while (end := lines.index("", start)) < len(lines) - 1:
            if end > start:
                if end - start > MAX_SENTENCE_LINES:
                    raise make_length_error(path, first_line + start)
                block_lines = lines[start:end]
                yield Block(path, first_line + start, "\n".join(block_lines) + "\n\n"), block_lines
            start = end + 1
        first_line, lines = first_line + start, lines[start:-1]
        if len(lines) > MAX_SENTENCE_LINES:  # before the block exhausts memory
            raise make_length_error(path, first_line)


def make_length_error(path: Path, first_line: int) -> UserError:
    return make_line_error(path, first_line + MAX_SENTENCE_WORDS, TOO_LONG_MESSAGE)


def split_cells(lines: list[str], separator: str, width: int) -> list[str]:
    """Return the row-major cells of `lines`, or `[]` unless every line has `width` cells."""
    # One `split` call for all lines, with a sentinel cell "\n" between the rows.
    cells = f"{separator}\n{separator}".join(lines).split(separator)
    sentinels = slice(width, None, width + 1)
    expected_count = (width + 1) * len(lines) - 1
    if len(cells) != expected_count or cells[sentinels].count("\n") != len(lines) - 1:
        return []
    del cells[sentinels]
    return cells


def format_sentence(words: Sequence[str], *label_columns: Sequence[str]) -> str:
    """Return one tab-separated line per word, followed by a blank line."""
    return "".join("\t".join(row) + "\n" for row in zip(words, *label_columns, strict=True)) + "\n"


def _is_utf8(text: str) -> bool:
    try:
        return b"\0" not in text.encode()  # UTF-16 without a byte order mark decodes, with NULs
    except UnicodeEncodeError:
        return False
