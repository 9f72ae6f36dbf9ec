"""Figures at the widths of an ACL page. Import this lazily: matplotlib is slow to import."""

import io
import warnings
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from matplotlib import style
from matplotlib.layout_engine import ConstrainedLayoutEngine

from harness.analysis.config import ReportConfig
from harness.analysis.figures.canvas import STYLE
from harness.analysis.figures.curves import plot_size_curves, plot_source_size_curves
from harness.analysis.figures.forest import plot_forests
from harness.analysis.naming import SlugGenerator
from harness.analysis.summary import SummaryRow
from harness.study.cell_record import CellRecord


class RenderedFigure(NamedTuple):
    name: str
    caption: str
    width_inches: float
    pdf: bytes
    png: bytes


def render_figures(
    records: Sequence[CellRecord], rows: Sequence[SummaryRow], config: ReportConfig
) -> list[RenderedFigure]:
    """Plot the finished `records`. `rows` has the overall and the per-language averages."""
    rendered, names = [], SlugGenerator()
    prefix = "A demonstration, not a research result. " * any(r.demonstration for r in records)
    with style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for name, caption, figure in chain(
            plot_size_curves(records, config),
            plot_source_size_curves(records),
            plot_forests(records, rows, config),
        ):
            ConstrainedLayoutEngine().execute(figure)  # once; each `savefig` would repeat it
            figure.set_layout_engine(None)
            figure.savefig(png := io.BytesIO(), format="png", dpi=200)
            figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
            rendered.append(
                RenderedFigure(
                    name=names.generate_slug(name),
                    caption=prefix + caption,
                    width_inches=figure.get_figwidth(),
                    pdf=pdf.getvalue(),
                    png=png.getvalue(),
                )
            )
    return rendered
