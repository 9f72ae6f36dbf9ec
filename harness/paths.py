"""The locations of output directories and of the per-user cache."""

import os
from pathlib import Path

import platformdirs

RUNS_DIRECTORY = Path("runs")


def resolve_output_path(path: Path) -> Path:
    """Resolve `path` against home in a submitted Ray job, whose working directory Ray deletes."""
    return Path.home() / path if "runtime_resources" in Path.cwd().parts else path


def get_cache_directory() -> Path:
    directory = os.environ.get("HARNESS_CACHE") or platformdirs.user_cache_dir("harness")
    return Path(directory).expanduser().absolute()
