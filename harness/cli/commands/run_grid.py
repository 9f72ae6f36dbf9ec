"""The `run-grid` command, which trains a study's unfinished cells and prints its tables."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from harness.cli import options
from harness.cli.error_reporting import JOB_FAILURE_STATUS
from harness.cli.terminal import error_console
from harness.execution.resources import WORKERS_PER_GPU, Resources, choose_address
from harness.workflows.request import Device, RunRequest


def run_command(
    study: options.StudyArgument = "quick",
    data_directory: options.DataDirectory = None,
    output_directory: options.OutputPath = None,
    overrides: options.Overrides = None,
    tuned_path: Annotated[
        Path | None,
        Option("--tuned", metavar="FILE", help="Apply the settings that `harness tune` found."),
    ] = None,
    tracking_uri: options.TrackingUri = None,
    dry_run: options.DryRun = False,
    address: options.Address = None,
    workers: options.Workers = None,
    device: options.TrainingDevice = Device.auto,
    workers_per_gpu: options.WorkersPerGpu = WORKERS_PER_GPU,
    stack_size: options.StackSize = None,
    time_limit: options.TimeLimit = None,
    verbose: options.Verbose = False,
) -> None:
    """Train the study's unfinished cells, and print its tables."""
    from harness.cli.observers import RunPrinter, format_job_failures
    from harness.workflows.run_study import run_study

    request = RunRequest(
        study,
        data_directory=data_directory,
        output_directory=output_directory,
        overrides=overrides or (),
        tuned_path=tuned_path,
        tracking_uri=tracking_uri,
        dry_run=dry_run,
        device=device.value,
        resources=Resources(
            address=choose_address(address),
            workers=workers,
            workers_per_gpu=workers_per_gpu,
            timeout_minutes=time_limit,
            stack_size=stack_size,
        ),
    )
    result = run_study(request, RunPrinter())
    if result.failed_job_count:
        error_console.print(format_job_failures(result), style="red")
        raise Exit(JOB_FAILURE_STATUS)
