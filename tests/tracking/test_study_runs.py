"""Which stored runs count as a study's results, and what a run holds."""

import shutil
from dataclasses import replace

import pytest

from harness.jobs.job import JobResult
from harness.tracking.job_runs import FinishedJob
from harness.tracking.study_runs import StudyRuns
from tests.support.helpers import run_harness
from tests.support.stores import (
    create_planned_runs,
    get_gold_labels,
    open_runs,
    save_jobs,
    save_output,
)


def make_perfect_result(job):
    result = JobResult(get_gold_labels(job), {"epochs_trained": 1})
    return FinishedJob(job, result, seconds=1.0, tags={"device": "cpu"})


def test_report_includes_more_than_a_thousand_runs(tmp_path):
    runs, jobs = create_planned_runs(tmp_path, sizes=list(range(10, 58)), seeds=list(range(21)))
    save_jobs(runs, *jobs, make_result=make_perfect_result)
    assert len(jobs) > 1000
    output = run_harness("report", "--out=out", cwd=tmp_path)
    assert f"Tables of {len(jobs):,} finished cells" in output


def test_report_without_finished_cells_writes_no_table(tmp_path):
    create_planned_runs(tmp_path)
    assert "no cell is finished" in run_harness("report", "--out=out", cwd=tmp_path, status=2)
    assert not (tmp_path / "out/tables").exists()


def test_cell_records_have_results_only_for_finished_jobs(tmp_path):
    runs, (job, _) = create_planned_runs(tmp_path, seeds="[1, 2]")
    save_jobs(runs, job, make_result=make_perfect_result)
    finished, unfinished = open_runs(tmp_path / "out").build_cell_records()
    assert (finished.job_id, finished.score) == (job.id, 100)
    assert finished.environment.keys() >= {"device", "code_hash", "test_hash"}
    assert finished.with_results({}, {}).to_dict() == runs.manifest.cells[0].to_dict()
    assert (unfinished.is_finished, unfinished.metrics, unfinished.environment) == (False, {}, {})


def test_device_group_uses_one_device_and_falls_back_to_its_cpu_runs(tmp_path):
    runs, jobs = create_planned_runs(tmp_path, sizes="[10, 11, 12, 13]")
    for device, device_jobs in (("cuda", jobs[:3]), ("cpu", jobs[2:])):
        for job in device_jobs:
            save_output(runs, job, get_gold_labels(job), device)
    runs = StudyRuns(runs.output_directory, replace(runs.manifest, device="auto"))
    runs.restrict_to_executors({0: ["cuda", "cpu"]})
    assert set(runs.finished) == {job.id for job in jobs[:3]}
    runs.restrict_to_executors({0: ["cpu"]})
    assert set(runs.finished) == {job.id for job in jobs[2:]}


def test_directory_and_store_that_share_only_a_study_name_stay_independent(tmp_path):
    uri = f"sqlite:///{tmp_path}/theirs/mlflow.db"
    for out, seeds in (("theirs", "[1, 2, 3]"), ("runs/study", 1)):
        runs, jobs = create_planned_runs(tmp_path, out, seeds=seeds)
        for job in jobs:
            save_jobs(runs, job)
    report = "report", f"--tracking-uri={uri}"
    assert "another store" in run_harness(*report, cwd=tmp_path, status=2)
    run_harness(*report, "--study=study", "--out=runs/study", cwd=tmp_path)
    assert "3 finished cells" in run_harness(*report, "--out=new", cwd=tmp_path)


def test_only_a_finished_run_with_its_artifact_counts(tmp_path):
    runs, jobs = create_planned_runs(tmp_path, seeds="[1, 2, 3, 4]")
    interrupted, without_artifact, failed, repeated = jobs
    for job in (interrupted, without_artifact, repeated):
        save_jobs(runs, job)
    first_run_id = runs.finished[repeated.id].id
    save_jobs(runs, repeated)
    runs.save_failure(failed, "Traceback\nValueError: no")
    runs.store.client.update_run(runs.finished[interrupted.id].id, "RUNNING")
    shutil.rmtree(tmp_path / "out/artifacts" / runs.finished[without_artifact.id].id)

    reopened = open_runs(tmp_path / "out")
    assert {job: run.id for job, run in reopened.finished.items()} == {repeated.id: first_run_id}
    assert reopened.errors == {failed.id: "Traceback\nValueError: no"}
    status = run_harness("status", "--out=out", cwd=tmp_path)
    assert "1 of 4 cells finished" in status
    assert "ValueError: no" in status
    assert not StudyRuns(runs.output_directory, replace(runs.manifest, device="cuda")).finished


