"""The stored trials of a search, and Optuna's proposals for the next ones."""

import hashlib
import itertools
import json
import logging
import math
import warnings
from collections.abc import Callable

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from ray.tune.search.optuna import OptunaSearch

from harness.execution.executors import Executor
from harness.jobs.job import collect_with_dependencies
from harness.tracking.study_runs import StudyRuns
from harness.tracking.trials import TrialHistory, TrialResult
from harness.tuning.searches import Search
from harness.tuning.spaces import Domain, Point, Range, Space, round_point, serialize_space
from harness.tuning.trial import MIN_GAIN, compute_gain, is_divergence

logger = logging.getLogger(__name__)

INITIAL_POINT_COUNT = 6  # quasi-random and equal for every method; TPE proposes the later points

type TrialCallback = Callable[[TrialResult], None]


class SearchIncompleteError(Exception):
    """Errors prevented a search from running its budget of trials. The same command retries."""


class SearchState:
    """The trials of `search` on `executor`. The first one has the study's settings.

    Its jobs must have finished or failed in `runs`.
    """

    def __init__(
        self,
        search: Search,
        budget: int,
        runs: StudyRuns,
        executor: Executor,
        on_trial_ended: TrialCallback,
    ) -> None:
        self.search, self.runs, self.executor = search, runs, executor
        self._on_trial_ended = on_trial_ended
        job_ids = collect_with_dependencies(search.jobs)
        errors = [runs.errors[job_id] for job_id in job_ids if job_id in runs.errors]
        if errors and not any(map(is_divergence, errors)):
            raise SearchIncompleteError(errors[0])
        with runs.store.wrap_errors("read from"):
            self._history = TrialHistory(runs, self._compute_search_id(), str(search))
            self.default_scores = [
                job.compute_score(runs.read_output(job)) if job.id in runs.finished else 0
                for job in search.jobs
            ]
        if not self._history.results:
            study_settings = search.jobs[0].get_tunable_settings()
            defaults = {name: study_settings[name] for name in search.space}
            if errors:
                self.record_trial(TrialResult(defaults, scores=[], error=errors[0]))
            else:
                self.record_trial(TrialResult(defaults, self.default_scores))
        self._grid_points = _list_grid_points(search.space, max_count=budget - 1)
        self._budget = 1 + len(self._grid_points) if self._grid_points else budget
        if self.remaining_count:
            for change in sorted(self._history.data_changes):
                logger.warning("%s, so the trials that depend on it are not reused", change)

    @property
    def trials(self) -> list[TrialResult]:
        return self._history.results[: self._budget]

    @property
    def remaining_count(self) -> int:
        return self._budget - len(self.trials)

    @property
    def max_concurrency(self) -> int:
        """If all trials ran concurrently, no proposal could depend on a result."""
        return min(self.remaining_count, max(INITIAL_POINT_COUNT, self.remaining_count // 2))

    def record_trial(self, result: TrialResult) -> None:
        with self.runs.store.wrap_errors("write to"):
            self._history.add_result(result)
        self._on_trial_ended(result)

    def build_searcher(self) -> OptunaSearch:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        previous_trials = self.trials[1:]
        searcher = OptunaSearch(
            _build_distributions(self.search.space),
            metric="gain",
            mode="max",
            points_to_evaluate=self._list_fixed_points(),
            # A resumed search needs a new seed, or it would repeat its proposals.
            sampler=optuna.samplers.TPESampler(n_startup_trials=2, seed=len(previous_trials)),
        )
        for trial in previous_trials:
            gain = MIN_GAIN if trial.error else compute_gain(trial.scores, self.default_scores)
            searcher.add_evaluated_point(trial.settings, gain)
        return searcher

    def propose_points(self) -> list[Point]:
        """Return the settings of the next trials that can run at once."""
        searcher = self.build_searcher()
        count = min(len(self._list_fixed_points()), self.remaining_count) or self.max_concurrency
        configs = (searcher.suggest(str(index)) for index in range(count))
        return [round_point(config, self.search.space) for config in configs if config]

    def _list_fixed_points(self) -> list[Point]:
        """Return the points that depend on no result, and that no trial has evaluated."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space, evaluated = self.search.space, [trial.settings for trial in self.trials[1:]]
        points = self._grid_points or _sample_initial_points(_build_distributions(space))
        return [point for point in points if round_point(point, space) not in evaluated]

    def _compute_search_id(self) -> str:
        """Hash all that determines the results of trials, which are stored under this id."""
        job_ids = [job.id for job in self.search.jobs]
        data_hashes = self.runs.get_data_hashes(job_ids)  # editing a data file invalidates trials
        identity = [job_ids, serialize_space(self.search.space), self.executor, *data_hashes]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:20]


def _list_grid_points(space: Space, max_count: int) -> list[Point]:
    """Return all points of `space`, or none if it has a range or more than `max_count` points."""
    has_range = any(isinstance(domain, Range) for domain in space.values())
    if has_range or math.prod(map(len, space.values())) > max_count:
        return []
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]


def _sample_initial_points(distributions: dict[str, BaseDistribution]) -> list[Point]:
    """Sample Sobol points, because a few random points can cluster."""
    with warnings.catch_warnings(action="ignore"):  # Optuna marks this sampler as experimental
        study = optuna.create_study(sampler=optuna.samplers.QMCSampler(scramble=True, seed=0))
    for _ in range(INITIAL_POINT_COUNT + 1):
        study.tell(study.ask(distributions), 0)
    return [trial.params for trial in study.trials[1:]]  # the first is sampled at random


def _build_distributions(space: Space) -> dict[str, BaseDistribution]:
    return {name: _build_distribution(domain) for name, domain in space.items()}


def _build_distribution(domain: Domain) -> BaseDistribution:
    if not isinstance(domain, Range):
        return CategoricalDistribution(domain)
    if isinstance(domain.low, int) and isinstance(domain.high, int):
        return IntDistribution(domain.low, domain.high, log=True)
    return FloatDistribution(domain.low, domain.high, log=True)
