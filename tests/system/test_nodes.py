"""Clusters of several real Ray nodes."""

import json
import os
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

from harness.execution.resources import Resources
from tests.support.cluster import MultiNodeCluster
from tests.support.helpers import HARNESS_COMMAND, run_harness, write_study, write_treebank
from tests.support.probes import (
    BROKEN,
    STACK_CAPACITY,
    StubJobSpec,
    list_running_probes,
    read_events,
    read_run_tags,
    run_probes,
)
from tests.support.sandbox import (
    CHECKOUT,
    read_scores,
    run_in_sandbox,
    run_subprocess,
    wait_for_cluster,
)


def count_busy_workers():
    commands = (p.info["cmdline"] for p in psutil.process_iter(["cmdline"]))
    return sum(bool(c) and c[0].startswith("ray::Worker.run") for c in commands)


@run_in_sandbox
def test_nodes_without_shared_files_join_and_leave_and_change_no_score(tmp_path):
    write_treebank(tmp_path / "bank")
    study = write_study(tmp_path, methods="[mtl, aux-st]", seeds="[1, 2]")
    cluster = MultiNodeCluster(tmp_path, CHECKOUT / "examples")
    cluster.add_node(num_cpus=1)
    address = f"--address={cluster.address}"
    driver = subprocess.Popen(
        [*HARNESS_COMMAND, "run-grid", study, address, "--out=remote"], cwd=tmp_path
    )

    wait_for_cluster(count_busy_workers)
    cluster.remove_oldest_node()
    cluster.add_node(num_cpus=1)
    cluster.add_node(num_cpus=1)
    assert driver.wait(300) == 0

    run_harness("run-grid", study, "--workers=1", "--out=local", cwd=tmp_path)
    pd.testing.assert_frame_equal(read_scores(tmp_path / "remote"), read_scores(tmp_path / "local"))

    # User-defined classes reach the workers, which see neither these files nor the originals.
    shutil.copytree(CHECKOUT / "examples", tmp_path / "copy")
    arguments = "run-grid", "copy/study.yaml", "--set=models=./copy/window_model.py:WindowTagger"
    assert "3 finished cells" in run_harness(*arguments, "--set=seeds=1", address, cwd=tmp_path)

    search = "tune", study, address, "--trials=3", "--set=methods=aux-st", "--set=seeds=1"
    assert "failed" not in run_harness(*search, cwd=tmp_path)
    assert "trials: 3" in (tmp_path / "runs/study/tuned.yaml").read_text()
    wrong_token_environment = os.environ | {"RAY_AUTH_TOKEN": "0" * 64}
    assert "cannot join" in run_harness(
        "run-grid", address, cwd=tmp_path, env=wrong_token_environment, status=2
    )

    # The working directory comes first on the driver's path, so it runs this copy.
    shutil.copytree(CHECKOUT / "harness", tmp_path / "harness")
    (tmp_path / "tasks").symlink_to(CHECKOUT / "tasks")
    (tmp_path / "harness/models/newer.py").write_text("VERSION = 2")
    assert "other harness code" in run_harness("run-grid", address, cwd=tmp_path, status=2)


