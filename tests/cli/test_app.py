"""The options that every command has."""

import pkgutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from harness.cli import commands
from harness.cli.app import app
from tests.support.helpers import run_harness

COMMAND_NAMES = [m.name.replace("_", "-") for m in pkgutil.iter_modules(commands.__path__)]


def test_version_prints_the_project_version(tmp_path):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert run_harness("--version", cwd=tmp_path) == f"harness {project['version']}\n"


@pytest.mark.parametrize("command", COMMAND_NAMES)
def test_every_command_has_the_verbose_option(command):
    assert "--verbose" in CliRunner().invoke(app, [command, "--help"]).output


def test_verbose_adds_debug_records_and_changes_no_other_line(tmp_path):
    arguments = "run-grid", "--dry-run", "--set=settings.fine_tune=true"
    default = run_harness(*arguments, cwd=tmp_path).splitlines()
    verbose = run_harness(*arguments, "--verbose", cwd=tmp_path).splitlines()
    assert default[0].startswith("note: no model uses settings.fine_tune")
    assert [line for line in verbose if not line.startswith("[")] == default
    assert any("read the corpus sample-dutch" in line for line in verbose)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "harness", "run-grid", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"mlflow", "numpy", "pandas", "ray", "torch"}
