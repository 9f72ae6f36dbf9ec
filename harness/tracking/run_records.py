"""An MLflow run as plain data, as it is read and as it is written."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from harness.tracking.tags import DEVICE, EXECUTOR, RUN_NAME

# MLflow's run statuses
RUNNING, FINISHED, FAILED, KILLED = "RUNNING", "FINISHED", "FAILED", "KILLED"


class StoredRun(NamedTuple):
    """A run in a store, without its params and with only the last value of each curve."""

    id: str
    experiment_id: str
    status: str
    artifact_uri: str
    tags: dict[str, str]
    metrics: dict[str, float]

    @property
    def executor(self) -> str:
        """The name of an unstacked executor is that of its device."""
        return self.tags.get(EXECUTOR) or self.tags.get(DEVICE, "")

    @property
    def has_local_artifacts(self) -> bool:
        return self.artifact_uri.startswith("file:")

    def get_local_path(self, artifact_path: str) -> Path:
        """Return the file of the artifact `artifact_path`, given `has_local_artifacts`."""
        return Path(unquote(urlparse(self.artifact_uri).path), artifact_path)


class CompletedRun(NamedTuple):
    """A finished or failed run, to be stored in one operation."""

    name: str
    status: str
    tags: Mapping[str, str]
    params: Mapping[str, object]
    metrics: Mapping[str, float] = {}
    curves: Mapping[str, Sequence[float]] = {}
    artifacts: Mapping[str, bytes] = {}  # by path
    seconds: float = 0

    @property
    def metric_points(self) -> list[tuple[str, float, int]]:
        """The key, value and step of every metric. A curve counts its steps from 1."""
        return [(key, float(value), 0) for key, value in self.metrics.items()] + [
            (key, float(value), step)
            for key, curve in self.curves.items()
            for step, value in enumerate(curve, 1)
        ]

    def compute_start_time(self, end_time_ms: int) -> int:
        return end_time_ms - round(1000 * self.seconds)

    def to_stored_run(self, run_id: str, experiment_id: str, artifact_uri: str) -> StoredRun:
        return StoredRun(
            id=run_id,
            experiment_id=experiment_id,
            status=self.status,
            artifact_uri=artifact_uri,
            tags={**self.tags, RUN_NAME: self.name},
            metrics={key: value for key, value, _ in self.metric_points},
        )
