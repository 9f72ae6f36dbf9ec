"""Decode spans from labels as conlleval does, and as seqeval does by default.

A label can be spelled `B-PER`, `B_PER`, `PER-B` or `PER_B`. A plain `PER` is `I-PER`.
"""

import re
from collections.abc import Sequence, Set
from functools import lru_cache

from harness.evaluation.labels import NO_LABEL

OUTSIDE = "O"
OUTSIDE_LABELS = frozenset({OUTSIDE, "-", NO_LABEL})
# The prefixes are those of the BIOES, BILOU and BMES schemes.
SPAN_LABEL = re.compile(r"[BIESLUM]-[^-].*|[BI]")
PREFIXED_LABEL = re.compile(r"([BIESLUM])[-_]([^-_].*)")
SUFFIXED_LABEL = re.compile(r"(.*[^-_])[-_]([BIESLUM])")
CONTINUING_PREFIXES = "IMEL"  # extend the open span, if it has the same type
NON_FINAL_PREFIXES = "BIM"  # leave the span open

type Span = tuple[str, int, int]  # the type, the first word index and the last word index


def is_outside(label: str) -> bool:
    return label in OUTSIDE_LABELS


def is_marked_span_label(label: str) -> bool:
    """Return whether `label` has a prefix or a suffix such as `B`, in any spelling."""
    patterns = SPAN_LABEL, PREFIXED_LABEL, SUFFIXED_LABEL
    return any(pattern.fullmatch(label) for pattern in patterns)


def is_span_scheme(label_set: Set[str]) -> bool:
    """Return whether every label is `O` or like `B-PER`, and not all of those are a bare `I`."""
    span_labels = label_set - OUTSIDE_LABELS
    if not span_labels - {"I"}:
        return False
    # Part-of-speech tags such as `N_S` resemble the other spellings, but have no `O`.
    has_outside = not label_set.isdisjoint(OUTSIDE_LABELS - {NO_LABEL})
    return all(map(is_marked_span_label if has_outside else SPAN_LABEL.fullmatch, span_labels))


@lru_cache(maxsize=2**14)
def parse_span_label(label: str) -> tuple[str, str]:
    """Return the prefix and the type of `label`, which are `O` and empty outside a span."""
    if is_outside(label):
        return OUTSIDE, ""
    if SPAN_LABEL.fullmatch(label) or PREFIXED_LABEL.fullmatch(label):
        return label[0], label[2:]
    return (label[-1], label[:-2]) if SUFFIXED_LABEL.fullmatch(label) else ("I", label)


def decode_spans(labels: Sequence[str]) -> list[Span]:
    """Return the spans of one sentence in order. An ill-formed span counts like any other."""
    spans: list[Span] = []
    open_index = None  # of the word that can extend the last span
    for index, label in enumerate(labels):
        if label in OUTSIDE_LABELS:
            continue
        prefix, span_type = parse_span_label(label)
        can_continue = index == open_index and prefix in CONTINUING_PREFIXES
        if can_continue and span_type in (spans[-1][0], ""):  # a bare `I` continues any type
            spans[-1] = spans[-1][0], spans[-1][1], index
        else:
            spans.append((span_type, index, index))
        open_index = index + 1 if prefix in NON_FINAL_PREFIXES else None
    return spans


def mask_unlabeled_words(gold: Sequence[str], predicted: Sequence[str]) -> Sequence[str]:
    """Return `predicted` with `O` for each word that has no `gold` label."""
    if len(predicted) == len(gold) and NO_LABEL not in gold:
        return predicted
    pairs = zip(gold, predicted, strict=True)
    return [OUTSIDE if expected == NO_LABEL else label for expected, label in pairs]
