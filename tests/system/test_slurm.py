"""`clusters/slurm.sh`, under a real Slurm."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import psutil

from tests.support.helpers import write_study
from tests.support.sandbox import (
    CHECKOUT,
    HEAD_ADDRESS,
    WORKER_ADDRESS,
    read_scores,
    run_in_sandbox,
    run_subprocess,
    start_second_host,
    wait_for_cluster,
)

HEAD_NAME = socket.gethostname().partition(".")[0]
SLURM_CONFIG = """
ClusterName=test
SlurmctldHost={head_name}({head_address})
SlurmUser=root
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurm-%n
SlurmdPidFile=/run/slurm-%n.pid
AuthInfo=socket=/run/munge.socket
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
CommunicationParameters=NoAddrCache
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerNode=100
NodeName=DEFAULT CPUs=2 RealMemory=8000
{nodes}
PartitionName=all Nodes=ALL Default=YES
"""


def configure_slurm(directory, node_addresses):
    """Write the config and start munged. `HEAD_NAME` resolves to 127.0.1.1, as on Debian."""
    (hosts := directory / "hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {HEAD_NAME}\n")
    run_subprocess("mount", "--bind", hosts, "/etc/hosts")
    # Slurm calls getaddrinfo with AI_ADDRCONFIG, which fails if 127.0.0.1 is the only address.
    run_subprocess("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    run_subprocess("mount", "-t", "tmpfs", "none", "/sys/fs/cgroup")  # hide the machine's cgroups
    (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 needs systemd

    nodes = "\n".join(f"NodeName={name} NodeAddr={ip}" for name, ip in node_addresses.items())
    (config := directory / "slurm.conf").write_text(
        SLURM_CONFIG.format(
            head_name=HEAD_NAME, head_address=node_addresses[HEAD_NAME], nodes=nodes
        )
    )
    os.environ["SLURM_CONF"] = str(config)

    run_subprocess("mungekey", "--keyfile=/run/munge.key")
    files = "--key-file=/run/munge.key --pid-file=/run/munge.pid --seed-file=/run/munge.seed"
    subprocess.Popen(f"munged --foreground --force --socket=/run/munge.socket {files}".split())
    wait_for_cluster(Path("/run/munge.socket").exists)


def start_head_daemons():
    subprocess.Popen(["slurmctld", "-D"])
    subprocess.Popen(["slurmd", "-D", "-N", HEAD_NAME])


def submit_study(directory, node_count, **variables):
    """Run the batch script to its end, and return the job's fields and its log."""
    wait_for_cluster(lambda: run_subprocess("sinfo", "-hNo%t").split() == ["idle"] * node_count)
    study = write_study(directory, corpora="sample-dutch", settings="{epochs: 1}")
    options = "--parsable", f"--nodes={node_count}", "--output=job.log"
    script = CHECKOUT / "clusters/slurm.sh"
    job_id = run_subprocess(
        "sbatch", *options, script, study, "--out=my out", cwd=directory, env=os.environ | variables
    ).strip()
    wait_for_cluster(lambda: not run_subprocess("squeue", "--noheader"), interval=0.5)
    fields = run_subprocess("scontrol", "show", "job", job_id).split()
    assert not [p for p in psutil.process_iter() if p.name() in ("raylet", "gcs_server")]
    return dict(field.partition("=")[::2] for field in fields), (directory / "job.log").read_text()


@run_in_sandbox
def test_one_node_job_runs_the_study_and_fails_if_ray_does_not_start(tmp_path):
    configure_slurm(tmp_path, {HEAD_NAME: "127.0.0.1"})
    start_head_daemons()
    job, log = submit_study(tmp_path, 1, RAY_TMPDIR="/dev/null")
    assert job["JobState"] == "FAILED"
    assert "/dev/null" in log
    assert not (tmp_path / "my out").exists()

    job, log = submit_study(tmp_path, 1)
    assert job["JobState"] == "COMPLETED", log
    assert "mem=8000M" in job["TRES"]
    assert len(read_scores(tmp_path / "my out")) == 1


@run_in_sandbox
def test_worker_gets_the_heads_address_and_its_failure_to_start_fails_the_job(tmp_path):
    # A worker that joined would look for its address by a route to the outside.
    (failing_ray := tmp_path / "ray").write_text('#!/bin/sh\necho "$@" $RAY_AUTH_TOKEN\nexit 7\n')
    failing_ray.chmod(0o755)
    configure_slurm(tmp_path, {HEAD_NAME: HEAD_ADDRESS, "worker": WORKER_ADDRESS})
    start_second_host("slurmd -D -N worker", f"mount --bind {failing_ray} {shutil.which('ray')}")
    start_head_daemons()
    job, log = submit_study(tmp_path, 2)
    assert (job["JobState"], job["ExitCode"]) == ("FAILED", "7:0"), log
    (arguments,) = (line.split() for line in log.splitlines() if line.startswith("start "))
    *_, address, token = arguments
    assert address == f"--address={HEAD_ADDRESS}:6379"
    assert len(token) == 64
    assert token != os.environ["RAY_AUTH_TOKEN"]
