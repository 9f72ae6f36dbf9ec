"""Render a table as Markdown."""

import re
from collections.abc import Iterable

from harness.analysis.tables.table import Entry, Table

EMPHASIS_BY_STYLE = {"best": "**", "published": "*"}


def render_markdown(table: Table) -> str:
    number_column_count = len(table.header) - table.name_column_count
    return "\n".join(
        [
            f"### {_escape_text(table.title)}\n",
            _join_row(map(_escape_text, table.header)),
            _join_row(["---"] * table.name_column_count + [":-:"] * number_column_count),
            *(_join_row(map(_render_entry, row)) for row in table.rows),
            f"\n{_escape_text(table.caption)}\n",
        ]
    )


def _join_row(texts: Iterable[str]) -> str:
    return f"| {' | '.join(texts)} |"


def _render_entry(entry: Entry) -> str:
    emphasis = EMPHASIS_BY_STYLE.get(entry.style, "") if entry.text else ""
    return emphasis + _escape_text(str(entry)) + emphasis


def _escape_text(text: str) -> str:
    return re.sub(r"[\\`*_\[<>|&#$~]", r"\\\g<0>", " ".join(text.split()))
