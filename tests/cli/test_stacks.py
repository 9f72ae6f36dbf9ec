"""`--stack-size` end to end on a CPU, with real Ray and MLflow."""

import re
import subprocess

import psutil
import pytest

from harness.tracking.backends import open_store
from harness.tuning.tuned import Tuned
from tests.support.helpers import (
    HARNESS_COMMAND,
    run_harness,
    wait_until,
    write_study,
    write_treebank,
)
from tests.support.stores import open_runs

STUDY = {
    "methods": "[single, mtl, aux-st, freqbin]",
    "corpora": "[./english, ./dutch]",
    "sizes": "[8, 12]",
    "settings": "{epochs: 4, batch_size: 4, learning_rate: 0.01}",
}


@pytest.fixture
def study(tmp_path):
    for language in ("english", "dutch"):
        write_treebank(tmp_path / language, language, train=16, dev=4, test=6)
    return write_study(tmp_path, **STUDY)


def read_results(output_directory):
    """Return each job's predictions and final loss, and the stack sizes that occurred."""
    runs = open_runs(output_directory)
    stored_runs = runs.store.list_runs("study")
    assert sorted(run.tags["job"] for run in stored_runs) == sorted(runs.manifest.job_names)
    assert {run.tags["executor"] for run in stored_runs} == {"cpu-stacked"}
    results = {
        job_id: (runs.read_predictions(job_id), run.metrics["epoch_loss"])
        for job_id, run in runs.finished.items()
    }
    return results, {int(run.tags["stack_size"]) for run in stored_runs}


def test_results_depend_on_neither_stack_size_nor_kills(tmp_path, study):
    arguments = "run-grid", study, "--workers=1"
    run_harness(*arguments, "--stack-size=8", "--out=large", cwd=tmp_path)
    expected_results, stack_sizes = read_results(tmp_path / "large")
    assert 3 < max(stack_sizes) <= 8

    def count_stored_jobs():
        return len(list(tmp_path.glob("small/artifacts/*/*/predictions.*")))

    command = [*HARNESS_COMMAND, *arguments, "--stack-size=3", "--out=small"]
    driver = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
    wait_until(count_stored_jobs, timeout=600, interval=0.01)
    (worker,) = [p for p in driver.children(recursive=True) if "ray::Worker" in str(p.cmdline())]
    worker.kill()
    wait_until(lambda: count_stored_jobs() >= 8, timeout=600, interval=0.01)
    driver.kill()
    driver.wait()

    # Without the option, the groups that have started go on in stacks of one.
    assert re.search(r"Ran \d+ jobs?", run_harness(*arguments, "--out=small", cwd=tmp_path))
    results, stack_sizes = read_results(tmp_path / "small")
    assert {1, 3} <= stack_sizes <= {1, 2, 3}
    assert results == expected_results


def test_trials_of_several_searches_share_stacks(tmp_path, study):
    overrides = "--set=sizes=8", "--set=methods=[mtl, aux-st]", "--set=corpora=./english"
    arguments = "tune", study, *overrides, "--trials=8", "--workers=1", "--stack-size=16"
    output = run_harness(*arguments, cwd=tmp_path)
    assert len(re.findall(r"^  learning_rate=.*: \d", output, re.MULTILINE)) == 2 * 8
    results = Tuned.from_file(tmp_path / "runs/study/tuned.yaml").searches
    assert [result.trials for result in results] == [8, 8]
    stored_runs = open_store(None, tmp_path / "runs/study").list_runs()
    job_tags = [run.tags for run in stored_runs if "job" in run.tags]
    assert {tags["executor"] for tags in job_tags} == {"cpu-stacked"}
    assert max(int(tags["stack_size"]) for tags in job_tags) == 2 * 6  # the Sobol points
