"""The field types and validators that the study schema is built from."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from harness.errors import format_unknown_name_error
from harness.file_names import describe_encoding_error, is_encodable
from harness.study.registry import Registry


class ValidationContext(NamedTuple):
    """The `context` that pydantic passes to the validators of a study."""

    data_directory: Path | None  # in which corpora are found by name
    registry: Registry


def require_one_of(category: str, choices: Iterable[str]) -> AfterValidator:
    def check_choice(name: str) -> str:
        if name not in choices:
            raise ValueError(format_unknown_name_error(category, name, choices))
        return name

    return AfterValidator(check_choice)


def require_count_or_all(minimum: int) -> BeforeValidator:
    def check_count(value: Any) -> Any:
        if value == "all" or (str(value).isdecimal() and int(value) >= minimum):
            return value
        raise ValueError(f"expected 'all' or a whole number from {minimum} up, not '{value}'")

    return BeforeValidator(check_count)


def check_exists(path: Path) -> Path:
    if not is_encodable(path):
        raise ValueError(describe_encoding_error(str(path)))
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def drop_nulls(raw: Any, keys: Container[str]) -> Any:
    """Remove the nulls among `keys`, so that defaults apply. Unknown keys stay, to be reported."""
    if not isinstance(raw, dict):
        return raw
    return {key: value for key, value in raw.items() if value is not None or key not in keys}


SCALAR_OR_LIST = BeforeValidator(ensure_list)
NOT_EMPTY = Field(min_length=1)

ExistingPath = Annotated[Path, AfterValidator(check_exists)]
ExistingPaths = Annotated[list[ExistingPath], SCALAR_OR_LIST]


class StrictModel(BaseModel):
    """An immutable model that rejects unknown keys, and reads a null as the field's default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def drop_null_fields(cls, raw: Any) -> Any:
        return drop_nulls(raw, cls.model_fields)
