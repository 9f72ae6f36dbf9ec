"""The direct SQL of `SqliteStore` agrees with MLflow's client."""

import math
import sqlite3
from contextlib import closing

import pytest

from harness.tracking.backends import open_store
from harness.tracking.backends.server_store import ServerStore
from harness.tracking.run_records import CompletedRun
from tests.support.stores import create_planned_runs, get_gold_labels, save_jobs, save_output


def test_direct_read_matches_the_client(tmp_path):
    runs, (finished, deleted, failed) = create_planned_runs(tmp_path, seeds="[1, 2, 3]")
    save_output(runs, finished, get_gold_labels(finished), metrics={"a": math.nan, "b": 1 / 3})
    save_jobs(runs, deleted)
    runs.save_failure(failed, "no")
    runs.store.client.delete_run(runs.finished[deleted.id].id)
    expected_runs = runs.store.client.search_runs([runs.experiment_id], order_by=["start_time ASC"])
    assert len(expected_runs) == 2
    for run, expected in zip(runs.store.list_runs("study"), expected_runs, strict=True):
        assert (run.id, run.experiment_id) == (expected.info.run_id, expected.info.experiment_id)
        assert (run.status, run.artifact_uri) == (expected.info.status, expected.info.artifact_uri)
        assert run.tags == expected.data.tags
        assert run.metrics == pytest.approx(expected.data.metrics, rel=0, abs=0, nan_ok=True)


def test_direct_write_matches_the_client(tmp_path):
    run = CompletedRun(
        name="name",
        status="FINISHED",
        tags={"tag": "ő"},
        params={"size": None},
        metrics={"nan": math.nan, "huge": math.inf, "tiny": -math.inf, "integer": 3},
        curves={"loss": [2.0, 0.5, 1.0]},
        artifacts={"tables/a.csv": b"a"},
        seconds=1.5,
    )
    store = open_store(None, tmp_path)
    (direct_run,) = store.add_runs(experiment_id := store.ensure_experiment("study"), [run])
    end_time_ms = store.client.get_run(direct_run.id).info.end_time
    client_store = ServerStore(store.client.tracking_uri)  # the same file, through MLflow's client
    client_run = client_store._upload_run(experiment_id, run, end_time_ms)

    with closing(sqlite3.connect(store.path)) as connection:

        def read_rows(table, run_id):
            rows = connection.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", (run_id,))
            return sorted(str(row).replace(run_id, "") for row in rows)

        for (table,) in connection.execute(
            "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table' AND c.name = 'run_uuid'"
        ).fetchall():
            assert read_rows(table, direct_run.id) == read_rows(table, client_run.id)
        assert len(read_rows("metrics", direct_run.id)) == 7
    artifacts = store.client.list_artifacts(direct_run.id, "tables")
    assert [artifact.path for artifact in artifacts] == [*run.artifacts]
