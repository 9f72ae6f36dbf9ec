"""The `ui` command, which serves MLflow's web interface on loopback."""

from typing import Annotated

from typer import Option

from harness.cli import options
from harness.workflows.request import StudyLocation


def run_command(
    output_directory: options.ExistingOutputPath = None,
    port: Annotated[
        int | None,
        Option(
            min=0, max=65535, metavar="N", help="A port on 127.0.0.1.", show_default="5000 if free"
        ),
    ] = None,
    tracking_uri: options.TrackingUri = None,
    study_name: options.StudyName = None,
    verbose: options.Verbose = False,
) -> None:
    """Serve MLflow's web interface on this machine, and print a link to the study's runs."""
    from harness.cli.observers import UiPrinter
    from harness.workflows.serve_ui import serve_ui

    serve_ui(StudyLocation(output_directory, tracking_uri, study_name), port, UiPrinter())
