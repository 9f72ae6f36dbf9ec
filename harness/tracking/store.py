"""The interface of an MLflow store, and the operations that all backends share.

MLflow takes a second to import, so it is imported only on first use of `TrackingStore.client`.
"""

import json
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from harness.errors import UserError
from harness.tracking.file_io import DamagedFileError, write_atomically
from harness.tracking.run_records import CompletedRun, StoredRun
from harness.tracking.tags import HARNESS_VERSION
from harness.tracking.uris import strip_credentials

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run
    from mlflow.store.artifact.artifact_repo import ArtifactRepository

# A saved view for the web interface, whose default view has no score and truncates run names.
VIEW_NAME = "harness"
COLUMN_WIDTHS = {
    "attributes.`Run Name`": 440,
    **{f"metrics.`{name}`": 130 for name in ("score", "accuracy", "dev_accuracy")},
    **{f"params.`{name}`": 110 for name in ("language", "method", "size", "seed")},
}
VIEW_STATE = {
    "selectedColumns": list(COLUMN_WIDTHS),
    "columnOrder": list(COLUMN_WIDTHS),
    "columnWidths": COLUMN_WIDTHS,
}

# The packages whose exceptions come from a store. They are matched by name, to import none.
STORE_PACKAGES = {
    *("mlflow", "sqlalchemy", "alembic", "sqlite3", "http", "urllib3"),
    *("boto3", "botocore", "azure", "google"),  # the clients of a server's artifact storage
}


