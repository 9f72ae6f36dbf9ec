"""Run each system in a separate single-threaded process, and measure its resource usage."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HARNESS = "harness"
REPOSITORY_ROOT = Path(__file__).parents[2]
THREADED_LIBRARIES = ("OMP", "MKL", "OPENBLAS", "BLIS", "NUMBA")
# A child's peak memory starts at its parent's, so a small intermediate process launches it.
LAUNCHER_SCRIPT = """
import resource, subprocess, sys
with open(sys.argv[1], "wb") as output:
    subprocess.run(sys.argv[2:], stdout=output, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class ResourceUsage(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float


class ProcessRunner:
    def __init__(self, peers_python, scratch):
        self.peers_python, self.scratch = peers_python, scratch
        # Variables such as OPENBLAS_CORETYPE can restrict OpenBLAS to slower kernels.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
        offline = {"HF_HUB_OFFLINE": "1", "FLAIR_CACHE_ROOT": str(scratch), "FLAIR_DEVICE": "cpu"}
        single_threaded = {f"{name}_NUM_THREADS": "1" for name in THREADED_LIBRARIES}
        self.environment = inherited | offline | single_threaded

    def call_function(self, system, function_name, *arguments):
        """Call a function of `system.py` for `system`, and return its result and resource usage."""
        python = sys.executable if system.startswith(HARNESS) else self.peers_python
        result_path, encoded = self.scratch / "result.json", json.dumps(arguments, default=str)
        usage = self._run_command(
            python, "-m", "benchmarks.peers.system", system, function_name, result_path, encoded
        )
        return json.loads(result_path.read_text()), usage

    def run_harness(self, *arguments, stdout_path=os.devnull):
        command = sys.executable, "-m", "harness", *arguments, "--device=cpu"
        return self._run_command(*command, stdout_path=stdout_path)

    def _run_command(self, *command, stdout_path=os.devnull):
        cache_directory = tempfile.mkdtemp(dir=self.scratch)  # empty, so every corpus is parsed
        process = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER_SCRIPT, stdout_path, *command],
            cwd=REPOSITORY_ROOT,
            env=self.environment | {"HARNESS_CACHE": cache_directory},
            capture_output=True,
            text=True,
        )
        if process.returncode:
            sys.exit(process.stderr)
        return ResourceUsage(*map(float, process.stdout.split()))
