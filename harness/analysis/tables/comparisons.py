"""Tables with a column per method, like Table 1 of Bjerva et al. (2019), and their breakdowns."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from harness.analysis.aggregation import (
    count_distinct,
    filter_finished,
    group_by,
    group_by_breakdown,
    list_distinct,
)
from harness.analysis.config import ComparisonGroup, PublishedScore, ReportConfig
from harness.analysis.naming import format_size, format_task, get_size_sort_key
from harness.analysis.significance import ALPHA
from harness.analysis.summary import SummaryRow
from harness.analysis.tables import captions
from harness.analysis.tables.table import (
    BLANK,
    MISSING,
    Entry,
    EntryRow,
    Table,
    build_published_entry,
    build_score_entry,
)
from harness.evaluation.metrics import METRICS
from harness.evaluation.scoring import UNSEEN_ACCURACY, UNSEEN_F1, UNSEEN_SPANS
from harness.study.cell_record import Breakdown, CellRecord

NAME_COLUMN_COUNT = 3  # the section's name, its sample size, and the row's label
INTERVAL_LABEL = "95% CI"
PARTIAL_COUNTS_LABEL = "†Langs, cells"
PARTIAL_BASELINE_LABEL = "†Baseline"
UNSEEN_LABEL = "Unseen"
STRICT_LABEL = "Strict F1"
# The fields of `SummaryRow` that have a row in a summary table, if its task has them.
SECONDARY_LABELS = {
    "precision": "Precision",
    "recall": "Recall",
    "strict_f1": STRICT_LABEL,
    "uas": "UAS",
}
UNSEEN_DESCRIPTIONS = {
    UNSEEN_ACCURACY: "accuracy on word forms absent from the method's main-task training data",
    UNSEEN_F1: "F1 on spans whose words are no span in the method's main-task training data",
}


class TableSection(NamedTuple):
    """The data of one block of a table: one size, or one group of a breakdown."""

    name: str
    records: list[CellRecord]
    summaries: list[SummaryRow | None]  # one per method column
    published: list[PublishedScore]
    baseline: SummaryRow | None

    def is_complete(self, summary: SummaryRow) -> bool:
        """Return whether `summary` covers all cells of the baseline, or else of the section."""
        if not self.baseline:
            return summary.is_complete
        # The paired cells are a subset of the baseline's, so equal counts imply equal cells.
        return summary is self.baseline or (
            bool(summary.baseline) and summary.cell_count == self.baseline.cell_count
        )


def build_comparison_tables(
    rows: Sequence[SummaryRow],
    records: Sequence[CellRecord],
    config: ReportConfig,
    breakdown: Breakdown | None = None,
) -> Iterator[Table]:
    """Yield a table for each task, model and baseline, with a section per size.

    With a `breakdown`, yield a table for each size instead, with a section per group.
    """
    summaries = {(r.task, r.model, r.size, r.ways, r.group, r.method, r.baseline): r for r in rows}
    has_published = not breakdown or breakdown.field == "language"
    published = group_by(config.published if has_published else (), "task model size ways language")

    def build_section(name: str, cells: list[CellRecord], group: ComparisonGroup) -> TableSection:
        first, value = cells[0], name if breakdown else ""
        key = first.task, first.model, first.size, first.ways, value
        columns = [
            summaries.get((*key, method, group.baseline)) or summaries.get((*key, method, ""))
            for method in group.columns
        ]
        scores = published.get((first.task, first.model, str(first.size), first.ways, value), [])
        return TableSection(
            name=name,
            records=cells,
            summaries=columns,
            published=[score for score in scores if score.method in group.columns],
            baseline=columns[0] if group.baseline else None,
        )

    for (task, model), model_records in group_by(records, "task model").items():
        groups = list(config.group_comparisons(model_records))
        for group, by_size in zip(groups, _select_sizes(model_records, groups), strict=True):
            title = f"{format_task(task)}, {model}"
            if group.baseline and group != groups[0]:
                title += f"{': controls' * group.has_controls} against {group.baseline}"
            if breakdown:
                for size, size_records in by_size.items():
                    by_value = sorted(group_by_breakdown(size_records, breakdown.field).items())
                    sections = [
                        build_section(str(value), cells, group) for value, cells in by_value
                    ]
                    size_title = f"{title}, by {breakdown.name}, N = {size}"
                    yield _build_table(size_title, group, sections, breakdown)
            elif by_size:
                sections = [build_section(size, cells, group) for size, cells in by_size.items()]
                yield _build_table(title, group, sections, breakdown=None)


def _select_sizes(
    records: list[CellRecord], groups: list[ComparisonGroup]
) -> Iterator[dict[str, list[CellRecord]]]:
    """Yield the `records` of each of `groups`, by formatted size.

    A size without a comparison is omitted, unless it has a score that no earlier group shows.
    """
    shown = set[tuple[str, str]]()
    for group in groups:
        columns, selected = set(group.columns), {}
        by_size = group_by((record for record in records if record.label in columns), "size ways")
        for key in sorted(by_size, key=get_size_sort_key):
            size, labels = format_size(*key), list_distinct(by_size[key], "label")
            scores = {(size, label) for label in labels}
            if (group.baseline in labels and len(labels) > 1) or scores - shown:
                selected[size] = by_size[key]
            shown |= scores
        yield selected


def _build_table(
    title: str, group: ComparisonGroup, sections: list[TableSection], breakdown: Breakdown | None
) -> Table:
    counts_cells = bool(breakdown and breakdown.single_language)
    sources = list_distinct((score for s in sections for score in s.published), "source")
    records = [record for section in sections for record in section.records]
    unseen_field = None if breakdown else _select_unseen_field(records)
    blocks = []
    for section in sections:
        rows = [[BLANK, BLANK, *row] for row in _build_rows(section, unseen_field)]
        rows[0][:2] = Entry(section.name), Entry(_format_sample_size(section, counts_cells))
        for source, scores in group_by(section.published, "source").items():
            by_method = {score.method: score for score in scores}
            names = [
                "" if breakdown else str(scores[0].languages),
                captions.format_source_label(source, sources),
            ]
            entries = (
                build_published_entry(by_method.get(m), group.baseline) for m in group.columns
            )
            rows.append([BLANK, *(Entry(name, style="published") for name in names), *entries])
        blocks.append(rows)
    header = [
        breakdown.name.title() if breakdown else "N",
        "Cells" if counts_cells else "Langs",
        "",
    ]
    table = Table(
        title=title,
        header=header + group.columns,
        blocks=blocks,
        caption="",
        name_column_count=NAME_COLUMN_COUNT,
        repeated_column_count=NAME_COLUMN_COUNT + bool(group.baseline),
    )
    notes = [
        *_describe_averaging(sections, records, breakdown),
        *_describe_entries(table, group.baseline, sections, records),
        *captions.describe_sources(sources),
    ]
    return table._replace(caption=captions.build_caption(records, notes))


def _select_unseen_field(records: list[CellRecord]) -> str:
    has_spans = any(UNSEEN_SPANS in record.metrics for record in records)
    return UNSEEN_F1 if has_spans else UNSEEN_ACCURACY


def _format_sample_size(section: TableSection, counts_cells: bool) -> str:
    """Format the number of cells or languages, and the planned number if that differs."""
    unit = "pairing_key" if counts_cells else "language"
    if section.baseline:
        count = section.baseline.cell_count if counts_cells else section.baseline.language_count
    else:
        count = count_distinct(filter_finished(section.records), unit)
    planned_count = count_distinct(section.records, unit)
    return str(count) if count == planned_count else f"{count} of {planned_count}"


def _build_rows(section: TableSection, unseen_field: str | None) -> Iterator[EntryRow]:
    """Yield the row of scores of `section`, and each further row that is not empty.

    Without `unseen_field`, the rows of secondary scores are omitted.
    """
    competing_scores = [s.score for s in section.summaries if s and section.is_complete(s)]

    def format_score(summary: SummaryRow) -> Entry:
        is_complete = section.is_complete(summary)
        fails_floor = summary.floor_failure_count > 0
        return build_score_entry(
            summary.score, summary.sd, is_complete, competing_scores, fails_floor
        )

    def format_partial_counts(summary: SummaryRow) -> Entry:
        text = f"{summary.language_count}, {summary.cell_count}"
        return BLANK if section.is_complete(summary) else Entry(text)

    def format_partial_baseline(summary: SummaryRow) -> Entry:
        return BLANK if section.is_complete(summary) else _format_number(summary.baseline_score)

    def build_row(
        label: str, format_entry: Callable[[SummaryRow], Entry], small: bool = False
    ) -> Iterator[EntryRow]:
        entries = [format_entry(summary) if summary else BLANK for summary in section.summaries]
        if any(entry.text for entry in entries):
            entries = [Entry(label), *entries]
            yield [entry._replace(style="small") for entry in entries] if small else entries

    metric = METRICS[section.records[0].primary_metric]
    scores = (format_score(summary) if summary else MISSING for summary in section.summaries)
    yield [Entry(metric.display_name), *scores]
    yield from build_row("Δ", _format_delta)
    yield from build_row(INTERVAL_LABEL, _format_interval, small=True)
    yield from build_row(PARTIAL_COUNTS_LABEL, format_partial_counts, small=True)
    yield from build_row(PARTIAL_BASELINE_LABEL, format_partial_baseline, small=True)
    if unseen_field:
        for field, label in (SECONDARY_LABELS | {unseen_field: UNSEEN_LABEL}).items():
            yield from build_row(label, partial(_format_field, field))


def _format_field(field: str, summary: SummaryRow) -> Entry:
    return _format_number(getattr(summary, field))


def _format_number(value: float) -> Entry:
    return BLANK if math.isnan(value) else Entry(f"{value:.2f}")


def _format_delta(summary: SummaryRow) -> Entry:
    if not summary.baseline:
        return BLANK
    return Entry(f"{summary.delta:+z.2f}", marks="*" if summary.p_holm <= ALPHA else "")


def _format_interval(summary: SummaryRow) -> Entry:
    if math.isnan(summary.ci_low):
        return BLANK
    return Entry(f"[{summary.ci_low:z.2f}, {summary.ci_high:z.2f}]")


def _describe_averaging(
    sections: list[TableSection], records: list[CellRecord], breakdown: Breakdown | None
) -> Iterator[str]:
    corpus_count, language_count = (count_distinct(records, key) for key in ("corpus", "language"))
    steps = []
    if corpus_count > language_count and not (breakdown and breakdown.field == "corpus"):
        steps.append("each language's corpora")
    if language_count > 1 and not (breakdown and breakdown.single_language):
        steps.append("languages")
    averaging = f", averaged over {', then '.join(steps)}" if steps else ""
    summaries = (summary for section in sections for summary in section.summaries if summary)
    has_deviations = any(not math.isnan(summary.sd) for summary in summaries)
    seeds = captions.describe_seeds(records, has_deviations)
    yield f"with N training sentences{averaging}; {seeds}."
    if not breakdown and len({frozenset(list_distinct(s.records, "corpus")) for s in sections}) > 1:
        yield "The sizes cover different corpora, so compare within a size."


def _describe_entries(
    table: Table, baseline: str, sections: list[TableSection], records: list[CellRecord]
) -> Iterator[str]:
    """Yield a sentence for each style, mark and row label that occurs in `table`."""
    entries = [entry for row in table.rows for entry in row]
    labels = {row[NAME_COLUMN_COUNT - 1].text for row in table.rows}
    if any(entry.style == "best" for entry in entries):
        yield "Bold: the best on the same cells."
    if compared := [s for section in sections for s in section.summaries if s and s.baseline]:
        interval = ", with its uncorrected interval" if INTERVAL_LABEL in labels else ""
        yield f"Δ: the difference from {baseline}{interval}."
        yield from captions.describe_tests(compared, records)
    if PARTIAL_COUNTS_LABEL in labels:
        suffix = "; Δ and †Baseline use those same cells" * (PARTIAL_BASELINE_LABEL in labels)
        yield f"†: it covers only some of its row's cells, counted below it{suffix}."
    yield from captions.describe_floor(entries, records)
    if MISSING in entries:
        yield f"–: {'it or its baseline is ' * bool(baseline)}left out or unfinished."
    if STRICT_LABEL in labels:
        yield f"{STRICT_LABEL}: of well-formed spans only, as in seqeval's strict mode."
    if UNSEEN_LABEL in labels:
        yield f"{UNSEEN_LABEL}: {UNSEEN_DESCRIPTIONS[_select_unseen_field(records)]}."
