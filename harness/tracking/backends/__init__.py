"""The implementations of `TrackingStore`: a SQLite file, and a tracking server."""

from pathlib import Path

from harness.tracking.backends.server_store import ServerStore
from harness.tracking.backends.sqlite_store import SqliteStore
from harness.tracking.store import TrackingStore
from harness.tracking.uris import SQLITE_PREFIX, normalize_tracking_uri

DATABASE_FILE = "mlflow.db"


def open_store(uri: str | None, output_directory: Path) -> TrackingStore:
    """Return the store at `uri`, or without a `uri` the default store of `output_directory`."""
    if not uri:
        return SqliteStore(output_directory.resolve() / DATABASE_FILE)
    uri = normalize_tracking_uri(uri)
    if uri.startswith(SQLITE_PREFIX):
        return SqliteStore(Path(uri.removeprefix(SQLITE_PREFIX)), uri)
    return ServerStore(uri)
