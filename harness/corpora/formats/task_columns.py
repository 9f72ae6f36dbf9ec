"""Convert the cells of a file's columns to the labels of its tasks, and check their spans."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.corpora.formats import conllu, parquet, webanno
from harness.corpora.formats.label_column import LabelColumn
from harness.corpora.formats.records import INTEGER
from harness.corpora.formats.task_names import (
    find_named_tasks,
    find_unmarked_labels,
    has_span_labels,
    infer_tasks,
)
from harness.corpora.layout import CONLLU_NAMES, Layout
from harness.corpora.sentences import ColumnSpec
from harness.errors import UserError
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.spans import OUTSIDE, is_marked_span_label
from harness.evaluation.tasks import FEATS_TASK, LEMMA_TASK, NER_TASK, PARSE_TASK, TASKS

DEFERRED_TASKS = (LEMMA_TASK, FEATS_TASK, PARSE_TASK)  # most studies need none of them
MISSPELLED_SPAN_LABEL = re.compile(r"[bi][-_.:/ ]\S+|[o0]", re.IGNORECASE)


@dataclass
class TaskLabels:
    layout: Layout  # with the columns, keys and label names of the tasks
    by_task: dict[str, LabelColumn] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    span_tasks: list[str] = field(default_factory=list)
    non_span_labels: dict[str, str] = field(default_factory=dict)  # by task: a file, line and label


class TaskColumns:
    """Selects the columns to read, and then assigns them to tasks."""

    def __init__(self, layout: Layout, column_spec: ColumnSpec) -> None:
        self.layout, self.column_spec = layout, column_spec
        self.tasks = layout.tasks
        self.unassigned = [] if self.tasks else layout.label_columns
        self.deferred_tasks: dict[str, int] = {}
        if layout.format == "conllu":
            named_tasks = find_named_tasks(layout)
            for task in DEFERRED_TASKS:
                if task in named_tasks and task not in layout.tasks:
                    self.deferred_tasks[task] = named_tasks.pop(task)
            self.tasks = named_tasks | layout.tasks
            self.unassigned = [
                i for i in self.unassigned if layout.names and layout.names[i] not in CONLLU_NAMES
            ]
        self.indices = sorted({*self.tasks.values(), *self.unassigned})

    def read_labels(self, columns: dict[int, LabelColumn], path: Path) -> TaskLabels:
        """Convert `columns`, which has the cells of each of `indices`."""
        layout = self.layout
        stored_names = parquet.read_label_names(path) if layout.format == "parquet" else {}
        names_by_column = {i: stored_names.get(layout.names[i]) for i in columns if stored_names}
        tasks = self._assign_tasks(columns, names_by_column) | self.tasks
        result = TaskLabels(
            replace(
                layout,
                tasks=tasks | self.deferred_tasks,
                deferred_tasks=list(self.deferred_tasks),
                keys=dict(layout.keys),
                label_names={},
            )
        )
        for task, index in tasks.items():
            column = columns[index]
            if column.normalizer.has_empty_cells and (task in TASKS or task in self.tasks):
                result.notes.append(
                    f"{path}: the empty cells of {column.description} are read as _"
                )
            is_span_task = dict(self.column_spec.spans).get(task)
            if task == NER_TASK or (is_span_task is None and task in TASKS):
                is_span_task = task == NER_TASK
            column = _extract_key(column, task, is_span_task, result)
            names = dict(self.column_spec.label_names).get(task) or names_by_column.get(index)
            if names and _has_integers(column):
                column, result.layout.label_names[task] = _name_labels(column, names), list(names)
            if layout.format == "webanno":
                column = _decode_webanno(column, as_spans=bool(is_span_task))
            if is_span_task is not False:
                column = _check_spans(column, task, bool(is_span_task), result)
            result.by_task[task] = column
        return result

    def _assign_tasks(
        self, columns: dict[int, LabelColumn], names_by_column: dict[int, list[str] | None]
    ) -> dict[str, int]:
        if not self.unassigned:
            return {}
        columns = {index: columns[index] for index in self.unassigned}
        for index, column in columns.items():
            if (names := names_by_column.get(index)) and _has_integers(column):
                columns[index] = _name_labels(column, names)
        counts = {index: column.counts for index, column in columns.items()}
        tasks = infer_tasks(self.layout, counts, self.column_spec.is_prediction)
        # The study's names for integer labels also say which task the only such column holds.
        missing = [task for task, _ in self.column_spec.label_names if task not in tasks]
        unnamed = [t for t, i in tasks.items() if t not in TASKS and _has_integers(columns[i])]
        if len(missing) == len(unnamed) == 1:
            tasks[missing[0]] = tasks.pop(unnamed[0])
        return tasks


def _extract_key(
    column: LabelColumn, task: str, is_span_task: bool | None, result: TaskLabels
) -> LabelColumn:
    """Return the values of the task's key, if `column` has KEY=VALUE pairs, or else `column`."""
    key = result.layout.keys.get(task)
    if not key and (is_span_task is False or not any("=" in cell for cell in column.counts)):
        return column
    fields = {cell: conllu.parse_field(cell) for cell in column.counts}
    if not key:  # the whole field would be no span label, so only one reading makes sense
        value_counts: dict[str, Counter[str]] = defaultdict(Counter)  # by key
        for cell, count in column.counts.items():
            for name, value in fields[cell].items():
                value_counts[name][value or NO_LABEL] += count
        keys = [
            name
            for name, counts in value_counts.items()
            if has_span_labels(counts) and any(value[1:] for value in counts)  # has types
        ]
        if len(keys) != 1:
            return column
        key = result.layout.keys[task] = keys.pop()
        path = column.line_index.path
        result.notes.append(f"{path}: {task} is read from the key '{key}' of {column.description}")
    return column.map_labels(lambda cell: fields[cell].get(key) or NO_LABEL)


