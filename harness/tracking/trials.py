"""The trials of a search, one MLflow run each. They are all that a search needs to resume."""

import json
import statistics
from typing import Any, NamedTuple

from harness.tracking import tags
from harness.tracking.job_runs import redact_error
from harness.tracking.run_records import FAILED, FINISHED, CompletedRun
from harness.tracking.study_runs import StudyRuns

MAX_ERROR_LENGTH = 1000


class TrialResult(NamedTuple):
    """The result of a trial that completed, stopped early or failed."""

    settings: dict[str, Any]
    scores: list[float]  # one for each dev set that the trial was evaluated on
    error: str = ""
    data_files: tuple[tuple[str, str], ...] = ()  # (path, SHA-256); stored in a private file

    @property
    def score(self) -> float:
        return statistics.fmean(self.scores)

    def to_json(self) -> str:
        """Serialize for `tags.TRIAL_RESULT`. The keys are a stored format."""
        return json.dumps({"settings": self.settings, "scores": self.scores, "error": self.error})

    @classmethod
    def from_json(cls, text: str) -> TrialResult:
        content = json.loads(text)
        return cls(content["settings"], content["scores"], content.get("error", ""))


class TrialHistory:
    """The stored results of the search `search_id`, oldest first."""

    def __init__(self, runs: StudyRuns, search_id: str, name: str) -> None:
        self._runs, self._search_id, self._name = runs, search_id, name
        self.results: list[TrialResult] = []
        self.data_changes: set[str] = set()  # the reasons why stale trials are not in `results`
        for run in runs.store.list_runs(runs.manifest.name):
            if run.tags.get(tags.SEARCH_ID) == search_id and run.status in (FINISHED, FAILED):
                if changes := runs.find_data_changes(run):
                    self.data_changes.update(changes)
                else:
                    self.results.append(TrialResult.from_json(run.tags[tags.TRIAL_RESULT]))

    def add_result(self, result: TrialResult) -> None:
        if result.error and not self._runs.stores_text:
            result = result._replace(error=redact_error(result.error))
        result = result._replace(error=result.error[-MAX_ERROR_LENGTH:])
        scores = result.scores
        file_tags = self._runs.record_data_files(dict(result.data_files))
        run = CompletedRun(
            name=f"{self._name} trial={len(self.results)}",
            status=FAILED if result.error else FINISHED,
            tags={
                tags.SEARCH_ID: self._search_id,
                tags.TRIAL_RESULT: result.to_json(),
                **file_tags,
            },
            params={"search": self._name, **result.settings},
            metrics={"cells_scored": len(scores)},
            curves={"dev_score": [statistics.fmean(scores[: i + 1]) for i in range(len(scores))]},
        )
        self._runs.store.add_runs(self._runs.experiment_id, [run])
        self.results.append(result)
