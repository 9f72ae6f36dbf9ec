"""Read and write runs as rows of MLflow's SQLite tables.

MLflow's client makes an object of every value and a transaction of every call, and is many times
slower. Tests check that both produce the same rows.
"""

import math
import sqlite3
import sys
from collections.abc import Iterable, Mapping, Sequence

from harness.tracking.run_records import CompletedRun, StoredRun

METRIC_COLUMNS = "key, value, is_nan, step, timestamp"


def read_experiments(connection: sqlite3.Connection) -> dict[str, str]:
    """Return the ids of the active experiments by name."""
    query = "SELECT name, experiment_id FROM experiments WHERE lifecycle_stage = 'active'"
    return {name: str(experiment_id) for name, experiment_id in connection.execute(query)}


def read_runs(connection: sqlite3.Connection, experiment_ids: Sequence[str]) -> list[StoredRun]:
    """Return the active runs of `experiment_ids`, oldest first."""
    placeholders = ",".join("?" * len(experiment_ids))
    condition = f"lifecycle_stage = 'active' AND experiment_id IN ({placeholders})"

    def select_rows(columns: str, order: str = "") -> sqlite3.Cursor:
        query = f"SELECT run_uuid, {columns} WHERE {condition}{order}"
        return connection.execute(query, experiment_ids)

    with connection:
        connection.execute("BEGIN")  # so that all three queries see the same runs
        run_rows = select_rows(
            "experiment_id, status, artifact_uri FROM runs", order=" ORDER BY start_time, 1"
        )
        runs = {
            run_id: StoredRun(run_id, str(experiment_id), status, artifact_uri, {}, {})
            for run_id, experiment_id, status, artifact_uri in run_rows
        }
        for run_id, key, value in select_rows("key, value FROM tags JOIN runs USING (run_uuid)"):
            runs[run_id].tags[key] = value
        metrics = select_rows("key, value, is_nan FROM latest_metrics JOIN runs USING (run_uuid)")
        for run_id, key, value, is_nan in metrics:
            runs[run_id].metrics[key] = math.nan if is_nan else value
    return list(runs.values())


def write_runs(
    connection: sqlite3.Connection,
    runs: Iterable[tuple[StoredRun, CompletedRun]],
    end_time_ms: int,
) -> None:
    """Insert `runs` in one transaction."""
    with connection:
        for stored_run, run in runs:
            for table, (columns, rows) in _build_rows(stored_run, run, end_time_ms).items():
                placeholders = ", ?" * len(columns.split(","))
                connection.executemany(
                    f"INSERT INTO {table} (run_uuid, {columns}) VALUES (?{placeholders})",
                    [(stored_run.id, *row) for row in rows],
                )


def _build_rows(
    stored_run: StoredRun, run: CompletedRun, end_time_ms: int
) -> Mapping[str, tuple[str, list[Sequence[object]]]]:
    """Return the column names and the rows of each table, by table name."""
    run_row = {
        "experiment_id": stored_run.experiment_id,
        "name": run.name,
        "status": run.status,
        "start_time": run.compute_start_time(end_time_ms),
        "end_time": end_time_ms,
        "artifact_uri": stored_run.artifact_uri,
        "lifecycle_stage": "active",
        "user_id": "unknown",
        "source_type": "UNKNOWN",
        **dict.fromkeys(["source_name", "entry_point_name", "source_version"], ""),
    }
    metric_rows = [
        (key, _clip_to_finite(value), math.isnan(value), step, end_time_ms)
        for key, value, step in run.metric_points
    ]
    return {
        "runs": (", ".join(run_row), [list(run_row.values())]),
        "tags": ("key, value", list(stored_run.tags.items())),
        "params": ("key, value", [(key, str(value)) for key, value in run.params.items()]),
        "metrics": (METRIC_COLUMNS, list(metric_rows)),
        "latest_metrics": (METRIC_COLUMNS, list({row[0]: row for row in metric_rows}.values())),
    }


def _clip_to_finite(value: float) -> float:
    return 0 if math.isnan(value) else max(-sys.float_info.max, min(value, sys.float_info.max))
