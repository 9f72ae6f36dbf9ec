"""The `tune` command, which searches hyperparameters on dev data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from harness.cli import options
from harness.cli.error_reporting import JOB_FAILURE_STATUS
from harness.cli.terminal import console, error_console, format_score, format_settings, print_rows
from harness.execution.resources import WORKERS_PER_GPU, Resources, choose_address
from harness.formatting import format_count
from harness.workflows.request import Device, TuneRequest

if TYPE_CHECKING:
    from harness.workflows.tune_study import TuneResult


def run_command(
    study: options.StudyArgument,
    data_directory: options.DataDirectory = None,
    output_directory: options.OutputPath = None,
    overrides: options.Overrides = None,
    space_path: Annotated[
        Path | None, Option("--space", metavar="FILE", help="User-defined search spaces.")
    ] = None,
    trial_count: Annotated[
        int | None,
        Option(
            "--trials",
            min=1,
            metavar="N",
            help="The number of trials in each search.",
            show_default="from the search space, else 12",
        ),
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
    """Search each method's settings on dev data, for `run-grid --tuned`."""
    from harness.cli.observers import TunePrinter
    from harness.workflows.tune_study import tune_study

    request = TuneRequest(
        study,
        data_directory=data_directory,
        output_directory=output_directory,
        overrides=overrides or (),
        space_path=space_path,
        trial_count=trial_count,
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
    result = tune_study(request, TunePrinter())
    if dry_run:
        _print_searches(result)
    if result.best_results:
        _print_best_results(result)
    if result.failed_search_count:
        searches = format_count(result.failed_search_count, "search", "searches")
        error_console.print(f"{searches} had no successful trial", style="red")
        raise Exit(JOB_FAILURE_STATUS)


def _print_searches(result: TuneResult) -> None:
    for search in result.searches:
        corpora = ", ".join(dict.fromkeys(job.cell.corpus for job in search.jobs))
        console.print(f"  {search}: {', '.join(search.space)}", soft_wrap=True)
        console.print(f"    on the dev data of {corpora}", style="dim", soft_wrap=True)


def _print_best_results(result: TuneResult) -> None:
    rows = [
        (
            str(search),
            format_settings(best.settings),
            format_score(best.default_dev_score),
            format_score(best.dev_score),
        )
        for search, best in result.best_results
    ]
    print_rows(("Search", "Best settings", "Dev before", "Dev after"), rows, name_column_count=2)
    console.print(f"\nTo apply them, give run-grid --tuned {result.tuned_path}", soft_wrap=True)
