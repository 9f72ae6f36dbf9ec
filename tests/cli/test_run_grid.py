"""`harness run-grid` end to end, with real Ray and MLflow."""

import os
import re
import shutil
import signal
import socket
import subprocess

import pandas as pd
import psutil
import pytest
from seqeval.metrics import f1_score

from harness.study.load import load_study
from harness.study.planner import build_plan
from harness.tracking.output_directory import OutputDirectory
from tests.support.helpers import (
    HARNESS_COMMAND,
    build_test_plan,
    get_cell_jobs,
    run_harness,
    run_job_in_process,
    wait_until,
    write_study,
    write_treebank,
)
from tests.support.stores import open_runs
from tests.support.ud_scorer import compute_official_counts

STUDY = {
    "corpora": "[./bank, sample-marathi]",
    "tasks": "[deprel, xpos]",
    "methods": "[mtl, aux-st]",
    "sizes": "[10, 500]",
    "seeds": "[1, 2]",
    "settings": "{epochs: 2, batch_size: 8, learning_rate: 0.01}",
}
OUTPUT_PATH = "runs/study"


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    """Provide the working directory of a finished study, and the output of its run."""
    directory = tmp_path_factory.mktemp("finished")
    write_treebank(directory / "bank")
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    study = write_study(directory, **STUDY)
    return directory, run_harness(
        "run-grid", study, "--workers=3", "--device=cpu", cwd=directory, env=environment
    )


@pytest.fixture
def project(finished_run, tmp_path):
    return shutil.copytree(finished_run[0], tmp_path / "project")


def read_cells(directory):
    return pd.read_csv(directory / OUTPUT_PATH / "tables/cells.csv")


def test_run_prints_its_tables_and_no_library_logs(finished_run):
    directory, output = finished_run
    assert "study: 6 language–task combinations, 16 cells, 0 cached; 20 jobs" in output
    assert "bank (60 of 500)" in output
    assert "DepRel, hier-bilstm" in output
    assert not re.search(r"INFO|WARN|Warning|pid=|raylet|mlflow|alembic", output)
    assert {path.name for path in directory.iterdir()} == {"bank", "study.yaml", "runs"}
    for name in ("summary.tex", "summary.md"):
        assert "A demonstration" in (directory / OUTPUT_PATH / "tables" / name).read_text()
    summary = pd.read_csv(directory / OUTPUT_PATH / "tables/summary.csv")
    assert ",".join(summary.columns).startswith(
        "task,model,size,method,languages,accuracy,delta,ci_low,ci_high,p,p_holm,test"
    )
    assert summary["test"].dropna().tolist() == ["corpora-t"] * 2


def test_mlflow_has_one_finished_run_per_job(finished_run):
    runs = open_runs(finished_run[0] / OUTPUT_PATH)
    stored = runs.store.client.search_runs([runs.experiment_id])
    assert sorted(run.data.tags["job"] for run in stored) == sorted(runs.manifest.job_names)
    assert {run.info.status for run in stored} == {"FINISHED"}
    assert {run.data.params["method"] for run in stored} == {"single", "mtl", "aux-st"}


def test_worker_outputs_equal_in_process_outputs(project):
    runs = open_runs(project / OUTPUT_PATH)
    for job in get_cell_jobs(build_test_plan(project, **STUDY)).values():
        assert runs.read_output(job) == run_job_in_process(job)


def test_run_only_counts_many_skipped_cells_and_dry_run_lists_them(project):
    arguments = "run-grid", "study.yaml", f"--set=sizes={[10, *range(500, 510)]}"
    listed, counted = (
        run_harness(*arguments, "--dry-run", cwd=project),
        run_harness(*arguments, cwd=project),
    )
    assert "bank (60 of 509)" in listed
    assert "Left out: 160 cells; --dry-run" in counted
    assert "too few" not in counted


def test_second_run_trains_nothing(project):
    before = read_cells(project)
    assert "16 cells, 16 cached; 0 jobs" in run_harness("run-grid", "study.yaml", cwd=project)
    pd.testing.assert_frame_equal(read_cells(project), before)


def test_edited_study_runs_only_new_jobs_and_reports_only_planned_cells(project):
    arguments = "run-grid", "study.yaml", "--set=seeds=[2, 3]", "--set=tasks=deprel"
    plan_before = (project / OUTPUT_PATH / "plan.json").read_text()
    assert "8 cells, 4 cached; 6 jobs" in run_harness(*arguments, "--dry-run", cwd=project)
    assert (project / OUTPUT_PATH / "plan.json").read_text() == plan_before
    assert "Ran 6 jobs" in run_harness(*arguments, cwd=project)
    assert sorted(read_cells(project)["seed"]) == [2] * 4 + [3] * 4


@pytest.mark.skipif(
    shutil.which("nvidia-smi") is not None, reason="requires a machine without a GPU"
)
def test_run_on_a_missing_gpu_leaves_the_plan_unchanged(project):
    before = (project / OUTPUT_PATH / "plan.json").read_text()
    assert "no GPU" in run_harness("run-grid", "study.yaml", "--device=cuda", cwd=project, status=2)
    assert (project / OUTPUT_PATH / "plan.json").read_text() == before


