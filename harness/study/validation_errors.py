"""Check the references between a study's keys, and format its validation errors."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import ErrorDetails

from harness.errors import format_unknown_name_error, format_validation_error
from harness.evaluation.tasks import TASKS
from harness.file_names import describe_encoding_error, is_encodable
from harness.methods.built_in import METHODS
from harness.study.corpus_entry import CorpusEntry
from harness.study.fields import ensure_list
from harness.study.registry import BUILT_IN_SETTINGS, get_display_name
from harness.study.schema import Grid, Study


def validate_cross_references(raw: dict[str, Any]) -> list[str]:
    """Return a message for each compared method and each task that the study does not define.

    `raw` is the unvalidated study, so that its other errors do not hide these.
    """
    return [*_find_comparison_errors(raw), *_find_task_errors(raw)]


def _find_comparison_errors(raw: dict[str, Any]) -> Iterator[str]:
    study_methods = [
        get_display_name(str(method))
        for grid in raw["grids"]
        for method in ensure_list(grid.get("methods", []))
    ]
    known_methods = [*METHODS, *study_methods]
    references = [("baseline", raw["baseline"])] if "baseline" in raw else []
    for pair in ensure_list(raw.get("comparisons", [])):
        references += [("comparisons", label) for label in ensure_list(pair)]
    for key, label in references:
        method = get_display_name(str(label)).partition(" (")[0]  # the planner checks the variant
        if method not in known_methods:
            yield f"{key}: {format_unknown_name_error('method', method, known_methods)}"
        elif study_methods and method not in study_methods:
            yield f"{key}: '{method}' is not among the study's methods"


def _find_task_errors(raw: dict[str, Any]) -> Iterator[str]:
    def list_known_tasks(grids: list[dict[str, Any]]) -> list[str]:
        return [*TASKS, *_list_task_keys(grids, "columns"), *_list_task_keys(grids, "label_names")]

    references = [
        ("tasks", ensure_list(grid.get("tasks", [])), list_known_tasks([grid]))
        for grid in raw["grids"]
    ]
    # Every grid inherits the study's `spans`, even if only another grid defines the task.
    references += [
        ("spans", _list_task_keys(raw["grids"], "spans"), list_known_tasks(raw["grids"]))
    ]
    for key, tasks, known_tasks in references:
        for task in tasks:
            if task not in known_tasks:
                yield f"{key}: {format_unknown_name_error('task', task, known_tasks)}"


def _list_task_keys(grids: list[dict[str, Any]], key: str) -> list[str]:
    """List the task names in the mappings `key` of `grids` and of their corpora."""
    entries = [entry for grid in grids for entry in (grid, *ensure_list(grid.get("corpora")))]
    mappings = [entry.get(key) for entry in entries if isinstance(entry, dict)]
    return [task for mapping in mappings if isinstance(mapping, dict) for task in mapping]


def format_study_error(
    details: ErrorDetails, declared_grids: list[dict[str, Any]], option_names: Iterable[str]
) -> str:
    """Format pydantic's `details` in terms of the study's keys.

    `declared_grids` are the grids without the top-level keys that they inherit, and `option_names`
    are the settings that plugins add.
    """
    location, prefix = list(details["loc"]), []
    valid_keys = [*Study.model_fields, *Grid.model_fields, "extends", "catalogue"]
    if location[0] == "grids" and len(location) > 1:
        index, location, valid_keys = int(location[1]), location[2:], list(Grid.model_fields)
        grid = declared_grids[index]
        is_inherited = location and location[0] not in grid and details["type"] != "missing"
        if grid and not is_inherited:
            prefix = [f"grid {index + 1}"]
    keys = [key for key in location if isinstance(key, str)]

    if details["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        if len(keys) > 1:
            is_setting = keys[0] in ("settings", "variants")
            setting_names = [*BUILT_IN_SETTINGS, *option_names]
            valid_keys = setting_names if is_setting else list(CorpusEntry.model_fields)
        message = format_unknown_name_error("key", keys[-1], valid_keys)
        return ": ".join([*prefix, *keys[:-1], message])
    depth = 3 if keys[:1] == ["variants"] else 2
    message = _describe_invalid_value(details, keys)
    return ": ".join(filter(None, [*prefix, ".".join(keys[:depth]), message]))


def _describe_invalid_value(details: ErrorDetails, keys: list[str]) -> str:
    if details["type"] == "value_error":
        message = str(details["ctx"]["error"])
        name = details["input"].get("name") if isinstance(details["input"], dict) else None
        if isinstance(name, str) and not is_encodable(name):  # it may name an existing directory
            message += f"; {describe_encoding_error(name)}"
        return message
    if keys == ["comparisons"]:
        return "expected pairs of methods, such as [[aux-st, mtl]]"
    if details["type"] == "missing":
        return "is missing"
    if details["type"] == "too_short":
        return "is empty"
    if details["type"] in ("dataclass_type", "model_type"):
        return f"expected a mapping of keys to values, not {details['input']!r}"
    return format_validation_error(details)
