"""The cluster files, with Ray's cluster launcher."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pandas as pd
import psutil
import pytest
import yaml

from harness.cli.progress import WORKER_TIMEOUT_MESSAGE
from tests.support.sandbox import (
    CHECKOUT,
    HEAD_ADDRESS,
    SANDBOX_ENVIRONMENT,
    WORKER_ADDRESS,
    run_in_sandbox,
    run_subprocess,
    start_second_host,
    wait_for_cluster,
)

HOME, WORKER_HOME = Path("/run/home"), Path("/run/worker-home")
# The real install script runs, and pip finds the dependencies in the test environment.
OFFLINE_PIP = {
    "PYTHONPATH": sysconfig.get_path("purelib"),
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip inverts this variable
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
SMALL_STUDY_OPTIONS = "--set corpora=sample-dutch --set seeds=1 --set methods=mtl --workers 1"


def read_config(name):
    return yaml.safe_load((CHECKOUT / name).read_text())


def start_two_machines(directory):
    """Start two sshd with separate homes, linked by a veth pair. Return the key's path."""
    key, config = directory / "key", directory / "sshd.conf"
    run_subprocess("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    variables = " ".join(
        f"{name}={value}" for name, value in (SANDBOX_ENVIRONMENT | OFFLINE_PIP).items()
    )
    config.write_text(
        f"HostKey {key}\nAuthorizedKeysFile {key}.pub\nSetEnv {variables}\n"
        "UsePAM no\nUseDNS no\nStrictModes no\nPasswordAuthentication no\nPidFile none\n"
    )
    for home in (HOME, WORKER_HOME):
        home.mkdir(exist_ok=True)
        (home / ".bashrc").write_text(f"export PATH={SANDBOX_ENVIRONMENT['PATH']}\n")

    sshd = f"/usr/sbin/sshd -D -f {config}"
    subprocess.Popen(sshd.split())
    start_second_host(sshd, f"mount --bind {WORKER_HOME} {HOME}")
    return key


@run_in_sandbox
def test_from_ray_up_to_tables_on_a_labs_machines(tmp_path):
    config = read_config("clusters/lab.yaml")
    for key in "file_mounts", "rsync_exclude":  # so this test covers both files' mounts
        assert config[key] == read_config("cluster.yaml")[key]
    config["provider"] |= {"head_ip": HEAD_ADDRESS, "worker_ips": [WORKER_ADDRESS]}
    config["auth"] = {"ssh_user": "root", "ssh_private_key": str(start_two_machines(tmp_path))}
    # `ray` is the test environment's, whose editable install can be another checkout.
    config["head_start_ray_commands"][-1] = (
        f"PYTHONPATH={CHECKOUT}:$PYTHONPATH {config['head_start_ray_commands'][-1]}"
        f" --node-ip-address={HEAD_ADDRESS}"
    )
    # A worker that joined would look for its address by a route to the outside.
    config["worker_start_ray_commands"] = ["echo $RAY_HEAD_IP $(which harness) >~/provisioned"]
    (lab := tmp_path / "lab.yaml").write_text(yaml.safe_dump(config))

    ignored = shutil.ignore_patterns(".venv*", ".git", ".*_cache", "runs")
    checkout = shutil.copytree(CHECKOUT, tmp_path / "checkout", symlinks=True, ignore=ignored)
    (checkout / ".venv").mkdir()
    (checkout / ".venv/python").symlink_to("missing")  # Ray would crash if it hashed this
    options = "-y", "--no-config-cache", "--disable-usage-stats"
    run_subprocess("ray", "up", *options, lab, cwd=checkout)
    assert not list(HOME.glob("harness-cluster/**/*.nbi"))  # kernels for another processor
    run_subprocess(
        "ray", "exec", lab, f"harness run-grid quick --address auto {SMALL_STUDY_OPTIONS}"
    )
    (work := tmp_path / "work").mkdir()
    (work / "mine.yaml").write_text("extends: quick\n")
    submit = "ray", "job", "submit", "--address=http://127.0.0.1:8265", f"--working-dir={work}"
    run_subprocess(
        *submit,
        "--",
        "harness",
        "run-grid",
        "mine.yaml",
        "--out=submitted",
        *SMALL_STUDY_OPTIONS.split(),
    )

    wait_for_cluster((WORKER_HOME / "provisioned").exists)
    assert (WORKER_HOME / "provisioned").read_text().split() == [
        HEAD_ADDRESS,
        f"{HOME}/.harness-venv/bin/harness",
    ]
    assert (WORKER_HOME / ".ray/auth_token").read_text().strip() == os.environ["RAY_AUTH_TOKEN"]
    assert not (WORKER_HOME / "harness-cluster/.venv").exists()

    run_subprocess("ray", "rsync-down", lab, "~/runs/", f"{tmp_path}/runs/")
    run_subprocess("ray", "down", "-y", lab)
    assert not [p for p in psutil.process_iter() if p.name() in ("raylet", "gcs_server")]
    assert "Tables of 1 finished cell" in run_subprocess("harness", "report", cwd=tmp_path)
    fetched, submitted = (
        pd.read_csv(out / "tables/cells.csv")["correct"].tolist()
        for out in (tmp_path / "runs/quick", HOME / "submitted")
    )
    assert fetched == submitted


