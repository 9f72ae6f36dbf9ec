"""The `status` command, which prints the progress of a stored study."""

from harness.cli import options
from harness.cli.terminal import console, print_rows
from harness.formatting import format_count
from harness.workflows.request import StudyLocation


def run_command(
    output_directory: options.ExistingOutputPath = None,
    tracking_uri: options.TrackingUri = None,
    study_name: options.StudyName = None,
    verbose: options.Verbose = False,
) -> None:
    """Show which cells of a study are finished, failed, still to run or left out."""
    from harness.cli.observers import print_skipped_cells
    from harness.workflows.study_status import CellState, read_study_status

    status = read_study_status(StudyLocation(output_directory, tracking_uri, study_name))
    total_counts = status.total_counts
    executors = f" on {' and '.join(status.executors)}" if status.executors else ""
    console.print(
        f"{status.study_name} ({status.output_directory}): {total_counts[CellState.FINISHED]:,}"
        f" of {format_count(total_counts.total(), 'cell')} finished{executors}",
        style="bold",
        soft_wrap=True,
    )
    rows = [
        [task, method, *(f"{counts[state]:,}" for state in CellState)]
        for (task, method), counts in status.cell_counts.items()
    ]
    print_rows(["task", "method", *CellState], rows, name_column_count=2)
    print_skipped_cells(status.skipped_cells)
    for error, job_names in status.job_names_by_error.items():
        console.print(f"\nFailed: {'; '.join(job_names)}", style="red")
        console.print(error.strip(), soft_wrap=True)
