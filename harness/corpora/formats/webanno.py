"""Convert the cells of WebAnno TSV 3, which INCEpTION exports, to and from words and labels."""

import re
from collections.abc import Iterable, Iterator, Sequence

from harness.corpora.formats.blocks import WordTable
from harness.corpora.formats.patterns import is_span_cell
from harness.corpora.layout import Layout
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.spans import OUTSIDE

FORMAT_LINE = "#FORMAT=WebAnno TSV 3"
LAYER_LINE = re.compile(r"#T_(SP|CH|RL)=(?:[^|]*\.)?([^|]*)\|?(.*)")
WORD_COLUMN = 2
SUBTOKEN_ID = re.compile(r"\d+-\d+\.\d+")
ESCAPED_TEXT = re.compile(r"\\(->|[\\\[\]|_;*])")
RESERVED_TEXT = re.compile(r"->|[\\\[\]|_;*]")
FIRST_ANNOTATION = re.compile(r"((?:\\.|[^\\|\[])*)(\[\d+\])?")


def detect_layout(lines: list[str]) -> Layout:
    """Return the layout that the header in `lines` declares. Features are named `Layer.feature`."""
    names, header_line_count = ["ID", "OFFSETS", "FORM"], 1
    for line_number, line in enumerate(lines, start=1):
        if match := LAYER_LINE.match(line.strip()):
            names += [f"{match[2]}.{feature}".rstrip(".") for feature in match[3].split("|")]
            header_line_count = line_number
    return Layout(
        "webanno",
        len(names),
        names=names,
        header_line_count=header_line_count,
        word_column=WORD_COLUMN,
    )


def has_relation_layers(header: str) -> bool:
    """Return whether `header` declares layers whose columns must follow all span layers."""
    return "#T_RL=" in header or "#T_CH=" in header


def format_layer_line(name: str) -> str:
    return f"#T_SP=webanno.custom.{name}|"


def clean_table(table: WordTable, width: int) -> WordTable:
    """Return `table` without its subtoken rows, and with its words unescaped."""
    line_indices, cells = [], []
    for row, line_index in enumerate(table.line_indices):
        row_cells = table.cells[row * width : (row + 1) * width]
        if not SUBTOKEN_ID.fullmatch(row_cells[0]):
            row_cells[WORD_COLUMN] = _unescape_text(row_cells[WORD_COLUMN])
            line_indices.append(line_index)
            cells += row_cells
    return WordTable(table.block, line_indices, cells)


def decode_labels(cells: Iterable[str], as_spans: bool) -> Iterator[str]:
    """Yield the first annotation of each of a sentence's `cells`, in BIO if `as_spans` is true."""
    previous_id: str | None = None
    for cell in cells:
        match = FIRST_ANNOTATION.match(cell)
        assert match
        label, span_id = _unescape_text(match[1]) or NO_LABEL, match[2]
        if not as_spans or is_span_cell(label):
            yield label
        elif cell == NO_LABEL:
            yield OUTSIDE
        else:
            yield f"{'I' if span_id and span_id == previous_id else 'B'}-{label}"
        previous_id = span_id


def encode_labels(labels: Sequence[str], span_ids: Iterator[int]) -> list[str]:
    """Return the cells for a sentence's `labels`. A multiword span takes the next of `span_ids`."""
    if not all(label == OUTSIDE or label[:2] in ("B-", "I-") for label in labels):
        return [label if label == NO_LABEL else _escape_text(label) for label in labels]
    cells, suffix = [], ""
    for label, next_label in zip(labels, [*labels[1:], OUTSIDE], strict=True):
        continues = next_label == f"I-{label[2:]}"
        suffix = suffix or (f"[{next(span_ids)}]" if continues else "")
        cells.append(NO_LABEL if label == OUTSIDE else _escape_text(label[2:]) + suffix)
        suffix = suffix if continues else ""
    return cells


def _unescape_text(text: str) -> str:
    return ESCAPED_TEXT.sub(r"\1", text) if "\\" in text else text


def _escape_text(text: str) -> str:
    return RESERVED_TEXT.sub(r"\\\g<0>", text)
