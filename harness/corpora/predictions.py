"""Write predicted labels into a test set or a text stream, in the format that was read."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.corpora.formats import parquet, webanno
from harness.corpora.formats.blocks import format_sentence
from harness.corpora.formats.source import Source, read_tables
from harness.corpora.formats.task_names import PREDICTION_PREFIX, find_named_tasks
from harness.corpora.formats.writer import LabelWriter, OutputColumn, split_raw_lines
from harness.corpora.layout import CONLLU_NAMES, ColumnReference, Layout
from harness.corpora.sentences import Words
from harness.corpora.stream import read_batches
from harness.corpora.trees import RELATION_TASK
from harness.errors import UserError
from harness.evaluation.labels import PARSE_SEPARATOR
from harness.evaluation.tasks import PARSE_TASK

FILE_SUFFIXES = {"conllu": ".conllu", "csv": ".csv", "jsonl": ".jsonl", "parquet": ".parquet"}

TagFunction = Callable[[Sequence[Words]], list[list[str]]]


def build_test_layout(layout: Layout, task_name: str) -> dict[str, Any]:
    """Return the JSON-serializable argument of `insert_predictions` for the task `task_name`."""
    stored = layout.to_dict() | {"column": layout.tasks.get(task_name)}
    # Each cell stores it, so the fields that the writer does not use are left out.
    unused_keys = ["tasks", "keys", "deferred_tasks"]
    if layout.format == "conllu":
        unused_keys += ["word_column", "word_id_column"]
    optional = {
        "key": layout.keys.get(task_name),
        "relation_column": layout.tasks.get(RELATION_TASK) if task_name == PARSE_TASK else None,
        "task": task_name if layout.label_names else None,
        "label_columns": layout.tasks if layout.label_names else None,
    }
    stored = {key: value for key, value in stored.items() if key not in unused_keys}
    return stored | {key: value for key, value in optional.items() if value is not None}


def insert_predictions(
    test_source: str, test_layout: Mapping[str, Any], labels: Iterable[str]
) -> tuple[str, str | bytes]:
    """Return a file suffix, and `test_source` with the task's column replaced by `labels`.

    `test_layout` is the result of `build_test_layout`.
    """
    fields = dict(test_layout)
    position, key = fields.pop("column"), fields.pop("key", "")
    relation_column, task_name = fields.pop("relation_column", None), fields.pop("task", "")
    layout = Layout(tasks=fields.pop("label_columns", {}), **fields)
    columns = [OutputColumn(position, key, label_names=layout.label_names.get(task_name, ()))]
    columns += [] if relation_column is None else [OutputColumn(relation_column)]

    writer, lines = LabelWriter(layout, columns), list(split_raw_lines([test_source], layout))
    remaining_labels = iter(labels)
    for table in read_tables([test_source], Path("the test set"), layout):
        if indices := [table.block.first_line - 1 + index for index in table.line_indices]:
            sentence_labels = list(itertools.islice(remaining_labels, len(indices)))
            writer.write_sentence(lines, indices, sentence_labels)
    if next(remaining_labels, None) is not None:
        raise ValueError("there are more labels than words in test_source")
    if layout.format != "parquet":
        return _get_suffix(layout), "".join(lines)
    names = {layout.names[layout.tasks[task]]: n for task, n in layout.label_names.items()}
    return _get_suffix(layout), parquet.convert_json_lines("".join(lines), names)


def resolve_output_columns(
    task_name: str, source: Source, requested: ColumnReference | None
) -> list[OutputColumn]:
    """Return the `requested` column, or else the task's in CoNLL-U, or else a new last column.

    `parse` also has a column for the relation, which follows the requested one.
    """
    layout, path = source.layout, source.path
    if layout.format == "text" and requested:
        raise UserError(f"{path} has a sentence on each line, so --column does not apply")
    task_names = [task_name, RELATION_TASK] if task_name == PARSE_TASK else [task_name]
    is_conllu = layout.format == "conllu" or layout.names == CONLLU_NAMES
    key, positions = "", [layout.width + offset for offset in range(len(task_names))]
    if requested and not (requested == layout.width + 1 and not is_conllu):
        try:
            position, key = layout.find_column(requested, task_name)
        except UserError as error:
            raise UserError(f"--column {requested}: {path} {error}") from None
        positions = [position + offset for offset in range(len(task_names))]
    elif is_conllu:
        if not set(task_names) <= (named_tasks := find_named_tasks(layout)).keys():
            raise UserError(
                f"CoNLL-U has no column for {task_name}; choose one, such as --column 10,"
                f" or a key, such as --column MISC.{task_name}"
            )
        positions = [named_tasks[name] for name in task_names]
    elif layout.format == "word/tag" and not requested:
        positions = [position - 1 for position in positions]
    if {layout.word_column, layout.word_id_column, *layout.sentence_id_columns} & set(positions):
        raise UserError(f"--column {requested}: labels would replace the words or their numbers")
    if positions[-1] >= layout.width:
        if is_conllu:
            raise UserError(f"--column {requested}: {path} has {layout.width} columns")
        if layout.format == "webanno" and webanno.has_relation_layers(source.header):
            raise UserError(f"{path}: no column can follow a relation layer; give --column")
    return [
        OutputColumn(position, key, PREDICTION_PREFIX + name)
        for position, name in zip(positions, task_names, strict=True)
    ]


def tag_stream(source: Source, tag: TagFunction, columns: list[OutputColumn]) -> Iterator[bytes]:
    """Yield the content of `source` with labels in `columns`. Plain text becomes columns."""
    layout = source.layout
    if layout.format == "text":
        for batch in read_batches(source):
            labels = tag(batch.sentences)
            if len(columns) > 1:
                labels = [[label.replace(PARSE_SEPARATOR, "\t", 1) for label in s] for s in labels]
            yield "".join(map(format_sentence, batch.raw_sentences, labels, strict=True)).encode()
    elif layout.format == "parquet":  # its index is at the end, so it is written at once
        names = [[*layout.names, c.new_name][min(c.position, layout.width)] for c in columns]
        yield parquet.replace_columns(source.path, names, _tag_lines(source, tag, columns))
    else:
        yield from map(str.encode, _tag_lines(source, tag, columns))


def _tag_lines(source: Source, tag: TagFunction, columns: list[OutputColumn]) -> Iterator[str]:
    source.chunks, raw_chunks = itertools.tee(source.chunks)
    raw_lines = split_raw_lines(raw_chunks, source.layout)
    writer = LabelWriter(source.layout, columns)
    first_line = 1  # the line number of `lines[0]`
    for batch in read_batches(source):
        lines = list(itertools.islice(raw_lines, batch.line_numbers[-1] + 1 - first_line))
        if first_line == 1:
            writer.write_header(lines)
        indices, start = [line_number - first_line for line_number in batch.line_numbers], 0
        for words, labels in zip(batch.sentences, tag(batch.sentences), strict=True):
            writer.write_sentence(lines, indices[start : start + len(words)], labels)
            start += len(words)
        yield "".join(lines)
        first_line += len(lines)
    yield "".join(raw_lines)


def _get_suffix(layout: Layout) -> str:
    if layout.format in ("tabs", "webanno") or layout.delimiter == "\t":
        return ".tsv"
    return FILE_SUFFIXES.get(layout.format, ".txt")
