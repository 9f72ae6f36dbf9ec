"""Whole searches, with real Tune, through errors and a kill."""

import re
import signal
import subprocess
from collections import Counter

import pandas as pd
import psutil

from harness.tracking.output_directory import OutputDirectory
from harness.tracking.study_runs import StudyRuns
from harness.tuning.tuned import Tuned
from tests.support.helpers import (
    HARNESS_COMMAND,
    UNSTABLE_MODEL,
    extract_release_fixture,
    run_harness,
    write_study,
    write_treebank,
)
from tests.support.stores import serve_ui


def test_a_divergence_counts_as_a_trial_and_a_timeout_does_not(tmp_path):
    study = write_study(tmp_path, corpora="sample-dutch", models=UNSTABLE_MODEL)
    (tmp_path / "space.yaml").write_text("spaces: {mtl: {learning_rate: [0.015625, 10]}}")
    arguments = "tune", study, "--space=space.yaml", "--workers=1"
    timeout_output = run_harness(
        *arguments, "--time-limit=0.001", "--trials=2", cwd=tmp_path, status=1
    )
    assert "time limit" in timeout_output
    output = run_harness(*arguments, cwd=tmp_path)
    assert re.search(r"learning_rate=0.015625: \d", output)
    assert "learning_rate=10.0: failed: FloatingPointError" in output
    (result,) = Tuned.from_file(tmp_path / "runs/study/tuned.yaml").searches
    assert result.trials == 3
    assert result.default_dev_score


def test_narrowed_and_interrupted_searches_keep_the_other_entries(tmp_path):
    study = write_study(tmp_path, corpora="sample-dutch", settings="{epochs: 1}")
    (path := tmp_path / "out/tuned.yaml").parent.mkdir()
    original = "searches:\n  # from the paper\n  - {cells: {size: 99}, settings: {epochs: 3}}\n"
    path.write_text(original)
    arguments = "tune", str(study), "--out=out", "--workers=1"
    run_harness(*arguments, "--trials=1", cwd=tmp_path)

    command = [*HARNESS_COMMAND, *arguments, "--trials=2", "--set=sizes=[11, 12]"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as driver:
        next(line for line in driver.stderr if line.startswith("Search 2 of 2"))
        driver.send_signal(signal.SIGINT)
        driver.communicate()
    assert driver.returncode
    assert [entry.cells["size"] for entry in Tuned.from_file(path).searches] == [
        ["99"],
        ["10"],
        ["11"],
    ]
    assert path.read_text().startswith(original)


def test_a_search_from_another_directory_survives_a_kill_and_is_applied(tmp_path):
    write_treebank(tmp_path / "bank")
    # The study's learning rate learns nothing, so a search that works must beat it.
    keys = {"methods": "[single, mtl]", "seeds": "[1, 2]"}
    study = write_study(tmp_path, **keys, settings="{epochs: 2, learning_rate: 0.00001}")
    (working_directory := tmp_path / "elsewhere").mkdir()
    arguments = "tune", "../study.yaml", "--trials=5", "--workers=1"

    driver = psutil.Popen(
        [*HARNESS_COMMAND, *arguments], cwd=working_directory, stderr=subprocess.PIPE, text=True
    )
    trials = (line for line in driver.stderr if "learning_rate=" in line)
    first = [next(trials) for _ in range(3)]
    children = driver.children(recursive=True)
    driver.kill()
    driver.wait()
    for child in psutil.wait_procs(children, timeout=1)[1]:  # Ray's agents would take a minute
        child.kill()
    assert "learning_rate=1e-05" in first[0]

    resumed = run_harness(*arguments, cwd=working_directory)
    assert len(re.findall(r"^  learning_rate", resumed, re.MULTILINE)) <= 10 - 3
    assert not re.search(r"INFO|WARN|Warning|pid=|Traceback", resumed)
    results = Tuned.from_file(tuned := working_directory / "runs/study/tuned.yaml").searches
    assert all(r.dev_score > r.default_dev_score + 5 and r.trials == 5 for r in results)

    with serve_ui("--out", tuned.parent, "--port=0") as (_, links):
        assert len(links) == 1

    run_harness("run-grid", study, "--tuned", tuned, "--workers=1", cwd=working_directory)
    runs = StudyRuns(OutputDirectory(tuned.parent), OutputDirectory(tuned.parent).read_manifest())
    for cell in pd.read_csv(tuned.parent / "tables/cells.csv").itertuples():
        (run,) = runs.store.client.search_runs([runs.experiment_id], f"tags.job = '{cell.job}'")
        (result,) = [r for r in results if r.cells["method"] == [cell.method]]
        assert float(run.data.params["learning_rate"]) == result.settings["learning_rate"]
    experiment_id = runs.store.client.get_experiment_by_name("study tuning").experiment_id
    trial_runs = runs.store.client.search_runs(
        [experiment_id], "tags.search LIKE '%' and status = 'FINISHED'"
    )
    assert list(Counter(run.data.tags["search"] for run in trial_runs).values()) == [5, 5]


def test_a_search_stored_by_the_release_resumes_without_a_new_trial(tmp_path):
    output_directory = OutputDirectory(extract_release_fixture(tmp_path) / "out")

    def list_run_ids():
        runs = StudyRuns(output_directory, output_directory.read_manifest())
        return {run.id for run in runs.store.list_runs()}

    expected_run_ids, expected = (
        list_run_ids(),
        Tuned.from_file(path := tmp_path / "out/tuned.yaml"),
    )
    path.unlink()
    arguments = "--out=out", "--space=space.yaml", "--set=grids=[{methods: [mtl]}]"
    run_harness("tune", "study.yaml", *arguments, "--device=cpu", cwd=tmp_path)
    assert list_run_ids() == expected_run_ids
    results = Tuned.from_file(path).searches  # the release did not write the key `searched`
    assert [result.model_copy(update={"searched": {}}) for result in results] == expected.searches
