"""SQLite stores that are read-only, or were written by another version of MLflow."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command

from harness.cli.app import app
from harness.errors import UserError
from harness.tracking.backends import open_store
from harness.tracking.run_records import CompletedRun
from tests.support.helpers import write_study, write_treebank

RUN = CompletedRun(
    "run", "FINISHED", {"job": "a"}, {}, {"accuracy": 50}, artifacts={"file.txt": b"content"}
)
OLDER_REVISIONS = ["f4a9b2c7d1e6", "c1d2e3f4a5b6"]  # 2 and 12 migrations before MLflow 3.19's

READ_STORE = """
import sys
from pathlib import Path
from harness.tracking.backends import open_store

store = open_store(None, Path(sys.argv[1]))
(run,) = store.list_runs("study")
print(run.artifact_uri, store.read_artifact(run, "file.txt"), "mlflow" in sys.modules)
"""
WRITE_STORE = """
assert store.client.get_run(run.id).info.artifact_uri == run.artifact_uri
try:
    store.client.set_tag(run.id, "key", "value")
except Exception as error:
    print(error)
"""


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def read_revision(path):
    return execute_sql(path, "SELECT version_num FROM alembic_version")[0][0]


def dump_database(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Provide an output directory with one run."""
    store = open_store(None, directory := tmp_path_factory.mktemp("original"))
    store.add_runs(store.ensure_experiment("study"), [RUN])
    return directory


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def downgrade_database(path, revision):
    from mlflow.store.db.utils import _get_alembic_config

    config = _get_alembic_config(f"sqlite:///{path}")
    engine = sqlalchemy.create_engine(f"sqlite:///{path}", poolclass=sqlalchemy.NullPool)
    with engine.begin() as config.attributes["connection"]:
        command.downgrade(config, revision)


def add_migration(directory, previous_revision, body):
    """Copy MLflow's migrations to `directory`, and add one as a later release would."""
    from mlflow.store import db_migrations

    scripts = shutil.copytree(db_migrations.__path__[0], directory / "store/db_migrations")
    (scripts / "versions/next.py").write_text(
        "import os\nfrom alembic import op\n"
        f"revision, down_revision = 'next', '{previous_revision}'\n"
        f"def upgrade():\n    op.execute('ALTER TABLE jobs ADD COLUMN added TEXT')\n    {body}\n"
    )
    return str(directory)


def run_read_only(directory, script):
    """Run `script` in a mount namespace in which `directory` is read-only, even for root."""
    mount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, directory]
    if not os.environ.get("CI") and (
        not shutil.which("unshare") or subprocess.call([*prefix, "true"])
    ):
        pytest.skip("needs mount namespaces")
    (temporary_directory := directory.with_name("tmp")).mkdir()
    output = subprocess.check_output(
        [*prefix, sys.executable, "-c", script, directory],
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        text=True,
    )
    assert not list(temporary_directory.rglob("mlflow.db"))
    return output


@pytest.mark.parametrize("state", ["unmoved", "moved", "wal mode", "hot journal"])
def test_read_only_store_is_read_without_importing_mlflow(copy, state):
    if state == "unmoved":
        open_store(None, copy).list_runs()
    elif state == "wal mode":
        execute_sql(copy / "mlflow.db", "PRAGMA journal_mode = WAL")
    elif state == "hot journal":
        with closing(sqlite3.connect(copy / "mlflow.db")) as connection:
            connection.executescript(
                "PRAGMA cache_size = 1; BEGIN; DELETE FROM runs;"
                " UPDATE tags SET value = zeroblob(1000000)"
            )
            copy = shutil.copytree(copy, copy.with_name("snapshot"))
    output = run_read_only(copy, READ_STORE)
    assert output.startswith(f"{copy.as_uri()}/artifacts/")
    assert output.endswith("b'content' False\n")


def test_client_reads_an_older_read_only_copy_and_cannot_write(copy):
    downgrade_database(copy / "mlflow.db", OLDER_REVISIONS[0])
    output = run_read_only(copy, READ_STORE + WRITE_STORE)
    assert output.startswith(f"{copy.as_uri()}/artifacts/")
    assert "attempt to write a readonly database" in output


