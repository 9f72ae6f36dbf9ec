"""Read the labels of the task `parse`, whose column has the heads. `deprel` has the relations."""

from collections.abc import Iterable

from harness.corpora.sentences import Document, Labels, Sentence
from harness.errors import UserError
from harness.evaluation.arcs import join_arcs, parse_heads
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.tasks import PARSE_TASK

RELATION_TASK = "deprel"


def read_arcs(sentence: Sentence) -> Labels:
    missing = (NO_LABEL,) * len(sentence.words)
    return join_arcs(*(sentence.labels.get(name, missing) for name in (PARSE_TASK, RELATION_TASK)))


def check_heads(documents: Iterable[Document]) -> None:
    """Raise `UserError` for the first HEAD in `documents` that is no valid word number."""
    for document in documents:
        for number, sentence in enumerate(document.sentences, start=1):
            try:
                parse_heads(sentence.labels.get(PARSE_TASK, ()))
            except UserError as error:
                location = f"{document.path}, sentence {number} ('{' '.join(sentence.words):.40}')"
                raise UserError(f"{location}: {error}") from None
