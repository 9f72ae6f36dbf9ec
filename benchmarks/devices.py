"""Measure cells an hour on CPU cores and on one GPU, alone and in stacks. It needs no Ray.

python -m benchmarks.devices CORPUS [--device cuda] [--sentences 100 1000] [--stacks 8 64 512]

A cell is `hier-bilstm` with `mtl` on DepRel: it builds a vocabulary, trains with default settings,
scores the dev set after each epoch, and tags the test set. Each seed has its own sample.
"""

import argparse
import multiprocessing
import random
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import joblib
import torch

from benchmarks.markdown_table import print_header, print_row
from benchmarks.training import PlainTrainer
from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.corpora.sentences import HashedExamples, get_labels
from harness.evaluation.metrics import ACCURACY
from harness.evaluation.tasks import get_task
from harness.execution.resources import WORKERS_PER_GPU
from harness.jobs.job import TrackedJob
from harness.jobs.stacks import run_stack
from harness.jobs.tagging_spec import BoundTaggingJob, TaggingSpec
from harness.models.built_in import MODELS
from harness.models.settings import Settings
from harness.training.devices import configure_torch, describe_environment
from harness.training.trainer import TaggerSpec

TASK, AUXILIARY_TASK, MODEL = "deprel", "upos", MODELS["hier-bilstm"]


class Setup(NamedTuple):
    name: str
    run_cells: object
    device: str
    process_count: int
    cell_count: int = 1  # per process


@cache
def read_splits(path):
    corpus = Corpus(find_files(path))
    train = {task: corpus.get_examples("train", task) for task in (TASK, AUXILIARY_TASK)}
    dev, test = (HashedExamples(corpus.get_examples(split, TASK)) for split in ("dev", "test"))
    return train, dev, test, HashedExamples(corpus.test_text)


def build_job(path, size, seed, epochs):
    train, dev, _, text = read_splits(path)
    rows = random.Random(seed).sample(range(len(train[TASK])), min(size, len(train[TASK])))
    spec = TaggingSpec(
        model=MODEL,
        settings=Settings(epochs=epochs),
        seed=seed,
        task=get_task(TASK),
        data={task: [examples[row] for row in rows] for task, examples in train.items()},
        dev=dev,
        target_text=text,
    )
    return TrackedJob(BoundTaggingJob(spec))


def run_singly(jobs, device):
    return [job(device) for job in jobs]


def run_plain(jobs, device):
    """Take a cell's number of steps with one task, and tag nothing."""
    for spec in (job.run.spec for job in jobs):
        settings = Settings(epochs=len(spec.data) * spec.settings.epochs)
        tagger_spec = TaggerSpec(model=MODEL, settings=settings, seed=spec.seed)
        PlainTrainer(tagger_spec, {"upos": spec.data[AUXILIARY_TASK]}, device).fit(dev=[])
    return []


def run_share(path, size, setup, process_index, epochs=Settings.epochs):
    """Run one process's cells, and return their start time, end time and first test accuracies."""
    seeds = range(process_index * setup.cell_count, (process_index + 1) * setup.cell_count)
    jobs = [build_job(path, size, seed, epochs) for seed in seeds]
    start_time = time.time()
    results = setup.run_cells(jobs, setup.device)
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()  # the next setup may run in other processes
    end_time, gold = time.time(), get_labels(read_splits(path)[2])
    return start_time, end_time, [ACCURACY.compute_score(gold, r.output) for r in results[:16]]


def warm_up(path, setups, barrier):
    """Compile or load the kernels of `setups`."""
    configure_torch()
    for setup in {(setup.run_cells, setup.device): setup for setup in setups}.values():
        run_share(path, 10, setup._replace(cell_count=1), 0, epochs=1)
    if barrier:
        barrier.wait()


def list_setups(device, process_counts, stack_sizes):
    """The first is one core, and the others that are on `device` and unstacked are baselines."""
    shared_size = max(max(stack_sizes) // WORKERS_PER_GPU, 1)
    return [
        Setup("Single cells", run_singly, "cpu", 1),
        Setup("Single cells", run_singly, "cpu", joblib.cpu_count()),
        Setup("Plain PyTorch, training only", run_plain, device, 1),
        *(Setup("Single cells", run_singly, device, count) for count in process_counts),
        *(Setup(f"Stack of {size}", run_stack, device, 1, size) for size in stack_sizes),
        Setup(f"Stacks of {shared_size}", run_stack, device, WORKERS_PER_GPU, shared_size),
    ]


def start_pool(path, setups):
    """Return a pool with enough warm processes for each of `setups`."""
    context = multiprocessing.get_context("spawn")
    process_count = max(setup.process_count for setup in setups)
    arguments = path, setups, context.Barrier(process_count)
    pool = ProcessPoolExecutor(process_count, context, warm_up, arguments)
    list(pool.map(int, range(process_count)))  # starts every process
    return pool


def print_measurements(pools, path, size, setups):
    rates = []  # cells an hour
    for setup in setups:
        run_process = partial(run_share, path, size, setup)
        shares = pools[setup.device].map(run_process, range(setup.process_count))
        start_times, end_times, accuracies = zip(*shares, strict=True)
        cell_count = setup.process_count * setup.cell_count
        rates.append(3600 * cell_count / (max(end_times) - min(start_times)))
        baselines = [
            rate
            for rate, other in zip(rates, setups, strict=False)
            if other.device == setup.device and other.run_cells is not run_stack
        ]
        scores = [score for share in accuracies for score in share]
        print_row(
            *(f"{size:,}", setup.name, setup.device, setup.process_count, f"{rates[-1]:,.0f}"),
            f"{rates[-1] / rates[0]:.1f}×",
            f"{rates[-1] / max(baselines):.1f}×" if setup.run_cells is run_stack else "",
            f"{statistics.fmean(scores):.1f}" if scores else "",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--sentences", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--processes", type=int, nargs="+", default=[1, 4, 16])
    parser.add_argument("--stacks", type=int, nargs="+", default=[8, 64, 512])
    args = parser.parse_args()
    setups = list_setups(args.device, args.processes, args.stacks)
    warm_up(args.corpus, setups, barrier=None)

    devices = dict.fromkeys(["cpu", args.device])
    print(*map(describe_environment, devices), sep="\n")
    print_header(
        *("Sentences", "Training", "Device", "Processes", "Cells an hour"),
        *("Against one core", "Against unstacked", "Accuracy"),
    )
    # A pool per device, because a CUDA context for each core could fill the GPU's memory.
    with ExitStack() as exit_stack:
        pools = {}
        for device in devices:
            pool = start_pool(args.corpus, [setup for setup in setups if setup.device == device])
            pools[device] = exit_stack.enter_context(pool)
        for size in args.sentences:
            print_measurements(pools, args.corpus, size, setups)


if __name__ == "__main__":
    main()
