"""Damaged files, changed data files, read-only directories and bugs, as the store handles them."""

import hashlib
import re
import shutil
import sqlite3
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import harness
from harness.errors import UserError
from harness.jobs.tagging import TaggingJob
from harness.models.named_arrays import NamedArrays
from tests.support.helpers import HARNESS_COMMAND
from tests.support.stores import (
    create_finished_runs,
    create_planned_runs,
    invoke_cli,
    make_finished_job,
    save_jobs,
    save_output,
    truncate_file,
)

RUN_GRID = "run-grid", "study.yaml", "--out=out"
TAGGER = {
    "weights.safetensors": safetensors.numpy.save({"weight": np.ones(9)}),
    "tagger.json": b'{"format": 1, "code": null}',
}
VECTORS = NamedArrays({"words": ["a"]}, {"vectors": np.full((1, 999), 7.0)})


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_result(runs, job, **result_fields):
    output = make_finished_job(job).result.output if isinstance(job, TaggingJob) else VECTORS
    save_output(runs, job, output, **result_fields)


def hash_files(*paths):
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def count_jobs_to_run():
    return int(re.search(r"(\d+) jobs? to run", invoke_cli(*RUN_GRID, "--dry-run"))[1])


def test_truncated_files_are_named_and_their_cells_are_unfinished(tmp_path):
    runs, jobs = create_planned_runs(tmp_path, methods="[mtl, mtl-vectors]", keep_taggers="true")
    for job in jobs:
        save_result(runs, job, tagger_files=TAGGER if job.keeps_tagger else {})
    first, _, second = jobs
    paths = [
        *Path().glob(f"out/artifacts/{runs.finished[first.id].id}/*/predictions.json.gz"),
        *Path().glob("out/artifacts/*/*/weights.npz"),
        Path("out/taggers", second.id, "weights.safetensors"),
    ]
    for path in paths:
        truncate_file(path)
    output = invoke_cli("status", "--out=out")
    assert "0 of 2 cells finished" in output
    assert [f"{path} is missing or damaged" in output for path in paths] == [True] * 3
    assert count_jobs_to_run() == 3


def test_truncated_test_set_and_corrupt_report_record_are_recreated(tmp_path):
    create_finished_runs(tmp_path)
    invoke_cli(*RUN_GRID)
    (test_set,) = Path().glob("out/test-sets/*")
    expected = test_set.read_bytes()
    test_set.write_bytes(expected[:200])
    Path("out/.report").write_bytes(b"\xff\x00")
    output = invoke_cli(*RUN_GRID)
    assert f"{test_set} is missing or damaged" in output
    assert "out/.report is damaged" in output
    assert test_set.read_bytes() == expected


