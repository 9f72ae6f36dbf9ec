"""No result is lost when a job, the driver, Ray, the disk or the tracking server fails."""

import math
import os
import re
import signal
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import suppress

import pandas as pd
import psutil

from harness.study.load import load_study
from harness.study.planner import build_plan
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.study_runs import StudyRuns
from tests.support.cluster import MultiNodeCluster
from tests.support.helpers import (
    HARNESS_COMMAND,
    UNSTABLE_MODEL,
    get_cell_jobs,
    run_harness,
    run_job_in_process,
    write_study,
)
from tests.support.sandbox import read_scores, run_in_sandbox, run_subprocess, wait_for_cluster

SMALL_STUDY = {"corpora": "sample-dutch", "settings": "{epochs: 3}"}


def start_driver(*arguments, cwd):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return psutil.Popen([*HARNESS_COMMAND, *map(str, arguments)], cwd=cwd, **output)


def count_stored_jobs(directory):
    return len(list(directory.glob("*/artifacts/predictions.json.gz")))


def count_finished_runs(output_directory):
    runs = StudyRuns(
        OutputDirectory(output_directory), OutputDirectory(output_directory).read_manifest()
    )
    finished = runs.store.client.search_runs([runs.experiment_id], "attributes.status = 'FINISHED'")
    return Counter(run.data.tags["job"] for run in finished if "job" in run.data.tags)


@run_in_sandbox
def test_run_killed_at_each_stage_gives_the_scores_of_an_uninterrupted_run(tmp_path):
    grids = f"[{{methods: aux-st, seeds: [1, 2, 3]}}, {{seeds: {list(range(40))}}}]"
    study, initial_pids = write_study(tmp_path, **SMALL_STUDY, grids=grids), set(psutil.pids())
    start_time = time.monotonic()
    reference_driver = start_driver("run-grid", study, "--out=reference", cwd=tmp_path)
    wait_for_cluster(lambda: count_stored_jobs(tmp_path / "reference/artifacts"))
    start_up_seconds = time.monotonic() - start_time
    assert reference_driver.wait() == 0

    output_directory = tmp_path / "interrupted"

    def kill_driver(signal_number, start_up_fraction=math.inf, delay_seconds=0):
        """Kill it `delay_seconds` after `start_up_fraction` of its start-up, or its first job."""
        initial_count = count_stored_jobs(output_directory / "artifacts")
        deadline = time.monotonic() + start_up_fraction * start_up_seconds
        driver = start_driver("run-grid", study, "--out=interrupted", "--workers=1", cwd=tmp_path)
        wait_for_cluster(
            lambda: (
                time.monotonic() > deadline
                or count_stored_jobs(output_directory / "artifacts") > initial_count
            ),
            interval=0.01,
        )
        time.sleep(delay_seconds)
        assert driver.poll() is None, driver.communicate()[0]
        driver.send_signal(signal_number)
        assert driver.wait(60) != 0

    for tenths in range(1, 8):
        kill_driver(signal.SIGKILL if tenths % 3 else signal.SIGINT, start_up_fraction=tenths / 10)
    kill_driver(signal.SIGKILL)  # between a run's artifact and its end
    kill_driver(signal.SIGINT)
    kill_driver(signal.SIGKILL, delay_seconds=0.05)  # during training
    assert count_stored_jobs(output_directory / "artifacts")
    run_harness("run-grid", study, "--out=interrupted", cwd=tmp_path)
    pd.testing.assert_frame_equal(
        read_scores(output_directory), read_scores(tmp_path / "reference")
    )
    assert count_finished_runs(output_directory) == dict.fromkeys(
        OutputDirectory(output_directory).read_manifest().job_names, 1
    )
    wait_for_cluster(lambda: set(psutil.pids()) <= initial_pids, timeout=30)


def find_descendants(parent, title):
    """Find the descendants of `parent` named `title`, or whose command line starts with it."""
    matches = []
    for process in parent.children(recursive=True):
        with suppress(psutil.Error):
            if process.name() == title or "".join(process.cmdline()).startswith(title):
                matches.append(process)
    return matches


def assert_exits_with_one_error(driver, cause):
    output = driver.communicate(timeout=60)[0]
    assert driver.returncode == 2, output
    assert re.fullmatch(f"error: {cause}.*; the same command resumes", output.splitlines()[-1])
    assert not re.search(r"Traceback|failed|\.cc:", output), output