@run_in_sandbox
def test_workers_share_a_gpu_use_spare_cores_and_drain_for_a_large_job(tmp_path):
    cluster = MultiNodeCluster()
    cluster.add_node(num_cpus=4, num_gpus=1)
    log, stop_file = tmp_path / "log", tmp_path / "stop"
    groups = [
        [StubJobSpec(f"{name} {i}", log, stop_file, prefers_gpu=name == "cuda") for i in range(4)]
        for name in ("cuda", "cpu")
    ]
    make_stackable = partial(StubJobSpec, log=log, cost=0.5, prefers_gpu=False, is_stackable=True)
    groups += [[make_stackable(f"cuda-stacked {i}")] for i in range(20)]

    def count_placements_at_capacity():
        try:
            wait_for_cluster(lambda: len(list_running_probes(log)) == 4)
            return Counter((e["device"], e["share"]) for e in list_running_probes(log))
        finally:
            stop_file.touch()

    resources = Resources(cluster.address, workers_per_gpu=3)
    with ThreadPoolExecutor() as threads:
        placements = threads.submit(count_placements_at_capacity)
        runs = run_probes(tmp_path, groups, resources)
    assert placements.result() == {("cuda", 0.3333): 3, ("cpu", 0): 1}
    executors = read_run_tags(runs, "executor")
    assert executors == {probe.name: probe.name.split()[0] for group in groups for probe in group}
    stack_sizes = read_run_tags(runs, "stack_size").values()
    assert max(int(size or 0) for size in stack_sizes) == STACK_CAPACITY
    starts = [event for event in read_events(log) if event["event"] == "start"]
    assert all(bool(event["gpus"]) == (event["device"] == "cuda") for event in starts)

    log.unlink()
    group = [make_stackable("large", needs_whole_gpu=True, cost=1), *map(make_stackable, "12345")]
    assert len(run_probes(tmp_path, [group], resources, "cuda").finished) == len(group)
    shares = [e["share"] for e in read_events(log) if e["name"] == "large" and "share" in e]
    assert shares == [0.3333, 0.3333, 1]  # in a stack, alone, and with the whole GPU


@run_in_sandbox
def test_gpu_that_joins_is_used_unless_it_fails_the_stack_check(tmp_path, caplog):
    cluster, log, stop_file = MultiNodeCluster(), tmp_path / "log", tmp_path / "stop"
    resources = Resources(cluster.address, workers_per_gpu=1)
    make_stackable = partial(StubJobSpec, log=log, prefers_gpu=False, is_stackable=True)

    def run_groups(groups, device, stack_error=None):
        runs = run_probes(tmp_path, groups, resources, device, stack_error)
        return read_run_tags(runs, "executor")

    def add_gpu_node_during_the_run():
        try:
            wait_for_cluster(lambda: list_running_probes(log))
            cluster.add_node(num_cpus=1, num_gpus=1)
            wait_for_cluster(lambda: len(list_running_probes(log)) == 2)
        finally:
            stop_file.touch()

    cluster.add_node(num_cpus=1)
    groups = [[make_stackable(name, stop_file=stop_file)] for name in "cde"]
    with ThreadPoolExecutor() as threads:
        joined = threads.submit(add_gpu_node_during_the_run)
        executors = run_groups(groups, "auto")
    joined.result()
    assert sorted(executors.values()) == ["cpu", "cuda-stacked", "cuda-stacked"]

    groups = [[make_stackable("a")], [StubJobSpec("encoder", log)]]
    assert run_groups(groups, "auto", "the losses differ") == {"a": "cpu", "encoder": "cuda"}
    assert "failed the stack check (the losses differ); running on CPUs" in caplog.text
    assert run_groups([[make_stackable("b")]], "cuda", "the losses differ") == {"b": "cuda"}


@run_in_sandbox
def test_device_cuda_is_refused_before_any_job_if_torch_cannot_use_the_gpu(tmp_path):
    cluster = MultiNodeCluster()
    cluster.add_node(num_cpus=1, num_gpus=1)
    arguments = "run-grid", "--device=cuda", f"--address={cluster.address}"
    output = run_harness(*arguments, cwd=tmp_path, status=2)
    assert "torch cannot use the GPUs" in output
    assert not (tmp_path / "runs/quick/plan.json").exists()


