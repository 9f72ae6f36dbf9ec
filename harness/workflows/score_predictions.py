"""Score any system's predictions against a gold file, without torch."""

import logging
from functools import partial
from operator import ne
from pathlib import Path
from typing import Any, NamedTuple

from harness.corpora.corpus import read_task_labels
from harness.corpora.formats.reader import read_document
from harness.corpora.layout import ColumnReference
from harness.corpora.sentences import ColumnSpec, Document
from harness.corpora.span_checks import check_span_labels
from harness.corpora.trees import RELATION_TASK, check_heads
from harness.errors import UserError, format_unknown_name_error
from harness.evaluation.scoring import Scores, compute_scores
from harness.evaluation.tasks import PARSE_TASK, TASKS, Task, as_span_task, get_task, infer_task
from harness.formatting import format_count

logger = logging.getLogger(__name__)

MAX_CHANGED_WORD_RATIO = 0.5  # some systems lower-case words, or replace digits


class ScoreResult(NamedTuple):
    task: Task
    scores: Scores
    sentence_count: int

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `harness score --json`. docs/tasks.md describes each key."""
        task, scores = self.task, self.scores
        result = {"task": task.name, "metric": task.primary_metric.name, **scores.values}
        result["sentences"] = self.sentence_count
        if not task.span_scheme:
            return result
        by_label = {
            span_type: {**counts.scores, "spans": counts.gold}
            for span_type, counts in scores.span_counts.items()
        }
        return {**result, "scheme": task.span_scheme.name, "by_label": by_label}


def score_predictions(
    gold_path: Path,
    predicted_path: Path,
    task_name: str,
    gold_columns: ColumnSpec,
    predicted_column: ColumnReference | None = None,
) -> ScoreResult:
    gold = _read_gold(gold_path, task_name, gold_columns)
    predicted_columns = gold_columns._replace(tasks=(), is_prediction=True)
    if predicted_column:
        predicted = _read_column(predicted_path, predicted_columns, task_name, predicted_column)
    else:
        predicted = _read_predictions(predicted_path, predicted_columns, task_name, gold)
    for document in gold, predicted:
        if task_name == PARSE_TASK and RELATION_TASK not in document.layout.tasks:
            raise UserError(f"{document.path}: no column is known to hold {RELATION_TASK}")
        for note in document.notes:
            logger.warning("%s", note)
    _check_alignment(gold, predicted)

    task = get_task(task_name)
    if task_name == PARSE_TASK:
        check_heads([gold, predicted])
    if task_name in gold.span_tasks:
        task = as_span_task(task)
    check_span_labels([gold, predicted], task_name)
    gold_labels, predicted_labels = (
        [read_task_labels(sentence, task) for sentence in document.sentences]
        for document in (gold, predicted)
    )
    task = infer_task(task, gold_labels)
    if not (scores := compute_scores(task, gold_labels, predicted_labels)).values:
        raise UserError(f"{gold_path}: no word has a {task_name} label")
    return ScoreResult(task, scores, len(gold.sentences))


def _read_gold(path: Path, task_name: str, column_spec: ColumnSpec) -> Document:
    document = read_document(path, column_spec)
    if task_name in document.layout.tasks:
        return document
    if len(columns := document.layout.label_columns) == 1:
        return _read_column(path, column_spec, task_name, columns[0] + 1)
    errors = [] if task_name in TASKS else [format_unknown_name_error("task", task_name, TASKS)]
    advice = f"give it with --column {task_name}=N"
    raise UserError(*errors, f"{path}: no column is known to hold {task_name}; {advice}")


def _read_predictions(
    path: Path, column_spec: ColumnSpec, task_name: str, gold: Document
) -> Document:
    """Read the last column that can hold the task, unless the layout of `gold` implies another."""
    document = read_document(path, column_spec)
    layout, gold_column = document.layout, gold.layout.tasks[task_name]
    column, key = layout.tasks.get(task_name), gold.layout.keys.get(task_name)
    gold_reference = f"{gold_column + 1}.{key}" if key else gold_column + 1
    read_column = partial(_read_column, path, column_spec, task_name)
    has_gold_format = layout.format == gold.layout.format
    if column != gold_column and has_gold_format and layout.width == gold.layout.width:
        # A column that the gold file has too, such as that of nested entities, is no prediction.
        is_shared = read_document(gold.path, column_spec).layout.tasks.get(task_name) == column
        if is_shared and not path.samefile(gold.path):
            return read_column(gold_reference)
    later_columns = [index for index in layout.label_columns if index > (column or 0)]
    later_names = {name for index, name in enumerate(layout.names) if index in later_columns}
    is_wider = len(layout.label_columns) > len(gold.layout.label_columns)
    has_new_column = later_columns and (is_wider or later_names - set(gold.layout.names))
    if has_new_column and layout.format != "conllu" and task_name != PARSE_TASK:
        # An added column, as `harness tag` writes it, can have labels of no known tag set.
        has_one_added = has_gold_format and layout.width == gold.layout.width + 1
        if has_one_added and _has_gold_labels(read_column(gold_reference), gold, task_name):
            return read_column(later_columns[-1] + 1)
        if column is not None and _has_gold_labels(document, gold, task_name):
            raise UserError(
                f"{path}: {layout.describe_column(column)} has exactly the gold labels, so another"
                " may hold the predictions; give --predicted-column N"
            )
    if column is not None:
        return document
    if len(layout.label_columns) == 1:
        return read_column(layout.label_columns[0] + 1)
    raise UserError(f"{path}: no column is known to hold {task_name}; give --predicted-column N")


def _has_gold_labels(document: Document, gold: Document, task_name: str) -> bool:
    pairs = zip(gold.sentences, document.sentences, strict=False)
    return all(expected.labels[task_name] == actual.labels[task_name] for expected, actual in pairs)


def _read_column(
    path: Path, column_spec: ColumnSpec, task_name: str, column: ColumnReference
) -> Document:
    return read_document(path, column_spec._replace(tasks=((task_name, column),)))


def _check_alignment(gold: Document, predicted: Document) -> None:
    """Require equal sentence lengths, and warn about words that differ."""
    word_count = changed_count = 0
    pairs = zip(gold.sentences, predicted.sentences, strict=False)
    for number, (expected, actual) in enumerate(pairs, start=1):
        if len(actual.words) != len(expected.words):
            raise UserError(
                f"{predicted.path}, sentence {number} ('{' '.join(actual.words):.40}'): has"
                f" {format_count(len(actual.words), 'word')}, but that of {gold.path} has"
                f" {len(expected.words):,}; both need the same tokenization"
            )
        word_count += len(expected.words)
        changed_count += sum(map(ne, expected.words, actual.words, strict=True))
    if len(predicted.sentences) != len(gold.sentences):
        raise UserError(
            f"{predicted.path} has {format_count(len(predicted.sentences), 'sentence')}, but"
            f" {gold.path} has {len(gold.sentences):,}"
        )
    message = f"{predicted.path}: {changed_count:,} of {word_count:,} words differ from {gold.path}"
    if changed_count > MAX_CHANGED_WORD_RATIO * word_count:
        raise UserError(f"{message}, so it seems to be another text")
    if changed_count:
        logger.warning("%s; labels are compared by position", message)
