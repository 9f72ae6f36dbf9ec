"""Forest plots: each language's difference from the baseline, above that of the macro-average."""

import math
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from harness.analysis.aggregation import group_by, list_distinct
from harness.analysis.config import ReportConfig
from harness.analysis.figures.canvas import COLORS, Plot, create_panels, wrap_label
from harness.analysis.naming import format_size, format_task, get_size_sort_key
from harness.analysis.significance import ALPHA
from harness.analysis.summary import SummaryRow
from harness.analysis.tables.captions import describe_tests
from harness.analysis.tables.table import partition_evenly
from harness.study.cell_record import CellRecord

TARGET_PLOT_COUNT = 4  # forest plots are slow to draw
MAX_PANELS = 5
OVERALL_LABEL = "Macro-average"


def plot_forests(
    records: Sequence[CellRecord], rows: Sequence[SummaryRow], config: ReportConfig
) -> Iterator[Plot]:
    """Yield all plots of each size, from the smallest, until there are `TARGET_PLOT_COUNT`."""
    comparisons = group_by(rows, "task model size ways method baseline")
    by_size, plot_count = group_by(records, "size ways"), 0
    for size, ways in sorted(by_size, key=get_size_sort_key):
        for (task, model), model_records in group_by(by_size[size, ways], "task model").items():
            title = f"{format_task(task)}, {model}, N = {format_size(size, ways)}"
            for group in config.group_comparisons(model_records):
                keys = [(task, model, size, ways, m, group.baseline) for m in group.methods]
                columns = [comparisons[key] for key in keys if key in comparisons]
                if group.baseline and any(column[0].language_count > 1 for column in columns):
                    for part in partition_evenly([1] * len(columns), MAX_PANELS):
                        yield _plot_forest(title, [columns[i] for i in part], model_records)
                        plot_count += 1
        if plot_count >= TARGET_PLOT_COUNT:
            return


def _plot_forest(title: str, columns: list[list[SummaryRow]], records: list[CellRecord]) -> Plot:
    """Draw a panel for each method in `columns`, with the languages sorted by mean difference."""
    rows = [row for column in columns for row in column]
    language_rows = [row for row in rows if row.group]
    mean_deltas = {
        language: sum(row.delta for row in group) / len(group)
        for language, group in group_by(language_rows, "group").items()
    }
    languages = sorted(mean_deltas, key=mean_deltas.__getitem__)
    y_by_group = {"": -0.5} | {language: y for y, language in enumerate(languages, 1)}

    figure, panels = create_panels(
        len(columns), MAX_PANELS, panel_height=0.14 * (len(languages) + 2), margin_height=1.1
    )
    for axes, column in zip(panels, columns, strict=True):
        _draw_panel(axes, column, y_by_group)
        y_limits = -1.5, len(languages) + 0.8
        axes.set(yticks=[], ylim=y_limits, title=wrap_label(column[0].method, 16))
        if axes is not panels[0]:
            axes.sharex(panels[0])
    panels[0].autoscale(axis="x")
    names = [wrap_label(name, 24).replace("\n", " ") or OVERALL_LABEL for name in y_by_group]
    panels[0].set_yticks(list(y_by_group.values()), names)
    baseline = rows[0].baseline
    line_length = 44 if len(panels) == 1 else 90
    figure.suptitle(wrap_label(title, line_length), fontsize=8)
    x_label = wrap_label(f"Difference from {baseline} (points)", line_length)
    legend = "Filled: significant after Holm's correction"
    legend += ". Cross: untested" * any(math.isnan(row.p) for row in rows)
    figure.supxlabel(f"{x_label}\n{wrap_label(legend, line_length)}", fontsize=8)

    tested = {"Languages": language_rows, OVERALL_LABEL: [row for row in rows if not row.group]}
    tests = " ".join(
        f"{name}: {' '.join(describe_tests(group, records)).removeprefix('*: ')}"
        for name, group in tested.items()
    )
    caption = (
        f"{title}: the difference of {', '.join(list_distinct(rows, 'method'))} from {baseline},"
        f" with uncorrected 95% intervals. {tests}"
    )
    return Plot(f"forest {title} {baseline}", caption, figure)


def _draw_panel(axes: Axes, rows: list[SummaryRow], y_by_group: dict[str, float]) -> None:
    axes.axvline(0, color="0.5", linewidth=0.6)
    grid_ys = list(y_by_group.values())
    axes.hlines(grid_ys, 0, 1, colors="0.93", lw=0.5, transform=axes.get_yaxis_transform())
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    series = group_by(rows, lambda row: (bool(row.group), math.isnan(row.p)))
    for (is_language, is_untested), points in series.items():
        color, marker = (COLORS[0], "o") if is_language else (COLORS[1], "D")
        xs, ys = [row.delta for row in points], [y_by_group[row.group] for row in points]
        if is_untested:  # a hollow marker would mean that a test was not significant
            axes.scatter(xs, ys, s=14, c=color, marker="x", linewidths=1, zorder=3)
            continue
        lows, highs = [row.ci_low for row in points], [row.ci_high for row in points]
        axes.hlines(ys, lows, highs, colors=color, linewidth=1)
        face_colors = [color if row.p_holm <= ALPHA else "white" for row in points]
        axes.scatter(xs, ys, s=14, c=face_colors, marker=marker, ec=color, zorder=3)
