"""Jobs that train nothing, and report where and when they ran."""

import json
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from harness.cli.observers import ClusterPrinter
from harness.execution import actor_pool, gpus, worker
from harness.jobs.cell import Cell
from harness.jobs.job import ArraysJob, JobResult, StackShape
from harness.models.named_arrays import NamedArrays
from harness.tracking.manifest import Manifest
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.study_runs import StudyRuns
from harness.workflows.cluster import connect_to_cluster, run_missing_jobs
from tests.support.helpers import build_test_plan

BROKEN = {"broken": 1}  # the custom resource of a node whose GPUs fail the CUDA probe
STACK_CAPACITY = 4  # the jobs that fit in the memory of a GPU worker


@dataclass(frozen=True)
class StubJobSpec:
    """A `JobSpec` that appends its start and end to the file `log`."""

    name: str
    log: Path
    stop_file: Path | None = None  # the probe runs until this file exists
    needs_whole_gpu: bool = False
    cost: float = 1
    prefers_gpu: bool = True
    is_stackable: bool = False
    data_digests = ()

    @property
    def parameters(self):
        return {"name": self.name}

    def run(self, device):
        import ray

        share = ray.get_runtime_context().get_assigned_resources().get("GPU", 0)
        is_broken = is_on_broken_node()
        self.log_event(
            "start", device=device, share=share, gpus=ray.get_gpu_ids(), broken=is_broken
        )
        try:
            while self.stop_file and not self.stop_file.exists():
                time.sleep(0.05)
            if self.needs_whole_gpu and share < 1:
                raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
            return JobResult(NamedArrays({}, {}), {})
        finally:
            self.log_event("end")

    def log_event(self, event, **fields):
        with self.log.open("a") as log:
            print(json.dumps({"event": event, "name": self.name, **fields}), file=log)


class StubJob(ArraysJob):
    @property
    def prefers_gpu(self):
        return self.spec.prefers_gpu

    @property
    def stack_shape(self):
        return StackShape("stub", step_count=1, memory_bytes=1) if self.spec.is_stackable else None

    def _bind_spec(self, get_output):
        return self.spec.run


class StubWorker(worker.Worker):
    def __init__(self):
        worker._get_environment = lambda device: {"device": device}  # without importing torch

    def run_stack(self, bound_jobs, device):
        return [bound_job(device) for bound_job in bound_jobs]


def is_on_broken_node():
    import ray

    node_id = ray.get_runtime_context().get_node_id()
    return any(n["NodeID"] == node_id and "broken" in n["Resources"] for n in ray.nodes())


def probe_logical_gpus(gpu_count):
    """Replace the CUDA probe, which no logical GPU would pass."""
    return gpus.ProbeResult("no kernel image is available" if is_on_broken_node() else None)


def probe_logical_stacks(gpu_count, gpu_share, error):
    return gpus.ProbeResult(error, stack_bytes=STACK_CAPACITY)


def read_events(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def list_running_probes(log):
    started = {}
    for event in read_events(log):
        if event["event"] == "start":
            started[event["name"]] = event
        else:
            del started[event["name"]]
    return list(started.values())


def run_probes(directory, groups, resources, device="auto", stack_error=None):
    """Run the probes of `groups`, each a list of probes that must run on one executor."""
    cell = Cell("probe", language="", task="", model="", method="probe", size=1, seed=1)
    jobs, device_groups = {}, {}
    for group_index, group in enumerate(groups):
        for probe in group:
            job = StubJob(cell, probe)
            jobs[job.id], device_groups[job.id] = job, group_index
    manifest = replace(
        Manifest.from_plan(build_test_plan(directory, corpora="sample-dutch"), device, None),
        job_names={job_id: job.spec.name for job_id, job in jobs.items()},
        device_groups=device_groups,
    )
    runs, observer = StudyRuns(OutputDirectory(directory / "out"), manifest), ClusterPrinter()
    with (
        patch.object(gpus, "probe_gpus", probe_logical_gpus),
        patch.object(gpus, "probe_stacks", partial(probe_logical_stacks, error=stack_error)),
        patch.dict(gpus._stack_results),
        patch.object(actor_pool, "Worker", StubWorker),
        connect_to_cluster(resources, device, observer),
    ):
        run_missing_jobs(jobs, runs, resources, observer)
    return runs


def read_run_tags(runs, key):
    """Return the tag `key` of each finished run, by the name of its probe."""
    names, stored_runs = runs.manifest.job_names, runs.store.list_runs()
    return {names[r.tags["job"]]: r.tags.get(key) for r in stored_runs if r.tags["job"] in names}
