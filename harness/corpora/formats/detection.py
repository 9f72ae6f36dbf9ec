"""Detect the format of a file from its first lines, and reject ambiguous input."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness.corpora.formats import conllu, rows, webanno
from harness.corpora.formats.blocks import PADDING, get_uncompressed_name
from harness.corpora.formats.patterns import (
    COMPOUND_TAG_TOKEN,
    DOCUMENT_MARKER,
    UPOS_LABEL,
    WORD,
    WORD_NAME,
    compute_share,
    is_standard_label,
    normalize_name,
)
from harness.corpora.layout import Layout
from harness.errors import UserError

INPUT_FORMATS = ("conllu", "columns", "text")  # text has one tokenized sentence per line
SAMPLE_LINE_COUNT = 300
MIN_EQUAL_WIDTH_LINES = 10  # fewer lines of text can have equal widths by chance
AMBIGUOUS_MESSAGE = "cannot tell whether a line holds a sentence or a word"
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
QUOTED_ROW_WITH_SPACES = re.compile(r'"[^"]+"( "[^"]+")+')
LAST_SPACED_CELL = re.compile(r"[^,;| ] +([^,;| ]+)\s*$")
UNSUPPORTED_FORMATS = {  # by the pattern of a file's first characters
    r"PK\x03\x04|\udcd0\udccf\x11": "a spreadsheet or a zip archive; save its table as CSV UTF-8",
    r"ARROW1|\udcff{4}": "an Arrow file; export it with `to_parquet` or `to_json`",
    r"\x1f\udc8b|BZh\d1AY|\udcfd7zXZ": "compressed; give it the suffix .gz, .bz2 or .xz",
    r"\s*<(\?xml|!DOCTYPE)": "XML; export it as CoNLL-U or as columns",
    r'\s*\[\s*(\{\s*"|\[\s*["\[])': "a JSON array; save it as JSON Lines, with one object a line",
    r"T\d+\t\S+ \d+ \d+\S*\t": "brat standoff annotation; export it with one label per word",
    r"\s*\((ROOT|TOP)?\s*\([A-Z-]+ \(": "bracketed trees; export their words and tags as columns",
}


def check_supported(sample: str, path: Path) -> None:
    for pattern, description in UNSUPPORTED_FORMATS.items():
        if re.match(pattern, sample[:1000].removeprefix("\ufeff")):
            raise UserError(f"{path}: is {description}")


def detect_format(lines: list[str], path: Path, format: str | None, allow_text: bool) -> Layout:
    """Return the format and delimiter of `lines`. `structure.py` completes the layout.

    `format` is the user's choice among `INPUT_FORMATS`. Text is valid only with `allow_text`.
    """
    if format == "text":
        return Layout("text", 1)
    first_line = next((line.strip(PADDING) for line in lines if line.strip(PADDING)), "")
    if first_line.startswith(webanno.FORMAT_LINE):
        return webanno.detect_layout(lines)
    if re.match(r'\{\s*("[^"]*"\s*:|$)', first_line) and not format:
        return Layout("jsonl", 0)
    sample = list(itertools.islice(_iterate_data_lines(lines), SAMPLE_LINE_COUNT))
    is_quoted = has_quoted_cells(lines)
    if (format != "columns" and not is_quoted) and (layout := _detect_conllu(lines, sample, path)):
        return layout
    if format == "conllu":
        return Layout("conllu", conllu.WIDTH, word_column=1, word_id_column=0)
    has_inner_tabs = ["\t" in line.strip(PADDING) for line in sample]
    has_empty_cells = any(has_inner_tabs[:1]) and all("\t" in line for line in sample)
    if compute_share(has_inner_tabs) >= 0.4 or has_empty_cells:
        return Layout("csv", 0, delimiter="\t") if is_quoted else Layout("tabs", 0)
    if compute_share(map(QUOTED_ROW_WITH_SPACES.fullmatch, sample)) > 0.5:
        return Layout("csv", 0, delimiter=" ")
    if not format and (layout := _detect_tagged_words(sample)):
        return layout
    if delimiter := _detect_csv_delimiter(lines, path, needs_evidence=allow_text):
        return Layout("csv", 0, delimiter=delimiter)
    if allow_text and not format and not _has_one_word_per_line(lines, sample, path):
        return Layout("text", 1)
    # A word in a file of one column can contain a space, as `New York` does.
    has_columns = compute_share(" " in line.strip(PADDING) for line in sample) > 0.5
    return Layout("spaces" if has_columns else "tabs", 0)


def _iterate_data_lines(lines: list[str]) -> Iterator[str]:
    """Yield the lines that cannot be comments or document markers, and are not blank."""
    for line in lines:
        if (content := line.strip(PADDING)) and not content.startswith(("#", DOCUMENT_MARKER)):
            yield line


def _detect_conllu(lines: list[str], sample: list[str], path: Path) -> Layout | None:
    first_row = sample[0].lstrip(PADDING).split("\t") if sample else [""]
    is_first_word = re.fullmatch(r"1(-\d+)?|0\.1", first_row[0])
    names, header_line_count = conllu.find_global_columns(lines)
    if names:
        if names[:2] != ["ID", "FORM"] or not is_first_word or len(first_row) < len(names):
            return None
        width = len(names)
    else:
        widths = [len(line.strip(PADDING).split("\t")) for line in sample if line[0].isdecimal()]
        has_suffix = conllu.has_conllu_suffix(path)
        # Stripping removes the trailing tabs of empty cells, so the raw width counts too.
        has_ten_columns = conllu.WIDTH in (len(first_row), *widths[:1])
        has_more_columns = len(first_row) > conllu.WIDTH and (
            has_suffix or UPOS_LABEL.fullmatch(first_row[3])
        )
        if not (is_first_word and (has_ten_columns or has_more_columns)):
            return None
        width = max(conllu.WIDTH, min(widths))
    return Layout("conllu", width, "", names, header_line_count, word_column=1, word_id_column=0)


def has_quoted_cells(lines: list[str]) -> bool:
    """Return whether `lines` are TSV in which quotes enclose cells, and are never literal."""
    has_evidence = False
    for line in lines:
        if '"' in line and line[0] != "#":
            cells = line.strip(PADDING).split("\t")
            quoted = [cell for cell in cells if '"' in cell]
            if not all(map(QUOTED_CELL.fullmatch, quoted)):
                return False
            # A spreadsheet quotes either the cells that need it, or all text.
            has_evidence |= any(re.search('[",;]', cell[1:-1]) for cell in quoted)
            has_evidence |= len(quoted) > 1 and len(set(quoted)) > 1
    return has_evidence


def _detect_tagged_words(sample: list[str]) -> Layout | None:
    sentences = [WORD.findall(line) for line in sample]
    tokens = list(itertools.chain(*sentences))
    for delimiter in "/|_":
        counts = [len(token[1:-1].split(delimiter)) for token in tokens]
        if len(tokens) > len(sentences) and compute_share(count > 1 for count in counts) >= 0.9:
            width = Counter(count for count in counts if count > 1).most_common(1)[0][0]
            if delimiter == "_":
                return Layout(
                    "word/tag", 2, delimiter, has_compound_tags=_has_compound_tags(tokens)
                )
            return Layout("word/tag", width, delimiter)
    return None


def _has_compound_tags(tokens: list[str]) -> bool:
    """Return whether inner underscores belong to tags, as in `a_N_NN`, and not to words."""
    tags = [match[2].split("_") for match in map(COMPOUND_TAG_TOKEN.fullmatch, tokens) if match]
    # Unlike the NN of `vitamin_B_NN`, the last part of a compound tag seldom occurs alone.
    last_parts = {parts[-1] for parts in tags if len(parts) > 1}
    return compute_share(len(parts) > 1 for parts in tags if parts[-1] in last_parts) > 0.5


def _detect_csv_delimiter(lines: list[str], path: Path, needs_evidence: bool) -> str:
    """Return the delimiter that gives most rows the same width, or "" if `lines` are not CSV."""
    has_suffix = get_uncompressed_name(path).lower().endswith(".csv")
    candidates: list[tuple[int, int, str]] = []
    for delimiter in ";,|":
        row_lines = itertools.islice(rows.group_sample_lines(lines, delimiter), SAMPLE_LINE_COUNT)
        sample = list(_iterate_data_lines(list(map("\n".join, row_lines))))
        table = [rows.split_csv_row(line, delimiter) for line in sample]
        if not table or compute_share(len(row) > 1 for row in table) < 0.7:
            continue
        if _has_labels_after_spaces(sample):
            continue
        equal_count = Counter(map(len, table)).most_common(1)[0][1]
        has_header = any(WORD_NAME.fullmatch(normalize_name(cell)) for cell in table[0])
        last_items = (item for row in table for item in row[-1].split())
        has_labels = compute_share(map(is_standard_label, last_items)) > 0.5
        is_compact = compute_share(" " not in line for line in sample) > 0.5
        is_evident = has_suffix or has_header or has_labels or is_compact
        if is_evident or (equal_count >= 0.9 * len(table) and not needs_evidence):
            candidates.append((equal_count, -len(candidates), delimiter))
    if candidates:
        return max(candidates)[2]
    is_one_column = compute_share(" " in line.strip() for line in lines[:SAMPLE_LINE_COUNT]) < 0.4
    return "," if has_suffix and is_one_column else ""


def _has_labels_after_spaces(sample: list[str]) -> bool:
    """Return whether `sample` has columns between spaces, whatever else its cells contain."""
    last_cells = [match[1] if (match := LAST_SPACED_CELL.search(line)) else "" for line in sample]
    ((_, equal_count),) = Counter(len(line.split()) for line in sample).most_common(1)
    has_labels = compute_share(map(is_standard_label, last_cells)) > 0.9
    return has_labels and equal_count > 0.9 * len(sample)


def _has_one_word_per_line(lines: list[str], sample: list[str], path: Path) -> bool:
    """Distinguish columns between spaces from text. `sample` has the data lines of `lines`."""
    table = list(map(WORD.findall, sample))
    if len(table) < 2:
        return False
    ((width, row_count),) = Counter(map(len, table)).most_common(1)
    if row_count < 0.8 * len(table):
        return False
    # Sentences can have equal lengths too, so require a blank line or a column of labels.
    head = [line.strip(PADDING) for line in lines[:SAMPLE_LINE_COUNT]]
    if width == 1:
        has_evidence = "\n\n" in "\n".join(head).strip()
    else:
        columns = zip(*[row for row in table if len(row) == width][1:], strict=True)
        # One distinct value is no evidence: `I` is a span label, and starts many sentences.
        has_evidence = any(
            len(values) > 1 and all(map(is_standard_label, values)) for values in map(set, columns)
        )
        # A long run of such lines with few blank ones is evidence for any tag set.
        has_evidence |= 1 < head.count("") < row_count / 3 and row_count >= SAMPLE_LINE_COUNT / 2
    has_marker = any(line.startswith(DOCUMENT_MARKER) for line in head)
    if row_count >= MIN_EQUAL_WIDTH_LINES and (has_marker or has_evidence):
        return True
    raise UserError(f"{path}: {AMBIGUOUS_MESSAGE}; give --format text or --format columns")
