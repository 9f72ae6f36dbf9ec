"""Run the trials of all searches with a stacked executor together, in rounds of ordinary jobs.

Ray Tune would give each trial a worker of its own. ASHA stops no trial here, since all cells of a
round train at once.
"""

from collections.abc import Sequence

from harness.jobs.tagging import TaggingJob
from harness.tracking.study_runs import StudyRuns
from harness.tracking.trials import TrialResult
from harness.tuning.proxy_runs import ProxyRunner
from harness.tuning.search_state import SearchState
from harness.tuning.spaces import Point
from harness.tuning.trial import is_divergence

type Trial = tuple[Point, list[TaggingJob]]


def run_stacked_trials(states: Sequence[SearchState], runner: ProxyRunner) -> None:
    """Run the remaining trials of `states`. A search stops at an error other than a divergence."""
    while states := [state for state in states if state.remaining_count]:
        trials = [_propose_trials(state) for state in states]
        runner.run_trial_jobs(
            (state.search, [job for _, jobs in search_trials for job in jobs])
            for state, search_trials in zip(states, trials, strict=True)
        )
        states = [
            state
            for state, search_trials in zip(states, trials, strict=True)
            if runner.get_executor(state.search) == state.executor  # else its GPUs failed a probe
            and _record_trials(state, search_trials, runner.runs)
        ]


def _propose_trials(state: SearchState) -> list[Trial]:
    jobs = state.search.jobs
    return [
        (point, [job.apply_settings(point) for job in jobs]) for point in state.propose_points()
    ]


def _record_trials(state: SearchState, trials: Sequence[Trial], runs: StudyRuns) -> bool:
    """Record the `trials` that finished or diverged, and return whether all did."""
    expected_count = state.remaining_count - len(trials)
    for settings, jobs in trials:
        errors = [runs.errors[job.id] for job in jobs if job.id not in runs.finished]
        if not errors:
            scores = [job.compute_score(runs.read_output(job)) for job in jobs]
            state.record_trial(TrialResult(settings, scores))
        elif all(map(is_divergence, errors)):
            state.record_trial(TrialResult(settings, scores=[], error=errors[0]))
    return state.remaining_count == expected_count
