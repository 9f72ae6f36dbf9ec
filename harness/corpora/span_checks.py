"""Require that a span task has span labels in every file, so that F1 never becomes accuracy."""

from collections.abc import Sequence

from harness.corpora.sentences import Document
from harness.errors import UserError
from harness.evaluation.tasks import NER_TASK


def find_span_errors(documents: Sequence[Document], task_name: str) -> list[str]:
    """Return a message for each of `documents` whose labels break the spans of `task_name`."""
    if not (span_document := next((d for d in documents if task_name in d.span_tasks), None)):
        return []
    errors = []
    for document in documents:
        if not (label := dict(document.non_span_labels).get(task_name)):
            continue
        reason, advice = "", "correct it to O or to a label such as B-PER"
        if label.rpartition(" ")[2].strip("'").isdecimal() and document.layout.list_columns:
            advice = f"name the integers with `label_names` or --label-names {task_name}=A,B,..."
        elif task_name != NER_TASK and task_name not in document.span_tasks:
            reason = f" in {span_document.path}"
            advice = f"if plain types mark spans, give `spans: {{{task_name}: true}}`"
        if task_name != NER_TASK:
            advice += f"; to allow any label, give `spans: {{{task_name}: false}}`"
        errors.append(f"{label} is no span label, but {task_name} has spans{reason}; {advice}")
    return errors


def check_span_labels(documents: Sequence[Document], task_name: str) -> None:
    if errors := find_span_errors(documents, task_name):
        raise UserError(*errors)
