"""`harness.run` when its caller is interrupted or its Ray instance dies."""

import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.helpers import wait_until

CALLER_SCRIPT = """
import harness
try:
    harness.run(corpora="sample-dutch", tasks="upos", methods="single", sizes=10, seeds=range(200),
                settings={"epochs": 1}, workers=1, device="cpu")
except (KeyboardInterrupt, harness.UserError) as error:
    print("raised", type(error).__name__, *getattr(error, "mistakes", ()))
"""


@pytest.fixture
def caller(tmp_path):
    """Provide a process that is inside `harness.run`, and has stored at least one job."""
    command = [sys.executable, "-c", CALLER_SCRIPT]
    with psutil.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: any(tmp_path.glob("runs/study/artifacts/*/*/predictions.*")))
            descendants = process.children(recursive=True)
            yield process
        finally:
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
    assert not psutil.wait_procs(descendants, timeout=30)[1]


def test_interrupt_of_the_caller_alone_stops_the_subprocess(caller):
    caller.send_signal(signal.SIGINT)
    output = caller.communicate(timeout=60)[0]
    assert "200 jobs to run" in output
    assert output.splitlines()[-1] == "raised KeyboardInterrupt"


def test_dead_raylet_raises_a_user_error(caller):
    (raylet,) = (child for child in caller.children(recursive=True) if child.name() == "raylet")
    raylet.kill()
    *_, printed_error, raised_error = caller.communicate(timeout=60)[0].splitlines()
    assert printed_error.startswith("error: the raylet")
    assert raised_error == printed_error.replace("error:", "raised UserError", 1)
