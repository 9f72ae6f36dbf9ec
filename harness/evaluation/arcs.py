"""The labels of the task `parse`: a word's HEAD and DEPREL, such as `3:nsubj` or `0:root`."""

from collections.abc import Sequence
from typing import override

from harness.errors import UserError
from harness.evaluation.encodings import LabelEncoding
from harness.evaluation.labels import NO_LABEL, PARSE_SEPARATOR

ROOT_RELATION = "root"
NO_RELATION = ""  # the class of a word that has a HEAD, and the DEPREL `_`


class ArcEncoding(LabelEncoding):
    """The classes are the relations. A network predicts each word's head beside its class."""

    @override
    def encode_labels(self, words: Sequence[str], labels: Sequence[str]) -> Sequence[str]:
        return [label if label == NO_LABEL else _get_relation_class(label) for label in labels]

    @override
    def decode_classes(self, words: Sequence[str], classes: Sequence[str]) -> Sequence[str]:
        """Return the relations, which `join_arcs` completes."""
        return [NO_LABEL if name == NO_RELATION else name for name in classes]


ARCS = ArcEncoding("arcs")


def join_arcs(heads: Sequence[str], relations: Sequence[str]) -> tuple[str, ...]:
    """Return the labels for the columns HEAD and DEPREL. A word without a head has no label."""
    return tuple(
        NO_LABEL if head == NO_LABEL else head + PARSE_SEPARATOR + relation
        for head, relation in zip(heads, relations, strict=True)
    )


def parse_heads(labels: Sequence[str]) -> list[int]:
    """Return the 1-based HEAD in each of a sentence's `labels`; 0 for the root and for `_`."""
    heads = []
    for number, label in enumerate(labels, start=1):
        text = "0" if label == NO_LABEL else label.partition(PARSE_SEPARATOR)[0]
        head = int(text) if text.isdecimal() and len(text) < 10 else -1
        if not 0 <= head <= len(labels) or head == number or text != str(head):
            raise UserError(
                f"word {number} has the HEAD '{text}', but a HEAD must be _, 0 or the number of"
                f" another word in its sentence, from 1 to {len(labels)}"
            )
        heads.append(head)
    return heads


def is_root_relation(relation: str) -> bool:
    return relation.partition(PARSE_SEPARATOR)[0].lower() == ROOT_RELATION


def _get_relation_class(label: str) -> str:
    relation = label.partition(PARSE_SEPARATOR)[2]
    return NO_RELATION if relation == NO_LABEL else relation
