"""The tagging schemes of spans: which label may follow which, and which spans are well formed."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import override

from harness.evaluation.encodings import LabelEncoding
from harness.evaluation.labels import LabelSequences
from harness.evaluation.spans import OUTSIDE, Span, decode_spans, is_outside, parse_span_label


@dataclass(frozen=True)
class SpanScheme(LabelEncoding):
    """The fields are sets of prefixes. A sentence boundary counts as `O`."""

    prefixes: str
    dependent_prefixes: str = ""  # valid only after one of `open_prefixes` of the same type
    open_prefixes: str = ""
    unfinished_prefixes: str = ""  # valid only before one of `next_prefixes` of the same type
    next_prefixes: str = ""

    @override
    def complete_classes(self, classes: Set[str]) -> Set[str]:
        return classes if any(map(is_outside, classes)) else classes | {OUTSIDE}

    def covers_labels(self, labels: Iterable[str]) -> bool:
        return all(_get_prefix(label) in self.prefixes + OUTSIDE for label in labels)

    def allows_transition(self, previous: str, label: str) -> bool:
        previous_prefix, previous_type = parse_span_label(previous)
        prefix, span_type = parse_span_label(label)
        return self.allows_prefixes(previous_prefix, prefix, span_type in (previous_type, ""))

    def allows_prefixes(self, previous_prefix: str, prefix: str, is_same_type: bool) -> bool:
        if prefix in self.dependent_prefixes and not (
            is_same_type and previous_prefix in self.open_prefixes
        ):
            return False
        if previous_prefix in self.unfinished_prefixes:
            return is_same_type and prefix in self.next_prefixes
        return prefix in self.prefixes + OUTSIDE

    def filter_strict(self, labels: Sequence[str], spans: Iterable[Span]) -> Iterator[Span]:
        """Yield those of the `spans` of `labels` that count in seqeval's strict mode."""
        for span_type, first, last in spans:
            is_started = _get_prefix(labels[first]) not in self.dependent_prefixes
            if is_started and _get_prefix(labels[last]) not in self.unfinished_prefixes:
                yield span_type, first, last


class IOB1Scheme(SpanScheme):
    """`B` only separates two adjacent spans of one type."""

    @override
    def filter_strict(self, labels: Sequence[str], spans: Iterable[Span]) -> Iterator[Span]:
        padded = (*labels, OUTSIDE)  # so that index -1 is a boundary too
        for span_type, first, last in spans:
            start = first + (not self.allows_transition(padded[first - 1], labels[first]))
            # seqeval also drops a lone `B` before an invalid `B`.
            pair = padded[last : last + 2]
            is_dropped = pair[0] != pair[1] and set(map(_get_prefix, pair)) == {"B"}
            if start <= last and not is_dropped:
                yield span_type, start, last


class IOE1Scheme(SpanScheme):
    """`E` only separates two adjacent spans of one type."""

    @override
    def filter_strict(self, labels: Sequence[str], spans: Iterable[Span]) -> Iterator[Span]:
        padded = (*labels, OUTSIDE)
        return (span for span in spans if self.allows_transition(*padded[span[2] : span[2] + 2]))


IOB1 = IOB1Scheme("IOB1", "BI", dependent_prefixes="B", open_prefixes="BI")
IOB2 = SpanScheme("IOB2", "BI", dependent_prefixes="I", open_prefixes="BI")
IOE1 = IOE1Scheme("IOE1", "IE", unfinished_prefixes="E", next_prefixes="IE")
IOE2 = SpanScheme("IOE2", "IE", unfinished_prefixes="I", next_prefixes="IE")
IOBES = SpanScheme("IOBES", "BIES", "IE", "BI", "BI", "IE")
BILOU = SpanScheme("BILOU", "BILU", "IL", "BI", "BI", "IL")
BMES = SpanScheme("BMES", "BMES", "ME", "BM", "BM", "ME")
MIXED = SpanScheme("mixed", "BIESLUM")  # labels of several schemes, with no constraint
SPAN_SCHEMES = (IOB2, IOB1, IOBES, BILOU, BMES, IOE2, IOE1, MIXED)


def _get_prefix(label: str) -> str:
    return parse_span_label(label)[0]


def infer_scheme(labels: LabelSequences) -> SpanScheme:
    """Return the first scheme in which the most spans of `labels` are well formed."""
    label_set = set[str]().union(*labels)
    schemes = [scheme for scheme in SPAN_SCHEMES if scheme.covers_labels(label_set)]
    spans = list(map(decode_spans, labels))
    span_count = sum(map(len, spans))

    def count_well_formed(scheme: SpanScheme) -> int:
        strict = map(set, map(scheme.filter_strict, labels, spans, strict=True))
        return sum(map(len, map(set.intersection, strict, spans, strict=True)))

    counts = {scheme: count_well_formed(scheme) for scheme in schemes if scheme != MIXED}
    best = max(counts, key=counts.__getitem__, default=MIXED)
    # Constraints that most gold spans violate would make them impossible to predict.
    return best if 2 * counts.get(best, 0) >= span_count else MIXED
