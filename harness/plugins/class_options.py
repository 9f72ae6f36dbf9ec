"""The options of a user-defined class: its keyword-only parameters, which a study can set.

Throughout, `reserved_names` are the names of the built-in settings, which no option may have.
"""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import replace
from inspect import Parameter
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from harness.errors import UserError
from harness.plugins.class_reference import ClassReference
from harness.plugins.class_validation import validate_value
from harness.plugins.input_files import InputFile, map_leaves
from harness.plugins.path_settings import contains_instance, read_default_files, read_setting_files
from harness.plugins.signatures import infer_parameter_type


def get_option_types(reference: ClassReference, reserved_names: Collection[str]) -> dict[str, Any]:
    option_types = {}
    for name, parameter in _get_parameters(reference).items():
        if parameter.kind is not Parameter.KEYWORD_ONLY or name == "encoder":
            continue
        if name in reserved_names:
            raise UserError(
                f"{reference.name}: the harness has a setting '{name}'; choose another name"
            )
        if parameter.default is Parameter.empty:
            raise UserError(f"{reference.name}: its setting '{name}' needs a default")
        option_types[name] = infer_parameter_type(parameter)
    return option_types


def get_option_values(reference: ClassReference, reserved_names: Collection[str]) -> dict[str, Any]:
    """Return every option's value: the one in `reference.options`, or else its default."""
    parameters = _get_parameters(reference)
    return {
        name: reference.options.get(name, parameters[name].default)
        for name in get_option_types(reference, reserved_names)
    }


def apply_options(
    reference: ClassReference, settings: Mapping[str, Any], reserved_names: Collection[str]
) -> ClassReference:
    """Return `reference` with those of `settings` that are its options.

    An option at its default is omitted, so that stating the default changes no job id. A `Path`
    is included even then, since its content can change.
    """
    if not reference.is_user_defined:
        return reference
    parameters, options = _get_parameters(reference), dict(reference.options)
    option_types = get_option_types(reference, reserved_names)
    for name in sorted(settings.keys() & parameters.keys() - option_types.keys()):
        if name not in reserved_names and parameters[name].default is not Parameter.empty:
            raise UserError(
                f"{reference.name}: to make '{name}' a setting, put `*,` before it in __init__"
            )
    for name, annotation in option_types.items():
        label, default = f"{name} of {reference.name}", parameters[name].default
        if name in options and name not in settings:
            continue
        options.pop(name, None)
        if name in settings and (settings[name] is not None or _accepts_none(annotation)):
            value = validate_value(label, annotation, map_leaves(settings[name], str, str))
            if value != default or contains_instance(value, Path):
                options[name] = read_setting_files(value, settings[name], label)
        elif contains_instance(default, Path):
            files = read_default_files(default, reference)
            if contains_instance(files, InputFile):
                options[name] = files
    return replace(reference, options=options)


def _get_parameters(reference: ClassReference) -> Mapping[str, Parameter]:
    return inspect.signature(reference.load_class()).parameters


def _accepts_none(annotation: Any) -> bool:
    try:
        TypeAdapter(annotation).validate_python(None)
    except ValidationError:
        return False
    return True