def test_truncated_predictions_of_a_run_without_checksum_are_detected(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/output-format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert "damaged" not in invoke_cli("status", "--out=out")
    for path in (paths := sorted(tmp_path.glob("out/artifacts/*/*/predictions.json.gz"))):
        truncate_file(path)
    output = invoke_cli("status", "--out=out")
    assert f"{paths[0]} is missing or damaged" in output
    assert ": 0 of " in output


@pytest.mark.parametrize("name", ["weights.safetensors", "tagger.json", ""])
def test_tagger_with_missing_file_trains_again(tmp_path, name):
    runs, (job,) = create_planned_runs(tmp_path, keep_taggers="true")
    save_result(runs, job, tagger_files=TAGGER)
    assert count_jobs_to_run() == 0
    path = tmp_path / "out/taggers" / job.id / name
    path.unlink() if name else shutil.rmtree(path)
    assert count_jobs_to_run() == 1


def test_corrupt_weights_are_detected_before_a_job_needs_them(tmp_path):
    runs, (vectors, _) = create_planned_runs(tmp_path, methods="mtl-vectors")
    save_result(runs, vectors)
    (path,) = tmp_path.glob("out/artifacts/*/*/weights.npz")
    path.write_bytes(path.read_bytes().replace(np.float64(7).tobytes(), bytes(8), 1))
    assert count_jobs_to_run() == 2
    save_result(runs, vectors)
    assert count_jobs_to_run() == 1


@pytest.mark.parametrize("damage", [Path.unlink, truncate_file])
def test_report_files_and_those_of_plan_and_summary_runs_are_recreated(tmp_path, damage):
    create_finished_runs(tmp_path)
    invoke_cli(*RUN_GRID)
    expected = (tmp_path / "out/tables/cells.csv").read_bytes()
    for pattern in ("artifacts/*/*/plans/*", "artifacts/*/*/test-sets/*", "**/cells.csv"):
        for path in list(tmp_path.glob(f"out/{pattern}")):
            damage(path)
    store_only = "report", "--tracking-uri=sqlite:///out/mlflow.db", "--out=new", "--predictions"
    with pytest.raises(UserError, match=r"plans/\w+\.json\.gz is missing or damaged"):
        invoke_cli(*store_only)
    invoke_cli(*RUN_GRID)
    assert (tmp_path / "out/tables/cells.csv").read_bytes() == expected
    assert expected in [path.read_bytes() for path in tmp_path.glob("out/artifacts/**/cells.csv")]
    invoke_cli(*store_only)


def test_changed_data_file_invalidates_job_and_its_dependents(tmp_path):
    runs, (dependency, dependent, unrelated) = create_planned_runs(
        tmp_path, methods="[aux-st, mtl]"
    )
    lexicon = tmp_path / "lexicon.txt"

    def run_with_lexicon(text, epoch_count):
        lexicon.write_text(text)
        save_result(runs, dependency, data_files=hash_files(lexicon))
        save_result(runs, dependent, metrics={"epochs_trained": epoch_count})

    def get_epoch_count(*command):
        invoke_cli(*command)
        return harness.results("out").cells.set_index("job")["epochs_trained"][dependent.id]

    save_jobs(runs, unrelated)
    run_with_lexicon("old", 11)
    assert count_jobs_to_run() == 0
    lexicon.write_text("new")
    assert count_jobs_to_run() == 2
    assert f"{lexicon} has changed" in invoke_cli(*RUN_GRID, "--dry-run")
    run_with_lexicon("new", 22)
    assert get_epoch_count(*RUN_GRID) == 22
    lexicon.unlink()
    assert count_jobs_to_run() == 2
    assert get_epoch_count("report", "--out=out") == 22
    lexicon.write_text("old")
    assert get_epoch_count(*RUN_GRID) == 11


def test_data_file_that_only_workers_have_causes_no_rerun(tmp_path):
    runs, (job,) = create_planned_runs(tmp_path)
    save_result(runs, job, data_files={str(tmp_path / "a"): "f" * 64, str(tmp_path / "b"): ""})
    assert count_jobs_to_run() == 0
    (tmp_path / "b").write_text("was absent")
    assert count_jobs_to_run() == 1


def test_data_file_is_compared_in_a_copied_project(tmp_path, monkeypatch):
    runs, (job,) = create_planned_runs(original := tmp_path / "original")
    monkeypatch.chdir(original)
    (original / "lexicon.txt").write_text("old")
    save_result(runs, job, data_files=hash_files(original / "lexicon.txt"))
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))
    assert count_jobs_to_run() == 0
    Path("lexicon.txt").write_text("new")
    assert count_jobs_to_run() == 1


def test_tagger_of_other_data_files_is_not_reused(tmp_path):
    runs, (job,) = create_planned_runs(tmp_path, keep_taggers="true")
    for text in ("old", "new"):
        (lexicon := tmp_path / "lexicon.txt").write_text(text)
        save_result(runs, job, data_files=hash_files(lexicon), tagger_files=TAGGER)
    assert count_jobs_to_run() == 0
    lexicon.write_text("old")
    assert count_jobs_to_run() == 1


def test_status_works_and_report_is_refused_on_moved_read_only_directory(tmp_path):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*namespace, "true"]):
        pytest.skip("needs mount namespaces")
    create_finished_runs(tmp_path)
    (tmp_path / "out").rename("moved")
    script = 'mount -o bind,ro moved moved && "$@" status --out=moved && "$@" report --out=moved'
    command = [*namespace, "sh", "-c", script, "sh", *HARNESS_COMMAND]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "1 of 1 cell finished" in result.stdout
    assert "cannot write report.html, tables/ and figures/: moved is read-only" in result.stderr
    assert result.returncode == 2


def test_only_store_errors_are_reported_as_such(tmp_path):
    runs, _ = create_planned_runs(tmp_path)
    with pytest.raises(KeyError), runs.store.wrap_errors("write to"):
        raise KeyError("accuracy")
    for error in (sqlite3.OperationalError("full"), ConnectionError("http://me:secret@host full")):
        with (
            pytest.raises(UserError, match=r"MLflow store .*: (http://host )?full$"),
            runs.store.wrap_errors("write to"),
        ):
            raise error
