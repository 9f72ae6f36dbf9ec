"""Turn a worker's response into retries, or into the final outcomes of its jobs."""

import logging
from collections.abc import Sequence
from typing import Any

from harness.execution.scheduler import Scheduler
from harness.execution.worker import Failure, FailureCause, Response, Success
from harness.formatting import get_last_line

logger = logging.getLogger(__name__)


def resolve_response(
    scheduler: Scheduler, job_ids: Sequence[str], response: Response
) -> dict[str, Success[Any] | Failure]:
    """Requeue `job_ids` if `response` allows a retry. Otherwise return their outcomes by id.

    The jobs share their stack's seconds in proportion to their costs.
    """
    if isinstance(response, Failure):
        return {} if _retry_jobs(scheduler, job_ids, response) else {job_ids[0]: response}
    costs = [max(scheduler.costs[job_id], 1) for job_id in job_ids]
    total_cost = sum(costs)
    return {
        job_id: outcome._replace(seconds=outcome.seconds * cost / total_cost)
        if isinstance(outcome, Success)
        else outcome
        for job_id, outcome, cost in zip(job_ids, response, costs, strict=True)
    }


def _retry_jobs(scheduler: Scheduler, job_ids: Sequence[str], failure: Failure) -> bool:
    if len(job_ids) > 1:  # a failure counts against a job only when it ran alone
        reason = get_last_line(failure.error)
        logger.warning("retrying a stack of %d jobs in halves: %s", len(job_ids), reason)
        scheduler.split_stack(job_ids)
        return True
    if failure.cause is FailureCause.GPU_MEMORY:
        return scheduler.retry_on_whole_gpu(job_ids[0])
    return failure.cause is FailureCause.LOST_WORKER and scheduler.retry_job(job_ids[0])