@run_in_sandbox
def test_the_aws_cluster_is_valid_and_opens_only_ssh(monkeypatch):
    monkeypatch.setenv("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setattr("time.sleep", lambda _: None)  # Ray waits for IAM to propagate
    import boto3
    import moto
    from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
    from ray.autoscaler._private.util import prepare_config, validate_config

    source_config = read_config("cluster.yaml")
    with moto.mock_aws():
        config = AWSNodeProvider.fillout_available_node_types_resources(
            prepare_config(source_config)
        )
        validate_config(config)
        config = AWSNodeProvider.bootstrap_config(config)
        ec2 = boto3.client("ec2", config["provider"]["region"])
        for name, node in config["available_node_types"].items():
            node_config = node["node_config"]
            (group,) = ec2.describe_security_groups(GroupIds=node_config["SecurityGroupIds"])[
                "SecurityGroups"
            ]
            public = [rule for rule in group["IpPermissions"] if rule["IpRanges"]]
            assert [(rule["FromPort"], rule["ToPort"]) for rule in public] == [(22, 22)]
            (instance_type,) = ec2.describe_instance_types(
                InstanceTypes=[node_config["InstanceType"]]
            )["InstanceTypes"]
            gpus = sum(gpu["Count"] for gpu in instance_type.get("GpuInfo", {}).get("Gpus", []))
            assert node["resources"].get("GPU", 0) == gpus
            assert (
                node["resources"]["CPU"]
                == (name != "head") * instance_type["VCpuInfo"]["DefaultVCpus"]
            )
            assert ("InstanceMarketOptions" in node_config) == (name != "head")
    assert "nightly" not in str(config) and "ray-wheels" not in str(config)


@pytest.mark.parametrize(
    "key",
    ["setup_commands", "head_start_ray_commands"],  # `--no-restart` and `--restart-only` run one
)
def test_the_aws_head_gives_the_workers_its_own_image(key, tmp_path):
    config = read_config("cluster.yaml")
    (command,) = (command for command in config[key] if "ec2metadata" in command)
    arguments = "bash", "-c", f"ec2metadata() {{ echo ami-1; }}; {command}"
    environment = os.environ | {"HOME": str(tmp_path)}
    run_subprocess(*arguments, env=environment)  # a worker has no config file

    (stored := tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    run_subprocess(*arguments, env=environment)
    nodes = json.loads(stored.read_text())["available_node_types"].values()
    assert {node["node_config"]["ImageId"] for node in nodes} == {"ami-1"}


def test_the_waiting_message_names_the_spot_quota_of_each_aws_worker():
    node_types = read_config("cluster.yaml")["available_node_types"]
    for name, quota in ("gpu", "All G and VT"), ("cpu", "All Standard"):
        vcpu_count = node_types[name]["resources"]["CPU"]
        assert f"{quota} Spot Instance Requests' ({vcpu_count} " in WORKER_TIMEOUT_MESSAGE


@run_in_sandbox
def test_cpu_work_starts_no_gpu_node_on_aws():
    from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig
    from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
    from ray.autoscaler.v2.utils import ResourceRequestUtil
    from ray.core.generated.common_pb2 import LABEL_OPERATOR_NOT_IN

    from harness.execution.gpus import CPU_LABEL_SELECTOR

    config = AutoscalingConfig(read_config("cluster.yaml"), skip_content_hash=True)

    def count_new_nodes(resources, label_selectors=None):
        """Return the nodes, by type, that Ray's autoscaler starts for 256 pending actors."""
        actor = ResourceRequestUtil.make(resources, label_selectors=label_selectors)
        request = SchedulingRequest(
            disable_launch_config_check=True,
            node_type_configs=config.get_node_type_configs(),
            max_num_nodes=config.get_max_num_nodes(),
            resource_requests=ResourceRequestUtil.group_by_count([actor] * 256),
        )
        launches = ResourceDemandScheduler().schedule(request).to_launch
        return {launch.instance_type: launch.count for launch in launches}

    ((label, value),) = CPU_LABEL_SELECTOR.items()
    assert value.startswith("!")
    selector = [(label, LABEL_OPERATOR_NOT_IN, [value.removeprefix("!")])]
    assert count_new_nodes({"CPU": 1}, [selector]) == {"cpu": 4}
    assert count_new_nodes({"CPU": 1}) == {"cpu": 4, "gpu": 4}
    assert count_new_nodes({"CPU": 1, "GPU": 1}) == {"gpu": 4}
