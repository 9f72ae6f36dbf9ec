"""A study's report: its tables, its figures, and an HTML page that contains them all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from harness.analysis.aggregation import (
    UNKNOWN_GROUP,
    count_distinct,
    filter_finished,
    group_by,
    list_distinct,
)
from harness.analysis.config import ReportConfig
from harness.analysis.csv_files import render_cells_csv, render_summary_csv
from harness.analysis.formats.latex import render_latex
from harness.analysis.formats.markdown import render_markdown
from harness.analysis.model_comparison import compare_models
from harness.analysis.naming import format_size
from harness.analysis.span_types import SpanCountsGetter, SpanTypeReport
from harness.analysis.summary import CountsGetter, Summarizer
from harness.analysis.tables.comparisons import build_comparison_tables
from harness.analysis.tables.systems import build_few_shot_tables, build_language_tables
from harness.analysis.tables.table import Table
from harness.evaluation.metrics import ACCURACY
from harness.study.cell_record import BREAKDOWNS, CellRecord
from harness.tracking.manifest import Manifest

ReportFiles = Iterator[tuple[str, str | bytes]]  # paths in the output directory, and contents


@dataclass(frozen=True)
class Provenance:
    """What `report.html` shows about a study besides its results."""

    manifest: Manifest
    progress: str
    environment: Mapping[str, Mapping[str, str]]  # formatted run counts, by tag and value
    skipped_cells: Mapping[str, Sequence[str]]  # corpus names, by the description of the cells


class Report:
    """The report on `records`, which are all planned cells, finished or not.

    The constructor builds the summary tables. The rest is slower, and waits for `render_files`.
    """

    def __init__(
        self,
        records: Sequence[CellRecord],
        config: ReportConfig,
        get_counts: CountsGetter,
        get_span_counts: SpanCountsGetter = lambda _: {},
    ) -> None:
        self._get_span_counts = get_span_counts
        self.records = records = _normalize_records(records)
        self.config = config = _match_published_languages(config, records)
        self.finished_records = filter_finished(records)
        self.summarizer = Summarizer(self.finished_records, config, get_counts)
        self.rows = self.summarizer.build_rows()
        system_tables = [
            *build_few_shot_tables(records, config),
            *(build_language_tables(records, config) if config.by_language else ()),
        ]
        # Only a table with a baseline repeats a score column. One without adds nothing to those.
        self.tables = system_tables + [
            table
            for table in build_comparison_tables(self.rows, records, config)
            if not system_tables or table.repeated_column_count > table.name_column_count
        ]
        self.model_rows, self.model_tables = compare_models(records, config.claim, get_counts)

    @property
    def metrics(self) -> dict[str, float]:
        """The macro-averages and their differences, by MLflow metric name."""
        metrics = {}
        for row in self.rows:
            name = f"{row.task}/{row.model}/{format_size(row.size, row.ways)}/{row.method}"
            metrics[f"{row.metric}/{name}"] = row.score
            if row.baseline:
                metrics[f"delta/{name} vs {row.baseline}"] = row.delta
        return metrics

    def render_files(self, provenance: Provenance) -> ReportFiles:
        # matplotlib and jinja2 are slow to import.
        from harness.analysis.figures import render_figures
        from harness.analysis.formats.html import render_html

        yield "tables/cells.csv", render_cells_csv(self.finished_records)
        yield from _render_table_files("summary", render_summary_csv(self.rows), self.tables)
        if self.model_tables:
            yield from _render_table_files(
                "models", render_summary_csv(self.model_rows), self.model_tables
            )

        rows_by_field, breakdown_tables = {}, {}
        for breakdown in BREAKDOWNS:
            rows = self.summarizer.build_rows(breakdown.field)
            tables = list(build_comparison_tables(rows, self.records, self.config, breakdown))
            csv_text = render_summary_csv(rows, breakdown.name)
            yield from _render_table_files(f"by-{breakdown.name}", csv_text, tables)
            rows_by_field[breakdown.field], breakdown_tables[breakdown.name] = rows, tables
        span_types = SpanTypeReport(self.finished_records, self._get_span_counts)
        if tables := list(span_types.build_tables()):
            yield from _render_table_files("by-label", span_types.render_csv(), tables)
            breakdown_tables["label"] = tables

        figure_rows = self.rows + rows_by_field["language"]
        figures = render_figures(self.finished_records, figure_rows, self.config)
        for figure in figures:
            yield f"figures/{figure.name}.pdf", figure.pdf
            yield f"figures/{figure.name}.png", figure.png

        by_corpus = group_by(self.records, "corpus")
        page = render_html(
            tables=self.tables + self.model_tables,
            breakdowns=breakdown_tables,
            figures=figures,
            splits={corpus: list_distinct(group, "split") for corpus, group in by_corpus.items()},
            **vars(provenance),
        )
        yield "report.html", page


def _normalize_records(records: Sequence[CellRecord]) -> list[CellRecord]:
    """Shorten each family, and give each task one primary metric, so that no table mixes metrics.

    A task whose corpora have different primary metrics is reported by accuracy.
    """
    families = {family: _shorten_family(family) for family in list_distinct(records, "family")}
    metrics = {
        task: group[0].primary_metric
        if count_distinct(group, "primary_metric") == 1
        else ACCURACY.name
        for task, group in group_by(records, "task").items()
    }
    return [
        replace(record, family=families[record.family], primary_metric=metrics[record.task])
        for record in records
    ]


def _shorten_family(family: str) -> str:
    """Return the top level of `family`, or the branch for Indo-European, which is too large."""
    return family.removeprefix("Indo-European/").partition("/")[0] or UNKNOWN_GROUP


def _match_published_languages(config: ReportConfig, records: Sequence[CellRecord]) -> ReportConfig:
    """Give published scores the spelling of each language in `records`, ignoring case."""
    spellings = {language.casefold(): language for language in list_distinct(records, "language")}
    published = [
        score._replace(language=spellings.get(score.language.casefold(), score.language))
        for score in config.published
    ]
    return replace(config, published=published)


def _render_table_files(stem: str, csv_text: str, tables: list[Table]) -> ReportFiles:
    yield f"tables/{stem}.csv", csv_text
    yield f"tables/{stem}.tex", render_latex(tables)
    yield f"tables/{stem}.md", "\n".join(map(render_markdown, tables))
