"""Checks that detect errors in a user-defined class before any training."""

import difflib
import inspect
import time
from collections.abc import Collection
from typing import Any

from pydantic import TypeAdapter, ValidationError

from harness.errors import UserError, format_unknown_name_error, format_validation_error
from harness.plugins import data_files
from harness.plugins.class_reference import ClassReference


def load_subclass(reference: ClassReference, *bases: type) -> Any:
    """Load the class of `reference`, which must exist and be a subclass of one of `bases`."""
    name, namespace = reference.name, vars(reference.import_module())
    if name not in namespace:
        class_names = [key for key, value in namespace.items() if inspect.isclass(value)]
        problem = (
            format_unknown_name_error("class", name, class_names)
            if class_names
            else f"no class {name}"
        )
        raise UserError(f"{reference.module_name}: {problem}")
    if not (inspect.isclass(namespace[name]) and issubclass(namespace[name], bases)):
        expected = " or ".join(f"harness.{base.__name__}" for base in bases)
        raise UserError(f"{name} must be a subclass of {expected}")
    return reference.load_class()


def check_attribute_spelling(cls: type, declared_names: Collection[str]) -> None:
    """Reject attributes of `cls` that resemble `declared_names`: a typo would be ignored."""
    for name in dir(cls):
        if name in declared_names or name.startswith("_"):
            continue
        similar_names = difflib.get_close_matches(name, declared_names, cutoff=0.85)
        if similar_names and not callable(getattr(cls, name)):
            problem = format_unknown_name_error("attribute", name, similar_names)
            raise UserError(f"{cls.__name__}: {problem}")


def validate_value(label: str, annotation: Any, value: Any) -> Any:
    """Return `value` converted to `annotation`, or raise a `UserError` that starts with `label`."""
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        details = error.errors()[0]
        location = ".".join([label, *map(str, details["loc"])])
        raise UserError(f"{location}: {format_validation_error(details)}") from None


def reset_file_record(reference: ClassReference) -> data_files.FileRecord:
    """Return a record of the import alone, so that a job id does not depend on earlier checks."""
    record = data_files.records.get(reference.package)
    if record and (record.hashes or record.written):
        reference.unload_modules()
    reference.load_class()
    record = data_files.records[reference.package]
    record.start_time_ns = time.time_ns()
    return record
