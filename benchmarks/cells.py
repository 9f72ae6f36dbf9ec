"""The time and test accuracy of whole UPOS cells on one core and on a GPU, with default settings.

python -m benchmarks.cells CORPUS [--models hier-bilstm] [--sentences 100]
"""

import argparse
import itertools
import statistics
import time

from benchmarks.markdown_table import print_header, print_row
from benchmarks.plain.plain_networks import PLAIN_NETWORKS
from harness.corpora.sentences import get_labels
from harness.evaluation.metrics import ACCURACY
from harness.execution.in_process import run_jobs_in_process
from harness.study.load import build_study
from harness.training.devices import describe_environment, resolve_device
from harness.workflows.train_tagger import plan_single_cell

SEEDS = 1, 2, 3


def measure_cell(corpus, model, size, seed, device):
    """Return seconds and accuracy. Word vectors are not timed: a CPU trains them for any device."""
    keys = {"corpora": corpus, "tasks": "upos", "methods": "single"}
    keys |= {"models": model, "sizes": size, "seeds": seed}
    plan, start_times = plan_single_cell(build_study(keys, "benchmark", None), ()), []
    results = run_jobs_in_process(
        plan.jobs.values(), device, lambda _: start_times.append(time.perf_counter())
    )
    seconds = time.perf_counter() - start_times[-1]
    (job,) = (planned.job for planned in plan.cells.values())
    return seconds, ACCURACY.compute_score(get_labels(job.gold), results[job.id].output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--models", nargs="+", default=list(PLAIN_NETWORKS))
    parser.add_argument("--sentences", nargs="+", type=int, default=[100])
    args = parser.parse_args()
    devices = dict.fromkeys(["cpu", resolve_device("auto")])

    print(*map(describe_environment, devices), sep="\n")
    print_header("Model", "Sentences", *devices)
    for model, size in itertools.product(args.models, args.sentences):
        entries = []
        for device in devices:
            measurements = [measure_cell(args.corpus, model, size, seed, device) for seed in SEEDS]
            seconds, scores = zip(*measurements, strict=True)
            mean, sd = statistics.mean(scores), statistics.stdev(scores)
            # The median excludes the first cell's warm-up.
            entries.append(f"{statistics.median(seconds):.1f} s, {mean:.1f} ± {sd:.1f}")
        print_row(f"`{model}`", f"{size:,}", *entries)


if __name__ == "__main__":
    main()
