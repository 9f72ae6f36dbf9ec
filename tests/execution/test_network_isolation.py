"""A local run contacts nothing outside the machine, and listens on loopback only."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.helpers import HARNESS_COMMAND

# With only a loopback interface, even a broken guard can reach nothing.
ISOLATION_COMMAND = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
]


def test_local_run_uses_only_loopback_sockets(tmp_path):
    if not os.environ.get("CI") and not (
        shutil.which("strace")
        and shutil.which("unshare")
        and not subprocess.call([*ISOLATION_COMMAND, "true"])
    ):
        pytest.skip("needs strace and network namespaces")
    (home := tmp_path / "home").mkdir()
    # A minimal environment, because MLflow disables its telemetry under pytest and in CI.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    strace_command = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-o",
        "trace",
        "-e",
        "connect,bind,sendto,sendmsg",
    ]
    run_grid_command = [
        *HARNESS_COMMAND,
        "run-grid",
        "--set=corpora=sample-dutch",
        "--set=seeds=1",
        "--device=cpu",
    ]
    subprocess.run(
        [*ISOLATION_COMMAND, *strace_command, *run_grid_command],
        cwd=tmp_path,
        env=environment,
        check=True,
        timeout=300,
    )

    calls = [line for line in (tmp_path / "trace").read_text().splitlines() if "AF_INET" in line]
    assert any("bind(" in call for call in calls)
    assert any("connect(" in call for call in calls)
    addresses = {
        a for call in calls for a in re.findall(r'(?:inet_addr\(|AF_INET6, )"(.+?)"', call)
    }
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not [call for call in calls if "htons(53)" in call]  # no DNS query
    assert not list(home.glob(".ray/*"))