def test_dry_run_writes_nothing(tmp_path):
    assert "0 cached" in run_harness("run-grid", "--dry-run", cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_swapping_the_baseline_preserves_p_values(project):
    before = pd.read_csv(project / OUTPUT_PATH / "tables/summary.csv").dropna(subset="delta")
    run_harness("report", "--baseline=aux-st", cwd=project)
    after = pd.read_csv(project / OUTPUT_PATH / "tables/summary.csv").dropna(subset="delta")
    assert after["p"].tolist() == pytest.approx(before["p"].tolist())
    assert after["delta"].tolist() == pytest.approx((-before["delta"]).tolist())


def test_accuracy_equals_the_official_scorers(project):
    run_harness("report", "--predictions", cwd=project)
    gold = project / "bank/test.conllu"
    assert re.search(r"^\d+-\d+\t", gold.read_text(), re.MULTILINE)
    cells = read_cells(project).query("corpus == 'bank'")
    assert len(cells) == 8
    for cell in cells.itertuples():
        predicted = project / OUTPUT_PATH / f"predictions/{cell.job}.conllu"
        assert compute_official_counts(gold, predicted, cell.task) == (cell.correct, cell.words)
        assert cell.accuracy == pytest.approx(100 * cell.correct / cell.words)


def test_job_exception_fails_only_its_dependents_and_appears_in_status(tmp_path):
    write_treebank(tmp_path / "bank")
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/gensim.py").write_text("raise ImportError('a broken install')")
    study = write_study(tmp_path, methods="[mtl, mtl-vectors]", settings="{epochs: 1}")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "broken")}
    output = run_harness("run-grid", study, "--workers=1", cwd=tmp_path, status=1, env=environment)
    assert "2 jobs failed" in output
    assert read_cells(tmp_path)["method"].tolist() == ["mtl"]
    assert "ImportError: a broken install" in run_harness("status", cwd=tmp_path)


@pytest.mark.parametrize(
    ("address", "message"), [("127.0.0.1:{}", "cannot join"), ("ray://127.0.0.1:{}", "job submit")]
)
def test_unreachable_cluster_address_is_a_user_error(tmp_path, address, message):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        option = f"--address={address.format(unlistening_socket.getsockname()[1])}"
        assert message in run_harness("run-grid", option, cwd=tmp_path, status=2)


def test_meta_learning_study_produces_tables_and_a_figure(tmp_path):
    study = write_study(
        tmp_path,
        corpora="sample-dutch",
        tasks="upos",
        models="residual-crf",
        methods="[single, maml]",
        sources="[sample-english, sample-hindi]",
        source_sizes="{sample-hindi: [10, 20]}",
        seeds="[1, 2]",
        meta_seed=1,
        resample="true",
        by_language="true",
        settings="{epochs: 1, iterations: 2}",
    )
    output = run_harness("run-grid", study, "--workers=1", "--device=cpu", cwd=tmp_path)
    assert re.search(r"residual-crf +maml \(sample-hindi 20\) +\d+\.\d\d‡?\s+± \d", output)
    assert "Bengio" in output
    assert (tmp_path / OUTPUT_PATH / "figures/source-size.pdf").read_bytes().startswith(b"%PDF")
    runs = open_runs(tmp_path / OUTPUT_PATH)
    *_, job = get_cell_jobs(build_plan(load_study(str(study)))).values()
    assert runs.read_output(job) == run_job_in_process(job)


def test_span_task_is_reported_by_f1(tmp_path):
    names = ["Ann", "Bob", "Eve", "Joe", "Sue", "Tom"]
    text = "".join(f"{a} B-PER\nLee I-PER\nmet O\n{b} B-PER\n\n" for a in names for b in names)
    (tmp_path / "people.txt").write_text(text)
    corpora = "[{path: people.txt, columns: {named.entity: 2}}]"
    keys = {"tasks": "named.entity", "methods": "single", "settings": "{epochs: 1}", "folds": 3}
    study = write_study(tmp_path, corpora=corpora, **keys)
    assert "span F1" in run_harness("run-grid", study, "--workers=1", cwd=tmp_path)
    run_harness("report", "--predictions", cwd=tmp_path)
    cells, output_directory = read_cells(tmp_path), OutputDirectory(tmp_path / OUTPUT_PATH)

    def read_labels(path):
        return [
            [line.split()[-1] for line in sentence.split("\n")]
            for sentence in path.read_text().strip().split("\n\n")
        ]

    for cell, record in zip(
        cells.itertuples(), output_directory.read_manifest().cells, strict=True
    ):
        (predicted,) = (tmp_path / OUTPUT_PATH).glob(f"predictions/{cell.job}.*")
        gold = read_labels(output_directory.get_test_set_path(record.test_set))
        assert cell.f1 == pytest.approx(100 * f1_score(gold, read_labels(predicted)))
    summary = pd.read_csv(tmp_path / OUTPUT_PATH / "tables/summary.csv")
    assert summary["accuracy"].tolist() == pytest.approx([cells["f1"].mean()])


def test_run_resumes_after_a_killed_worker_and_ctrl_c(finished_run, tmp_path):
    write_treebank(tmp_path / "bank")
    command = [
        *HARNESS_COMMAND,
        "run-grid",
        write_study(tmp_path, **STUDY),
        "--workers=1",
        "--device=cpu",
    ]
    driver = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)

    def count_stored_jobs():
        return len(list(tmp_path.glob(f"{OUTPUT_PATH}/artifacts/*/*/predictions.*")))

    wait_until(count_stored_jobs)
    (worker,) = [p for p in driver.children(recursive=True) if "ray::Worker" in str(p.cmdline())]
    worker.kill()
    wait_until(lambda: count_stored_jobs() >= 6)
    children = driver.children(recursive=True)
    driver.send_signal(signal.SIGINT)
    _, stderr = driver.communicate(timeout=60)
    assert driver.returncode == 130
    assert "The same command resumes" in stderr
    assert not re.search("Traceback|raylet|failed", stderr)
    assert not psutil.wait_procs(children, timeout=10)[1]

    assert " 0 cached" not in run_harness(*command[3:], cwd=tmp_path)
    assert (
        read_cells(tmp_path)["correct"].tolist() == read_cells(finished_run[0])["correct"].tolist()
    )
