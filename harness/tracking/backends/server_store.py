"""An MLflow tracking server, accessed through MLflow's client."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from harness.tracking.file_io import PRIVATE_DIRECTORY
from harness.tracking.run_records import CompletedRun, StoredRun
from harness.tracking.store import TrackingStore, convert_run
from harness.tracking.uris import strip_credentials

if TYPE_CHECKING:
    from mlflow import MlflowClient

MAX_CONCURRENT_DOWNLOADS = 8
PAGE_SIZE = 5000


class ServerStore(TrackingStore):
    is_local = False
    uri: str

    def __str__(self) -> str:
        return strip_credentials(self.uri)

    @property
    def exists(self) -> bool:
        return True

    @property
    def is_writable(self) -> bool:
        return True

    @property
    def artifact_root(self) -> None:
        return None

    def get_private_directory(self, output_directory: Path) -> Path:
        return output_directory / PRIVATE_DIRECTORY

    def list_experiments(self, name: str | None = None) -> dict[str, str]:
        experiments = (
            [self.client.get_experiment_by_name(name)] if name else self.client.search_experiments()
        )
        return {e.name: e.experiment_id for e in experiments if e and e.lifecycle_stage == "active"}

    def map_runs[T](self, read: Callable[[StoredRun], T], runs: Sequence[StoredRun]) -> list[T]:
        with ThreadPoolExecutor(MAX_CONCURRENT_DOWNLOADS) as executor:
            return list(executor.map(read, runs))

    def _create_client(self) -> MlflowClient:
        from mlflow import MlflowClient

        return MlflowClient(self.uri)

    def _read_runs(self, experiment_ids: list[str]) -> list[StoredRun]:
        runs: list[StoredRun] = []
        page_token = None
        while True:
            page = self.client.search_runs(
                experiment_ids,
                max_results=PAGE_SIZE,
                order_by=["attributes.start_time ASC"],
                page_token=page_token,
            )
            runs += map(convert_run, page)
            if not (page_token := page.token):
                return runs

    def _write_runs(
        self, experiment_id: str, runs: Sequence[CompletedRun], end_time_ms: int
    ) -> list[StoredRun]:
        return [self._upload_run(experiment_id, run, end_time_ms) for run in runs]

    def _upload_run(self, experiment_id: str, run: CompletedRun, end_time_ms: int) -> StoredRun:
        from mlflow.entities import Metric, Param

        start_time_ms = run.compute_start_time(end_time_ms)
        started_run = self.start_run(experiment_id, run.name, run.tags, start_time_ms)
        metrics = [Metric(key, value, end_time_ms, step) for key, value, step in run.metric_points]
        params = [Param(key, str(value)) for key, value in run.params.items()]
        self.client.log_batch(started_run.id, metrics, params)
        for path, content in run.artifacts.items():
            self.write_artifact(started_run, path, content)
        self.client.set_terminated(started_run.id, run.status, end_time_ms)
        return run.to_stored_run(started_run.id, experiment_id, started_run.artifact_uri)
