"""Run a test in separate network and process namespaces.

There, Ray can reach nothing outside, and `ray stop` affects no other processes.
"""

import functools
import http.server
import os
import secrets
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from tests.support import helpers

CHECKOUT = Path(__file__).parents[2]
UNSHARE_COMMAND = [
    "unshare",
    "--net",
    "--pid",
    "--mount",
    "--ipc",
    "--fork",
    "--kill-child",
    "--mount-proc",
]
USAGE_PORT = 8099
HEAD_ADDRESS, WORKER_ADDRESS = "10.9.0.1", "10.9.0.2"
# For every shell and process of Ray's.
SANDBOX_ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
    "TMPDIR": "/run/tmp",
    "RAY_TMPDIR": "/run/tmp",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{USAGE_PORT}",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def run_in_sandbox(test):
    """Rerun `test` in a sandboxed pytest process. Its fixtures are set up twice."""

    @functools.wraps(test)
    def run_test(**fixtures):
        if "IN_SANDBOX" in os.environ:
            with discard_usage_reports():
                return test(**fixtures)
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        variables = {
            "IN_SANDBOX": "1",
            "HOME": "/run/home",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        pytest_command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-pno:cacheprovider",
            name,
        ]
        result = subprocess.run(
            [*UNSHARE_COMMAND, "sh", Path(__file__).with_suffix(".sh"), *pytest_command],
            cwd=CHECKOUT,
            env=SANDBOX_ENVIRONMENT | variables | {"PYTHONPATH": str(CHECKOUT)},
            stdin=subprocess.DEVNULL,
            timeout=900,
        )
        if result.returncode:
            pytest.fail("the test failed in the sandbox", pytrace=False)
        return None

    return run_test


@contextmanager
def discard_usage_reports():
    """Serve a loopback sink, because `ray start` sends a report even when they are disabled."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", USAGE_PORT), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield


def run_subprocess(*command, **options):
    """Run `command`, assert that it succeeds, and return its stdout and stderr."""
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=400, **options
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def start_second_host(command, setup_command):
    """Run `command` on a host with its own network and mounts, after `setup_command`.

    A veth pair links `HEAD_ADDRESS` on this host to `WORKER_ADDRESS` on that one.
    """
    script = f"{setup_command} && echo ready && read _ && exec {command} >&2"
    host = subprocess.Popen(
        ["unshare", "--net", "--mount", "sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    assert host.stdout.readline()
    run_subprocess(*f"ip link add head type veth peer name worker netns {host.pid}".split())
    for prefix, name, address in (
        ("", "head", HEAD_ADDRESS),
        (f"nsenter --net --target={host.pid}", "worker", WORKER_ADDRESS),
    ):
        run_subprocess(*f"{prefix} ip address add {address}/24 dev {name}".split())
        run_subprocess(*f"{prefix} ip link set {name} up".split())
    host.stdin.write(b"\n")
    host.stdin.close()


# With a longer timeout, because clusters are slow to start.
wait_for_cluster = functools.partial(helpers.wait_until, timeout=240, interval=0.1)


def read_scores(output_directory):
    return pd.read_csv(output_directory / "tables/cells.csv")[["job", "correct"]]
