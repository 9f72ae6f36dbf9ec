"""A GPU that Ray counts, but on which no CUDA operation runs."""

import os
import re
import subprocess
import sys

import pytest
import torch

from tests.support.helpers import write_study

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")


def test_run_grid_falls_back_to_cpus_without_importing_torch(tmp_path):
    study = write_study(tmp_path, corpora="sample-dutch", settings="{epochs: 1}")
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harness", "run-grid", study, "--workers=1"],
        cwd=tmp_path,
        env=os.environ | {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout
    assert re.search(r"note: torch cannot use the GPUs .*cuda:0: .+ running on CPUs", result.stderr)
    imported_modules = re.findall(r"^import time:.*\| +(\S+)$", result.stderr, flags=re.MULTILINE)
    assert "ray" in imported_modules
    assert "torch" not in imported_modules
