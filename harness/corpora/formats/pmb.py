"""Read the semantic tags of the Parallel Meaning Bank (PMB). A PMB document is one sentence."""

import itertools
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from harness.corpora.formats.blocks import (
    DECODE_ERROR_HANDLER,
    Block,
    CellNormalizer,
    WordTable,
    format_sentence,
    split_blocks,
    split_lines,
)
from harness.corpora.layout import Layout
from harness.corpora.sentences import Document, Sentence
from harness.errors import UserError
from harness.formatting import format_count

LAYOUT = Layout("tabs", width=2, tasks={"semtag": 1})
EMPTY_TOKEN = "ø"  # a null determiner, which is not in the text

# File names.
DRS_FILE = re.compile(r"([a-z]+)\.drs\.xml", re.IGNORECASE)
TAG_FILE = re.compile(r"p\d\d_d\d{4}\.\w+\.[gs]", re.IGNORECASE)  # sem-0.1.0: gold or silver
RELEASE_FILE = re.compile(rf"{DRS_FILE.pattern}|[a-z]+\.status|{TAG_FILE.pattern}")
ARCHIVE_FILE = re.compile(r".+\.(zip|tgz|tar(\.(gz|bz2|xz))?)", re.IGNORECASE)

# The `.conll` layer files, which `columns.py` parses.
LAYER_DOCUMENT_ID = re.compile(r"# newdoc id = p\d\d/d\d{4}")
LAYER_HEADER = re.compile(r"# tok:\w+\t")
LAYER_TAG_COLUMNS = {6: 2, 7: 3}  # the column index by column count: releases 3.0.0 and 4.0.0

# Files are read lazily, because most documents of a release are not gold.
FileReaders = dict[Path, Callable[[], bytes]]


def detect_task_columns(comments: list[str], width: int) -> dict[str, int]:
    """Return the column index of `semtag` if `comments` start a layer file, or else `{}`."""
    for header in filter(LAYER_HEADER.match, comments):
        layers = [layer.partition(":")[0] for layer in header.split("\t")]
        return {"semtag": layers.index("sem")} if "sem" in layers else {}
    if any(map(LAYER_DOCUMENT_ID.fullmatch, comments)) and width in LAYER_TAG_COLUMNS:
        return {"semtag": LAYER_TAG_COLUMNS[width]}
    return {}


def is_release(path: Path) -> bool:
    """Return whether `path` is an archive, a release directory or part of one, or a document."""
    if path.is_dir():
        return any(RELEASE_FILE.fullmatch(file.name) for file in path.rglob("*"))
    return any(pattern.fullmatch(path.name) for pattern in (DRS_FILE, TAG_FILE, ARCHIVE_FILE))


def read_release(path: Path) -> Document:
    """Read the PMB documents that have gold tags, sorted by path."""
    with _open_release(path) as readers:
        files = _list_document_files(path, readers)
        gold_files = [file for file in files if file == path or _is_gold(file, readers)]
        normalizer = CellNormalizer()
        sentences = [_parse_sentence(file, readers[file](), normalizer) for file in gold_files]
    if not gold_files:
        raise UserError(f"{path}: no document has gold semantic tags")
    skipped_count = len(files) - len(gold_files)
    note = f"{path}: skipped {format_count(skipped_count, 'document')} whose tags are not gold"
    return Document(path, LAYOUT, sentences, notes=(note,) if skipped_count else ())


@contextmanager
def _open_release(path: Path) -> Iterator[FileReaders]:
    if path.is_dir():
        yield {file: file.read_bytes for file in path.rglob("*") if _is_release_file(file)}
    elif not ARCHIVE_FILE.fullmatch(path.name):
        yield {path: path.read_bytes}
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if _is_release_file(Path(name))]
            yield {path / name: partial(archive.read, name) for name in names}
    else:
        # Read eagerly, because seeking backward in a compressed tar file is slow.
        with tarfile.open(path) as tar:
            members = (m for m in tar if m.isfile() and _is_release_file(Path(m.name)))
            files = ((path / member.name, tar.extractfile(member)) for member in members)
            yield {name: partial(bytes, file.read()) for name, file in files if file}


def _is_release_file(file: Path) -> bool:
    return bool(RELEASE_FILE.fullmatch(file.name))


def _list_document_files(path: Path, readers: FileReaders) -> list[Path]:
    languages = {match[1] for file in readers if (match := DRS_FILE.fullmatch(file.name))}
    if len(languages) > 1:
        names = ", ".join(sorted(languages))
        raise UserError(f"{path}: holds several languages ({names}); give the directory of one")
    files = sorted(file for file in readers if file.suffix != ".status")
    if not files:
        raise UserError(
            f"{path}: holds no documents of the Parallel Meaning Bank;"
            " for any other corpus, give its unpacked files"
        )
    return files


def _is_gold(file: Path, readers: FileReaders) -> bool:
    if not (match := DRS_FILE.fullmatch(file.name)):
        return file.suffix == ".g"
    if (status_file := file.with_name(f"{match[1]}.status")) not in readers:
        raise UserError(
            f"{status_file}: is missing; it says whether the tags of {file.name} are gold"
        )
    blocks = _decode_blocks(status_file, readers[status_file]())
    rows = [line.split() for _, lines in blocks for line in lines]  # [layer, status]
    if not any(row[:1] == ["sem"] for row in rows):
        raise UserError(f"{status_file}: has no line for the layer `sem`")
    return ["sem", "gold"] in rows


def _parse_sentence(file: Path, content: bytes, normalizer: CellNormalizer) -> Sentence:
    parse_rows = _parse_drs_file if DRS_FILE.fullmatch(file.name) else _parse_tag_file
    if not (rows := list(parse_rows(file, content))):
        raise UserError(f"{file}: holds no words")
    source = format_sentence(*zip(*rows, strict=True))
    block = Block(file, first_line=1, text=source)
    table = WordTable(block, range(len(rows)), list(itertools.chain(*rows)))
    words, tags = (normalizer.read_column(table, column) for column in range(LAYOUT.width))
    return Sentence(words, dict.fromkeys(LAYOUT.tasks, tags), source)


def _parse_drs_file(file: Path, content: bytes) -> Iterator[list[str]]:
    """Yield `[word, tag]` for each token."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f"{file}: not valid XML: {error}") from None
    for number, token in enumerate(root.iter("tagtoken"), start=1):
        tags = {tag.get("type"): " ".join((tag.text or "").split()) for tag in token.iter("tag")}
        if tags.get("tok") == EMPTY_TOKEN:
            continue
        if missing := [layer for layer in ("tok", "sem") if not tags.get(layer)]:
            raise UserError(f'{file}: token {number} has no <tag type="{missing[0]}">')
        yield [tags["tok"], tags["sem"]]


def _parse_tag_file(file: Path, content: bytes) -> Iterator[list[str]]:
    """Yield `[word, tag]` for each line."""
    for block, lines in _decode_blocks(file, content):
        for index, line in enumerate(lines):
            if len(row := line.split("\t")) != 2:
                raise block.make_parse_error(index, "expected a tag, a tab and a word")
            yield row[::-1]


def _decode_blocks(file: Path, content: bytes) -> Iterator[tuple[Block, list[str]]]:
    return split_blocks(split_lines([content.decode("utf-8", DECODE_ERROR_HANDLER)], file), file)
