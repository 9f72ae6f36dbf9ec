"""Run a study's hyperparameter searches, and write the best settings to `tuned.yaml`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from harness.gc_tuning import suspend_gc
from harness.jobs.job import collect_with_dependencies
from harness.jobs.word_vectors import require_word2vec
from harness.study.load import load_study
from harness.study.plan import Plan
from harness.study.planner import build_plan
from harness.tracking.manifest import Manifest, StudyIdentity, identify_study_file
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.ownership import check_destination
from harness.tracking.study_runs import StudyRuns
from harness.tracking.trials import TrialResult
from harness.tuning.merging import find_complete_axes, save_search_result
from harness.tuning.searches import Search, plan_searches
from harness.tuning.spaces import load_spaces
from harness.tuning.tuned import SearchResult, Tuned
from harness.workflows.cluster import ClusterObserver, connect_to_cluster, run_missing_jobs
from harness.workflows.request import TuneRequest
from harness.workflows.stored_study import get_tuning_experiment_name

if TYPE_CHECKING:  # it imports Ray
    from harness.tuning.proxy_runs import ProxyRunner

TUNED_FILE = "tuned.yaml"


@dataclass(frozen=True)
class TuneResult:
    tuned_path: Path
    searches: list[Search]
    best_results: list[tuple[Search, SearchResult]] = field(default_factory=list)
    failed_search_count: int = 0


class TuneObserver(ClusterObserver, Protocol):
    def on_searches_planned(self, study_name: str, search_count: int, trial_count: int) -> None: ...

    def on_search_started(self, search: Search, number: int, search_count: int) -> None: ...

    def on_trial_ended(self, search: Search, trial: TrialResult) -> None: ...

    def on_search_failed(self, error: str) -> None: ...


def tune_study(request: TuneRequest, observer: TuneObserver) -> TuneResult:
    study = load_study(request.study, request.data_directory, request.overrides)
    spaces = load_spaces(request.space_path, study)
    directory = OutputDirectory.from_study_name(study.name, request.output_directory)
    study_file = identify_study_file(request.study, study, directory.path)
    identity = StudyIdentity(study.name, study_file, lambda: build_plan(study).jobs)
    check_destination(directory, identity, request.tracking_uri)
    with suspend_gc():
        searches = plan_searches(study, spaces)
    jobs = collect_with_dependencies(job for search in searches for job in search.jobs)
    require_word2vec(jobs.values())
    trial_count = request.trial_count or spaces.trials
    observer.on_searches_planned(study.name, len(searches), trial_count)
    tuned_path = directory.path / TUNED_FILE
    if request.dry_run:
        return TuneResult(tuned_path, searches)

    with directory.acquire_lock():
        device = directory.resolve_device(request.device)
        if tuned_path.exists():
            Tuned.from_file(tuned_path)  # refuse an invalid file before any search runs
        manifest = replace(
            Manifest.from_plan(Plan(study), device, request.tracking_uri),
            name=get_tuning_experiment_name(study.name),
        )
        with connect_to_cluster(request.resources, device, observer):
            from harness.tuning.proxy_runs import ProxyRunner

            runner = ProxyRunner(
                searches,
                manifest,
                request.resources,
                open_runs=partial(StudyRuns, directory, tracking_uri=request.tracking_uri),
                run_jobs=partial(run_missing_jobs, resources=request.resources, observer=observer),
            )
            runner.run_default_jobs()
            best_results = _run_searches(searches, trial_count, runner, request, observer)
    return TuneResult(tuned_path, searches, best_results, len(searches) - len(best_results))


def _run_searches(
    searches: Sequence[Search],
    trial_count: int,
    runner: ProxyRunner,
    request: TuneRequest,
    observer: TuneObserver,
) -> list[tuple[Search, SearchResult]]:
    """Return each search that has a result, which is saved as soon as the search ends."""
    from harness.tuning.search_state import SearchIncompleteError, SearchState, TrialCallback
    from harness.tuning.stacked_trials import run_stacked_trials
    from harness.tuning.tuner import run_remaining_trials

    def load_state(search: Search, on_trial_ended: TrialCallback) -> SearchState:
        executor = runner.get_executor(search)
        return SearchState(search, trial_count, runner.runs, executor, on_trial_ended)

    stacked_states, stacked_trials = [], [list[TrialResult]() for _ in searches]
    for search, trials in zip(searches, stacked_trials, strict=True):
        if runner.get_executor(search).is_stacked:
            with suppress(SearchIncompleteError):  # the loop below reports it
                stacked_states.append(load_state(search, trials.append))
    run_stacked_trials(stacked_states, runner)

    tuned_path = runner.runs.output_directory.path / TUNED_FILE
    complete_axes = find_complete_axes(request.overrides)
    best_results = []
    for index, search in enumerate(searches):
        observer.on_search_started(search, index + 1, len(searches))
        for trial in stacked_trials[index]:
            observer.on_trial_ended(search, trial)
        try:
            state = load_state(search, partial(observer.on_trial_ended, search))
            run_remaining_trials(state, request.resources)
        except SearchIncompleteError as error:
            observer.on_search_failed(str(error))
            continue
        if result := search.select_best_result(state.trials):
            save_search_result(tuned_path, result, search.cells, complete_axes)
            best_results.append((search, result))
    return best_results
