"""No command overwrites a user's files or the results of another study."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import harness
from harness.cli.observers import RunPrinter
from harness.errors import UserError
from harness.tracking.backends import open_store
from harness.tracking.backends.database import open_database
from harness.workflows.run_study import run_study
from tests.support.helpers import write_study, write_treebank
from tests.support.stores import create_finished_runs, invoke_cli, read_tree


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    """Provide a project where `study.yaml` has run in `out`. `other/study.yaml` is unrelated."""
    directory = tmp_path_factory.mktemp("project")
    create_finished_runs(directory)
    invoke_cli("run-grid", directory / "study.yaml", "--out", directory / "out")
    write_treebank(directory / "other/bank", "dutch")
    write_study(directory / "other")
    return directory


@pytest.fixture
def project(finished_project, tmp_path, monkeypatch):
    """Copy `finished_project`, so that the study file's path differs from the one in the plan."""
    monkeypatch.chdir(shutil.copytree(finished_project, tmp_path / "project"))
    open_database(tmp_path / "project/out/mlflow.db")  # which updates the copy's artifact paths
    return tmp_path / "project"


def assert_refused(directory, message, *arguments):
    before = read_tree(directory)
    with pytest.raises(UserError, match=message) as raised:
        invoke_cli(*arguments)
    assert "delete" not in str(raised.value)
    assert read_tree(directory) == before


@pytest.mark.parametrize(
    "name",
    [
        *("report.html", "tables/summary.tex", "figures/forest-deprel.png", "tables"),
        *("plan.json", "mlflow.db", ".report", f"predictions/{'a' * 20}.conllu"),
        f"taggers/{'a' * 20}",
    ],
)
def test_foreign_file_is_refused_before_any_write(project, name):
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text('{"owner": "user"}')
    message = f"{name} was not written by harness"
    assert_refused(project, message, "run-grid", "study.yaml", "--out=.", "--dry-run")
    assert_refused(project, message, "run-grid", "study.yaml", "--out=.")
    if name != "mlflow.db":  # which `report` would not open
        store = "--tracking-uri=sqlite:///out/mlflow.db"
        assert_refused(project, message, "report", store, "--out=.")


def test_foreign_mlflow_store_is_refused_and_default_store_without_plan_is_not(project):
    shutil.copy("out/mlflow.db", "mlflow.db")
    assert "1 cell" in invoke_cli("run-grid", "study.yaml", "--out=.", "--dry-run")
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.execute("DELETE FROM experiment_tags")
    assert_refused(project, "mlflow.db was not", "run-grid", "study.yaml", "--out=.", "--dry-run")


def test_unrelated_files_stay_and_later_collision_is_refused(project):
    names = "notes.txt", "tables/mine.tex", "figures/mine.png", "predictions/mine.conllu"
    for name in names:
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("mine")
    arguments = "run-grid", "study.yaml", "--out=.", "--tracking-uri=sqlite:///out/mlflow.db"
    assert "1 cached" in invoke_cli(*arguments)
    assert {(project / name).read_text() for name in names} == {"mine"}

    create_finished_runs(project, models="[hier-bilstm, lan]")
    (project / "tables/models.tex").write_text("mine")
    with pytest.raises(UserError, match=r"tables/models\.tex was not written by harness"):
        invoke_cli(*arguments)
    assert (project / "tables/models.tex").read_text() == "mine"


@pytest.mark.parametrize("study", [["other/study.yaml"], []], ids=["same-name", "default"])
def test_other_study_is_refused_in_output_directory(project, study):
    for options in (["--dry-run"], []):
        arguments = "run-grid", *study, "--out=out", *options
        assert_refused(project, "holds another study, 'study'.* another --out", *arguments)


def test_tune_is_refused_beside_other_study_or_foreign_file(project):
    arguments = "tune", "other/study.yaml", "--dry-run"
    assert_refused(project, "holds another study", *arguments, "--out=out")
    assert "1 search" in invoke_cli("tune", "study.yaml", "--out=out", "--dry-run")
    (project / "mlflow.db").write_text("mine")
    assert_refused(project, "mlflow.db was not written", *arguments, "--out=.")


def test_other_study_of_same_name_is_refused_in_shared_store(project):
    arguments = "run-grid", "other/study.yaml", "--tracking-uri=sqlite:///out/mlflow.db"
    assert_refused(project, "another study named 'study'.* name=", *arguments, "--dry-run")
    assert_refused(project, "another study named 'study'", *arguments)
    assert "0 cached" in invoke_cli(*arguments, "--set=name=dutch", "--dry-run")


def test_same_study_is_recognized_by_file_or_by_shared_job(finished_project, project):
    def run_dry(study, *overrides):
        return invoke_cli("run-grid", study, "--out=out", "--dry-run", *overrides)

    assert "0 cached" in run_dry(finished_project / "study.yaml", "--set=seeds=7", "--set=name=b")
    assert "1 cached" in run_dry("study.yaml", "--set=seeds=[1, 7]", "--set=name=b")
    assert "0 cached" in run_dry("study.yaml", "--set=seeds=7")  # it moved together with `out`
    with pytest.raises(UserError, match="holds another study"):
        run_dry(shutil.copy("study.yaml", "copy.yaml"), "--set=seeds=7", "--set=name=study")
    assert str(finished_project) not in (project / "out/plan.json").read_text()


def test_emptied_output_directory_accepts_another_study(project):
    for path in (project / "out").glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert (project / "out/.report").exists()
    assert "0 cached" in invoke_cli("run-grid", "quick", "--out=out", "--dry-run")


def test_submitted_jobs_are_distinguished_by_their_corpora(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))

    def submit_study(name, *arguments):
        directory = project / "runtime_resources" / name
        write_treebank(directory / "bank")
        write_study(directory)
        monkeypatch.chdir(directory)
        return invoke_cli("run-grid", "study.yaml", "--out=out", *arguments)

    assert "1 cached" in submit_study("first")
    assert "0 cached" in submit_study("edited", "--set=seeds=7", "--dry-run")
    with pytest.raises(UserError, match="holds another study"):
        submit_study("unrelated", "--set=corpora=sample-dutch", "--dry-run")


def test_study_without_file_is_recognized_by_name(project, monkeypatch):
    def run_dry(request):
        return run_study(replace(request, dry_run=True), RunPrinter()).output_directory

    monkeypatch.setattr("harness.api._run_in_subprocess", run_dry)
    keys = {"corpora": "./bank", "tasks": "upos", "methods": "single", "out": "out"}
    harness.run(**keys)
    with pytest.raises(UserError, match="holds another study"):
        harness.run(name="notebook", **keys)


@pytest.mark.parametrize("command", ["report", "status", "ui"])
def test_study_option_that_contradicts_out_is_refused(project, command, monkeypatch):
    monkeypatch.setattr("harness.tracking.web_ui.open_listener", pytest.fail)
    assert_refused(project, "--study dutch: out holds", command, "--out=out", "--study=dutch")


def test_report_of_other_study_replaces_no_tables(project):
    uri = f"sqlite:///{project}/out/mlflow.db"
    create_finished_runs(project, "second", uri, name="second", seeds=5)
    assert "second summary" in open_store(uri, project).list_experiments()
    arguments = "report", f"--tracking-uri={uri}"
    assert_refused(project, "holds another study", *arguments, "--study=second", "--out=out")
    invoke_cli(*arguments, "--study=second", "--out=fresh")
    assert_refused(project, "holds another study", *arguments, "--study=study", "--out=fresh")