class TrackingStore(ABC):
    """The experiments, runs and artifacts of one MLflow store. `backends.open_store` opens one."""

    # Whether the data stays on this machine: it may then include corpus text, and reads are cheap.
    is_local: ClassVar[bool]

    def __init__(self, uri: str | None) -> None:
        self.uri = uri  # normalized; None for the default store of an output directory

    @abstractmethod
    def __str__(self) -> str:
        """Return the location of the store, without credentials."""

    @property
    @abstractmethod
    def exists(self) -> bool: ...

    @property
    @abstractmethod
    def is_writable(self) -> bool: ...

    @property
    @abstractmethod
    def artifact_root(self) -> str | None:
        """The artifact location of new experiments, or None for the store's default."""

    @abstractmethod
    def get_private_directory(self, output_directory: Path) -> Path:
        """Return the local directory for the `PrivateFiles` that this store's runs refer to."""

    @abstractmethod
    def list_experiments(self, name: str | None = None) -> dict[str, str]:
        """Return the ids of the active experiments by name: all, or only that of `name`."""

    @abstractmethod
    def map_runs[T](self, read: Callable[[StoredRun], T], runs: Sequence[StoredRun]) -> list[T]:
        """Return `read(run)` for each of `runs`, with the concurrency that suits the backend."""

    @abstractmethod
    def _create_client(self) -> MlflowClient: ...

    @abstractmethod
    def _read_runs(self, experiment_ids: list[str]) -> list[StoredRun]: ...

    @abstractmethod
    def _write_runs(
        self, experiment_id: str, runs: Sequence[CompletedRun], end_time_ms: int
    ) -> list[StoredRun]: ...

    @cached_property
    def client(self) -> MlflowClient:
        return self._create_client()

    @contextmanager
    def wrap_errors(self, action: str) -> Iterator[None]:
        """Convert a store error, such as a full disk, to a one-line `UserError` about `action`.

        Any other exception is a bug, and propagates.
        """
        try:
            yield
        except Exception as error:
            if not _is_store_error(error):
                raise
            root_cause: BaseException = error
            while cause := root_cause.__cause__ or root_cause.__context__:
                root_cause = cause
            first_line = str(root_cause).strip().partition("\n")[0]
            reason = strip_credentials(first_line) or repr(root_cause)
            # No chaining: the messages of the causes can hold the URI's password.
            raise UserError(f"cannot {action} the MLflow store {self}: {reason}") from None

    def ensure_experiment(self, name: str) -> str:
        """Return the id of the experiment `name`, creating or restoring it if necessary."""
        if experiment := self.client.get_experiment_by_name(name):
            if experiment.lifecycle_stage == "deleted":  # MLflow keeps its name reserved
                self.client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id
        tags = {
            HARNESS_VERSION: version("harness"),
            "mlflow.experimentKind": "custom_model_development",
            f"mlflow.sharedViewState.{VIEW_NAME}": json.dumps(VIEW_STATE),
        }
        return self.client.create_experiment(name, self.artifact_root, tags)

    def list_runs(self, experiment_name: str | None = None) -> list[StoredRun]:
        """Return the runs of `list_experiments(experiment_name)`, oldest first."""
        experiment_ids = list(self.list_experiments(experiment_name).values())
        return self._read_runs(experiment_ids) if experiment_ids else []

    def add_runs(self, experiment_id: str, runs: Sequence[CompletedRun]) -> list[StoredRun]:
        """Store `runs`. Each gets its final status last, so a kill leaves none half finished."""
        return self._write_runs(experiment_id, runs, end_time_ms=time.time_ns() // 1_000_000)

    def start_run(
        self,
        experiment_id: str,
        name: str,
        tags: Mapping[str, str],
        start_time_ms: int | None = None,
    ) -> StoredRun:
        return convert_run(self.client.create_run(experiment_id, start_time_ms, dict(tags), name))

    # With either backend, the artifact URI of a run can be a local directory or a remote one.

    def write_artifact(self, run: StoredRun, path: str, content: bytes) -> None:
        if run.has_local_artifacts:
            write_atomically(run.get_local_path(path), content)
            return
        parent, _, name = path.rpartition("/")
        with tempfile.TemporaryDirectory() as temporary_directory:
            (file := Path(temporary_directory, name)).write_bytes(content)
            self._get_repository(run).log_artifact(str(file), parent or None)

    def read_artifact(self, run: StoredRun, path: str) -> bytes:
        """Return the content of the artifact `path`. Raise `DamagedFileError` if it is missing."""
        try:
            if run.has_local_artifacts:
                return run.get_local_path(path).read_bytes()
            with tempfile.TemporaryDirectory() as temporary_directory:
                file = self._get_repository(run).download_artifacts(path, temporary_directory)
                return Path(file).read_bytes()
        except Exception as error:  # MLflow has one type for a missing file and a failed request
            if _is_store_error(error) and not self.get_artifact_sizes(run, [path]):
                raise DamagedFileError(self.locate_artifact(run, path)) from None
            raise

    def get_artifact_sizes(self, run: StoredRun, paths: Collection[str]) -> dict[str, int]:
        """Return the size in bytes of each of the artifacts `paths` that exists."""
        if run.has_local_artifacts:
            files = {path: run.get_local_path(path) for path in paths}
            return {path: file.stat().st_size for path, file in files.items() if file.is_file()}
        return {
            file.path: file.file_size or 0
            for parent in {path.rpartition("/")[0] for path in paths}
            for file in self._get_repository(run).list_artifacts(parent or None)
            if file.path in paths
        }

    def locate_artifact(self, run: StoredRun, path: str) -> str:
        """Return the full path or URI of the artifact `path`, for messages."""
        if run.has_local_artifacts:
            return str(run.get_local_path(path))
        return f"{strip_credentials(run.artifact_uri)}/{path}"

    def _get_repository(self, run: StoredRun) -> ArtifactRepository:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(run.artifact_uri, self.client.tracking_uri)


def convert_run(run: Run) -> StoredRun:
    return StoredRun(
        id=run.info.run_id,
        experiment_id=run.info.experiment_id,
        status=run.info.status,
        artifact_uri=run.info.artifact_uri,
        tags=run.data.tags,
        metrics=run.data.metrics,
    )


def _is_store_error(error: Exception) -> bool:
    packages = {cls.__module__.partition(".")[0] for cls in type(error).__mro__}
    return isinstance(error, OSError) or not packages.isdisjoint(STORE_PACKAGES)
