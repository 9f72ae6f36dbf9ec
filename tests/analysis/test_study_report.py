"""The normalization of records, and the CSV files."""

from dataclasses import replace

from harness.analysis.csv_files import SUMMARY_HEADERS
from harness.analysis.summary import SummaryRow
from harness.analysis.tables.comparisons import build_comparison_tables
from harness.study.cell_record import Breakdown
from tests.support.records import build_record, build_test_report


def test_report_groups_by_top_level_family_or_indo_european_branch():
    families = ["Indo-European/Germanic/West", "Uralic/Finnic", "Basque", ""]
    records = [build_record(f"L{i}", "mtl", 50, family=name) for i, name in enumerate(families)]
    rows = build_test_report(records).summarizer.build_rows("family")
    assert [row.group for row in rows] == ["Germanic", "Uralic", "Basque", "Unknown"]


def test_breakdown_labels_an_empty_value_as_unknown():
    records = [build_record("A", "mtl", 50, sources="Hindi"), build_record("B", "mtl", 60)]
    report, breakdown = build_test_report(records), Breakdown("sources", "sources")
    rows = report.summarizer.build_rows(breakdown.field)
    assert [row.group for row in rows] == ["Hindi", "Unknown"]
    (table,) = build_comparison_tables(rows, report.records, report.config, breakdown)
    first_rows = [block[0] for block in table.blocks]
    assert [(row[0].text, row[-1].text) for row in first_rows] == [
        ("Hindi", "50.00"),
        ("Unknown", "60.00"),
    ]


def test_report_uses_accuracy_for_a_task_whose_corpora_have_different_metrics():
    def build_span_record(task):
        record = build_record("A", "mtl", None, task=task, primary_metric="f1")
        return replace(record, metrics={"accuracy": 90, "f1": 30})

    records = [build_span_record("spans"), build_span_record("mixed")]
    records.append(build_record("B", "mtl", 70, task="mixed"))
    rows = build_test_report(records).rows
    assert [(row.task, row.metric, row.score) for row in rows] == [
        ("spans", "f1", 30),
        ("mixed", "accuracy", 80),
    ]


def test_summary_csv_has_a_header_for_every_field():
    assert {*SUMMARY_HEADERS, "group"} == set(SummaryRow._fields)
