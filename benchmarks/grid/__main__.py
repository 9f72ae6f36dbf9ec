"""Measure `harness run-grid`, and print Markdown tables.

python -m benchmarks.grid start|driver|feed|memory|scaling --data DIR [--shrink]

DIR contains the corpora of the `transductive` study.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.grid.forecast import forecast_grid
from benchmarks.grid.monitor import MIB, measure_grid
from benchmarks.markdown_table import print_header, print_row

STUDY_DIRECTORY = Path(__file__).parent
REPEAT_COUNT = 3
DRIVER_COLUMNS = (
    "CPU time a job",
    "Of which planning",
    "Wait for the disk a job",
    "Wall time a job",
    "Report",
    "Peak memory",
)


def benchmark_start(args, scratch):
    """Time commands that train little or nothing."""
    print_header("Command", "Wall time", "CPU time of the driver", "Starts Ray")

    def time_commands(name, commands):
        runs = [measure_grid(*command) for command in commands][1:]  # the first warms the caches
        print_row(
            name,
            f"{median(run.wall_seconds for run in runs):.2f} s",
            f"{median(run.cpu_seconds for run in runs):.2f} s",
            "yes" if runs[-1].started_ray else "no",
        )

    count = 2 if args.shrink else 1 + REPEAT_COUNT
    dry_run = "transductive", "--dry-run", f"--data={args.data}", f"--out={scratch}/none"
    time_commands("`--help`", [["--help"]] * count)
    time_commands("`quick`", [["quick", f"--out={scratch}/{i}"] for i in range(count)])
    time_commands("`quick`, all cached", [["quick", f"--out={scratch}/0"]] * count)
    time_commands("`transductive --dry-run`", [dry_run] * count)


def benchmark_driver(args, scratch):
    """Run idle jobs on real treebanks. All time except the report's is attributed to the jobs."""
    print_header("Jobs", *DRIVER_COLUMNS)
    for count in args.jobs or ([200] if args.shrink else [2_000, 20_000]):
        seeds = f"--set=seeds={list(range(max(count // 200, 1)))}"
        run = measure_grid(
            STUDY_DIRECTORY / "idle.yaml", seeds, f"--data={args.data}", f"--out={scratch}/{count}"
        )
        print_row(f"{run.job_count:,}", *format_driver_costs(run))


def benchmark_feed(args, scratch):
    """Run the jobs of `transductive` on idle workers, one per call and in stacks."""
    print_header("Jobs", "Stack size", *DRIVER_COLUMNS)
    study = STUDY_DIRECTORY / "scaling.yaml" if args.shrink else "transductive"
    for stack_size in args.stack_sizes:
        arguments = [study, f"--data={args.data}", f"--out={scratch}/{stack_size}", "--device=cpu"]
        if stack_size > 1:
            arguments.append(f"--stack-size={stack_size}")
        run = measure_grid(*arguments, module="benchmarks.grid.idle_worker")
        print_row(f"{run.job_count:,}", stack_size, *format_driver_costs(run))


def format_driver_costs(run):
    """Return the `DRIVER_COLUMNS` of the measurement `run`."""
    usage = run.training_usage
    seconds = (
        usage.cpu_seconds,
        run.planning_usage.cpu_seconds,
        usage.disk_seconds,
        usage.wall_seconds,
    )
    return [
        *(f"{1000 * value / run.job_count:.1f} ms" for value in seconds),
        f"{run.cpu_seconds - usage.cpu_seconds:.1f} s",
        f"{run.peak_bytes / MIB:,.0f} MiB",
    ]


def benchmark_memory(args, scratch):
    """Sample one actor while it runs the largest jobs of English-EWT, and then 200 equal ones."""
    grids = [
        {"methods": ["aux-st-full", "mtl-test-vectors"], "sizes": "all", "seeds": 1},
        {"methods": "mtl", "sizes": 100, "seeds": list(range(20 if args.shrink else 200))},
    ]
    keys = {"corpora": "UD_English-EWT", "tasks": "deprel", "settings": {"epochs": 1}}
    (study_path := scratch / "memory.yaml").write_text(json.dumps(keys | {"grids": grids}))
    arguments = study_path, f"--data={args.data}", "--workers=1", f"--out={scratch}"
    run = measure_grid(*arguments, output_directory=scratch)
    print_header("Jobs", "The actor's memory, highest", "Its peak so far")
    for quarter in range(4):
        low, high = quarter * run.job_count // 4, (quarter + 1) * run.job_count // 4
        samples = [sample for sample in run.actor_samples if low <= sample.stored_job_count < high]
        resident, peak = max(s.resident_bytes for s in samples), samples[-1].peak_bytes
        print_row(f"{low + 1} to {high}", f"{resident / MIB:.0f} MiB", f"{peak / MIB:.0f} MiB")


