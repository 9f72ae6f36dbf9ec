"""Time `harness report` on a synthetic study shaped like `transductive`, with over 20,000 cells.

python -m benchmarks.report DIRECTORY

The study is built once, in DIRECTORY. One run per corpus is stored in the usual way, which is
also timed. The other runs are copies of those, with different scores.
"""

import gzip
import json
import resource
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from harness.datasets.catalogue import STUDIES_DIRECTORY
from harness.jobs.artifact_formats import PREDICTIONS_FORMAT
from harness.jobs.job import JobResult
from harness.study.load import load_study
from harness.study.planner import build_plan
from harness.tracking.artifact_reader import compute_checksum
from harness.tracking.backends import DATABASE_FILE
from harness.tracking.file_io import write_atomically
from harness.tracking.job_runs import FinishedJob
from harness.tracking.manifest import Manifest
from harness.tracking.output_directory import OutputDirectory
from harness.tracking.study_runs import StudyRuns
from harness.yaml_text import read_yaml

SEEDS, SIZES = range(1, 8), [10, 20, 50, 100]
SENTENCE_COUNTS, SENTENCE_LENGTH = {"train": 800, "dev": 20, "test": 700}, 15
METRICS = {"epochs_trained": 10, "train_words_per_second": 1, "dev_accuracy": 1}
CURVES = {"epoch_loss": [1.0] * 10, "epoch_dev_accuracy": [1.0] * 10}
ENVIRONMENT = dict.fromkeys(["device", "hardware", "python", "torch", "numba", "numpy"], "cpu")


class TemplateRun(NamedTuple):
    id: str
    predictions: bytes  # the gzip member that follows the counts in the artifact


def plan_one_seed(directory, rng):
    shipped_study = read_yaml(STUDIES_DIRECTORY / "transductive.yaml")
    names = [c if isinstance(c, str) else c["name"] for c in shipped_study["corpora"]]
    for name in names:
        for split, count in SENTENCE_COUNTS.items():
            lines = [
                f"{i}\tw{word}\t_\tP{word % 17}\t_\t_\t0\tr{word % 37}\t_\t_\n"
                + "\n" * (i == SENTENCE_LENGTH)
                for sentence in rng.integers(5000, size=(count, SENTENCE_LENGTH)).tolist()
                for i, word in enumerate(sentence, 1)
            ]
            write_atomically(directory / "data" / name / f"{split}.conllu", "".join(lines))
    grid = shipped_study["grids"][0] | {"corpora": names, "sizes": SIZES, "seeds": 1}
    (study_path := directory / "large.yaml").write_text(json.dumps({"baseline": "mtl", **grid}))
    return build_plan(load_study(str(study_path), directory / "data"))


def save_template_runs(plan, runs):
    """Store one run per corpus, print the median time, and return the runs by corpus."""
    templates, cpu_seconds, wall_seconds = {}, [], []
    for corpus, job in {cell.corpus: planned.job for cell, planned in plan.cells.items()}.items():
        result = JobResult([list(example.labels) for example in job.gold], METRICS, CURVES)
        cpu_start, wall_start = time.process_time(), time.perf_counter()
        runs.save_results([FinishedJob(job, result, seconds=1, tags=ENVIRONMENT)])
        cpu_seconds.append(time.process_time() - cpu_start)
        wall_seconds.append(time.perf_counter() - wall_start)
        predictions = gzip.compress(f', "predictions": {json.dumps(result.output)}}}'.encode())
        templates[corpus] = TemplateRun(runs.finished[job.id].id, predictions)
    cpu_ms, wall_ms = 1000 * median(cpu_seconds), 1000 * median(wall_seconds)
    print(f"storing a run: {cpu_ms:.0f} ms of CPU, {wall_ms:.0f} ms of wall time")
    return templates


def create_study(directory, output_directory):
    rng = np.random.default_rng(0)
    plan = plan_one_seed(directory, rng)
    manifest = Manifest.from_plan(plan, "cpu", None)
    templates = save_template_runs(plan, StudyRuns(output_directory, manifest))
    records = [
        replace(record, seed=seed, job_id=uuid.uuid4().hex)
        for record in manifest.cells
        for seed in SEEDS
    ]
    with closing(sqlite3.connect(output_directory.path / DATABASE_FILE)) as database, database:
        for record in records:
            mean = 0.5 + record.size / 500 + manifest.methods.index(record.label) / 500
            correct = rng.binomial(
                SENTENCE_LENGTH, rng.normal(mean, 0.005), SENTENCE_COUNTS["test"]
            )
            copy_run(database, output_directory, templates[record.corpus], record.job_id, correct)
    job_names = {record.job_id: "" for record in records}
    manifest = replace(
        manifest, cells=records, job_names=job_names, device_groups=dict.fromkeys(job_names, 0)
    )
    output_directory.save_plan(manifest, plan)


def copy_run(database, output_directory, template, job_id, correct):
    """Copy `template` to a run whose id is `job_id`, without curves, which no report reads."""
    for table in ("runs", "tags", "params", "latest_metrics"):
        columns = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
        values = ", ".join("?" if column == "run_uuid" else f'"{column}"' for column in columns)
        query = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE run_uuid = ?"
        database.execute(query, (job_id, template.id))
    artifact_directory = output_directory.path.resolve() / "artifacts" / job_id / "artifacts"
    counts = [correct.tolist(), [SENTENCE_LENGTH] * len(correct)]
    content = gzip.compress(f'{{"counts": {{"accuracy": {counts}}}\n'.encode(), 1)
    content += template.predictions
    write_atomically(artifact_directory / PREDICTIONS_FORMAT.name, content)
    accuracy = 100 * correct.mean() / SENTENCE_LENGTH
    for update, value in (
        ("tags SET value = ? WHERE key = 'artifact_checksum' AND", compute_checksum(content)),
        ("runs SET artifact_uri = ? WHERE", artifact_directory.as_uri()),
        ("tags SET value = ? WHERE key = 'job' AND", job_id),
        ("latest_metrics SET value = ? WHERE key = 'accuracy' AND", accuracy),
    ):
        database.execute(f"UPDATE {update} run_uuid = ?", (value, job_id))


def time_command(command, output_path):
    def read_clocks():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([usage.ru_utime + usage.ru_stime, time.perf_counter()])

    start_times = read_clocks()
    subprocess.check_output([sys.executable, "-m", "harness", command, "--out", output_path])
    cpu_seconds, wall_seconds = read_clocks() - start_times
    print(f"harness {command}: {cpu_seconds:.1f} s of CPU, {wall_seconds:.1f} s of wall time")


def main():
    directory = Path(sys.argv[1])
    output_directory = OutputDirectory(directory / "out")
    if not output_directory.has_plan():
        create_study(directory, output_directory)
    print(f"{len(output_directory.read_manifest().cells):,} cells")
    time_command("status", output_directory.path)
    time_command("report", output_directory.path)


if __name__ == "__main__":
    main()
