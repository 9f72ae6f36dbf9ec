"""The schema of an MLflow store in SQLite: its creation, revision and migration."""

import logging
import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from harness.errors import UserError

logger = logging.getLogger(__name__)

# The Alembic revision that the raw SQL is tested on. Reading such a store needs no MLflow import.
TESTED_REVISION = "a8f7c2d654e9"


def create_database(path: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as connection:
        _apply_migrations(connection)
        path.parent.mkdir(parents=True, exist_ok=True)
        _save_atomically(connection, path)


def read_revision(connection: sqlite3.Connection) -> str | None:
    """Return the Alembic revision, or None if the database has none."""
    if not connection.execute("PRAGMA table_info(alembic_version)").fetchall():
        return None
    return connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]


def needs_migration(revision: str | None, path: Path) -> bool:
    """Return whether `revision` precedes that of the installed MLflow. Raise if it is unknown."""
    if revision is None:
        raise UserError(f"{path} is not an MLflow store: it has no schema revision")
    from alembic.script import ScriptDirectory
    from mlflow.store.db.utils import _get_alembic_config

    scripts = ScriptDirectory.from_config(_get_alembic_config(""))
    if revision not in {script.revision for script in scripts.walk_revisions()}:
        raise UserError(
            f"{path} was written by a newer MLflow than the installed {version('mlflow')} (unknown"
            f" schema revision {revision}); upgrade harness and MLflow to open it"
        )
    return revision != scripts.get_current_head()


def migrate_with_backup(connection: sqlite3.Connection, path: Path) -> None:
    """Back up the store at `path` and migrate it. `connection` keeps the lock until closed."""
    connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    if not needs_migration(revision := read_revision(connection), path):
        return  # another process migrated it while this one waited for the lock
    backup_path = path.with_name(f"{path.name}.{revision}.bak")
    _save_atomically(connection, backup_path)
    shutil.copymode(path, backup_path)
    migrate_database(connection)
    logger.warning(
        "migrated %s to MLflow %s; the backup is %s", path, version("mlflow"), backup_path
    )


def migrate_database(connection: sqlite3.Connection) -> None:
    """Migrate a copy of the database, and restore it in one transaction.

    MLflow's migrations are not atomic.
    """
    with closing(sqlite3.connect(":memory:")) as copy:
        connection.backup(copy)
        _apply_migrations(copy)
        copy.backup(connection)


def _apply_migrations(connection: sqlite3.Connection) -> None:
    import sqlalchemy
    from mlflow.store.db.utils import _initialize_tables, _upgrade_db

    engine = sqlalchemy.create_engine(
        "sqlite://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool
    )
    (_upgrade_db if read_revision(connection) else _initialize_tables)(engine)


def _save_atomically(connection: sqlite3.Connection, path: Path) -> None:
    partial_path = path.with_name(f".{path.name}.partial")
    partial_path.unlink(missing_ok=True)
    with closing(sqlite3.connect(partial_path)) as copy:
        connection.backup(copy)
    partial_path.replace(path)