def benchmark_scaling(args, scratch):
    """Run a real grid with each worker count, and forecast `transductive` from its job times."""
    from harness.tracking.output_directory import OutputDirectory
    from harness.tracking.study_runs import StudyRuns

    study_path = STUDY_DIRECTORY / "scaling.yaml"
    overrides = ["seeds=[1]", "corpora=[UD_Tamil-TTB]"] if args.shrink else []
    arguments = study_path, f"--data={args.data}", *(f"--set={item}" for item in overrides)
    measure_grid("quick", "--set=seeds=[1]", f"--out={scratch}/warm")  # compiles the kernels
    print_header(
        "Workers", "Jobs", "Time", "Speed-up", "Busy, first job to last", "Busy, whole command"
    )
    first_seconds = None
    for worker_count in args.workers:
        directory = OutputDirectory(scratch / str(worker_count))
        run = measure_grid(*arguments, f"--workers={worker_count}", f"--out={directory.path}")
        runs = StudyRuns(directory, directory.read_manifest())
        job_seconds = {i: stored.metrics["seconds"] for i, stored in runs.finished.items()}
        mlflow_runs = runs.store.client.search_runs([runs.experiment_id], max_results=50_000)
        start_ms = min(r.info.start_time for r in mlflow_runs)
        training_seconds = (max(r.info.end_time for r in mlflow_runs) - start_ms) / 1000
        busy_seconds = sum(job_seconds.values()) / worker_count
        first_seconds = first_seconds or run.wall_seconds
        print_row(
            worker_count,
            run.job_count,
            f"{run.wall_seconds:.0f} s",
            f"{first_seconds / run.wall_seconds:.2f}×",
            f"{busy_seconds / training_seconds:.1%}",
            f"{busy_seconds / run.wall_seconds:.1%}",
        )

    # The last run's workers shared the machine, as those of a cluster do.
    forecast = forecast_grid(study_path, overrides, job_seconds, args.data, args.driver_ms / 1000)
    print_forecast(forecast, args.driver_ms)


def print_forecast(forecast, driver_ms):
    print_header("`transductive` on cores", "Time", "Core-hours", "Busy")
    for core_count, seconds in forecast.wall_seconds.items():
        print_row(
            core_count,
            f"{seconds / 60:,.1f} min",
            f"{core_count * seconds / 3600:.1f}",
            f"{forecast.total_job_seconds / core_count / seconds:.0%}",
        )
    print_header(
        "Mean job", "Longest chain of jobs", "Driver's cost a job", "Workers that it feeds"
    )
    print_row(
        f"{forecast.mean_job_seconds:.1f} s",
        f"{forecast.critical_path_seconds:.0f} s",
        f"{driver_ms} ms",
        f"{1000 * forecast.mean_job_seconds / driver_ms:,.0f}",
    )


BENCHMARKS = {
    "start": benchmark_start,
    "driver": benchmark_driver,
    "feed": benchmark_feed,
    "memory": benchmark_memory,
    "scaling": benchmark_scaling,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="+", choices=BENCHMARKS)
    add("--data", type=Path, required=True)
    add("--shrink", action="store_true", help="run a small version, as a smoke test")
    add("--jobs", type=int, nargs="+", help="job counts for `driver`")
    add("--stack-sizes", type=int, nargs="+", default=[1, 512], help="for `feed`")
    add("--workers", type=int, nargs="+", default=[1, 2], help="worker counts for `scaling`")
    add("--driver-ms", type=float, default=19, help="time per job from `driver`, for `scaling`")
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](args, Path(scratch))


if __name__ == "__main__":
    main()
