"""Precision, recall and F1 for each type of span: `tables/by-label.*`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.analysis.aggregation import (
    compute_macro_average,
    count_distinct,
    group_by,
    list_distinct,
)
from harness.analysis.formats.csv import render_csv
from harness.analysis.naming import format_size, format_task, get_size_sort_key
from harness.analysis.tables import captions
from harness.analysis.tables.table import BLANK, MISSING, Entry, Table
from harness.evaluation.scoring import SPAN_SCORE_NAMES, UNSEEN_SPANS, SpanCounts
from harness.study.cell_record import CellRecord

SpanCountsGetter = Callable[[str], Mapping[str, SpanCounts]]  # takes a job id
ROW_LABELS = {"f1": "F1", "precision": "Precision", "recall": "Recall"}
UNTYPED_LABEL = "_"  # seqeval's name for the type of a bare `B` or `I`


class SpanTypeReport:
    """The scores of the finished `records` that have counts by type."""

    def __init__(self, records: Sequence[CellRecord], get_span_counts: SpanCountsGetter) -> None:
        typed_records = [
            (
                span_type or UNTYPED_LABEL,
                replace(r, metrics={**counts.scores, "spans": counts.gold}),
            )
            for r in records
            if UNSEEN_SPANS in r.metrics  # avoids reading the artifacts of other tasks
            for span_type, counts in get_span_counts(r.job_id).items()
        ]
        # The records of each span type, by task, model, size and ways.
        self._conditions = {
            condition: {
                span_type: [record for _, record in pairs]
                for span_type, pairs in sorted(group_by(group, lambda pair: pair[0]).items())
            }
            for condition, group in group_by(typed_records, _get_condition).items()
        }
        self._records = group_by(records, "task model size ways")

    def render_csv(self) -> str:
        return render_csv(pd.DataFrame(self._iterate_rows()))

    def build_tables(self) -> Iterator[Table]:
        for (task, model), conditions in group_by(self._conditions, lambda key: key[:2]).items():
            for condition in sorted(conditions, key=lambda key: get_size_sort_key(key[2:])):
                size = format_size(*condition[2:])
                yield self._build_table(
                    f"{format_task(task)}, {model}, by label, N = {size}", condition
                )

    def _iterate_rows(self) -> Iterator[dict[str, Any]]:
        for (task, model, size, ways), by_type in self._conditions.items():
            for span_type, type_records in by_type.items():
                for method, records in group_by(type_records, "label").items():
                    yield {
                        "label": span_type,
                        "task": task,
                        "model": model,
                        "size": size,
                        "ways": ways,
                        "method": method,
                        "cells": len(records),
                        "languages": count_distinct(records, "language"),
                        "spans": _count_gold_spans(records),
                        **{name: compute_macro_average(records, name) for name in SPAN_SCORE_NAMES},
                    }

    def _build_table(self, title: str, condition: tuple[Any, ...]) -> Table:
        records = self._records[condition]
        methods, blocks = list_distinct(records, "label"), []
        for span_type, type_records in self._conditions[condition].items():
            columns = list(map(group_by(type_records, "label").get, methods))
            rows = [
                [BLANK, BLANK, Entry(label), *(_format_average(c, name) for c in columns)]
                for name, label in ROW_LABELS.items()
            ]
            rows[0][:2] = Entry(span_type), Entry(f"{_count_gold_spans(type_records):,}")
            blocks.append(rows)
        note = (
            "of each type, with N training sentences, averaged over the seeds, corpora and then"
            " languages that have a gold or predicted span of it. Spans: in all test sets."
        )
        return Table(
            title=title,
            header=["Label", "Spans", "", *methods],
            blocks=blocks,
            caption=captions.build_caption(records, [note]),
            name_column_count=3,
            repeated_column_count=3,
        )


def _get_condition(pair: tuple[str, CellRecord]) -> tuple[Any, ...]:
    _, record = pair
    return record.task, record.model, record.size, record.ways


def _count_gold_spans(records: Sequence[CellRecord]) -> int:
    by_test_set = {(r.corpus, r.test_set): r.metrics["spans"] for r in records}
    return int(sum(by_test_set.values()))


def _format_average(records: Sequence[CellRecord] | None, metric_name: str) -> Entry:
    return Entry(f"{compute_macro_average(records, metric_name):.2f}") if records else MISSING
