"""Choose the executors of a study's unfinished groups, given the runs that it already has."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any

from harness.execution.executors import Executor, is_stackable, rank_executors
from harness.formatting import format_count
from harness.jobs.job import Job
from harness.tracking.study_runs import StudyRuns

logger = logging.getLogger(__name__)


def place_groups(
    jobs: Mapping[str, Job[Any]],
    runs: StudyRuns,
    available: Set[Executor],
    joinable: Set[Executor],
    stack_size: int | None,
) -> dict[int, list[Executor]]:
    """Return the executors of each unfinished group, as `Scheduler` takes them.

    A group that has finished jobs keeps their executor, whatever `stack_size` is. If that executor
    is not `available`, or cannot run all of the group, those jobs become unfinished in `runs`.
    """
    groups, group_jobs = runs.manifest.device_groups, defaultdict(list)
    for job_id, job in jobs.items():
        group_jobs[groups[job_id]].append(job)
    unfinished_groups = {groups[job_id] for job_id in jobs if job_id not in runs.finished}

    previously_finished = set(runs.finished)
    runs.restrict_to_executors(
        {
            group: [
                e for e in sorted(available) if not e.is_stacked or is_stackable(group_jobs[group])
            ]
            for group in unfinished_groups & runs.group_executors.keys()
        }
    )
    if lost_count := len(previously_finished - runs.finished.keys()):
        logger.warning(
            "retraining %s, whose executor cannot run the jobs that they are compared with",
            format_count(lost_count, "finished job"),
        )
    started = runs.group_executors
    group_executors = {
        group: [Executor(started[group])]
        if group in started
        else rank_executors(group_jobs[group], available | joinable, stack_size)
        for group in unfinished_groups
    }
    if (stack_size > 1) if stack_size else (Executor.CUDA_STACKED in available):
        unstacked_count = sum(
            bool(job.stack_shape) and job.id not in runs.finished
            for group, executors in group_executors.items()
            if not executors[0].is_stacked
            for job in group_jobs[group]
        )
        if unstacked_count:
            logger.warning(
                "not stacking %s, compared with jobs that cannot be stacked or have run unstacked",
                format_count(unstacked_count, "job"),
            )
    return group_executors
