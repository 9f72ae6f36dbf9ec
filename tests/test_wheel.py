"""The built wheel."""

import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.helpers import run_harness


def test_wheel_contains_the_shipped_studies(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "site/harness/tasks/quick.yaml").rename(tmp_path / "site/harness/tasks/other.yaml")
    # The working directory is first on `sys.path`, so these run the wheel's copy.
    assert "to run" in run_harness("run-grid", "other", "--dry-run", cwd=tmp_path / "site")
    assert "5 searches" in run_harness("tune", "other", "--dry-run", cwd=tmp_path / "site")
