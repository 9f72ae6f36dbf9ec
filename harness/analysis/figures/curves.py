"""Learning curves: scores against the amount of training data."""

import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.analysis.aggregation import (
    compute_macro_average,
    compute_seed_deviation,
    count_distinct,
    group_by,
    list_distinct,
)
from harness.analysis.config import ReportConfig
from harness.analysis.figures.canvas import (
    COLUMN_INCHES,
    Plot,
    create_panels,
    get_line_style,
    wrap_label,
)
from harness.analysis.naming import format_task
from harness.evaluation.metrics import METRICS
from harness.formatting import format_count
from harness.study.cell_record import CellRecord

MAX_TICKS, MAX_PANELS = 5, 24
LEGEND_LINE_LENGTH = 40
ERROR_BAR_NOTE = "Bars: the standard deviation over seeds."


def plot_size_curves(records: Sequence[CellRecord], config: ReportConfig) -> Iterator[Plot]:
    """Yield Figure 2 of Bjerva et al. (2019), over all languages and with a panel per family."""
    sized = (record for record in records if record.size != "all")
    for (task, model, ways), group in group_by(sized, "task model ways").items():
        curves = [
            curve
            for label, curve in group_by(group, "label").items()
            if not config.is_control(label) and count_distinct(curve, "size") > 1
        ]
        selected = select_common_cells([record for curve in curves for record in curve])
        if count_distinct(selected, "size") < 2:
            continue
        name = f"{format_task(task)}, {model}" + (f", {ways}-way" if ways else "")
        labels = list_distinct(selected, "label")
        methods = [method for method in config.methods if method in labels]
        languages = ", ".join(list_distinct(selected, "language"))
        caption = (
            f"{name}: the score against the number of training sentences. Every point of a panel"
            f" covers the same corpora and seeds, in {languages}. {ERROR_BAR_NOTE}"
        )
        yield Plot(f"size {name}", caption, _draw_size_figure({name: selected}, methods))
        if len(families := group_by(selected, "family")) > 1:
            order = sorted(families, key=lambda f: (-count_distinct(families[f], "language"), f))
            largest = {family: families[family] for family in order[:MAX_PANELS]}
            yield Plot(f"size by family {name}", caption, _draw_size_figure(largest, methods))


def select_common_cells(records: Sequence[CellRecord]) -> list[CellRecord]:
    """Keep the `records` whose pairing key occurs at every point (a method at a size).

    A point that would remove half of the keys or more is dropped instead.
    """
    points = sorted(group_by(records, "label size").values(), key=len, reverse=True)
    selected, keys = list[CellRecord](), {record.pairing_key for record in records}
    for point in points:
        common_keys = keys.intersection(record.pairing_key for record in point)
        if 2 * len(common_keys) > len(points[0]):
            selected += point
            keys = common_keys
    return [record for record in selected if record.pairing_key in keys]


def _draw_size_figure(groups: Mapping[str, list[CellRecord]], methods: list[str]) -> Figure:
    """Draw a panel for each of `groups`, with a curve for each of `methods`."""
    is_wide = len(groups) > 1
    figure, panels = create_panels(
        len(groups),
        max_columns=4,
        panel_height=1.45 if is_wide else 2,
        margin_height=_measure_legend_height(methods, is_wide),
    )
    for axes, (name, records) in zip(panels, groups.items(), strict=True):
        curves = group_by(records, "label")
        for index, method in enumerate(methods):
            _draw_curve(axes, group_by(curves[method], "size"), index)
        sizes = sorted(list_distinct(records, "size"))
        ticks = sizes[:: math.ceil(len(sizes) / MAX_TICKS)]
        languages = format_count(count_distinct(records, "language"), "language")
        axes.set(xscale="log", title=f"{wrap_label(name, 22 if is_wide else 40)}\n({languages})")
        axes.set_xticks(
            ticks, [f"{size / 1000:g}k" if size >= 1000 else str(size) for size in ticks]
        )
        axes.minorticks_off()
    _add_labels(figure, panels, methods, "Training sentences", records[0].primary_metric)
    return figure


