"""Run the proxy jobs of searches as ordinary jobs, each search's on one executor."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.execution.executors import Executor, rank_executors
from harness.execution.nodes import list_executors
from harness.execution.resources import Resources
from harness.jobs.job import Job, collect_with_dependencies
from harness.jobs.tagging import TaggingJob
from harness.study.description import number_groups
from harness.tracking.manifest import Manifest
from harness.tracking.study_runs import StudyRuns
from harness.tuning.searches import Search

type JobsById = Mapping[str, Job[Any]]


class ProxyRunner:
    """`manifest` is that of the tuning experiment, without jobs. `runs` has the latest results."""

    def __init__(
        self,
        searches: Sequence[Search],
        manifest: Manifest,
        resources: Resources,
        open_runs: Callable[[Manifest], StudyRuns],
        run_jobs: Callable[[JobsById, StudyRuns], None],
    ) -> None:
        self._searches, self._manifest, self._resources = searches, manifest, resources
        self._open_runs, self._run_jobs = open_runs, run_jobs

    def run_default_jobs(self) -> None:
        """Run the jobs with the study's settings. The trials then get the same executors."""
        available, _ = list_executors(self._manifest.device, self._resources)
        self._load_runs([(search.jobs, sorted(available)) for search in self._searches])
        self._run_missing_jobs(job for search in self._searches for job in search.jobs)

    def run_trial_jobs(self, trials: Iterable[tuple[Search, Sequence[TaggingJob]]]) -> None:
        """Run further jobs of some searches, each on its search's executor."""
        groups = [([*search.jobs, *jobs], [self.get_executor(search)]) for search, jobs in trials]
        self._load_runs(groups + [(s.jobs, [self.get_executor(s)]) for s in self._searches])
        self._run_missing_jobs(job for jobs, _ in groups for job in jobs)

    def get_executor(self, search: Search) -> Executor:
        group = self.runs.manifest.device_groups[search.jobs[0].id]
        if executor := self.runs.group_executors.get(group):
            return Executor(executor)
        available, _ = list_executors(self._manifest.device, self._resources)
        jobs = _list_compared_jobs(search.jobs)
        return rank_executors(jobs, available, self._resources.stack_size)[0]

    def _load_runs(self, groups: Sequence[tuple[Sequence[TaggingJob], Sequence[Executor]]]) -> None:
        """Set `runs` to the stored runs of each group's jobs on one of its executors."""
        jobs = collect_with_dependencies(job for group_jobs, _ in groups for job in group_jobs)
        compared_ids = ([job.id for job in _list_compared_jobs(group)] for group, _ in groups)
        manifest = replace(
            self._manifest,
            job_names={job_id: str(job.cell) for job_id, job in jobs.items()},
            device_groups=number_groups(jobs, compared_ids),
            dependency_ids=list(jobs),
        )
        self.runs = self._open_runs(manifest)
        self.runs.revalidate(jobs, required=jobs)  # a search reads every output
        self.runs.restrict_to_executors(
            {manifest.device_groups[group[0].id]: executors for group, executors in groups}
        )

    def _run_missing_jobs(self, proxy_jobs: Iterable[TaggingJob]) -> None:
        jobs = collect_with_dependencies(proxy_jobs)
        if any(job_id not in self.runs.finished for job_id in jobs):
            self._run_jobs(jobs, self.runs)


def _list_compared_jobs(jobs: Sequence[TaggingJob]) -> list[Job[Any]]:
    """Add the initializations, which a trial trains again on the worker that runs `jobs`."""
    return [*jobs, *(job.initialization for job in jobs if job.initialization)]
