"""The constructor parameters of a user-defined class, and their types."""

import inspect
import json
from contextlib import suppress
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

# The type that an unannotated parameter accepts, where it is wider than that of its default.
WIDENED_TYPES: dict[type, Any] = {int: int | float, type(None): Any}


def resolve_signature(cls: type) -> Signature:
    """Return the signature of `cls`, with `**kwargs` replaced by the keywords of its bases."""
    resolved: dict[str, Parameter] = {}
    constructors = [vars(base)["__init__"] for base in cls.__mro__ if "__init__" in vars(base)]
    for depth, constructor in enumerate(constructors):
        parameters = list(inspect.signature(constructor, eval_str=True).parameters.values())[1:]
        for parameter in parameters:
            is_exposed = depth == 0 or _is_inheritable(parameter)
            if is_exposed and parameter.kind is not Parameter.VAR_KEYWORD:
                resolved.setdefault(parameter.name, parameter)
        if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters):
            break
    return Signature(list(resolved.values()))


def infer_parameter_type(parameter: Parameter) -> Any:
    """Return the annotation of `parameter`, or else a type that is inferred from its default."""
    if parameter.annotation is not Parameter.empty:
        return parameter.annotation
    default_type = type(parameter.default)
    if issubclass(default_type, Path):
        return Path
    if default_type is str:
        return str
    return Annotated[WIDENED_TYPES.get(default_type, default_type), BeforeValidator(_parse_scalars)]


def _is_inheritable(parameter: Parameter) -> bool:
    """Return whether a subclass inherits `parameter`.

    A subclass must itself pass any keyword without a default, except `encoder`.
    """
    has_value = parameter.default is not Parameter.empty or parameter.name == "encoder"
    return parameter.kind is Parameter.KEYWORD_ONLY and has_value


def _parse_scalars(value: Any) -> Any:
    """Parse the numbers and Booleans in `value`, since a study holds every scalar as a string."""
    if isinstance(value, list):
        return list(map(_parse_scalars, value))
    if isinstance(value, dict):
        return {key: _parse_scalars(item) for key, item in value.items()}
    if not isinstance(value, str) or value.lower() == "null":  # as a string, null was quoted
        return value
    for parse in (int, float, lambda text: json.loads(text.lower())):
        with suppress(ValueError):
            return parse(value)
    return value
