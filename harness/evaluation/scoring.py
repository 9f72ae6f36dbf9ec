"""All scores of one system's predictions on one test set."""

from collections import Counter
from typing import NamedTuple

from harness.evaluation.labels import LabelSequences
from harness.evaluation.metrics import ACCURACY, SentenceCounts
from harness.evaluation.span_schemes import SpanScheme
from harness.evaluation.spans import decode_spans, mask_unlabeled_words
from harness.evaluation.tasks import Task

# The keys of `Scores.values` and of a run's metrics, besides the names of the task's metrics.
SCORE, UNLABELLED_WORDS = "score", "unlabelled_words"
# Only a run has these, because they depend on the training data.
FLOOR = "floor"
UNSEEN_ACCURACY, UNSEEN_F1, UNSEEN_SPANS = "unseen_accuracy", "unseen_f1", "unseen_spans"


class SpanCounts(NamedTuple):
    """Numbers of spans, in seqeval's default mode and in its strict mode. Artifacts store them."""

    gold: int
    predicted: int
    matched: int
    strict_gold: int
    strict_predicted: int
    strict_matched: int

    @property
    def scores(self) -> dict[str, float]:
        """Precision, recall and F1 in both modes, in percent."""
        scores = {}
        for prefix, (gold, predicted, matched) in ("", self[:3]), ("strict_", self[3:]):
            scores[f"{prefix}precision"] = 100 * matched / max(predicted, 1)
            scores[f"{prefix}recall"] = 100 * matched / max(gold, 1)
            scores[f"{prefix}f1"] = 200 * matched / max(gold + predicted, 1)
        return scores


SPAN_SCORE_NAMES = tuple(SpanCounts(0, 0, 0, 0, 0, 0).scores)


class Scores(NamedTuple):
    values: dict[str, float]  # empty if no word has a gold label
    sentence_counts: dict[str, SentenceCounts]  # by metric name
    span_counts: dict[str, SpanCounts]  # by span type, in sorted order


def compute_scores(
    task: Task,
    gold: LabelSequences,
    predicted: LabelSequences,
    accuracy_counts: SentenceCounts | None = None,
) -> Scores:
    """Compare the `predicted` labels of `task` with `gold`. `accuracy_counts` saves one pass."""
    exact_counts = accuracy_counts or ACCURACY.count(gold, predicted)
    counts = {
        metric.name: exact_counts if metric == ACCURACY else metric.count(gold, predicted)
        for metric in task.metrics
    }
    counts[ACCURACY.name] = word_counts = counts[task.word_metric.name]
    labeled_count = sum(exact_counts.denominators)
    if not labeled_count:  # as in the test set of some silver taggers
        return Scores({}, counts, {})
    values = {name: metric_counts.score for name, metric_counts in counts.items()}
    values |= {
        SCORE: values[task.primary_metric.name],
        "correct": sum(word_counts.numerators),
        "words": sum(word_counts.denominators),
        UNLABELLED_WORDS: sum(map(len, gold)) - labeled_count,
    }
    if not task.span_scheme:
        return Scores(values, counts, {})
    span_counts = count_spans_by_type(task.span_scheme, gold, predicted)
    totals = (sum(row[i] for row in span_counts.values()) for i in range(len(SpanCounts._fields)))
    return Scores(values | SpanCounts._make(totals).scores, counts, span_counts)


def count_spans_by_type(
    scheme: SpanScheme, gold: LabelSequences, predicted: LabelSequences
) -> dict[str, SpanCounts]:
    types: list[list[str]] = [[] for _ in SpanCounts._fields]  # the type of each counted span
    for gold_labels, unmasked_labels in zip(gold, predicted, strict=True):
        labels = mask_unlabeled_words(gold_labels, unmasked_labels)
        gold_spans, spans = set(decode_spans(gold_labels)), set(decode_spans(labels))
        if not (gold_spans or spans):
            continue
        strict_gold = set(scheme.filter_strict(gold_labels, gold_spans))
        strict = set(scheme.filter_strict(labels, spans))
        fields = gold_spans, spans, gold_spans & spans, strict_gold, strict, strict_gold & strict
        for field_types, field_spans in zip(types, fields, strict=True):
            field_types += (span_type for span_type, _, _ in field_spans)
    counters = list(map(Counter[str], types))
    return {
        span_type: SpanCounts._make(counter[span_type] for counter in counters)
        for span_type in sorted(set[str]().union(*counters))
    }
