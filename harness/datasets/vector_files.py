"""Read pretrained word vectors, and raw text to train word vectors on."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from harness.corpora.formats.blocks import DECODE_ERROR_HANDLER
from harness.corpora.sentences import Example, Examples
from harness.errors import UserError
from harness.formatting import format_count
from harness.install_gensim import require_gensim
from harness.models.named_arrays import NamedArrays

logger = logging.getLogger(__name__)

UNDECODED_BYTE = re.compile("[\udc80-\udcff]")

type Entries = Iterator[tuple[str, np.ndarray | None]]  # `None` for a word that is not needed


def read_raw_text(path: Path) -> Examples:
    """Read `path` as one tokenized sentence per line."""
    examples = []
    for line_number, line in _iterate_lines(path):
        if UNDECODED_BYTE.search(line):
            raise UserError(
                f"{path}, line {line_number}: is not UTF-8 text; save the file as UTF-8"
            )
        examples.append(Example.of(line.split()))
    return examples


def read_vectors(path: Path, words: Collection[str]) -> NamedArrays:
    """Read the vectors of `words` from a word2vec, fastText `.vec` or GloVe file."""
    found: dict[str, np.ndarray] = {}
    iterate_vectors = _iterate_binary_vectors if ".bin" in path.suffixes else _iterate_text_vectors
    invalid_count = 0  # word2vec can truncate a long word inside a character
    for word, vector in iterate_vectors(path, words):
        if vector is None:
            invalid_count += bool(UNDECODED_BYTE.search(word))
        else:
            found.setdefault(word, vector)
    skipped = f"skipped {format_count(invalid_count, 'word')} with invalid UTF-8"
    if not found:
        reason = f"; {skipped}" if invalid_count else ""
        raise UserError(f"{path}: has a vector for no word of the corpus{reason}")
    if invalid_count:
        logger.warning("%s: %s", path, skipped)
    if non_finite := [word for word, vector in found.items() if not np.isfinite(vector).all()]:
        raise UserError(f"{path}: the vector of '{non_finite[0]}' is not finite")
    found_words = sorted(found)
    matrix = np.stack([found[word] for word in found_words])
    return NamedArrays({"words": found_words}, {"vectors": matrix})


def _iterate_binary_vectors(path: Path, words: Collection[str]) -> Entries:
    require_gensim(f"the binary vectors file {path}")
    from gensim.models import KeyedVectors

    try:
        vectors = KeyedVectors.load_word2vec_format(
            str(path), binary=True, unicode_errors=DECODE_ERROR_HANDLER
        )
    except (ValueError, EOFError) as error:
        advice = "of a fastText model, give the .vec file"
        raise UserError(f"{path}: is not in word2vec's binary format; {advice}") from error
    for key in vectors.index_to_key:
        word = unicodedata.normalize("NFC", key)
        yield word, vectors[key] if word in words else None


def _iterate_text_vectors(path: Path, words: Collection[str]) -> Entries:
    # Gensim would parse millions of unneeded lines, and fail on words that contain a space.
    dimension = 0
    for line_number, line in _iterate_lines(path):
        if not dimension:
            fields = line.split(" ")
            is_header = len(fields) == 2 and all(map(str.isdecimal, fields))
            dimension = int(fields[1]) if is_header else len(fields) - 1
            if is_header:
                continue
        space_count = line.count(" ")
        word = (
            line.partition(" ")[0] if space_count == dimension else line.rsplit(" ", dimension)[0]
        )
        try:
            if space_count < dimension or not dimension:
                raise ValueError
            values = line.rsplit(" ", dimension)[1:] if word in words else None
            yield word, None if values is None else np.array(values, np.float32)
        except ValueError:
            expected = f"a word and {dimension or 'its'} numbers, separated by spaces"
            hint = "; save it as UTF-8, or name a binary file .bin" if "\0" in line else ""
            raise UserError(f"{path}, line {line_number}: expected {expected}{hint}") from None


def _iterate_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and the NFC-normalized text of each non-empty line."""
    import smart_open  # slow to import, and few studies need it

    try:
        with smart_open.open(path, encoding="utf-8-sig", errors=DECODE_ERROR_HANDLER) as file:
            for line_number, line in enumerate(file, start=1):
                if line := line.rstrip(" \t\r\n"):
                    yield line_number, unicodedata.normalize("NFC", line)
    except (OSError, EOFError) as error:
        raise UserError(f"{path}: cannot be read: {error}") from error