def plot_source_size_curves(records: Sequence[CellRecord]) -> Iterator[Plot]:
    """Yield the scores against the size of one source, with a panel per target.

    These are Figures 5.3 and 5.4 of the meta-learning chapter (docs/citing.md).
    """
    groups = group_by(records, "corpus task size ways").values()
    targets = [group for group in groups if any(r.source_size for r in group)][:MAX_PANELS]
    if not targets:
        return
    names = list(dict.fromkeys(_format_system(record) for target in targets for record in target))
    figure, panels = create_panels(
        len(targets),
        max_columns=3,
        panel_height=2,
        margin_height=_measure_legend_height(names, is_wide=len(targets) > 1),
    )
    for axes, target in zip(panels, targets, strict=True):
        points = group_by(target, "label").values()
        common_keys = set.intersection(*({r.pairing_key for r in point} for point in points))
        selected = (record for record in target if record.pairing_key in common_keys)
        for name, curve in group_by(selected, _format_system).items():
            index = names.index(name)
            if curve[0].source_size:
                _draw_curve(axes, group_by(curve, "source_size"), index)
            else:
                axes.axhline(compute_macro_average(curve), **get_line_style(index, dashed=True))
        first = target[0]
        title = f"{first.corpus}, {format_task(first.task)}, N = {first.size}"
        axes.set_title(wrap_label(title, 36))
    dashed_names = {_format_system(r) for target in targets for r in target if not r.source_size}
    _add_labels(
        figure, panels, names, "Sentences of the source", first.primary_metric, dashed_names
    )
    caption = (
        "Each target's score against the size of one source. Dashed lines do not depend on it."
    )
    yield Plot("source size", f"{caption} {ERROR_BAR_NOTE}", figure)


def _format_system(record: CellRecord) -> str:
    """Name the curve of `record`, without the source size at the end of its variant."""
    label = re.sub(r" \d+\)$", ")", record.label) if record.source_size else record.label
    return f"{record.model}, {label}"


def _draw_curve(axes: Axes, points: Mapping[int, list[CellRecord]], style_index: int) -> None:
    xs = sorted(points)
    scores = [compute_macro_average(points[x]) for x in xs]
    deviations = [compute_seed_deviation(points[x]) for x in xs]
    lows = [score - sd for score, sd in zip(scores, deviations, strict=True)]
    highs = [score + sd for score, sd in zip(scores, deviations, strict=True)]
    style = get_line_style(style_index)
    axes.plot(xs, scores, **style)
    axes.vlines(xs, lows, highs, colors=style["color"], linewidth=0.8)


def _count_legend_columns(names: Sequence[str], is_wide: bool) -> int:
    capacity = 96 if is_wide else 46  # in characters
    lengths = [6 + min(len(name), LEGEND_LINE_LENGTH) for name in names]
    return len(names) if sum(lengths) <= capacity else capacity // max(lengths)


def _measure_legend_height(names: Sequence[str], is_wide: bool) -> float:
    row_count = math.ceil(len(names) / _count_legend_columns(names, is_wide))
    lines_per_row = min(math.ceil(max(map(len, names)) / LEGEND_LINE_LENGTH), 3)
    return 0.4 + 0.17 * row_count * lines_per_row


def _add_labels(
    figure: Figure,
    panels: list[Axes],
    names: Sequence[str],
    x_label: str,
    metric_name: str,
    dashed_names: Container[str] = (),
) -> None:
    """Label the axes of `figure`, and add a legend of the curves' `names`."""
    is_wide, y_label = figure.get_figwidth() > COLUMN_INCHES, METRICS[metric_name].description
    if is_wide:
        figure.supxlabel(x_label, fontsize=8)
        figure.supylabel(y_label, fontsize=8)
    else:
        panels[0].set(xlabel=x_label, ylabel=y_label)
    figure.legend(
        [Line2D([], [], **get_line_style(i, name in dashed_names)) for i, name in enumerate(names)],
        [wrap_label(name, LEGEND_LINE_LENGTH) for name in names],
        loc="outside upper center",
        ncols=_count_legend_columns(names, is_wide),
        columnspacing=1.2,
    )
