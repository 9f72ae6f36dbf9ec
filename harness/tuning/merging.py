"""Merge a search result into `tuned.yaml`, keeping the other entries and the comments."""

import logging
import textwrap
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from harness.errors import UserError
from harness.jobs.cell import Cell
from harness.tracking.file_io import write_atomically
from harness.tuning.tuned import PATTERN_AXES, CellPattern, SearchResult, Tuned, get_axis_values
from harness.yaml_text import parse_yaml

logger = logging.getLogger(__name__)

# One search can span several values of these axes. Each maps to the study key that lists them.
POOLED_AXES = {"corpus": "corpora", "seed": "seeds"}


class Edit(NamedTuple):
    """A change to the list of entries. The indices refer to the list before the change."""

    added: list[SearchResult]
    insert_index: int
    removed_indices: set[int]

    def apply_to(self, entries: Sequence[SearchResult]) -> list[SearchResult]:
        slots = [[] if i in self.removed_indices else [entry] for i, entry in enumerate(entries)]
        slots.insert(self.insert_index, self.added)
        return [entry for slot in slots for entry in slot]


def find_complete_axes(overrides: Sequence[str]) -> list[str]:
    """Return the pooled axes that `overrides`, each `KEY=VALUE`, cannot have narrowed."""
    keys = {override.partition("=")[0].partition(".")[0].strip() for override in overrides}
    return [axis for axis, key in POOLED_AXES.items() if not keys & {key, "grids", "extends"}]


def save_search_result(
    path: Path, result: SearchResult, cells: Sequence[Cell], complete_axes: Collection[str] = ()
) -> None:
    """Add `result` to the file at `path`, so that it applies to the searched `cells`.

    `complete_axes` are the pooled axes on which `cells` have all of the study file's values.
    """
    searched = _collect_axis_values(cells)
    omitted_values = {axis: searched[axis] for axis in POOLED_AXES if axis not in result.cells}
    result = result.model_copy(update={"searched": omitted_values})
    if not path.exists():
        write_atomically(path, Tuned(searches=[result]).to_yaml())
        return
    entries, text = Tuned.from_file(path).searches, path.read_text(encoding="utf-8-sig")
    result = _restrict_result(result, entries, cells, complete_axes)
    edit = _plan_edit(entries, result, cells)
    merged_text = Tuned(searches=edit.apply_to(entries)).to_yaml()
    with suppress(UserError, ValueError):  # flow style and aliases may not survive a line edit
        edited_text = _edit_lines(text, entries, edit)
        if _parse_entries(edited_text) == _parse_entries(merged_text):
            write_atomically(path, edited_text)
            return
    write_atomically(path, f"{merged_text}\n# Previous content:\n{textwrap.indent(text, '# ')}")
    logger.warning("%s was reformatted; its previous content is in a comment at the end", path)


def _collect_axis_values(cells: Sequence[Cell]) -> CellPattern:
    rows = list(map(get_axis_values, cells))
    return {axis: list(dict.fromkeys(row[axis] for row in rows)) for axis in PATTERN_AXES}


def _restrict_result(
    result: SearchResult,
    entries: Sequence[SearchResult],
    cells: Sequence[Cell],
    complete_axes: Collection[str],
) -> SearchResult:
    """Add to `result.cells` each pooled axis on which it would override unsearched values."""
    pattern, searched = _normalize_pattern(result.cells), _normalize_pattern(result.searched)

    def has_other_values(entry: SearchResult, axis: str) -> bool:
        if values := (entry.searched | entry.cells).get(axis):
            return not searched[axis].issuperset(map(str, values))
        # Without a record, `entry` is for all of the study file's values, and those it scored.
        scored_values = entry.test_sets if axis == "corpus" else ()
        return axis not in complete_axes or not searched[axis].issuperset(scored_values)

    def can_override(entry: SearchResult, axis_count: int) -> bool:
        if any(map(entry.matches_cell, cells)):
            return True
        entry_pattern = _normalize_pattern(entry.cells)
        shared_axes = pattern.keys() & entry_pattern.keys()
        intersects = all(pattern[axis] & entry_pattern[axis] for axis in shared_axes)
        return intersects and len(entry_pattern) <= axis_count

    added: CellPattern = {}
    for _ in searched:  # with one more axis, `result` takes precedence over more entries
        affected = [entry for entry in entries if can_override(entry, len(pattern) + len(added))]
        added = {
            axis: values
            for axis, values in result.searched.items()
            if any(has_other_values(entry, axis) for entry in affected)
        }
    remaining = {axis: values for axis, values in result.searched.items() if axis not in added}
    return result.model_copy(update={"cells": result.cells | added, "searched": remaining})


def _plan_edit(
    entries: Sequence[SearchResult], result: SearchResult, cells: Sequence[Cell]
) -> Edit:
    """Give `result` precedence for `cells`: more axes win, and then the earlier entry."""
    searched = _collect_axis_values(cells)
    overlapping = {
        i: entry for i, entry in enumerate(entries) if any(map(entry.matches_cell, cells))
    }

    added, removed_indices = [result], set()
    for index, entry in overlapping.items():
        intersection = result.cells | {
            axis: [value for value in searched[axis] if str(value) in map(str, values)]
            for axis, values in entry.cells.items()
        }
        if _normalize_pattern(intersection) == _normalize_pattern(entry.cells):
            removed_indices.add(index)
        elif len(entry.cells) > len(result.cells):  # `entry` would win where both match
            override = result.model_copy(update={"cells": intersection})
            if override not in added:
                added.append(override)
    return Edit(added, min(overlapping, default=len(entries)), removed_indices)


def _normalize_pattern(pattern: CellPattern) -> dict[str, set[str]]:
    return {axis: set(map(str, values)) for axis, values in pattern.items()}


def _edit_lines(text: str, entries: Sequence[SearchResult], edit: Edit) -> str:
    """Apply `edit` to a block sequence. A removed entry that the user wrote becomes a comment."""
    text = text.removesuffix("\n") + "\n"
    lines = text.splitlines(keepends=True)
    root = yaml.compose(text, yaml.BaseLoader)
    assert root
    sequence = next(value for key, value in root.value if key.value == "searches")
    starts = [node.start_mark.line for node in sequence.value] + [sequence.end_mark.line]

    def skip_preceding_comments(line_index: int) -> int:
        while line_index and lines[line_index - 1].lstrip()[:1] in ("", "#"):
            line_index -= 1
        return line_index

    insert_line = starts[edit.insert_index]
    if edit.insert_index not in edit.removed_indices:
        insert_line = skip_preceding_comments(insert_line)
    for index in edit.removed_indices:
        start, end = starts[index], skip_preceding_comments(starts[index + 1])
        is_generated = entries[index].trials and "#" not in "".join(lines[start:end])
        lines[start:end] = ["" if is_generated else f"# {line}" for line in lines[start:end]]
    _, added_text = Tuned(searches=edit.added).to_yaml().split("searches:\n", 1)
    lines.insert(insert_line, textwrap.indent(added_text, " " * sequence.start_mark.column))
    return "".join(lines)


def _parse_entries(text: str) -> list[SearchResult]:
    return Tuned.model_validate(parse_yaml(text, "tuned.yaml")).searches
