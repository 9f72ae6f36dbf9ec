"""Read a study file, apply its `extends`, `catalogue` and `--set` overrides, and validate it."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.datasets.catalogue import get_catalogue, list_shipped_studies
from harness.errors import UserError, format_unknown_name_error
from harness.file_names import check_decoded, check_encodable
from harness.plugins.path_settings import locate_strings
from harness.plugins.source_collection import resolve_class_path
from harness.study.corpus_entry import CORPUS_FILE_KEYS, CorpusEntry, resolve_corpus_paths
from harness.study.fields import ValidationContext, drop_nulls, ensure_list
from harness.study.registry import Registry
from harness.study.schema import Grid, Study
from harness.study.validation_errors import format_study_error, validate_cross_references
from harness.yaml_text import parse_yaml, read_yaml

logger = logging.getLogger(__name__)

type RawMapping = dict[str, Any]  # a study or a part of one, before validation


def load_study(
    name: str, data_directory: Path | None = None, overrides: Sequence[str] = ()
) -> Study:
    """Load the shipped study `name`, or the study file at that path.

    Named corpora are found under `data_directory` if it is given. Each of `overrides` has the form
    `KEY=VALUE`. One `UserError` reports all validation errors.
    """
    path = find_study_file(name)
    raw = _apply_overrides(_read_study_file(path), overrides, path.parent, (path.resolve(),))
    return _validate_study({"name": path.stem} | raw, path.name, data_directory)


def build_study(
    keys: RawMapping, origin: str, data_directory: Path | None, overrides: Sequence[str] = ()
) -> Study:
    """Build a study from `keys` instead of a file. Its error messages start with `origin`."""
    raw = _apply_overrides(_resolve_paths(keys, Path()), overrides, Path())
    return _validate_study({"name": "study"} | raw, origin, data_directory)


def find_study_file(name: str, directory: Path = Path()) -> Path:
    """Return the path of the shipped study `name`, or else `name` relative to `directory`."""
    shipped = list_shipped_studies()
    check_encodable(name)
    path = shipped.get(name) or directory / Path(name).expanduser()
    if not path.is_file():
        siblings = [str(Path(name).with_name(file.name)) for file in path.parent.glob("*.y*ml")]
        raise UserError(format_unknown_name_error("study", name, [*shipped, *siblings]))
    return path


def _read_study_file(path: Path) -> RawMapping:
    logger.debug("reading the study file %s", path)
    raw = {key: value for key, value in read_yaml(path).items() if value != ""}
    return _resolve_paths(raw, path.parent)


def _validate_study(raw: RawMapping, origin: str, data_directory: Path | None) -> Study:
    if data_directory and not data_directory.is_dir():
        raise UserError(f"--data {data_directory} is not a directory")
    # A grid key at the top level is the default for every grid.
    defaults = {key: raw.pop(key) for key in Grid.model_fields if key in raw}
    declared_grids = raw.get("grids", [{}])
    if not isinstance(declared_grids, list) or not all(isinstance(g, dict) for g in declared_grids):
        raise UserError(f"{origin}: grids: expected a list of mappings")
    grids = [drop_nulls(_merge_mappings(defaults, g), Grid.model_fields) for g in declared_grids]
    grids = _apply_catalogue(grids, raw.pop("catalogue", None) or [])
    raw = {**raw, "grids": grids}

    registry = _build_registry(grids)
    errors = validate_cross_references(raw)
    try:
        context = ValidationContext(data_directory and data_directory.resolve(), registry)
        study = Study.model_validate(raw, context=context)
    except ValidationError as error:
        errors[:0] = (
            format_study_error(details, declared_grids, registry.option_names)
            for details in error.errors()
        )
    if errors:
        raise UserError(*(f"{origin}: {message}" for message in errors))
    return study


def _build_registry(grids: list[RawMapping]) -> Registry:
    """Register the plugins of all `grids`, which can share a setting that one plugin declares."""
    registry = Registry()
    for category in ("model", "method"):
        names = [str(name) for grid in grids for name in ensure_list(grid.get(f"{category}s", []))]
        for name in dict.fromkeys(names):
            if ":" in name and name[0] != "{":
                registry.register_plugin(category, name)
    return registry


def _apply_catalogue(grids: list[RawMapping], entries: list[Any]) -> list[RawMapping]:
    """Complete each corpus of `grids` that has no files from the last of `entries` of its name."""
    if not all(isinstance(entry, dict) and "name" in entry for entry in entries):
        raise UserError("catalogue: expected a list of corpora, each with a name")
    catalogue, used_names = {str(entry["name"]): entry for entry in entries}, set()

    def complete_entry(entry: Any, is_auxiliary: bool = False) -> Any:
        if not isinstance(entry, dict):
            return entry
        if (name := str(entry.get("name"))) in catalogue and not entry.keys() & CORPUS_FILE_KEYS:
            used_names.add(name)
            entry = entry | catalogue[name]
            if entry.keys() & CORPUS_FILE_KEYS:  # the files replace any release
                entry.pop("release", None)
        if "auxiliary" in entry and not is_auxiliary:
            entry = entry | {"auxiliary": complete_entry(entry["auxiliary"], is_auxiliary=True)}
        return entry

    corpus_keys = {"corpora", "sources"}
    grids = [
        grid | {key: list(map(complete_entry, grid[key])) for key in grid.keys() & corpus_keys}
        for grid in grids
    ]
    for name in catalogue.keys() - used_names - get_catalogue().keys():
        logger.warning("the study describes '%s' in its catalogue, and never names it", name)
    return grids


def _apply_overrides(
    raw: RawMapping, overrides: Sequence[str], directory: Path, extended_by: tuple[Path, ...] = ()
) -> RawMapping:
    """Apply the base study, then `overrides`. `--set extends` replaces `raw`'s base."""
    changes = [_resolve_paths(_parse_override(override), Path()) for override in overrides]
    for change in changes:
        if "extends" in change:
            raw, directory, extended_by = raw | {"extends": change.pop("extends")}, Path(), ()
    raw = _apply_base(raw, directory, extended_by)
    for change in changes:
        raw = _merge_studies(raw, change)
    return drop_nulls(raw, {*Study.model_fields, *Grid.model_fields})


