"""Open the SQLite file of an MLflow store, even if it is moved, read-only or outdated."""

import atexit
import os
import shlex
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from harness.errors import UserError
from harness.tracking.backends import migrations
from harness.tracking.tags import HARNESS_VERSION
from harness.tracking.uris import SQLITE_PREFIX

WRITE_VERSION_OFFSET = 18  # in SQLite's header; a value above 2 makes it refuse writes, even root's


def open_database(path: Path, *, migrate: bool = False) -> str:
    """Return a URI for MLflow's client. Create the store if it does not exist.

    A store of an older MLflow is migrated if `migrate` is true, and otherwise refused.
    """
    import sqlalchemy

    if not path.exists():
        migrations.create_database(path)
    usable_path = _prepare_database(path, migrate, for_client=True)
    return sqlalchemy.URL.create("sqlite", database=str(usable_path)).render_as_string()


def connect_to_database(path: Path, *, migrate: bool = False) -> sqlite3.Connection:
    """Connect to the existing store at `path`. `migrate` is as in `open_database`."""
    return _open_connection(_prepare_database(path, migrate, for_client=False))


def get_artifact_root(path: Path) -> str:
    """Return the URI of the artifact directory beside the database `path`."""
    return path.with_name("artifacts").as_uri()


def is_writable(path: Path) -> bool:
    """Check `path`, and also its directory, in which SQLite creates a journal."""
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def _open_connection(path: Path) -> sqlite3.Connection:
    # Any thread may close the connection.
    connection = sqlite3.connect(path, timeout=20, check_same_thread=False)
    connection.execute("PRAGMA cache_size = -64000")  # in kB: a run touches a page of every index
    return connection


def _prepare_database(path: Path, migrate: bool, for_client: bool) -> Path:
    """Update the schema and artifact paths, and return the file to open.

    That is `path`, or a temporary read-only copy if `path` needs an update and is not writable.
    """
    artifact_root, writable = get_artifact_root(path), is_writable(path)
    usable_path = path if writable or _is_readable_without_copy(path) else _copy_files(path)
    with closing(_open_connection(usable_path)) as connection:
        revision = migrations.read_revision(connection)
        skip_check = revision == migrations.TESTED_REVISION and not for_client
        outdated = not skip_check and migrations.needs_migration(revision, path)
        if outdated and not migrate:
            raise UserError(
                f"{path} has the schema of an older MLflow than the installed {version('mlflow')},"
                " and was not changed. Give another --tracking-uri, or back the file up and run"
                f" `mlflow db upgrade {shlex.quote(SQLITE_PREFIX + str(path))}`, after which older"
                " versions of MLflow cannot open it"
            )
        if writable:
            if outdated:
                migrations.migrate_with_backup(connection, path)
            _update_artifact_paths(connection, artifact_root)
            return path
        if (
            usable_path == path
            and not outdated
            and not _find_moved_experiments(connection, artifact_root)
        ):
            return path
        copy_path = _create_temporary_directory() / path.name
        with closing(sqlite3.connect(copy_path)) as copy:
            connection.backup(copy)
            if outdated:
                migrations.migrate_database(copy)
            _update_artifact_paths(copy, artifact_root)
    with copy_path.open("r+b") as file:  # a write to the copy must fail, or it would be lost
        file.seek(WRITE_VERSION_OFFSET)
        file.write(b"\x03")
    return copy_path


def _is_readable_without_copy(path: Path) -> bool:
    """Return whether SQLite can read the database at `path` in place.

    Without write access, SQLite cannot roll back a journal or index a write-ahead log.
    """
    try:
        with closing(_open_connection(path)) as connection:
            migrations.read_revision(connection)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
            return False
        raise
    return True


def _copy_files(path: Path) -> Path:
    directory = _create_temporary_directory()
    for suffix in ("", "-journal", "-wal"):
        if (file := path.with_name(path.name + suffix)).exists():
            shutil.copyfile(file, directory / file.name)
    return directory / path.name


def _create_temporary_directory() -> Path:
    atexit.register(shutil.rmtree, directory := tempfile.mkdtemp(), ignore_errors=True)
    return Path(directory)


def _find_moved_experiments(connection: sqlite3.Connection, artifact_root: str) -> list[int]:
    query = (
        "SELECT experiment_id FROM experiments JOIN experiment_tags USING (experiment_id)"
        " WHERE key = ? AND artifact_location != ?"
    )
    rows = connection.execute(query, (HARNESS_VERSION, artifact_root))
    return [experiment_id for (experiment_id,) in rows]


def _update_artifact_paths(connection: sqlite3.Connection, artifact_root: str) -> None:
    """Point moved experiments at `artifact_root`. MLflow has no call that changes these paths."""
    with connection:
        for experiment_id in _find_moved_experiments(connection, artifact_root):
            connection.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                (artifact_root, experiment_id),
            )
            connection.execute(
                "UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts'"
                " WHERE experiment_id = ?",
                (artifact_root, experiment_id),
            )
