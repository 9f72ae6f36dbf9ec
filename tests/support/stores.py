"""Tracking stores that hold synthetic results, and the commands and servers that read them."""

import itertools
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from socket import create_server

import numpy as np
import requests
from typer.testing import CliRunner

from harness.jobs.job import JobResult
from harness.tracking.backends.database import open_database
from harness.tracking.job_runs import FinishedJob
from harness.tracking.manifest import Manifest
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.study_runs import StudyRuns
from tests.support.helpers import HARNESS_COMMAND, build_test_plan, write_treebank

SPECIAL_CHARACTERS = r"=a_b & 5% #1 \x <script>|"


def get_gold_labels(job):
    return [list(example.labels) for example in job.gold]


def make_finished_job(job):
    """Return a `FinishedJob` for the tagging job `job`, with about 75% correct predictions."""
    rng = np.random.default_rng(int(job.id, 16))
    predictions = [
        [label if rng.random() < 0.75 else "wrong" for label in labels]
        for labels in get_gold_labels(job)
    ]
    result = JobResult(predictions, {"epochs_trained": 3}, {"epoch_loss": [3.0, 2.0, 1.5]})
    return FinishedJob(job, result, seconds=1.0, tags={"device": "cpu", "hardware": "H"})


def save_jobs(runs, *jobs, make_result=make_finished_job):
    runs.save_results([make_result(job) for job in jobs])


def save_output(runs, job, output, device="cpu", **result_fields):
    """Store `output` as the result of `job`. `result_fields` are further fields of `JobResult`."""
    result = JobResult(output, **{"metrics": {}} | result_fields)
    runs.save_results([FinishedJob(job, result, seconds=1.0, tags={"device": device})])


def create_planned_runs(tmp_path, out="out", uri=None, **keys):
    """Plan a study with `keys` in `tmp_path / out`, and return its `StudyRuns` and its jobs."""
    write_treebank(tmp_path / "bank")
    plan = build_test_plan(tmp_path, **keys)
    output_directory = OutputDirectory(tmp_path / out)
    manifest = Manifest.from_plan(plan, "cpu", uri)
    with output_directory.acquire_lock():
        output_directory.save_plan(manifest, plan)
    return StudyRuns(output_directory, manifest), list(plan.jobs.values())


def create_finished_runs(tmp_path, out="out", uri=None, **keys):
    runs, jobs = create_planned_runs(tmp_path, out, uri, **keys)
    save_jobs(runs, *jobs)
    return runs


def open_runs(path):
    """Return the `StudyRuns` of the output directory `path`, as a new command would load them."""
    output_directory = OutputDirectory(path)
    return StudyRuns(output_directory, output_directory.read_manifest())


def invoke_cli(*arguments):
    """Run a command in this process and return its output. A `UserError` propagates."""
    from harness.cli.app import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def read_tree(directory):
    """Return the content of every file under `directory`, and None for each subdirectory."""
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


def truncate_file(path):
    os.truncate(path, path.stat().st_size - 9)


@contextmanager
def serve_ui(*arguments):
    """Start `harness ui`, and yield its process and the links that it printed."""
    command = [*HARNESS_COMMAND, "ui", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = itertools.takewhile(lambda line: "Ctrl-C" not in line, process.stdout)
            yield process, re.findall(r"http\S+", "".join(printed))
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(30)


@contextmanager
def serve_tracking_store(directory):
    """Start an MLflow server that accepts artifacts over HTTP, and yield its process and URL."""
    environment = os.environ | {
        "_MLFLOW_SERVER_FILE_STORE": open_database(directory / "server.db"),
        "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
        "_MLFLOW_SERVER_ARTIFACT_DESTINATION": str(directory / "artifacts"),
        "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with create_server(("127.0.0.1", 0)) as socket:
        address, fd = f"http://127.0.0.1:{socket.getsockname()[1]}", socket.fileno()
        command = [sys.executable, "-m", "uvicorn", "mlflow.server.asgi:app", f"--fd={fd}"]
        options = "--lifespan=off", "--log-level=error"
        process = subprocess.Popen([*command, *options], env=environment, pass_fds=[fd])
    try:
        requests.get(f"{address}/health", timeout=120).raise_for_status()
        yield process, address
    finally:
        process.kill()
        process.wait()