def _has_integers(column: LabelColumn) -> bool:
    labels = column.counts.keys() - {NO_LABEL}
    return bool(labels) and all(map(INTEGER.fullmatch, labels))


def _name_labels(column: LabelColumn, names: Sequence[str]) -> LabelColumn:
    def get_name(label: str) -> str:
        if label == NO_LABEL or int(label) < 0:  # Hugging Face masks a word with -1 or -100
            return NO_LABEL
        if int(label) >= len(names):
            location = column.locate_label(label)
            raise UserError(f"{location}: the label {label} is beyond the {len(names)} label names")
        return names[int(label)]

    return column.map_labels(get_name)


def _decode_webanno(column: LabelColumn, as_spans: bool) -> LabelColumn:
    as_spans |= any(cell.endswith("]") and not cell.endswith("\\]") for cell in column.counts)
    sentences = [tuple(webanno.decode_labels(cells, as_spans)) for cells in column.sentences]
    return column.replace_sentences(sentences)


def _check_spans(
    column: LabelColumn, task: str, is_forced: bool, result: TaskLabels
) -> LabelColumn:
    """Record whether `task` has spans, and its first odd label. `is_forced` allows plain types."""
    counts, path = column.counts, column.line_index.path
    has_marked_spans = has_span_labels(counts)
    odd_labels = find_unmarked_labels(counts)
    if _has_integers(column):
        if result.layout.list_columns:
            hint = f"name them with `label_names` or --label-names {task}=A,B,..."
            result.notes.append(f"{path}: the labels of {column.description} are integers; {hint}")
    elif is_forced and not has_marked_spans:
        has_outside = OUTSIDE in counts or counts.most_common(1)[0][0] in (NO_LABEL, "-")
        if has_outside:  # so these are plain types, such as PER
            odd_labels = [label for label in odd_labels if MISSPELLED_SPAN_LABEL.fullmatch(label)]
            odd_labels += [label for label in counts if label[1:] and is_marked_span_label(label)]
    if odd_labels:
        label = odd_labels[0]
        result.non_span_labels[task] = f"{column.locate_label(label)}: '{label}'"
    if not (is_forced or has_marked_spans):
        return column
    result.span_tasks.append(task)
    has_types = any(label[1:] for label in counts) and not odd_labels
    if has_types and NO_LABEL in counts and not counts.keys() & {OUTSIDE, "-"}:
        # Otherwise no word would be outside a span, and no false span could be counted.
        if task not in result.layout.keys:
            result.notes.append(f"{path}: {column.description} has no O, so _ is read as O")
        return column.map_labels(lambda label: OUTSIDE if label == NO_LABEL else label)
    return column
