"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.logs import configure_logging
from harness.workflows.request import Device

EXECUTION_PANEL = "Execution"

StudyArgument = Annotated[str, Argument(help="A shipped study or a YAML file.")]
StudyName = Annotated[
    str | None,
    Option("--study", metavar="NAME", help="The study's name, in the store or else under runs/."),
]
DataDirectory = Annotated[
    Path | None,
    Option("--data", metavar="DIR", help="The directory that contains the named corpora."),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a study key: --set settings.epochs=3."),
]
OutputPath = Annotated[
    Path | None,
    Option("--out", metavar="DIR", help="The study's output directory.", show_default="runs/NAME"),
]
ExistingOutputPath = Annotated[
    Path | None,
    Option(
        "--out",
        metavar="DIR",
        help="The study's output directory.",
        show_default="the latest in runs/",
    ),
]
TrackingUri = Annotated[
    str | None,
    Option(
        metavar="URI",
        envvar="HARNESS_TRACKING_URI",
        help="An MLflow store to use instead of OUT/mlflow.db.",
    ),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the plan and exit.")]
Verbose = Annotated[
    bool, Option("--verbose", callback=configure_logging, help="Log each step to standard error.")
]

TextFormat = Annotated[
    str | None,
    Option(
        "--format",
        metavar="conllu|columns|text",
        help="The input format. `text` has one tokenised sentence per line.",
        show_default="detected",
    ),
]

Address = Annotated[
    str | None,
    Option(
        metavar="HOST:PORT",
        help="A Ray cluster to join: auto or HOST:PORT.",
        rich_help_panel=EXECUTION_PANEL,
    ),
]
Workers = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="The number of concurrent jobs or stacks.",
        show_default="one per core",
        rich_help_panel=EXECUTION_PANEL,
    ),
]
TrainingDevice = Annotated[
    Device, Option(help="The device to train on.", rich_help_panel=EXECUTION_PANEL)
]
WorkersPerGpu = Annotated[
    int,
    Option(
        min=1,
        max=1000,
        metavar="N",
        help="The number of workers that share a GPU.",
        rich_help_panel=EXECUTION_PANEL,
    ),
]
StackSize = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="The most jobs that a worker trains together, as one batch.",
        show_default="1 on a CPU; on a GPU, as many as fit, up to 512",
        rich_help_panel=EXECUTION_PANEL,
    ),
]
TimeLimit = Annotated[
    float | None,
    Option(
        min=0.001,
        metavar="MINUTES",
        help="The timeout of each job.",
        show_default="an hour, and more for a large job",
        rich_help_panel=EXECUTION_PANEL,
    ),
]
