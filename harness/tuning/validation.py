"""Validate the content of search space files and of `tuned.yaml`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from harness.errors import UserError, format_validation_error
from harness.models.settings import StudySettings
from harness.plugins.path_settings import locate_strings

_SETTINGS_ADAPTER = TypeAdapter(StudySettings)


def validate_content[Schema: BaseModel](
    schema: type[Schema], content: dict[str, Any], path: Path
) -> Schema:
    """Validate the `content` of the file at `path`, and report all errors at once."""
    try:
        return schema.model_validate(locate_strings(content, path.parent))
    except ValidationError as error:
        messages = [
            ": ".join([str(path), *map(str, e["loc"]), e["msg"].removeprefix("Value error, ")])
            for e in error.errors()
        ]
        raise UserError(*messages) from None


def parse_setting(name: str, value: Any) -> Any:
    """Convert `value` to the type of the setting `name`, and check its bounds as a study does.

    A setting of a user-defined class is validated by that class, once the cells are known.
    """
    if name not in vars(StudySettings()):
        for number_type in (int, float):
            with suppress(ValueError, TypeError):
                return number_type(str(value))
        return value
    try:
        return getattr(_SETTINGS_ADAPTER.validate_python({name: value}), name)
    except ValidationError as error:
        raise ValueError(f"{name} {format_validation_error(error.errors()[0])}") from None
