"""Tables with a row per system (a model and a method).

They follow the tables of the meta-learning chapter (docs/citing.md).
"""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from harness.analysis.aggregation import (
    compute_macro_average,
    compute_standard_deviation,
    count_distinct,
    filter_finished,
    group_by,
    list_distinct,
)
from harness.analysis.config import PublishedScore, ReportConfig
from harness.analysis.naming import format_size, format_task, get_size_sort_key
from harness.analysis.tables import captions
from harness.analysis.tables.table import (
    BLANK,
    INCOMPLETE_MARK,
    MISSING,
    Entry,
    EntryRow,
    Table,
    build_published_entry,
    build_score_entry,
)
from harness.study.cell_record import CellRecord


class System(NamedTuple):
    model: str
    label: str  # of the method


class TableColumn(NamedTuple):
    records: list[CellRecord]
    published: list[PublishedScore]


def build_few_shot_tables(records: Sequence[CellRecord], config: ReportConfig) -> Iterator[Table]:
    """Yield each task's few-shot scores, with a column per number of ways and shots (Table 5.2)."""
    published = group_by(config.published, "task size ways language")
    for task, task_records in group_by((r for r in records if r.ways), "task").items():
        by_size = group_by(task_records, "size ways")
        columns = {
            format_size(size, ways): TableColumn(
                by_size[size, ways], published.get((task, str(size), ways, ""), [])
            )
            for size, ways in sorted(by_size, key=get_size_sort_key)
        }
        held_out = "; ".join(
            f"{ways}-way: {', '.join(sorted(list_distinct(group, 'language')))}"
            for ways, group in sorted(group_by(task_records, "ways").items())
        )
        seeds = captions.describe_seeds(task_records, group_field="task")
        description = (
            f"on the whole test sets of the held-out languages ({held_out}),"
            f" averaged over each seed's languages; {seeds}"
        )
        table = _build_table(f"{format_task(task)}, few-shot", columns, config, description)
        table.blocks.append(list(_build_language_count_rows(list(columns.values()))))
        yield table


def build_language_tables(records: Sequence[CellRecord], config: ReportConfig) -> Iterator[Table]:
    """Yield the scores of each task and size, with a column per target language (Table 5.3)."""
    published = group_by(config.published, "task size ways language")
    for (task, size, ways), size_records in group_by(records, "task size ways").items():
        columns = {
            language: TableColumn(group, published.get((task, str(size), ways, language), []))
            for language, group in group_by(size_records, "language").items()
        }
        title = f"{format_task(task)} in each language, N = {format_size(size, ways)}"
        description = f"with N training sentences; {captions.describe_seeds(size_records)}"
        yield _build_table(title, columns, config, description)


def _build_language_count_rows(columns: list[TableColumn]) -> Iterator[EntryRow]:
    def format_language_counts(column: TableColumn) -> Entry:
        seeds = group_by(filter_finished(column.records), "seed").values()
        return Entry(captions.format_range([count_distinct(s, "language") for s in seeds] or [0]))

    yield [Entry("Languages"), Entry("for each seed"), *map(format_language_counts, columns)]
    if any(column.published for column in columns):
        counts = [str(c.published[0].languages) if c.published else "" for c in columns]
        yield [Entry(text, style="published") for text in ("", "Published", *counts)]


def _build_table(
    title: str, columns: dict[str, TableColumn], config: ReportConfig, description: str
) -> Table:
    records = [record for column in columns.values() for record in column.records]
    models = list_distinct(records, "model")
    systems = sorted(
        map(System._make, group_by(records, "model label")),
        key=lambda system: (models.index(system.model), config.methods.index(system.label)),
    )
    entries = [_build_entries(filter_finished(column.records)) for column in columns.values()]
    published = [
        {(s.source, s.model, s.method): s for s in c.published if (s.model, s.method) in systems}
        for c in columns.values()
    ]
    sources = list_distinct((score for column in published for score in column.values()), "source")

    blocks = []
    for system in systems:
        rows = [[*map(Entry, system), *(column.get(system, MISSING) for column in entries)]]
        for source in sources:
            if any(scores := [column.get((source, *system)) for column in published]):
                label = Entry(captions.format_source_label(source, sources), style="published")
                rows.append([BLANK, label, *map(build_published_entry, scores)])
        blocks.append(rows)

    notes = [f"{description}."]
    measured_entries = [entry for block in blocks for entry in block[0]]
    if any(entry.style == "best" for entry in measured_entries):
        notes.append("Bold: our best on the same cells; this table tests nothing.")
    if any(INCOMPLETE_MARK in entry.marks for entry in measured_entries):
        notes.append("†: it lacks corpora or seeds that its column has.")
    notes += captions.describe_floor(measured_entries, records)
    if MISSING in measured_entries:
        notes.append("–: left out or unfinished.")
    return Table(
        title=title,
        header=["Model", "Method", *columns],
        blocks=blocks,
        caption=captions.build_caption(records, [*notes, *captions.describe_sources(sources)]),
        name_column_count=2,
        repeated_column_count=2,
    )


def _build_entries(records: list[CellRecord]) -> dict[tuple[str, str], Entry]:
    """Return the entries for the finished `records` of one column, by model and label."""
    by_system = group_by(records, "model label")
    complete_count = count_distinct(records, "pairing_key")
    seed_scores = {
        system: list(map(compute_macro_average, group_by(group, "seed").values()))
        for system, group in by_system.items()
    }
    complete_scores = {
        system: fmean(scores)
        for system, scores in seed_scores.items()
        if len(by_system[system]) == complete_count
    }
    return {
        system: build_score_entry(
            score=fmean(scores),
            sd=compute_standard_deviation(scores),
            complete=system in complete_scores,
            competing_scores=complete_scores.values(),
            fails_floor=any(record.fails_floor for record in by_system[system]),
        )
        for system, scores in seed_scores.items()
    }