def _apply_base(raw: RawMapping, directory: Path, extended_by: tuple[Path, ...]) -> RawMapping:
    """Merge `raw` over the study that its `extends` names, relative to `directory`."""
    if (base_name := raw.pop("extends", None)) is None:
        return raw
    if not isinstance(base_name, str):
        raise UserError(f"extends: expected the name or path of one study, not {base_name!r}")
    path = find_study_file(base_name, directory)
    if path.resolve() in extended_by:
        raise UserError(f"{path}: extends itself")
    base = _apply_base(_read_study_file(path), path.parent, (*extended_by, path.resolve()))
    base.pop("name", None)  # the name determines the output directory, so it is never inherited
    return _merge_studies(base, raw)


def _parse_override(override: str) -> RawMapping:
    keys, _, text = check_decoded(override).partition("=")
    value = parse_yaml(text, f"--set {override}")
    if not keys or not text.partition("#")[0].strip():
        raise UserError(f"--set {override}: expected KEY=VALUE, such as --set settings.epochs=3")
    for key in reversed(keys.strip().split(".")):
        value = {key: value}
    return value


def _merge_mappings(base: RawMapping, changes: RawMapping) -> RawMapping:
    """Merge nested mappings recursively. Lists and scalars in `changes` replace those in `base`."""
    return base | {
        key: _merge_mappings(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def _merge_studies(base: RawMapping, changes: RawMapping) -> RawMapping:
    """Merge `changes` into `base` and into each of its grids, and concatenate the catalogues."""
    merged = _merge_mappings(base, changes)
    if (entries := changes.get("catalogue", [])) is not None:
        merged["catalogue"] = (base.get("catalogue") or []) + entries
    if "grids" not in changes and isinstance(base.get("grids"), list):
        merged["grids"] = [
            _merge_mappings(grid, {key: changes[key] for key in grid if key in changes})
            if isinstance(grid, dict)
            else grid
            for grid in base["grids"]
        ]
    return merged


def _resolve_paths(raw: Any, directory: Path) -> Any:
    """Return the study or grid `raw` with its paths resolved against `directory`.

    Each corpus becomes a mapping.
    """
    if not isinstance(raw, dict):
        return raw
    keys = {key for key, value in raw.items() if value is not None}
    for key in keys & {"corpora", "sources", "catalogue"}:
        entries = [drop_nulls(entry, CorpusEntry.model_fields) for entry in ensure_list(raw[key])]
        raw = raw | {key: [resolve_corpus_paths(entry, directory) for entry in entries]}
    for key in keys & {"models", "methods"}:
        raw = raw | {key: [resolve_class_path(name, directory) for name in ensure_list(raw[key])]}
    if "settings" in raw:
        raw = raw | {"settings": _resolve_setting_paths(raw["settings"], directory)}
    if isinstance(variants := raw.get("variants"), dict):
        resolved = {name: _resolve_setting_paths(variants[name], directory) for name in variants}
        raw = raw | {"variants": resolved}
    if isinstance(raw.get("grids"), list):
        raw = raw | {"grids": [_resolve_paths(grid, directory) for grid in raw["grids"]]}
    return raw


def _resolve_setting_paths(settings: Any, directory: Path) -> Any:
    return locate_strings(_resolve_encoder_path(settings, directory), directory)


def _resolve_encoder_path(settings: Any, directory: Path) -> Any:
    """Resolve `encoder` if it starts like a path or is a directory; otherwise it is a hub name."""
    if not (isinstance(settings, dict) and isinstance(name := settings.get("encoder"), str)):
        return settings
    path = os.path.abspath(directory / os.path.expanduser(check_encodable(name)))
    is_path = name.startswith((".", "~")) or os.path.isdir(path)
    return settings | {"encoder": path} if is_path else settings
