"""The corpus catalogue and the studies that ship with the package."""

from functools import cache
from pathlib import Path
from typing import Any

from harness.hashing import PACKAGE_DIRECTORY
from harness.yaml_text import read_yaml

# The directory is inside the package in a wheel, and beside it in a checkout.
_STUDIES_IN_WHEEL = PACKAGE_DIRECTORY / "tasks"
STUDIES_DIRECTORY = (
    _STUDIES_IN_WHEEL if _STUDIES_IN_WHEEL.is_dir() else PACKAGE_DIRECTORY.parent / "tasks"
)
CATALOGUE_PATH = STUDIES_DIRECTORY / "catalogue.yaml"


def list_shipped_studies() -> dict[str, Path]:
    """Return the path of each shipped study, by name."""
    paths = sorted(STUDIES_DIRECTORY.glob("*.yaml"))
    return {path.stem: path for path in paths if path != CATALOGUE_PATH}


def read_study_descriptions() -> dict[str, str]:
    """Return the description of each shipped study, by name."""
    return {name: read_yaml(path)["description"] for name, path in list_shipped_studies().items()}


def get_catalogue() -> dict[str, dict[str, str]]:
    """Map each corpus name to its language, and its release and license or its embedded file."""
    return _read_catalogue_file()["corpora"]


def get_languages() -> dict[str, dict[str, str]]:
    """Map each language name to its code, family and script."""
    return _read_catalogue_file()["languages"]


@cache
def _read_catalogue_file() -> dict[str, Any]:
    return read_yaml(CATALOGUE_PATH)
