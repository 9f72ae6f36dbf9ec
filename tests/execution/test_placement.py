"""The executor of each job of a real plan, in a new or a resumed study."""

from collections import defaultdict
from dataclasses import replace

import pytest

from harness.execution.executors import Executor
from harness.execution.placement import place_groups
from harness.jobs.job import JobResult
from harness.tracking.job_runs import FinishedJob
from harness.tracking.study_runs import StudyRuns
from tests.support.stores import create_planned_runs, get_gold_labels

CPU, CPU_STACKED, CUDA, CUDA_STACKED = Executor
CPUS, GPUS = {CPU, CPU_STACKED}, {CUDA, CUDA_STACKED}
USER_METHOD = """
from harness import Method

class Mine(Method):
    def train(self, lesson):
        return lesson.train(lesson.data)
"""


def place_jobs(runs, jobs, available, stack_size=None):
    """Reopen `runs` under `auto`, and return each unfinished job with its best executor."""
    runs = StudyRuns(runs.output_directory, replace(runs.manifest, device="auto"))
    executors = place_groups({job.id: job for job in jobs}, runs, available, set(), stack_size)
    groups = runs.manifest.device_groups
    return {job: executors[groups[job.id]][0] for job in jobs if job.id not in runs.finished}


def save_on_executor(runs, jobs, executor):
    """Store `jobs` as the release did if `executor` is not stacked: with only a device."""
    tags = {"device": executor.device} | ({"executor": executor} if executor.is_stacked else {})
    runs.save_results([FinishedJob(j, JobResult(get_gold_labels(j), {}), 1, tags) for j in jobs])


@pytest.mark.parametrize(
    ("available", "stack_size", "expected_stackable", "expected_other"),
    [
        (CPUS, None, CPU, CPU),
        (CPUS, 3, CPU_STACKED, CPU),
        (CPUS | GPUS, None, CUDA_STACKED, CPU),
        (CPUS | GPUS, 1, CPU, CPU),
        (CPUS | {CUDA}, None, CPU, CPU),
        (GPUS, None, CUDA_STACKED, CUDA),
        (GPUS, 1, CUDA, CUDA),
    ],
)
def test_other_models_and_meta_training_do_not_unstack_a_cell(
    tmp_path, available, stack_size, expected_stackable, expected_other
):
    runs, jobs = create_planned_runs(
        tmp_path,
        models="[hier-bilstm, ncrf]",
        methods="[mtl, aux-st, mtl-vectors, reptile]",
        sources="[sample-hindi]",
    )
    executors = defaultdict(set)
    for job, executor in place_jobs(runs, jobs, available, stack_size).items():
        executors[type(job).__name__, job.cell.model].add(executor)
    assert executors.pop(("TaggingJob", "hier-bilstm")) == {expected_stackable}
    assert list(executors.values()) == [{expected_other}] * 4


@pytest.mark.parametrize(
    ("stored", "available", "stack_size", "expected"),
    [
        (CPU, CPUS | GPUS, 8, [CPU]),
        (CPU_STACKED, CPUS, 1, [CPU_STACKED]),
        (CUDA, CPUS | GPUS, None, [CUDA]),
        (CUDA_STACKED, CPUS, None, [CPU, CPU]),
        (CUDA_STACKED, {CUDA}, None, [CUDA, CUDA]),
    ],
)
def test_started_group_keeps_its_executor_if_it_is_available(
    tmp_path, stored, available, stack_size, expected
):
    runs, jobs = create_planned_runs(tmp_path, methods="[single, mtl]", seeds="[1, 2]")
    *finished_jobs, last_job = jobs
    save_on_executor(runs, finished_jobs, stored)
    executors = place_jobs(runs, jobs, available, stack_size)
    assert list(executors.values()) == expected
    assert {job.cell.seed for job in executors} == {last_job.cell.seed}


def test_user_method_retrains_the_stacked_cells_that_it_is_compared_with(tmp_path, caplog):
    (tmp_path / "mine.py").write_text(USER_METHOD)
    runs, jobs = create_planned_runs(tmp_path, methods="[mtl, ./mine.py:Mine]")
    save_on_executor(runs, [job for job in jobs if job.cell.method == "mtl"], CUDA_STACKED)
    assert list(place_jobs(runs, jobs, CPUS | GPUS).values()) == [CPU, CPU]
    assert "retraining 1 finished job" in caplog.text
    assert "not stacking 1 job" in caplog.text
