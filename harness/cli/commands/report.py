"""The `report` command, which rebuilds a study's report from its finished runs."""

from typing import Annotated

from typer import Option

from harness.cli import options
from harness.cli.terminal import console
from harness.gc_tuning import raise_gc_threshold
from harness.workflows.request import ReportRequest, StudyLocation


def run_command(
    output_directory: options.ExistingOutputPath = None,
    baseline: Annotated[
        str | None, Option(metavar="METHOD", help="Compare the other methods with this one.")
    ] = None,
    with_predictions: Annotated[
        bool, Option("--predictions", help="Also write each cell's tagged test set.")
    ] = False,
    tracking_uri: options.TrackingUri = None,
    study_name: options.StudyName = None,
    verbose: options.Verbose = False,
) -> None:
    """Rebuild the tables, figures and report.html from the finished runs, without training."""
    raise_gc_threshold()
    from harness.cli.observers import ReportPrinter
    from harness.workflows.build_report import build_report

    location = StudyLocation(output_directory, tracking_uri, study_name)
    request = ReportRequest(location, baseline=baseline, with_predictions=with_predictions)
    result = build_report(request, ReportPrinter())
    if result.predictions_directory:
        console.print(
            f"Predictions, named by the job column of cells.csv: {result.predictions_directory}",
            soft_wrap=True,
        )
