"""Resolve and read the files that the `Path` settings of a user's class name."""

import os
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from harness.errors import UserError
from harness.file_names import check_encodable
from harness.plugins.class_reference import PACKAGE_PREFIX, ClassReference
from harness.plugins.input_files import InputFile, map_leaves, read_input_file


class LocatedText(str):
    """A string with the directory of the file that gave it.

    Whether it is a path is known only after all files are merged and the class is imported.
    """

    directory: Path


for _text_type in (LocatedText, InputFile):  # `harness tune` writes them to tuned.yaml
    yaml.SafeDumper.add_representer(
        _text_type, lambda dumper, text: dumper.represent_str(str(text))
    )


def locate_strings(value: Any, directory: Path) -> Any:
    """Return `value` with each string as a `LocatedText` of `directory`."""

    def locate_string(text: str) -> LocatedText:
        located = LocatedText(text)
        located.directory = directory.absolute()
        return located

    return map_leaves(value, str, locate_string)


def contains_instance(value: Any, leaf_type: type) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(contains_instance(item, leaf_type) for item in value)
    return isinstance(value, leaf_type)


def read_setting_files(value: Any, raw: Any, label: str) -> Any:
    """Return `value`, which was validated from `raw`, as JSON with an `InputFile` per `Path`."""
    if not contains_instance(value, Path):
        return to_jsonable_python(value)
    if isinstance(value, dict):
        keys = to_jsonable_python(dict.fromkeys(value))
        raw_items = list(raw.values()) if isinstance(raw, dict) else raw
        items = read_setting_files(list(value.values()), raw_items, label)
        return dict(zip(keys, items, strict=True))
    if isinstance(value, list | tuple):
        is_parallel = isinstance(raw, list) and len(raw) == len(value)
        pairs = zip(value, raw if is_parallel else [raw] * len(value), strict=True)
        return [read_setting_files(item, raw_item, label) for item, raw_item in pairs]
    if isinstance(raw, InputFile):
        return raw
    if raw == "":
        raise UserError(f"{label}: is empty; give a path, or null")
    directory = raw.directory if isinstance(raw, LocatedText) else Path()
    path = Path(os.path.abspath(directory / os.path.expanduser(check_encodable(str(value)))))
    if not (path.is_file() or path.is_dir()):
        raise UserError(
            f"{label}: {path} {'is no regular file' if path.exists() else 'does not exist'}"
        )
    try:
        return read_input_file(path)
    except OSError as error:
        raise UserError(f"{label}: {error}") from None


def read_default_files(value: Any, reference: ClassReference) -> Any:
    """Read the files in the default `value`, as `read_setting_files` does for a setting.

    A missing file is left for the class to handle.
    """
    if isinstance(value, dict):
        keys = to_jsonable_python(dict.fromkeys(value))
        return dict(zip(keys, read_default_files(list(value.values()), reference), strict=True))
    if isinstance(value, list | tuple):
        return [read_default_files(item, reference) for item in value]
    if not isinstance(value, Path):
        return to_jsonable_python(value)
    path = Path(os.path.expanduser(value))
    if str(path).startswith(PACKAGE_PREFIX):  # built from `__file__`
        candidates = [reference.source_root.joinpath(*path.parts[1:])]
    else:
        module_path = reference.source_root.joinpath(*reference.module_name.split("."))
        is_package = (module_path / "__init__.py").exists()
        candidates = [(module_path if is_package else module_path.parent) / path, path]
    found = next(filter(Path.exists, candidates), None)
    return read_input_file(Path(os.path.abspath(found))) if found else str(value)