@run_in_sandbox
def test_a_dead_raylet_or_gcs_server_is_an_error_and_the_run_resumes(tmp_path):
    initial_pids, seed_count = set(psutil.pids()), 30
    study = write_study(tmp_path, **SMALL_STUDY, seeds=list(range(seed_count)))
    arguments = "run-grid", study, "--workers=1"

    def kill_ray_process(driver, name, cause):
        (process,) = find_descendants(driver, name)
        process.kill()
        assert_exits_with_one_error(driver, cause)
        wait_for_cluster(lambda: set(psutil.pids()) <= initial_pids, timeout=30)

    driver = start_driver(*arguments, cwd=tmp_path)
    wait_for_cluster(lambda: find_descendants(driver, "ray::Worker"))  # which is still starting
    kill_ray_process(driver, "gcs_server", "Ray's GCS server")

    driver = start_driver(*arguments, cwd=tmp_path)
    wait_for_cluster(
        lambda: count_stored_jobs(tmp_path / "runs/study/artifacts") > 1, interval=0.01
    )
    kill_ray_process(driver, "raylet", "the raylet")

    assert " 0 cached" not in run_harness(*arguments, cwd=tmp_path)
    assert list(count_finished_runs(tmp_path / "runs/study").values()) == [1] * seed_count

    driver = start_driver(
        "tune", study, "--set=seeds=1", "--workers=1", "--out=tuning", cwd=tmp_path
    )
    wait_for_cluster(lambda: find_descendants(driver, "ray::ImplicitFunc"))  # a trial's actor
    kill_ray_process(driver, "raylet", "the raylet")


@run_in_sandbox
def test_the_death_of_the_drivers_node_on_a_joined_cluster_is_an_error(tmp_path):
    cluster = MultiNodeCluster()  # only a head without cores, so the driver waits for workers
    driver = start_driver(
        "run-grid", write_study(tmp_path, **SMALL_STUDY), "--address", cluster.address, cwd=tmp_path
    )
    wait_for_cluster(
        (tmp_path / "runs/study/plan.json").exists
    )  # written after the driver has joined
    (raylet,) = find_descendants(psutil.Process(cluster.process.pid), "raylet")
    raylet.kill()
    assert_exits_with_one_error(driver, "the raylet")


@run_in_sandbox
def test_a_full_disk_is_reported_and_corrupts_nothing(tmp_path):
    (output_directory := tmp_path / "out").mkdir()
    run_subprocess("mount", "-t", "tmpfs", "-o", "size=20m", "none", output_directory)
    arguments = "run-grid", write_study(tmp_path, **SMALL_STUDY, seeds=list(range(12))), "--out=out"
    driver = start_driver(*arguments, "--workers=1", cwd=tmp_path)
    wait_for_cluster(lambda: count_stored_jobs(output_directory / "artifacts") > 1, interval=0.01)
    with suppress(OSError), (output_directory / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    output = driver.communicate()[0]
    assert driver.returncode == 2
    assert "disk is full" in output or "No space left" in output
    assert "Traceback" not in output

    (output_directory / "filler").unlink()
    assert " 0 cached" not in run_harness(*arguments, cwd=tmp_path)
    assert list(count_finished_runs(output_directory).values()) == [1] * 12


@run_in_sandbox
def test_a_dead_tracking_server_is_reported_and_loses_no_stored_run(tmp_path):
    uri = "http://127.0.0.1:5055"

    def is_healthy():
        with suppress(OSError):
            return urllib.request.urlopen(f"{uri}/health")

    def start_server():
        store = f"--backend-store-uri=sqlite:///{tmp_path}/server.db"
        files = f"--artifacts-destination={tmp_path}/files"
        server = subprocess.Popen(
            ["mlflow", "server", "--port=5055", "--workers=1", store, files],
            env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            start_new_session=True,
        )
        wait_for_cluster(is_healthy)
        return server

    server = start_server()
    study = write_study(tmp_path, **SMALL_STUDY, seeds=list(range(12)))
    arguments = "run-grid", study, f"--tracking-uri={uri}", "--workers=1"
    driver = start_driver(*arguments, cwd=tmp_path)
    wait_for_cluster(
        lambda: sum(map(count_stored_jobs, tmp_path.glob("files/*"))) > 1, interval=0.01
    )
    os.killpg(server.pid, signal.SIGKILL)
    output = driver.communicate()[0]
    assert driver.returncode == 2
    assert uri in output
    assert "Traceback" not in output

    start_server()
    assert " 0 cached" not in run_harness(*arguments, cwd=tmp_path)
    assert len(read_scores(tmp_path / "runs/study")) == 12


def test_a_job_that_diverges_or_hangs_is_recorded_and_other_jobs_finish(tmp_path):
    grids = [
        "{settings: {epochs: 1}}",
        "{variant: diverging, settings: {learning_rate: 10}}",
        "{variant: endless, settings: {epochs: 1000000, patience: 1000000}}",
    ]
    study = write_study(
        tmp_path, corpora="sample-dutch", models=UNSTABLE_MODEL, grids=f"[{', '.join(grids)}]"
    )
    # The first run compiles the kernels, which must not count against the limit.
    run_job_in_process(next(iter(get_cell_jobs(build_plan(load_study(str(study)))).values())))
    output = run_harness(
        "run-grid", study, "--time-limit=0.5", "--workers=2", cwd=tmp_path, status=1
    )
    assert "2 jobs failed" in output
    assert "Unfinished: 2 of 3 cells" in " ".join(output.split())
    assert pd.read_csv(tmp_path / "runs/study/tables/cells.csv")["method"].tolist() == ["mtl"]
    status = run_harness("status", cwd=tmp_path)
    assert "training diverged" in status
    assert "time limit of 0.5 minutes" in status
