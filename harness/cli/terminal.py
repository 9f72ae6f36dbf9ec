"""Print to the terminal. Markup is off, so that a name with brackets stays text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

if TYPE_CHECKING:
    from harness.analysis.tables.table import Table

PIPE_WIDTH = 120
MAX_CAPTION_WIDTH = 100
ENTRY_STYLES = {"best": "bold", "small": "dim", "published": "italic"}

console = Console(markup=False, highlight=False, emoji=False)
error_console = Console(markup=False, highlight=False, emoji=False, stderr=True)


def print_rows(
    header: Sequence[str], rows: Iterable[Sequence[RenderableType]], name_column_count: int
) -> None:
    """Print at full width even in a narrow terminal or a pipe, so no number is truncated."""
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < name_column_count else "right")
    for row in rows:
        table.add_row(*row)
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)


def print_table(table: Table) -> None:
    """Print `table`, with its columns split into parts that fit the terminal's width."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [2 + max(cell_len(str(entry)) for entry in column) for column in columns]
    max_width = console.width + 2 if console.is_terminal else PIPE_WIDTH
    console.print(f"\n{table.title}", style="bold")
    for part in table.split_columns(widths, max_width):
        rows = [
            [Text(str(entry), ENTRY_STYLES.get(entry.style, "")) for entry in row]
            for row in part.rows
        ]
        print_rows(part.header, rows, part.name_column_count)
        console.print()
    console.print(table.caption, style="dim", width=min(console.width, MAX_CAPTION_WIDTH))


def format_settings(settings: Mapping[str, object]) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


def format_score(score: float | None) -> str:
    return "failed" if score is None else f"{score:.2f}"
