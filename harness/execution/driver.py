"""The driver's event loop: submit jobs to workers, and store their results."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from harness.execution.nodes import list_executors
from harness.execution.observer import JobObserver
from harness.execution.placement import place_groups
from harness.execution.pool_manager import POLL_SECONDS, ExecutorLostError, PoolManager
from harness.execution.resources import MAX_STACK_SIZE, Resources
from harness.execution.responses import resolve_response
from harness.execution.scheduler import Scheduler
from harness.execution.transport import JobPacker
from harness.execution.worker import Failure, Success
from harness.jobs.job import Job
from harness.tracking.job_runs import FinishedJob
from harness.tracking.study_runs import StudyRuns

logger = logging.getLogger(__name__)

# A transaction costs as much as several of its runs, so results that arrive this soon after one
# are stored together. A job counts as finished only then.
STORE_INTERVAL_SECONDS = 0.1


def run_jobs(
    jobs: Mapping[str, Job[Any]], runs: StudyRuns, resources: Resources, observer: JobObserver
) -> None:
    """Run the unfinished `jobs`. A failure affects only the jobs that depend on the failed one."""
    while True:
        scheduler = _build_scheduler(jobs, runs, resources)
        with suppress(ExecutorLostError):  # at most once for each node's probe
            return _run_scheduled_jobs(scheduler, jobs, runs, resources, observer)


def _build_scheduler(
    jobs: Mapping[str, Job[Any]], runs: StudyRuns, resources: Resources
) -> Scheduler:
    available, joinable = list_executors(runs.manifest.device, resources)
    group_executors = place_groups(jobs, runs, available, joinable, resources.stack_size)
    stacked_groups = {
        g for g, ranked in group_executors.items() if any(e.is_stacked for e in ranked)
    }
    groups = runs.manifest.device_groups
    jobs = {job_id: job for job_id, job in jobs.items() if job_id not in runs.finished}
    return Scheduler(
        costs={job_id: job.cost for job_id, job in jobs.items()},
        dependencies={
            job_id: [dependency.id for dependency in job.dependencies.values()]
            for job_id, job in jobs.items()
        },
        groups=groups,
        group_executors=group_executors,
        shapes={
            job_id: job.stack_shape
            for job_id, job in jobs.items()
            if groups[job_id] in stacked_groups and job.stack_shape
        },
        max_stack_sizes={
            "cpu": resources.stack_size or 1,
            "cuda": resources.stack_size or MAX_STACK_SIZE,
        },
    )


def _run_scheduled_jobs(
    scheduler: Scheduler,
    jobs: Mapping[str, Job[Any]],
    runs: StudyRuns,
    resources: Resources,
    observer: JobObserver,
) -> None:
    unfinished_jobs = [jobs[job_id] for job_id in scheduler.costs]
    observer.on_jobs_queued(unfinished_jobs)
    pools = PoolManager(resources, scheduler, runs.manifest.device)
    pools.resize_pools()
    packer = JobPacker(unfinished_jobs, runs.read_output)

    def submit_ready_jobs() -> None:
        for assignment, pool in pools.assign_jobs():
            stack, executor = [jobs[job_id] for job_id in assignment.job_ids], assignment.executor
            costs = (job.cost for job in stack)
            timeout_seconds = resources.get_stack_timeout_seconds(costs, executor.device)
            pool.submit_jobs(assignment, packer.pack_jobs(stack).unpack, timeout_seconds)
            for job in stack:
                logger.debug("job %s started on %s: %s", job.id, executor, job.cell)
                observer.on_job_started(job)

    def record_successes(successes: Mapping[str, Success[Any]]) -> None:
        finished_jobs = [
            FinishedJob(jobs[job_id], success.result, success.seconds, tags=success.environment)
            for job_id, success in successes.items()
        ]
        runs.save_results(finished_jobs)
        for job_id, success in successes.items():
            logger.debug("job %s finished in %.1f s", job_id, success.seconds)
            scheduler.finish_job(job_id)
            observer.on_job_ended(jobs[job_id])

    def record_failure(job: Job[Any], failure: Failure) -> None:
        errors = {job.id: failure.error}
        errors |= dict.fromkeys(scheduler.fail_job(job.id), f"its upstream job failed: {job.cell}")
        for job_id, error in errors.items():
            runs.save_failure(jobs[job_id], error)
            observer.on_job_ended(jobs[job_id], error)

    with runs.store.wrap_errors("write to"):
        runs.prepare_store()  # creating a store takes seconds, which overlap the workers' start-up
    outcomes: dict[str, Success[Any] | Failure] = {}  # not yet stored
    next_store_time = 0.0
    while not scheduler.is_done:
        timeout_seconds = max(next_store_time - time.monotonic(), 0) if outcomes else POLL_SECONDS
        for assignment, response in pools.poll_results(timeout_seconds):
            outcomes |= resolve_response(scheduler, assignment.job_ids, response)
        pools.resize_pools()  # before any idle worker gets a job, so that it can be evicted
        submit_ready_jobs()  # before storing results, so that no worker waits for MLflow
        if outcomes and (time.monotonic() >= next_store_time or not pools.count_busy_actors()):
            if successes := {job_id: o for job_id, o in outcomes.items() if isinstance(o, Success)}:
                record_successes(successes)
            for job_id, outcome in outcomes.items():
                if isinstance(outcome, Failure):
                    record_failure(jobs[job_id], outcome)
            outcomes, next_store_time = {}, time.monotonic() + STORE_INTERVAL_SECONDS
            submit_ready_jobs()
        observer.on_poll()
    pools.shutdown_pools()