@pytest.mark.parametrize("name", ["moved", "ő 100%25 #1?"])
def test_moved_directory_keeps_its_artifacts_and_accepts_new_ones(tmp_path, name):
    runs, (first, second) = create_planned_runs(tmp_path, seeds="[1, 2]")
    save_jobs(runs, first, make_result=make_perfect_result)
    moved_path = (tmp_path / "out").rename(tmp_path / name)
    save_jobs(open_runs(moved_path), second, make_result=make_perfect_result)
    for job in (first, second):
        assert open_runs(moved_path).read_output(job) == get_gold_labels(job)
    assert {path.name for path in tmp_path.iterdir()} == {"bank", "study.yaml", name}


def test_directories_that_share_a_database_are_independent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for out, seed in (("a", 1), ("b", 2)):
        runs, (job,) = create_planned_runs(tmp_path, out, "sqlite:///shared/runs.db", seeds=seed)
        save_jobs(runs, job, make_result=make_perfect_result)
    shutil.rmtree(tmp_path / "a")
    monkeypatch.chdir(tmp_path / "b")
    assert open_runs(tmp_path / "b").read_output(job) == get_gold_labels(job)


def test_run_records_its_cell_data_and_code_version(tmp_path):
    runs, jobs = create_planned_runs(tmp_path, seeds="[1, 2]", variant="small")
    for job in jobs:
        save_jobs(runs, job)
    client = runs.store.client
    run, other_run = (client.get_run(runs.finished[job.id].id) for job in jobs)
    assert run.info.run_name == "bank deprel hier-bilstm mtl (small) N=10 seed=1"
    axes = {key: str(value) for key, value in jobs[0].cell.get_axes().items()}
    assert run.data.params.items() >= axes.items()
    losses = client.get_metric_history(run.info.run_id, "epoch_loss")
    assert [metric.value for metric in losses] == [3, 2, 1.5]
    differing = {key for key, value in run.data.tags.items() if other_run.data.tags[key] != value}
    assert differing == {"job", "data_hashes", "artifact_checksum", "mlflow.runName"}
    assert run.data.tags.keys() >= {"test_hash", "harness", "code_hash", "hardware"}


def test_run_scores_the_words_that_are_absent_from_training(tmp_path):
    runs, (job,) = create_planned_runs(tmp_path)
    seen = {word for example in job.spec.data["deprel"] for word in example.words}
    words = [word for example in job.gold for word in example.words]
    unseen = [word for word in words if word not in seen]
    # Correct only for the seen words and the long ones.
    predictions = [
        [
            label * (word in seen or len(word) > 4)
            for word, label in zip(example.words, example.labels, strict=True)
        ]
        for example in job.gold
    ]
    save_output(runs, job, predictions)
    metrics = runs.finished[job.id].metrics
    assert 0 < metrics["unseen_words"] == len(unseen) < len(words)
    long_word_count = sum(len(word) > 4 for word in unseen)
    assert metrics["unseen_accuracy"] == pytest.approx(100 * long_word_count / len(unseen))


def test_next_write_closes_an_interrupted_run(tmp_path):
    runs, (job,) = create_planned_runs(tmp_path)
    runs.store.client.create_run(runs.experiment_id, 0, {"job": job.id})
    runs.store.client.create_run(runs.experiment_id, 1, run_name="of another program")
    save_jobs(open_runs(tmp_path / "out"), job)
    statuses = [run.status for run in runs.store.list_runs("study")]
    assert statuses == ["KILLED", "RUNNING", "FINISHED"]


def test_jobs_of_another_experiment_upload_no_plan(tmp_path):
    runs, (job,) = create_planned_runs(tmp_path)
    save_jobs(StudyRuns(runs.output_directory, replace(runs.manifest, name="other")), job)
    assert set(runs.store.list_experiments()) == {"Default", "other"}
