"""Predict the `transductive` grid from the job times of a smaller one, with the real scheduler."""

import heapq
from collections import defaultdict
from typing import NamedTuple

from scipy.optimize import nnls

from harness.execution.executors import Executor
from harness.execution.scheduler import Scheduler
from harness.gc_tuning import suspend_gc
from harness.study.load import load_study
from harness.study.planner import build_plan

CORE_COUNTS = (2, 64, 512)


class Forecast(NamedTuple):
    """The times exclude start-up and the report."""

    total_job_seconds: float
    mean_job_seconds: float
    critical_path_seconds: float
    wall_seconds: dict[int, float]  # by core count


def forecast_grid(study_path, overrides, measured_seconds, data_directory, driver_seconds):
    """Extrapolate from `measured_seconds`, which has the time of each job of `study_path`."""
    with suspend_gc():
        measured_jobs = build_plan(load_study(str(study_path), data_directory, overrides)).jobs
        coefficients = fit_cost_models(measured_jobs, measured_seconds)
        jobs = build_plan(load_study("transductive", data_directory)).jobs
    seconds = {i: float(coefficients[type(job.spec)] @ (1, job.cost)) for i, job in jobs.items()}
    total = sum(seconds.values())
    return Forecast(
        total_job_seconds=total,
        mean_job_seconds=total / len(jobs),
        critical_path_seconds=simulate_schedule(jobs, seconds, len(jobs), driver_seconds=0),
        wall_seconds={n: simulate_schedule(jobs, seconds, n, driver_seconds) for n in CORE_COUNTS},
    )


def fit_cost_models(jobs, measured_seconds):
    """Return the intercept and slope of seconds against the planner's cost, by spec type."""
    by_type = defaultdict(list)
    for job in jobs.values():
        by_type[type(job.spec)].append(job)
    return {
        spec_type: nnls([(1, j.cost) for j in group], [measured_seconds[j.id] for j in group])[0]
        for spec_type, group in by_type.items()
    }


def simulate_schedule(jobs, job_seconds, worker_count, driver_seconds):
    """Return the wall time, if the driver handles one result at a time while its worker waits."""
    scheduler = Scheduler(
        costs={i: job.cost for i, job in jobs.items()},
        dependencies={i: [d.id for d in job.dependencies.values()] for i, job in jobs.items()},
        groups=dict.fromkeys(jobs, 0),
        group_executors={0: [Executor.CPU]},
    )
    now, running = 0, []
    while not scheduler.is_done:
        while len(running) < worker_count and scheduler.queues["cpu"]:
            (job_id,) = scheduler.take_jobs("cpu").job_ids
            heapq.heappush(running, (now + job_seconds[job_id], job_id))
        end_time, job_id = heapq.heappop(running)
        now = max(now, end_time) + driver_seconds
        scheduler.finish_job(job_id)
    return now
