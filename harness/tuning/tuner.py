"""Run a search with Ray Tune: Optuna proposes settings, and ASHA stops poor trials early."""

import logging
import os
import tempfile
from typing import Any

from ray import tune
from ray.exceptions import RayTaskError
from ray.tune.schedulers import ASHAScheduler

from harness.execution import gpus
from harness.execution.resources import Resources
from harness.execution.scheduler import MAX_ATTEMPTS
from harness.execution.worker import hash_worker_source
from harness.jobs.job import collect_with_dependencies
from harness.tracking.trials import TrialResult
from harness.tuning.search_state import SearchIncompleteError, SearchState, TrialCallback
from harness.tuning.spaces import Space, round_point
from harness.tuning.trial import TrialContext, run_trial

TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # it would end the search as though it were complete
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # a user-defined class may open a relative path
}


def run_remaining_trials(state: SearchState, resources: Resources) -> None:
    if state.remaining_count:
        recorder = TrialRecorder(state.record_trial, state.search.space)
        _run_trials(state, _build_context(state, resources), recorder)
        if state.remaining_count:
            raise SearchIncompleteError(recorder.last_error)


def _build_context(state: SearchState, resources: Resources) -> TrialContext:
    search, runs = state.search, state.runs
    dependencies = collect_with_dependencies(
        dependency for job in search.jobs for dependency in job.dependencies.values()
    )
    with runs.store.wrap_errors("read from"):
        cached_outputs = {
            job_id: runs.read_output(job)
            for job_id, job in dependencies.items()
            if job_id in runs.finished
        }
    return TrialContext(
        jobs=search.jobs,
        space=search.space,
        default_scores=state.default_scores,
        cached_outputs=cached_outputs,
        executor=state.executor,
        resources=resources,
        source_hash=hash_worker_source(),
    )


def _run_trials(state: SearchState, context: TrialContext, recorder: TrialRecorder) -> None:
    concurrency = int(min(state.max_concurrency, context.resources.max_workers))
    os.environ.update(TUNE_ENVIRONMENT, TUNE_MAX_PENDING_TRIALS_PG=str(concurrency))
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)

    gpu_share, selector = 0.0, gpus.CPU_LABEL_SELECTOR
    if state.executor.device == "cuda":
        gpu_share = context.resources.gpu_share
        selector = gpus.build_node_exclusion(gpus.list_failed_nodes(state.executor.is_stacked))
    placement = tune.PlacementGroupFactory(
        [{"CPU": 1, "GPU": gpu_share}], bundle_label_selector=[selector]
    )
    trainable = tune.with_resources(tune.with_parameters(run_trial, context=context), placement)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch_directory:
        tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                metric="gain",
                mode="max",
                search_alg=state.build_searcher(),
                scheduler=ASHAScheduler(max_t=len(context.jobs), reduction_factor=2),
                num_samples=state.remaining_count,
                max_concurrent_trials=concurrency,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch_directory,
                verbose=0,
                callbacks=[recorder],
                failure_config=tune.FailureConfig(max_failures=MAX_ATTEMPTS - 1),
            ),
        ).fit()


class TrialRecorder(tune.Callback):
    """Passes each trial's result to `record_trial`, and keeps the last error of a failed one."""

    def __init__(self, record_trial: TrialCallback, space: Space) -> None:
        self.record_trial, self.space = record_trial, space
        self.last_error = ""

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, and an open store cannot be pickled

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        report, settings = trial.last_result, round_point(trial.config, self.space)
        error = report.get("failure", "")
        self.record_trial(TrialResult(settings, report["scores"], error, report["data_files"]))

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        if isinstance(error := trial.get_error(), RayTaskError):
            self.last_error = str(error.cause)
        else:
            self.last_error = "a trial's worker died, or exceeded the time limit"
