"""One trial, as Ray Tune runs it on a worker."""

import faulthandler
import os
import statistics
from collections.abc import Mapping
from typing import Any, NamedTuple

from ray import tune

from harness.execution.executors import Executor
from harness.execution.resources import Resources
from harness.execution.worker import SOURCE_MISMATCH_MESSAGE, Failure, Worker, hash_worker_source
from harness.formatting import get_last_line
from harness.jobs.job import Job
from harness.jobs.tagging import TaggingJob
from harness.plugins.class_reference import track_code_usage
from harness.tuning.spaces import Space, round_point

MIN_GAIN = -100.0  # the gain of a trial that diverged


class TrialContext(NamedTuple):
    """The inputs that all trials of a search share."""

    jobs: list[TaggingJob]
    space: Space
    default_scores: list[float]  # of `jobs`, with the study's settings
    cached_outputs: dict[str, Any]  # of the finished dependencies, by job id
    executor: Executor
    resources: Resources
    source_hash: str

    def get_output[Output](self, job: Job[Output]) -> Output:
        """Return the cached output of `job`, or else run it and its dependencies."""
        if job.id in self.cached_outputs:
            return self.cached_outputs[job.id]
        bound_job = job.bind_inputs(self.get_output)
        with open(os.devnull, "w") as null_file:
            # Tune cannot stop a trial that hangs, so the process exits at the timeout.
            timeout_seconds = self.resources.get_timeout_seconds(job.cost)
            faulthandler.dump_traceback_later(timeout_seconds, file=null_file, exit=True)
            response = Worker().run_jobs(lambda: [bound_job], self.executor)
            faulthandler.cancel_dump_traceback_later()
        outcome = response if isinstance(response, Failure) else response[0]
        if isinstance(outcome, Failure):
            error_type = FloatingPointError if is_divergence(outcome.error) else RuntimeError
            raise error_type(outcome.error)
        return outcome.result.output


def compute_gain(scores: list[float], default_scores: list[float]) -> float:
    """Return the mean gain of `scores` over the defaults, as cells differ in difficulty."""
    return statistics.fmean(scores) - statistics.fmean(default_scores[: len(scores)])


def is_divergence(error: str) -> bool:
    """Return whether `error` is a divergence, the only failure that counts towards the budget."""
    return get_last_line(error).startswith(FloatingPointError.__name__)


def run_trial(config: Mapping[str, Any], context: TrialContext) -> None:
    """Score `config` on each job, and report after each one, so that ASHA stops between jobs."""
    if hash_worker_source() != context.source_hash:
        raise RuntimeError(SOURCE_MISMATCH_MESSAGE)
    settings = round_point(config, context.space)
    scores: list[float] = []
    # Unlike `JobResult.data_files`, `usage` also has the data files of a job that diverged.
    with track_code_usage() as usage:

        def report_progress(**fields: Any) -> None:
            data_files = tuple(usage.get_data_files().items())
            tune.report({"scores": list(scores), "data_files": data_files, **fields})

        for job in context.jobs:
            try:
                predictions = context.get_output(job.apply_settings(settings))
            except FloatingPointError as error:
                report_progress(gain=MIN_GAIN, failure=str(error))
                return
            scores.append(job.compute_score(predictions))
            report_progress(gain=compute_gain(scores, context.default_scores))
