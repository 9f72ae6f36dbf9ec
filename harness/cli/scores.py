"""Print the scores of one system on one test set."""

from collections.abc import Mapping

from harness.cli.terminal import console, print_rows
from harness.evaluation.metrics import LEMMAS
from harness.evaluation.scoring import FLOOR, SCORE, SPAN_SCORE_NAMES, UNLABELLED_WORDS, SpanCounts
from harness.evaluation.tasks import Task
from harness.formatting import format_count


def print_scores(task: Task, scores: Mapping[str, float], test_description: str) -> None:
    """Print the primary metric of `task` first, then the other `scores` and any caveat."""
    primary = f"{task.primary_metric.display_name} {scores[SCORE]:.2f}"
    console.print(f"{primary} on {test_description}", soft_wrap=True)
    if task.span_scheme:
        console.print(
            f"Precision {scores['precision']:.2f}, recall {scores['recall']:.2f};"
            f" strict F1 ({task.span_scheme.name}) {scores['strict_f1']:.2f}",
            soft_wrap=True,
        )
    for metric in task.secondary_metrics:
        console.print(f"{metric.display_name} {scores[metric.name]:.2f}")
    if count := int(scores[UNLABELLED_WORDS]):
        effect = "counted as correct" if task.primary_metric == LEMMAS else "not scored"
        console.print(f"Without a gold label, and {effect}: {format_count(count, 'word')}")


def print_floor_warning(scores: Mapping[str, float]) -> None:
    if FLOOR in scores and scores[SCORE] <= scores[FLOOR]:
        console.print(
            "It does not beat majority, each word's most frequent training label, which scores"
            f" {scores[FLOOR]:.2f}",
            style="yellow",
            soft_wrap=True,
        )


def print_span_types(span_counts: Mapping[str, SpanCounts]) -> None:
    header = ["Label", "Spans", "P", "R", "F1", "Strict P", "Strict R", "Strict F1"]
    rows = (
        [span_type, f"{counts.gold:,}", *(f"{counts.scores[n]:.2f}" for n in SPAN_SCORE_NAMES)]
        for span_type, counts in span_counts.items()
    )
    console.print()
    print_rows(header, rows, name_column_count=1)