@run_in_sandbox
def test_unusable_gpus_that_join_during_a_run_get_no_job(tmp_path, caplog):
    import ray
    from ray._private.state import actors

    cluster, log = MultiNodeCluster(), tmp_path / "log"
    resources = Resources(cluster.address, workers_per_gpu=1)
    config = {"available_node_types": {"gpu": {"resources": {"GPU": 1}}}}
    (Path.home() / "ray_bootstrap_config.yaml").write_text(json.dumps(config))

    def add_node_on_demand(**node_resources):
        """Add a node as the autoscaler would, once a GPU worker is pending."""
        wait_for_cluster(lambda: ray.is_initialized() and actors())
        cluster.add_node(num_gpus=1, **node_resources)

    def list_placements():
        return [(e["device"], e["broken"]) for e in read_events(log) if e["event"] == "start"]

    # The only GPU is unusable: the jobs run on both cores of its node.
    stop_file = tmp_path / "stop"
    with ThreadPoolExecutor() as threads:
        threads.submit(add_node_on_demand, num_cpus=2, resources=BROKEN)
        both_running = threads.submit(wait_for_cluster, lambda: len(list_running_probes(log)) == 2)
        both_running.add_done_callback(lambda _: stop_file.touch())
        run_probes(tmp_path, [[StubJobSpec(name, log, stop_file)] for name in "ab"], resources)
    assert both_running.result()
    assert list_placements() == [("cpu", True)] * 2
    assert "(no kernel image is available); running on CPUs" in caplog.text

    # Beside a usable GPU, the unusable one stays idle.
    log.unlink()
    cluster.add_node(num_cpus=1, num_gpus=1)
    run_probes(tmp_path, [[StubJobSpec(name, log) for name in "cdef"]], resources, "cuda")
    assert list_placements() == [("cuda", False)] * 4


@run_in_sandbox
def test_autoscaler_adds_nodes_for_the_queue_and_removes_them_as_it_drains(tmp_path):
    import ray
    from ray.autoscaler._private.fake_multi_node import node_provider as fake

    def make_node_type(max_workers, **resources):
        return {
            "resources": resources,
            "node_config": {},
            "min_workers": 0,
            "max_workers": max_workers,
        }

    commands = ["initialization", "setup", "head_setup", "worker_setup", "head_start_ray"]
    config = {
        "cluster_name": "fake",
        "max_workers": 3,
        "idle_timeout_minutes": 0.05,
        "upscaling_speed": 1.0,
        "provider": {
            "type": "external",
            "module": f"{fake.__name__}.FakeMultiNodeProvider",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": make_node_type(0, CPU=0),
            "gpu": make_node_type(3, CPU=2, GPU=1, object_store_memory=200 * 2**20),
        },
        **{key: {} for key in ("auth", "docker", "file_mounts")},
        **{f"{key}_commands": [] for key in (*commands, "worker_start_ray")},
        **{key: [] for key in ("cluster_synced_files", "rsync_exclude", "rsync_filter")},
        "file_mounts_sync_continuously": False,
    }
    (path := Path.home() / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    environment = os.environ | {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_CLOUD_INSTANCE_ID": fake.FAKE_HEAD_NODE_ID,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": fake.FAKE_HEAD_NODE_ID,
    }
    head = "--head", "--num-cpus=0", "--include-dashboard=false", f"--autoscaling-config={path}"
    run_subprocess("ray", "start", *head, env=environment)

    log, stop_others, stop_last = tmp_path / "log", tmp_path / "others", tmp_path / "last"
    probes = [
        StubJobSpec("last", log, stop_last),
        *(StubJobSpec(str(i), log, stop_others) for i in range(3)),
    ]

    def count_gpus():
        return ray.cluster_resources().get("GPU", 0)

    def watch_gpu_count():
        try:
            wait_for_cluster(lambda: len(list_running_probes(log)) == 4)
            peak_count = count_gpus()
            stop_others.touch()
            wait_for_cluster(lambda: count_gpus() == 1)  # while the last job still runs
            return peak_count
        finally:
            stop_others.touch()
            stop_last.touch()

    with ThreadPoolExecutor() as threads:
        peak = threads.submit(watch_gpu_count)
        runs = run_probes(tmp_path, [probes], Resources("auto", workers_per_gpu=2))
    assert peak.result() == 2
    assert list(runs.group_executors.values()) == ["cuda"]
    ray.init(address="auto")
    wait_for_cluster(lambda: count_gpus() == 0)
