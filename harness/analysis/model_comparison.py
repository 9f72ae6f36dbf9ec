"""Compare a study's models under each method, as its methods are compared under each model."""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.aggregation import group_by, list_distinct
from harness.analysis.config import Comparison, ReportConfig
from harness.analysis.summary import CountsGetter, Summarizer, SummaryRow
from harness.analysis.tables.comparisons import build_comparison_tables
from harness.analysis.tables.table import Table
from harness.study.cell_record import CellRecord


def compare_models(
    records: Sequence[CellRecord], claim: str, get_counts: CountsGetter
) -> tuple[list[SummaryRow], list[Table]]:
    """Compare each model with the first, by swapping `model` and `method` to reuse `Summarizer`."""
    models = list_distinct(records, "model")
    if len(models) < 2:
        return [], []
    baseline, *others = models
    config = ReportConfig(models, [Comparison(model, baseline) for model in others], claim)
    swapped = [
        replace(record, model=record.label, method=record.model, variant="")
        for group in group_by(records, "task label size ways").values()
        if baseline in (group_models := list_distinct(group, "model")) and len(group_models) > 1
        for record in group
    ]
    rows = Summarizer(swapped, config, get_counts).build_rows()
    tables = list(build_comparison_tables(rows, swapped, config))
    return [row._replace(model=row.method, method=row.model) for row in rows], tables
