"""Search spaces and search budgets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from harness.errors import UserError, format_unknown_name_error
from harness.jobs.cell import Cell
from harness.jobs.tagging import TaggingJob
from harness.methods.built_in import METHODS
from harness.models.built_in import MODELS
from harness.plugins.input_files import InputFile
from harness.study.fields import NOT_EMPTY, StrictModel, drop_nulls, ensure_list
from harness.study.schema import Count, Study
from harness.tuning.tuned import SHIPPED_DIRECTORY
from harness.tuning.validation import parse_setting, validate_content
from harness.yaml_text import read_yaml


class Range(NamedTuple):
    """An inclusive range that is sampled on a logarithmic scale."""

    low: float
    high: float


type Domain = Range | list[Any]  # a list has categorical choices
type Space = dict[str, Domain]  # by setting name
type Point = dict[str, Any]  # a value for each setting of a space


def serialize_space(space: Space) -> str:
    """Return the text of `space` in search ids. Changing it would invalidate all stored trials."""

    def serialize_value(value: Any) -> str:
        match value:
            case Range(low, high):
                return f"Range(low={low!r}, high={high!r})"
            case InputFile():  # with the content hash, so that an edit starts a new search
                return f"{value} {value.digest}"
            case list():
                return "[" + ", ".join(map(serialize_value, value)) + "]"
            case dict():
                items = (f"{key!r}: {serialize_value(item)}" for key, item in value.items())
                return "{" + ", ".join(items) + "}"
            case _:
                return repr(value)

    return serialize_value(space)


def round_point(point: Mapping[str, Any], space: Space) -> Point:
    """Round floats from ranges to 3 significant digits, so that trials score what is printed."""
    return {
        name: min(max(float(f"{value:.3g}"), domain.low), domain.high)
        if isinstance(domain := space[name], Range) and isinstance(value, float)
        else value
        for name, value in point.items()
    }


def _parse_space(content: dict[str, Any]) -> Space:
    return {name: _parse_domain(name, values) for name, values in content.items()}


def _parse_domain(name: str, values: Any) -> Domain:
    if not isinstance(values, dict) and (choices := ensure_list(values)):
        return [parse_setting(name, choice) for choice in choices]
    if set(values) != {"low", "high"}:
        raise ValueError(f"{name} needs a list of choices, or a range: {{low: 0.001, high: 0.1}}")
    low, high = parse_setting(name, values["low"]), parse_setting(name, values["high"])
    if not (isinstance(low, int | float) and isinstance(high, int | float)) or not 0 < low < high:
        raise ValueError(f"the range of {name} needs 0 < low < high, as its scale is logarithmic")
    return Range(low, high)


class Spaces(StrictModel):
    """The schema of a search space file."""

    trials: Count  # per search
    cells: Count  # that a complete trial is scored on
    spaces: dict[str, Annotated[dict[str, Any], NOT_EMPTY, AfterValidator(_parse_space)]]

    def get_space(self, cell: Cell, job: TaggingJob) -> Space:
        """Return the most specific space for `cell`, validated against the settings of `job`."""
        fallback_names = ["meta"] if job.initialization else [cell.model, "supervised"]
        space_name = next(name for name in (cell.method, *fallback_names) if name in self.spaces)
        space, tunable_settings = dict(self.spaces[space_name]), job.get_tunable_settings()
        for name, domain in space.items():
            if name not in tunable_settings:
                message = format_unknown_name_error("setting", name, tunable_settings)
                raise UserError(
                    f"the space {space_name}, for {cell.model} and {cell.method}: {message}"
                )
            values = [job.validate_setting(name, value) for value in domain]  # or a range's bounds
            space[name] = domain if isinstance(domain, Range) else values
        return space


def load_spaces(path: Path | None, study: Study) -> Spaces:
    """Load the shipped spaces, overridden by those of the file at `path`."""
    shipped = read_yaml(SHIPPED_DIRECTORY / "spaces.yaml")
    overrides = drop_nulls(read_yaml(path), Spaces.model_fields) if path else {}
    if isinstance(overrides.get("spaces"), dict):
        study_models = [model for grid in study.grids for model in grid.models]
        known_names = [*shipped["spaces"], *METHODS, *MODELS, *study.methods, *study_models]
        errors = [
            f"{path}: {format_unknown_name_error('space', name, known_names)}"
            for name in overrides["spaces"]
            if name not in known_names
        ]
        if errors:
            raise UserError(*errors)
        overrides["spaces"] = shipped["spaces"] | overrides["spaces"]
    return validate_content(Spaces, shipped | overrides, path or SHIPPED_DIRECTORY)
