"""Heavy libraries are imported only by the processes that use them."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "heavy_libraries"),
    [
        ("harness.workflows.build_report", {"torch", "ray", "mlflow"}),
        ("harness.workflows.run_study", {"torch", "ray", "mlflow"}),
    ],
)
def test_module_imports_no_heavy_library(module, heavy_libraries):
    command = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
    imported_modules = subprocess.check_output(command, text=True).split()
    assert module in imported_modules
    assert heavy_libraries.isdisjoint(imported_modules)
