"""The garbage collector settings."""

import subprocess
import sys

import pytest


def test_process_that_imported_triton_exits_without_leak_warnings():
    pytest.importorskip("triton")
    script = "from harness import gc_tuning; gc_tuning.raise_gc_threshold(); import triton"
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
