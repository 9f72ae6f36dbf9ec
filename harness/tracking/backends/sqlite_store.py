"""An MLflow store in a SQLite file. Reading it does not import MLflow."""

import sqlite3
import uuid
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.tracking.backends import database, rows
from harness.tracking.file_io import PRIVATE_DIRECTORY
from harness.tracking.run_records import CompletedRun, StoredRun
from harness.tracking.store import TrackingStore
from harness.tracking.uris import strip_credentials

if TYPE_CHECKING:
    from mlflow import MlflowClient


class SqliteStore(TrackingStore):
    is_local = True

    def __init__(self, path: Path, uri: str | None = None) -> None:
        super().__init__(uri)
        self.path = path
        self._can_migrate = not uri  # other programs may use a file that the user named
        self._artifact_locations: dict[str, str] = {}  # by experiment id

    def __str__(self) -> str:
        return strip_credentials(str(self.path))

    @property
    def exists(self) -> bool:
        """Whether the file exists. Only a write creates it."""
        return self.path.exists()

    @property
    def is_writable(self) -> bool:
        return database.is_writable(self.path)

    @property
    def artifact_root(self) -> str:
        return database.get_artifact_root(self.path)

    def get_private_directory(self, output_directory: Path) -> Path:
        return self.path.parent / PRIVATE_DIRECTORY

    def list_experiments(self, name: str | None = None) -> dict[str, str]:
        if not self.exists:
            return {}
        ids_by_name = rows.read_experiments(self._connection)
        return {key: ids_by_name[key] for key in ids_by_name if name in (None, key)}

    def map_runs[T](self, read: Callable[[StoredRun], T], runs: Sequence[StoredRun]) -> list[T]:
        return list(map(read, runs))

    def _create_client(self) -> MlflowClient:
        from mlflow import MlflowClient

        return MlflowClient(database.open_database(self.path, migrate=self._can_migrate))

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        connection = database.connect_to_database(self.path, migrate=self._can_migrate)
        weakref.finalize(self, connection.close)
        return connection

    def _read_runs(self, experiment_ids: list[str]) -> list[StoredRun]:
        return rows.read_runs(self._connection, experiment_ids)

    def _write_runs(
        self, experiment_id: str, runs: Sequence[CompletedRun], end_time_ms: int
    ) -> list[StoredRun]:
        location = self._get_artifact_location(experiment_id)
        stored_runs = []
        for run in runs:
            run_id = uuid.uuid7().hex  # ascending, so a transaction writes few pages of each index
            stored_run = run.to_stored_run(run_id, experiment_id, f"{location}/{run_id}/artifacts")
            for path, content in run.artifacts.items():
                self.write_artifact(stored_run, path, content)
            stored_runs.append(stored_run)
        rows.write_runs(self._connection, zip(stored_runs, runs, strict=True), end_time_ms)
        return stored_runs

    def _get_artifact_location(self, experiment_id: str) -> str:
        if experiment_id not in self._artifact_locations:
            location = self.client.get_experiment(experiment_id).artifact_location
            self._artifact_locations[experiment_id] = location.rstrip("/")
        return self._artifact_locations[experiment_id]
