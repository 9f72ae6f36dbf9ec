"""The style and the layout helpers that all figures share."""

import math
import textwrap
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLUMN_INCHES, PAGE_INCHES = 3.03, 6.3
# Okabe and Ito's colors stay distinct under color blindness, and the markers do in grayscale.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^DvP*X<>h"
STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8,
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "text.parse_math": False,  # $ in a name is literal
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
}


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def create_panels(
    count: int, max_columns: int, panel_height: float, margin_height: float
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of `count` panels. The heights are in inches."""
    row_count = math.ceil(count / max_columns)
    column_count = math.ceil(count / row_count)
    width = PAGE_INCHES if column_count > 1 else COLUMN_INCHES
    figure = Figure((width, row_count * panel_height + margin_height), layout="constrained")
    return figure, [figure.add_subplot(row_count, column_count, i + 1) for i in range(count)]


def get_line_style(index: int, dashed: bool = False) -> dict[str, Any]:
    shape = {"linestyle": "--"} if dashed else {"marker": MARKERS[index % len(MARKERS)]}
    return {"color": COLORS[index % len(COLORS)], **shape}


def wrap_label(text: str, line_length: int) -> str:
    return textwrap.fill(text, line_length, max_lines=3, placeholder="…")
