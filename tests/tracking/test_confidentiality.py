"""What reaches a tracking server, and what reaches a report from MLflow."""

import gzip
import shutil

import numpy as np
import pytest

from harness.errors import UserError
from harness.models.named_arrays import NamedArrays
from harness.tracking.study_runs import StudyRuns
from harness.tracking.trials import TrialHistory, TrialResult
from tests.support.stores import (
    create_finished_runs,
    create_planned_runs,
    get_gold_labels,
    invoke_cli,
    save_jobs,
    save_output,
    serve_tracking_store,
    truncate_file,
)

TRACEBACK = 'Traceback:\n  File "a.py", line 1, in f\n    f()\nKeyError: licensed\nlicensed: too\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Provide the directory and the URL of a tracking server."""
    with serve_tracking_store(directory := tmp_path_factory.mktemp("server")) as (_, address):
        yield directory, address


def read_server_content(directory):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    return b"".join(
        (gzip.decompress if p.suffix == ".gz" else bytes)(p.read_bytes()) for p in paths
    )


def test_server_gets_no_text_or_path_by_default(server, tmp_path):
    directory, address = server
    keys = {"name": "private", "methods": "mtl-vectors", "seeds": "[1, 2]"}
    runs, (vectors, finished, failed) = create_planned_runs(tmp_path, uri=address, **keys)
    features = NamedArrays({"sentences": ["a\tlicensed\tsentence"]}, {"features": np.ones((3, 2))})
    save_output(runs, vectors, features)
    test_line = max((tmp_path / "bank/test.conllu").read_bytes().split(b"\n"), key=len)
    assert read_server_content(directory).count(test_line) == 0
    data_files = {str(tmp_path / "licensed.txt"): ""}
    save_output(runs, finished, get_gold_labels(finished), data_files=data_files)
    runs.save_failure(failed, TRACEBACK)
    TrialHistory(runs, "id", "search").add_result(TrialResult({}, [], TRACEBACK))
    invoke_cli("report", "--out", tmp_path / "out", "--predictions")

    assert b"licensed" not in read_server_content(directory)
    reopened = StudyRuns(runs.output_directory, runs.manifest)
    assert reopened.read_output(vectors).names == features.names
    assert reopened.errors == {failed.id: TRACEBACK}

    remote_options = f"--tracking-uri={address}", "--out", tmp_path / "elsewhere"
    assert "KeyError: the message is not" in invoke_cli(
        "status", *remote_options, "--study=private"
    )
    with pytest.raises(UserError, match=r"`harness run-grid`.*`upload_text: true`"):
        invoke_cli("report", *remote_options, "--study=private", "--predictions")
    # The vectors run again, as the failed job needs their words. So does the job with data files.
    assert "3 jobs" in invoke_cli(
        "run-grid", tmp_path / "private.yaml", *remote_options, "--dry-run"
    )


def test_damaged_artifacts_on_server_count_as_unfinished(server, tmp_path):
    directory, address = server
    runs, jobs = create_planned_runs(tmp_path, uri=address, name="damaged", seeds="[11, 12, 13]")
    save_jobs(runs, *jobs)
    truncated, deleted, _ = (
        next(directory.rglob(f"{runs.finished[job.id].id}/*/predictions.json.gz")) for job in jobs
    )
    truncate_file(truncated)
    deleted.unlink()
    out = f"--out={tmp_path}/out"
    with pytest.raises(UserError, match=r"predictions\.json\.gz is missing or damaged"):
        invoke_cli("report", out, "--predictions")
    assert "1 of 3 cells finished" in invoke_cli("status", out)
    shutil.rmtree(directory / "artifacts")
    assert "0 of 3 cells finished" in invoke_cli("status", out)


def test_user_tags_reach_no_report(tmp_path):
    runs = create_finished_runs(tmp_path)
    (run,) = runs.finished.values()
    for key in ("mlflow.note.content", "reviewer", "dev_accuracy"):
        runs.store.client.set_tag(run.id, key, "confidential")
    invoke_cli("report", "--out", tmp_path / "out")
    assert "code_hash" in (tmp_path / "out/report.html").read_text()
    for name in ("report.html", "tables/cells.csv"):
        assert "confidential" not in (tmp_path / "out" / name).read_text()
