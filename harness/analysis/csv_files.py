"""The CSV files of a report. Their column names are a documented format."""

from collections.abc import Sequence

import pandas as pd

from harness.analysis.formats.csv import render_csv
from harness.analysis.summary import AVERAGED_METRICS, SummaryRow
from harness.evaluation.scoring import UNLABELLED_WORDS, UNSEEN_SPANS
from harness.study.cell_record import CSV_COLUMNS, CellRecord

# MLflow stores every metric as a float.
INTEGER_METRIC_COLUMNS = [
    "correct",
    "words",
    "unseen_words",
    "epochs_trained",
    UNSEEN_SPANS,
    UNLABELLED_WORDS,
]
# The header of each field of `SummaryRow`, in column order.
SUMMARY_HEADERS = {
    "task": "task",
    "model": "model",
    "size": "size",
    "method": "method",
    "language_count": "languages",
    "score": "accuracy",
    "delta": "delta",
    "ci_low": "ci_low",
    "ci_high": "ci_high",
    "p": "p",
    "p_holm": "p_holm",
    "test": "test",
    "baseline": "baseline",
    "baseline_score": "baseline_accuracy",
    "corpus_count": "corpora",
    "cell_count": "cells",
    "is_complete": "complete",
    "smallest_p_holm": "smallest_p_holm",
    "ways": "ways",
    "metric": "metric",
    "seed_count": "seeds",
    "sd": "sd",
    "unseen_accuracy": "unseen_accuracy",
    "comparison_count": "comparisons",
    **{name: name for name in AVERAGED_METRICS},
    "floor_failure_count": "cells_at_floor",
}


def render_cells_csv(records: Sequence[CellRecord]) -> str:
    frame = pd.DataFrame([record.to_csv_row() for record in records], columns=CSV_COLUMNS)
    return render_csv(frame.astype(dict.fromkeys(INTEGER_METRIC_COLUMNS, "Int64")))


def render_summary_csv(rows: Sequence[SummaryRow], group_header: str = "") -> str:
    """Render `rows`. If `group_header` is given, their groups are a first column of that name."""
    headers = ({"group": group_header} if group_header else {}) | SUMMARY_HEADERS
    frame = pd.DataFrame(rows, columns=SummaryRow._fields)
    return render_csv(frame[list(headers)].rename(columns=headers))
