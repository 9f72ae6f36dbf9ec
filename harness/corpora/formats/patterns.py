"""The column names, labels and ids by which the structure of a file is recognized."""

import re
from collections.abc import Iterable
from functools import lru_cache

from harness.evaluation.spans import OUTSIDE, is_marked_span_label

DOCUMENT_MARKER = "-DOCSTART-"
WORD = re.compile(r"(?:\S+|(?<=\d)[\u00a0\u202f](?=\d))+")  # a number can contain no-break spaces
COMPOUND_TAG_TOKEN = re.compile(r"(.+?)_((?:[A-Z]++_)*+[^_]+)")  # a word and a tag such as N_NN
WORD_ID = re.compile(r"\d+([-.]\d+)*")
RANGE_OR_EMPTY_NODE_ID = re.compile(r"\d+[-.]\d+")
UPOS_LABEL = re.compile(  # CONJ is the name of CCONJ in UD 1
    "ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X"
)

# These match the result of `normalize_name`.
WORD_NAME = re.compile(r"(word|token|form|wordform|tok|char|character)s?( (form|text|list))?")
TEXT_NAME = re.compile(r"(text|sentence)s?")
LABEL_NAME = re.compile(
    r"(.* )?([ux]?pos|ner?|\w*tag|label|entity|entitie|chunk|bio|iob2?|deprel|lemma|feat)s?( .*)?"
)
WORD_ID_NAME = re.compile(r"(word|token|tok) ?(id|idx|index|no|nr|num|number|#)|position")
SENTENCE_ID_NAME = re.compile(
    r"(sentence|sent|doc|document|utterance|tweet) ?(id|idx|index|no|nr|num|number|#)?|s ?id"
)
ID_NAME = re.compile(r"id|idx|index|no|#")


def normalize_name(name: str) -> str:
    """Lowercase the column `name`, and replace its punctuation with spaces."""
    return " ".join(re.findall(r"[^\W_]+|#", name.lower()))


@lru_cache(maxsize=2**12)
def is_span_cell(cell: str) -> bool:
    return cell == OUTSIDE or is_marked_span_label(cell)


@lru_cache(maxsize=2**12)
def is_standard_label(cell: str) -> bool:
    """Return whether `cell` is a span label or a universal part-of-speech tag."""
    # A sentence can start like a span label, as `E-mail me` does.
    return (is_span_cell(cell) and " " not in cell) or bool(UPOS_LABEL.fullmatch(cell))


def compute_share(values: Iterable[object]) -> float:
    """Return the share of `values` that are true, or 0 if there are none."""
    flags = list(map(bool, values))
    return sum(flags) / max(len(flags), 1)
