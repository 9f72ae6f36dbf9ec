"""Metrics as per-sentence counts, from which scores and significance tests are computed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from operator import eq
from typing import NamedTuple, override

from harness.evaluation.labels import NO_LABEL, PARSE_SEPARATOR, LabelSequences
from harness.evaluation.spans import decode_spans, mask_unlabeled_words

# The features that the official UD scorer compares.
UNIVERSAL_FEATURES = frozenset({
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
})  # fmt: skip


class SentenceCounts(NamedTuple):
    """One numerator and one denominator per sentence. A score is the ratio of their sums."""

    numerators: list[int]
    denominators: list[int]

    @property
    def score(self) -> float:
        """The score in percent, or 0 if there is nothing to score."""
        return 100 * sum(self.numerators) / max(sum(self.denominators), 1)


@dataclass(frozen=True)
class Metric(ABC):
    name: str  # stored in artifacts, MLflow metrics and cells.csv
    display_name: str
    description: str

    @abstractmethod
    def count(self, gold: LabelSequences, predicted: LabelSequences) -> SentenceCounts:
        """Compare `predicted` with `gold`. A word without a gold label is not scored."""

    def compute_score(self, gold: LabelSequences, predicted: LabelSequences) -> float:
        """Return the score in percent over all sentences."""
        return self.count(gold, predicted).score


class Accuracy(Metric):
    """Correct words over labeled words, as the official UD scorer counts them."""

    @override
    def count(self, gold: LabelSequences, predicted: LabelSequences) -> SentenceCounts:
        correct_counts, labeled_counts = [], []
        for gold_labels, predicted_labels in zip(gold, predicted, strict=True):
            if missing_count := gold_labels.count(NO_LABEL):
                pairs = zip(gold_labels, predicted_labels, strict=True)
                correct_count = sum(expected == label != NO_LABEL for expected, label in pairs)
            else:  # the usual case, and much faster
                correct_count = sum(map(eq, gold_labels, predicted_labels, strict=True))
            correct_counts.append(correct_count)
            labeled_counts.append(len(gold_labels) - missing_count)
        return SentenceCounts(correct_counts, labeled_counts)


@dataclass(frozen=True)
class PartialAccuracy(Accuracy):
    """Compares only the part of each label that `select_part` returns."""

    select_part: Callable[[str], str]

    @override
    def count(self, gold: LabelSequences, predicted: LabelSequences) -> SentenceCounts:
        return super().count(self._select_parts(gold), self._select_parts(predicted))

    def _select_parts(self, labels: LabelSequences) -> LabelSequences:
        return [tuple(map(self.select_part, sentence)) for sentence in labels]


class LemmaAccuracy(Accuracy):
    """Counts a word without a gold lemma as correct, as the official UD scorer does."""

    @override
    def count(self, gold: LabelSequences, predicted: LabelSequences) -> SentenceCounts:
        correct_counts = super().count(gold, predicted).numerators
        pairs = zip(correct_counts, gold, strict=True)
        numerators = [count + lemmas.count(NO_LABEL) for count, lemmas in pairs]
        return SentenceCounts(numerators, denominators=list(map(len, gold)))


class SpanF1(Metric):
    """Micro-averaged F1 of exactly matching spans: 2 * matched / (gold + predicted)."""

    @override
    def count(self, gold: LabelSequences, predicted: LabelSequences) -> SentenceCounts:
        counts = SentenceCounts([], [])
        for gold_labels, labels in zip(gold, predicted, strict=True):
            gold_spans = decode_spans(gold_labels)
            spans = decode_spans(mask_unlabeled_words(gold_labels, labels))
            counts.numerators.append(2 * len(set(gold_spans).intersection(spans)))
            counts.denominators.append(len(gold_spans) + len(spans))
        return counts


@lru_cache(maxsize=2**14)
def select_universal_features(label: str) -> str:
    if label == NO_LABEL:
        return label
    features = (item for item in label.split("|") if item.split("=")[0] in UNIVERSAL_FEATURES)
    return "|".join(sorted(features))


@lru_cache(maxsize=2**14)
def select_head(label: str) -> str:
    return label.partition(PARSE_SEPARATOR)[0]


@lru_cache(maxsize=2**14)
def select_head_and_relation(label: str) -> str:
    """Drop the subtype of the relation in `label`."""
    return PARSE_SEPARATOR.join(label.split(PARSE_SEPARATOR)[:2])


ACCURACY: Metric = Accuracy("accuracy", display_name="Accuracy", description="Test accuracy (%)")
SPAN_F1: Metric = SpanF1("f1", display_name="F1", description="Test span F1 (%)")
UAS: Metric = PartialAccuracy("uas", "UAS", "Test UAS (%)", select_head)
LAS: Metric = PartialAccuracy("las", "LAS", "Test LAS (%)", select_head_and_relation)
UFEATS: Metric = PartialAccuracy("ufeats", "UFeats", "Test UFeats (%)", select_universal_features)
LEMMAS: Metric = LemmaAccuracy("lemmas", "Lemma accuracy", "Test lemma accuracy (%)")

METRICS = {metric.name: metric for metric in (ACCURACY, SPAN_F1, UAS, LAS, UFEATS, LEMMAS)}
