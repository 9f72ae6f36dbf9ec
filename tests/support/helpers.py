import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from harness.datasets.catalogue import STUDIES_DIRECTORY
from harness.study.load import load_study
from harness.study.planner import build_plan

HARNESS_COMMAND = [sys.executable, "-m", "harness"]
UNSTABLE_MODEL = f"{Path(__file__).with_name('unstable_model.py')}:Unstable"


def run_harness(*arguments, cwd, status=0, **options):
    """Run the command as a user would, and return all that it printed."""
    result = subprocess.run(
        [*HARNESS_COMMAND, *map(str, arguments)],
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        **options,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def wait_until(condition, timeout=120, interval=0.05):
    """Poll `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(interval)
    return value


def extract_release_fixture(directory):
    """Unpack the studies, output directory and taggers of commit c7dabcd into `directory`."""
    archive = Path(__file__).parents[1] / "fixtures/release-c7dabcd.tar.xz"
    shutil.unpack_archive(archive, directory, filter="data")
    return directory


def read_sample_sentences(language="english"):
    """Return the CoNLL-U sentences of an embedded sample, each with its trailing blank line."""
    text = (STUDIES_DIRECTORY / f"sample/{language}.conllu").read_text(encoding="utf-8")
    return re.findall(r".+?\n\n", text, flags=re.DOTALL)


def write_treebank(directory, language="english", train=60, dev=10, test=10):
    """Write a treebank whose official splits have `train`, `dev` and `test` sentences."""
    sentences = read_sample_sentences(language)
    directory.mkdir(parents=True, exist_ok=True)
    for split, count in (("test", test), ("dev", dev), ("train", train)):
        (directory / f"{split}.conllu").write_text("".join(sentences[:count]), encoding="utf-8")
        sentences = sentences[count:]
    return directory


def edit_column(path, column, change):
    """Replace the values in `column` of the CoNLL-U file `path` with `change(values)`."""
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")]
    words = [row for row in rows if row[0].isdigit()]
    for row, value in zip(words, change([row[column] for row in words]), strict=True):
        row[column] = value
    path.write_text("\n".join("\t".join(row) for row in rows), encoding="utf-8")


def write_study(directory, name="study", **keys):
    keys = {
        "corpora": "./bank",
        "tasks": "deprel",
        "methods": "mtl",
        "sizes": 10,
        "seeds": 1,
    } | keys
    path = directory / f"{name}.yaml"
    path.write_text("".join(f"{k}: {v}\n" for k, v in keys.items() if v is not None), "utf-8")
    return path


def build_test_plan(directory, **keys):
    return build_plan(load_study(str(write_study(directory, **keys))))


def get_cell_jobs(plan):
    return {cell: planned.job for cell, planned in plan.cells.items()}


def run_job_in_process(job):
    """Run `job` and its dependencies in this process, and return its output."""
    return job.bind_inputs(run_job_in_process)("cpu").output