@pytest.mark.parametrize("name", ["run-grid", "status", "report", "ui"])
def test_external_store_of_an_older_mlflow_is_refused_unchanged(copy, tmp_path, name):
    downgrade_database(path := (copy / "mlflow.db").rename(copy / "lab.db"), OLDER_REVISIONS[0])
    before = path.read_bytes()
    arguments = [name, f"--tracking-uri=sqlite:///{path}", f"--out={tmp_path / 'out'}"]
    if name == "run-grid":
        write_treebank(tmp_path / "bank")
        arguments.append(str(write_study(tmp_path)))
    with pytest.raises(UserError, match=f"older MLflow.*`mlflow db upgrade sqlite:///{path}`"):
        app(arguments, standalone_mode=False)
    assert path.read_bytes() == before


def test_client_does_not_migrate_an_external_store(copy):
    downgrade_database(path := copy / "mlflow.db", OLDER_REVISIONS[0])
    before = path.read_bytes()
    with pytest.raises(UserError, match="older MLflow"):
        open_store(f"sqlite:///{path}", Path()).ensure_experiment("other")
    assert path.read_bytes() == before


@pytest.mark.parametrize("revision", OLDER_REVISIONS)
def test_default_store_is_migrated_after_a_backup(original, copy, revision):
    downgrade_database(path := copy / "mlflow.db", revision)
    before, store = dump_database(path), open_store(None, copy)
    store.add_runs(store.ensure_experiment("study"), [RUN])
    assert [store.read_artifact(run, "file.txt") for run in store.list_runs("study")] == [
        b"content"
    ] * 2
    assert read_revision(path) == read_revision(original / "mlflow.db")
    assert dump_database(copy / f"mlflow.db.{revision}.bak") == before


def test_default_store_is_migrated_when_the_migration_adds_no_table(copy, tmp_path, monkeypatch):
    revision, store = read_revision(path := copy / "mlflow.db"), open_store(None, copy)
    package = add_migration(tmp_path / "mlflow", revision, "pass")
    monkeypatch.setattr("mlflow.store.db.utils._get_package_dir", lambda: package)
    assert len(store.list_runs("study")) == 1  # this connection stays open during the migration
    store.add_runs(store.ensure_experiment("study"), [RUN])
    assert len(open_store(None, copy).list_runs("study")) == 2
    assert read_revision(path) == "next"
    assert read_revision(copy / f"mlflow.db.{revision}.bak") == revision


def test_kill_during_a_migration_leaves_the_store_unchanged(copy, tmp_path):
    kill = "op.get_bind().connection.commit(); os.kill(os.getpid(), 9)"
    package = add_migration(tmp_path / "mlflow", read_revision(path := copy / "mlflow.db"), kill)
    downgrade_database(path, OLDER_REVISIONS[0])
    before = dump_database(path)
    script = (
        "from pathlib import Path; from harness.tracking.backends import open_store;"
        f"from mlflow.store.db import utils; utils._get_package_dir = lambda: {package!r};"
        f"open_store(None, Path({str(copy)!r})).client"
    )
    assert subprocess.call([sys.executable, "-c", script]) == -signal.SIGKILL
    assert dump_database(path) == before
    assert open_store(None, copy).ensure_experiment("study")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE alembic_version SET version_num = 'ffffffffffff'", "newer MLflow.*upgrade"),
        ("DROP TABLE alembic_version", "not an MLflow store"),
    ],
)
def test_store_with_an_unknown_schema_is_refused_unchanged(copy, statement, message):
    execute_sql(path := copy / "mlflow.db", statement)
    before = path.read_bytes()
    for uri in (None, f"sqlite:///{path}"):
        with pytest.raises(UserError, match=message):
            open_store(uri, copy).list_runs()
        with pytest.raises(UserError, match=message):
            open_store(uri, copy).ensure_experiment("study")
    assert path.read_bytes() == before
