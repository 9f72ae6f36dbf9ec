import os
import shutil
import subprocess
import sys
from pathlib import Path

import harness

WORKER_SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from harness.kernels import matmul, simd
a = np.arange(21 * 37, dtype=np.float32).reshape(21, 37) % 5
products = ThreadPoolExecutor(8).map(matmul.multiply_matrices, [a] * 8, [a.T] * 8, [False] * 8)
assert simd.LANES == 8 and (np.array(list(products)) == a @ a.T).all()
print(sum(matmul.multiply_packed.stats.cache_misses.values()))
"""


def test_kernel_compiles_once_per_source_version_in_a_read_only_install_on_a_generic_cpu(tmp_path):
    package = tmp_path / "harness"
    shutil.copytree(Path(harness.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "kernels/__pycache__").touch()  # as a file, it is unwritable even for root
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CPU_NAME": "generic"}

    def count_compilations(worker_count):
        command = [sys.executable, "-c", WORKER_SCRIPT]
        workers = [
            subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
            for _ in range(worker_count)
        ]
        return sum(int(worker.communicate()[0]) for worker in workers)

    assert count_compilations(worker_count=3) == 1
    with (package / "kernels/tiles.py").open("a") as callee_file:
        callee_file.write("# changed\n")
    assert count_compilations(worker_count=1) == 1
