"""Read a labeled corpus file."""

from pathlib import Path

from harness.corpora.formats import pmb
from harness.corpora.formats.blocks import BLANK_WORD, CellNormalizer, wrap_read_errors
from harness.corpora.formats.conllu import build_sentences
from harness.corpora.formats.detection import has_quoted_cells
from harness.corpora.formats.label_column import LabelColumn, LineIndex
from harness.corpora.formats.patterns import TEXT_NAME, WORD_NAME, normalize_name
from harness.corpora.formats.source import Source, open_chunks
from harness.corpora.formats.task_columns import TaskColumns
from harness.corpora.layout import Layout
from harness.corpora.sentences import ColumnSpec, Document, Words
from harness.errors import UserError
from harness.formatting import format_count

DEFAULT_COLUMN_SPEC = ColumnSpec()
MIN_SENTENCES_FOR_LENGTH_NOTE = 20
MAX_PLAUSIBLE_SENTENCE_WORDS = 200


def read_document(path: Path, column_spec: ColumnSpec = DEFAULT_COLUMN_SPEC) -> Document:
    with wrap_read_errors(path):
        if path.is_dir() or pmb.is_release(path):
            return pmb.read_release(path)
        with open_chunks(path) as chunks:
            return _parse_document(Source(chunks, path, column_spec), column_spec)


def _parse_document(source: Source, column_spec: ColumnSpec) -> Document:
    path, layout = source.path, source.layout
    line_index = LineIndex(path)
    task_columns = TaskColumns(layout, column_spec)
    columns = {index: LabelColumn(index, layout, line_index) for index in task_columns.indices}
    normalizer = CellNormalizer.for_words(layout)
    words: list[Words] = []
    texts: list[str] = []
    skipped_texts: list[str] = []
    readers = [(layout.word_column, normalizer.read_column, words)]
    readers += [
        (i, column.normalizer.read_column, column.sentences) for i, column in columns.items()
    ]
    for table in source.read_tables():
        # Document markers join the next sentence's text, so predictions align with the file.
        skipped_texts.append(table.block.text)
        if table.line_indices:
            texts.append("".join(skipped_texts))
            skipped_texts.clear()
            line_index.add_sentence(table)
            for index, read_column, sentences in readers:
                sentences.append(read_column(table, index))
    if not words:
        raise UserError(f"{path}, line 1: the file holds no sentences")

    labels = task_columns.read_labels(columns, path)
    label_columns = {task: column.sentences for task, column in labels.by_task.items()}
    notes = _describe_layout(layout, path) + labels.notes
    if normalizer.has_empty_cells:
        location, count = line_index.locate_value(words, BLANK_WORD)
        if count > sum(map(len, words)) / 2:
            column = layout.describe_column(layout.word_column)
            raise UserError(f"{location}: most words in {column} are blank; check `word_column`")
        notes.append(f"{location}: a blank word is read as a space ({count:,} in the file)")
    if layout.format == "tabs" and has_quoted_cells(quoted := [w for w in normalizer if '"' in w]):
        notes.append(
            f"{path}: quotes are read as part of a word, as in {quoted[0]}, because no cell near"
            " the top is quoted; if a spreadsheet added them, save the file as CSV"
        )
    if len(words) >= MIN_SENTENCES_FOR_LENGTH_NOTE and max(map(len, words)) == 1:
        notes.append(f"{path}: every sentence has one word; is there a blank line after each word?")
    if len(words) == 1 and len(words[0]) > MAX_PLAUSIBLE_SENTENCE_WORDS:
        notes.append(f"{path}: is one sentence, as it has neither blank lines nor sentence ids")
    return Document(
        path,
        labels.layout,
        build_sentences(words, label_columns, texts, labels.layout),
        first_line=line_index.get_line_number(0, 0),
        notes=tuple(notes),
        header=source.header,
        span_tasks=tuple(labels.span_tasks),
        non_span_labels=tuple(labels.non_span_labels.items()),
    )


def _describe_layout(layout: Layout, path: Path) -> list[str]:
    """Return a note for each part of `layout` that drops text which might have been data."""
    notes = []
    names = list(map(normalize_name, layout.names))
    line_count = layout.header_line_count
    # Unlike `token`, `text` is also a common first word.
    has_word_name = any(map(WORD_NAME.fullmatch, names)) or (
        layout.list_columns and any(map(TEXT_NAME.fullmatch, names))
    )
    if line_count and not names:
        notes.append(f"{path}: skipped {format_count(line_count, 'line')} at the top as a title")
    elif line_count and not has_word_name:
        notes.append(f"{path}, line {line_count}: read as a header: {', '.join(layout.names)}")
    if layout.word_prefix:
        notes.append(f"{path}: removed the prefix '{layout.word_prefix}' from every word")
    return notes
